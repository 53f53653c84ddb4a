/* Usage: service [LIBRARY]
 * Stands for a server. It says "ready", and answers each line of its input with "done":
 *
 *     old       a thread that was there from the start computes
 *     new       a new thread computes
 *     library   plugin_work() of LIBRARY computes
 *     write     writes 1234 bytes to descriptor 40
 *     private   it stops being dumpable
 *
 * Built with -shared, it is that library. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static sem_t asked, answered;

static long used_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

/* For 100 ms of CPU time. */
static inline __attribute__((always_inline)) void compute(void)
{
    for (long end_ns = used_ns() + 100000000; used_ns() < end_ns;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

KEPT void plugin_work(void)
{
    compute();
}

KEPT static void *old_thread(void *unused)
{
    while (sem_wait(&asked) == 0) {
        compute();
        sem_post(&answered);
    }
    return unused;
}

KEPT static void *new_thread(void *unused)
{
    compute();
    return unused;
}

int main(int argc, char **argv)
{
    static char bytes[1234];
    void (*work)(void) = argc > 1 ? dlsym(dlopen(argv[1], RTLD_NOW), "plugin_work") : NULL;
    pthread_t thread;
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    dup2(open("/dev/null", O_WRONLY), 40);
    pthread_create(&thread, NULL, old_thread, NULL);
    setlinebuf(stdout);
    puts("ready");
    for (char line[64]; fgets(line, sizeof line, stdin); puts("done")) {
        if (strcmp(line, "old\n") == 0)
            sem_post(&asked), sem_wait(&answered);
        else if (strcmp(line, "new\n") == 0)
            pthread_create(&thread, NULL, new_thread, NULL), pthread_join(thread, NULL);
        else if (strcmp(line, "library\n") == 0)
            work();
        else if (strcmp(line, "private\n") == 0)
            prctl(PR_SET_DUMPABLE, 0);
        else if (strcmp(line, "write\n") == 0 && write(40, bytes, sizeof bytes) < 0)
            return 1;
    }
    return 0;
}
