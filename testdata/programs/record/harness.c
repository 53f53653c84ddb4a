/* Usage: harness STEPS
 * A benchmark harness: times ten repetitions by the clock on the wall, and prints a bench_end row.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv)
{
    long steps = argc > 1 ? atol(argv[1]) : 0;
    printf("{\"event\":\"bench_end\",\"name\":\"mix\",\"sample_ns\":");
    for (int repetition = 0; repetition < 10; repetition++) {
        long start_ns = now_ns();
        unsigned long value = 1;
        for (long i = 0; i < steps; i++)
            value = (value ^ value >> 7) * 6364136223846793005UL + 1;
        __asm__ volatile("" : : "r"(value));
        printf("%c%ld", repetition ? ',' : '[', now_ns() - start_ns);
    }
    return puts("]}") < 0;
}
