/* Works and allocates at the end of known chains of calls: in the first thread, in a second one,
 * and in a signal handler. Each allocates ROUNDS blocks of its own size, and the program writes 6
 * bytes. Of two more blocks, it keeps one and loses the other. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

enum {
    ROUNDS = 100
};

static void *volatile kept;

KEPT static void inner(size_t bytes)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 50000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 1000000);
    void *volatile block = malloc(bytes);
    free(block);
}

KEPT static void outer(size_t bytes)
{
    volatile char large_frame[2048];
    large_frame[0] = 0;
    for (int i = 0; i < ROUNDS; i++)
        inner(bytes);
}

KEPT static void *worker(void *argument)
{
    outer(2000);
    kept = malloc(77);
    kept = malloc(55);
    return argument;
}

KEPT static void handler(int number)
{
    outer(3000);
}

KEPT static void interrupted(void)
{
    raise(SIGUSR1);
}

int main(void)
{
    outer(1000);
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    signal(SIGUSR1, handler);
    interrupted();
    return write(1, "done.\n", 6) != 6;
}
