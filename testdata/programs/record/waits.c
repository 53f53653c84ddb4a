/* Usage: waits ROUNDS MICROSECONDS
 * Each round computes for MICROSECONDS and sleeps three times as long. Prints the nanoseconds that
 * it spent on each, by the clock on the wall. With 0 rounds it says "ready", and goes on for ever.
 */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEPT __attribute__((noipa))

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEPT static long compute(long ns)
{
    long start_ns = now_ns();
    while (now_ns() - start_ns < ns)
        for (volatile int i = 0; i < 2000; i++)
            continue;
    return now_ns() - start_ns;
}

KEPT static long rest(long ns)
{
    long start_ns = now_ns();
    if (nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL) != 0)
        exit(1);
    return now_ns() - start_ns;
}

/* Its frame hangs on the frame pointer, whatever the compiler's flags. */
KEPT static long rest_in_grown_frame(long ns, int bytes)
{
    volatile char *room = alloca(bytes);
    room[0] = 0;
    return rest(ns) + room[0];
}

int main(int argc, char **argv)
{
    long rounds = atol(argv[1]), ns = 1000 * atol(argv[2]), computed_ns = 0, rested_ns = 0;
    if (rounds == 0)
        puts("ready"), fflush(stdout);
    for (long i = 0; i < rounds || rounds == 0; i++) {
        computed_ns += compute(ns);
        rested_ns += rest_in_grown_frame(3 * ns, 100 * argc);
    }
    printf("%ld %ld\n", computed_ns, rested_ns);
    return 0;
}
