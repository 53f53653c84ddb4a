/* Has a thread wait in each of several calls that a stop or a signal would interrupt, again and
 * again. Exits with 1 if one fails with EINTR. */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define WAITER(name, call)                                                                         \
    __attribute__((noipa)) static void *name(void *unused)                                         \
    {                                                                                              \
        for (int i = 0; i < 5; i++)                                                                \
            if ((call) < 0 && errno == EINTR)                                                      \
                exit(1);                                                                           \
        return unused;                                                                             \
    }

static int watcher, ends[2];
static sigset_t none;

WAITER(in_epoll, epoll_pwait(watcher, &(struct epoll_event){0}, 1, 60, NULL))
WAITER(in_poll, ppoll(NULL, 0, &(struct timespec){0, 60000000}, NULL))
WAITER(in_receive, recv(ends[0], &(char){0}, 1, 0))
WAITER(in_signal_wait, sigtimedwait(&none, NULL, &(struct timespec){0, 60000000}))

int main(void)
{
    void *(*waiters[])(void *) = {in_epoll, in_poll, in_receive, in_signal_wait};
    pthread_t threads[4];
    watcher = epoll_create1(0);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 60000},
               sizeof(struct timeval));
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, waiters[i], NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
