/* Spends its time where unwinding is hard: ./unwinding MODE MILLISECONDS. Without frame pointers,
 * every stack must still reach main. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SEPARATE __attribute__((noinline, noclone))

static volatile unsigned long sink;
static long budget_ms;

static int has_time(void)
{
    return clock() < budget_ms * (CLOCKS_PER_SEC / 1000);
}

static inline unsigned long mix(unsigned long value)
{
    return (value ^ value >> 7) * 31;
}

SEPARATE static void spin(void)
{
    for (int i = 0; i < 200000; i++)
        sink = mix(sink) + 1;
}

SEPARATE static void recurse(int depth)
{
    volatile char room[40];
    room[0] = 1;
    if (depth > 0)
        recurse(depth - 1);
    else
        spin();
    sink += room[0];
}

/* Its frame address is a DWARF expression. */
SEPARATE static void realigned(int bytes)
{
    volatile char aligned[64] __attribute__((aligned(64)));
    volatile char *varying = alloca(bytes);
    aligned[0] = varying[0] = 1;
    spin();
    sink += aligned[0] + varying[0];
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

SEPARATE static void sort(void)
{
    static int numbers[4000];
    for (int i = 0; i < 4000; i++)
        numbers[i] = rand() % 100000;
    qsort(numbers, 4000, sizeof *numbers, compare);
    sink += numbers[0];
}

static inline void calls(void)
{
    recurse(sink % 9);
    realigned(16 + sink % 64);
    sort();
}

static void handler(int number)
{
    spin();
    sink += number;
}

SEPARATE static void stubs(void)
{
    for (int i = 0; i < 200000; i++)
        sink += labs(i);
}

SEPARATE static void clocks(void)
{
    struct timespec now;
    for (int i = 0; i < 20000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static void *worker(void *unused)
{
    while (has_time())
        recurse(3);
    return unused;
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    const char *mode = words[1];
    budget_ms = atol(words[2]);
    signal(SIGUSR1, handler);
    pthread_t thread;
    if (strcmp(mode, "thread") == 0 && pthread_create(&thread, NULL, worker, NULL) == 0)
        pthread_join(thread, NULL);
    while (has_time()) {
        if (strcmp(mode, "signal") == 0)
            raise(SIGUSR1);
        else if (strcmp(mode, "stubs") == 0)
            stubs();
        else if (strcmp(mode, "clocks") == 0)
            clocks();
        else if (strcmp(mode, "deep") == 0)
            recurse(400);
        else
            calls();
    }
    return 0;
}
