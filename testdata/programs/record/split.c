/* Usage: split STEPS [threads|fork]
 * Spends three parts of its time in heavy() and one in light(), and prints its CPU seconds. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long steps;
static _Thread_local volatile unsigned long sink;

__attribute__((noipa)) static void spin(long count)
{
    unsigned long value = 1;
    for (long i = 0; i < count; i++)
        value = (value ^ value >> 7) * 6364136223846793005UL + 1;
    sink = value;
}

__attribute__((noipa)) static void *heavy(void *unused)
{
    spin(3 * steps);
    sink++;
    return unused;
}

__attribute__((noipa)) static void light(void)
{
    spin(steps);
    sink++;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    steps = atol(argv[1]);
    pthread_t thread;
    if (strcmp(mode, "threads") == 0) {
        pthread_create(&thread, NULL, heavy, NULL);
        light();
        pthread_join(thread, NULL);
    } else if (strcmp(mode, "fork") == 0) {
        if (fork() == 0)
            _exit(heavy(NULL) != NULL);
        light();
        wait(NULL);
    } else {
        steps /= 7;
        for (int i = 0; i < 7; i++)
            heavy(NULL), light();
    }
    printf("%f\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
