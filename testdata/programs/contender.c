/* Usage: contender STEP=VALUE...
 * Does each step in turn, so that a test knows how two commands differ.
 *   parse=N, hash=N  loop N thousand times in that function
 *   busy=MS          use that much CPU time
 *   sleep=MS         sleep
 *   thread=MS        use that much CPU time in a second thread
 *   allocate=N       allocate N blocks of 64 bytes in fill()
 *   claim=PATH       make that directory until the end, and fail if it is there
 *   late=PATH        count the runs in that file, and end here in the first three
 *   noise=PCT        print a Go benchmark of 1000 ns, with that deviation in its logarithm */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sink;

static void parse(long count)
{
    for (long i = 0; i < count * 1000; i++)
        sink = sink * 3 + 1; /* the line of parse */
}

static void hash(long count)
{
    for (long i = 0; i < count * 1000; i++)
        sink = sink * 5 + 2;
}

static void *busy(void *milliseconds)
{
    for (clock_t end = clock() + (long)milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        hash(50);
    return NULL;
}

static void fill(long count)
{
    while (count-- > 0)
        free(malloc(64));
}

static long count_run(const char *path)
{
    FILE *file = fopen(path, "a");
    fputc('.', file);
    return ftell(file);
}

/* After Box and Muller. */
static double normal(void)
{
    unsigned bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        abort();
    return sqrt(-2 * log((bits[0] + 0.5) / 0x1p32)) * cos(2 * M_PI * bits[1] / 0x1p32);
}

int main(int argc, char **argv)
{
    const char *claimed = NULL;
    for (int i = 1; i < argc; i++) {
        const char *step = strtok(argv[i], "="), *text = strtok(NULL, "");
        long value = atol(text);
        pthread_t thread;
        if (strcmp(step, "parse") == 0)
            parse(value);
        else if (strcmp(step, "hash") == 0)
            hash(value);
        else if (strcmp(step, "busy") == 0)
            busy((void *)value);
        else if (strcmp(step, "sleep") == 0)
            usleep(value * 1000);
        else if (strcmp(step, "thread") == 0)
            pthread_create(&thread, NULL, busy, (void *)value), pthread_join(thread, NULL);
        else if (strcmp(step, "allocate") == 0)
            fill(value);
        else if (strcmp(step, "late") == 0)
            argc = count_run(text) > 3 ? argc : 0;
        else if (strcmp(step, "noise") == 0)
            printf("BenchmarkNoise\t1000\t%f ns/op\n", 1000 * exp(normal() * value / 100));
        else if (strcmp(step, "claim") != 0 || mkdir(claimed = text, 0700) != 0)
            return perror(text), 1;
    }
    return claimed && rmdir(claimed) != 0;
}
