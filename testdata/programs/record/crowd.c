/* Usage: crowd THREADS MICROSECONDS [serial]
 * Each thread computes for MICROSECONDS of CPU time: all at once, or one after the other. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static pthread_barrier_t gate;
static long wanted_ns;

static void *work(void *unused)
{
    pthread_barrier_wait(&gate);
    for (struct timespec used = {0}; used.tv_sec * 1000000000 + used.tv_nsec < wanted_ns;) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return unused;
}

int main(int argc, char **argv)
{
    int count = atoi(argv[1]), at_once = argc > 3 ? 1 : count;
    pthread_t *threads = calloc(at_once, sizeof *threads);
    wanted_ns = 1000 * atol(argv[2]);
    pthread_barrier_init(&gate, NULL, at_once);
    for (int started = 0; started < count; started += at_once) {
        for (int i = 0; i < at_once; i++)
            if (pthread_create(&threads[i], NULL, work, NULL) != 0)
                return 1;
        for (int i = 0; i < at_once; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
