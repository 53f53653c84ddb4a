/* Does what its first argument says, to show that a guest behaves as it would unprofiled. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define OUTLINED __attribute__((noinline))

extern char **environ;
void *volatile kept;
volatile unsigned long counter;

OUTLINED void copy(FILE *from, FILE *to)
{
    for (int byte; (byte = fgetc(from)) != EOF;)
        fputc(byte, to);
    fflush(to);
}

OUTLINED void descend(unsigned depth)
{
    if (depth > 0)
        descend(depth - 1);
    counter++;
}

OUTLINED unsigned fibonacci(unsigned n)
{
    counter++;
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) + (counter == 0);
}

OUTLINED void spin(void)
{
    for (int i = 0; i < 20000000; i++)
        counter++;
}

OUTLINED void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
}

/* Sleeps until 50 ms after a moment, and again when that has passed. */
OUTLINED int meet_deadline(clockid_t clock)
{
    struct timespec deadline, now;
    clock_gettime(clock, &deadline);
    deadline.tv_sec += deadline.tv_nsec >= 950000000;
    deadline.tv_nsec = (deadline.tv_nsec + 50000000) % 1000000000;
    for (int i = 0; i < 2; i++)
        if (clock_nanosleep(clock, TIMER_ABSTIME, &deadline, NULL) != 0)
            return 0;
    clock_gettime(clock, &now);
    return now.tv_sec > deadline.tv_sec || now.tv_nsec >= deadline.tv_nsec;
}

OUTLINED void use_each_allocator(void)
{
    void *aligned;
    kept = calloc(3, 7);
    kept = malloc(100);
    kept = realloc(kept, 100000);
    kept = aligned_alloc(64, 128);
    free(kept);
    if (posix_memalign(&aligned, 32, 55) == 0)
        kept = aligned;
    kept = malloc(0xfffff000); /* fails */
}

OUTLINED void announce(void)
{
    puts("ready");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const char *errand = argv[1];
    unsigned number = argc > 2 ? (unsigned)atoi(argv[2]) : 0;
    if (strcmp(errand, "echo") == 0) {
        for (char **word = argv; *word; word++)
            printf("argument %s\n", *word);
        for (char **entry = environ; *entry; entry++)
            fprintf(stderr, "variable %s\n", *entry);
        copy(stdin, stdout);
    } else if (strcmp(errand, "copy") == 0) {
        copy(fopen(argv[2], "r"), fopen(argv[3], "w"));
    } else if (strcmp(errand, "exit") == 0) {
        exit((int)number);
    } else if (strcmp(errand, "trap") == 0) {
        kept = malloc(77);
        __builtin_trap();
    } else if (strcmp(errand, "descend") == 0) {
        descend(number);
    } else if (strcmp(errand, "fibonacci") == 0) {
        printf("%u\n", fibonacci(number));
    } else if (strcmp(errand, "rest") == 0) {
        spin();
        nap();
    } else if (strcmp(errand, "deadline") == 0) {
        printf("%d %d\n", meet_deadline(CLOCK_MONOTONIC), meet_deadline(CLOCK_REALTIME));
    } else if (strcmp(errand, "grow") == 0) {
        while (number-- > 0 && write(STDOUT_FILENO, "x", 1) == 1)
            kept = malloc(4000);
    } else if (strcmp(errand, "unblock") == 0) {
        fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
        fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
    } else if (strcmp(errand, "allocate") == 0) {
        use_each_allocator();
    } else if (strcmp(errand, "block") == 0) {
        announce();
        getchar();
    } else if (strcmp(errand, "serve") == 0) {
        use_each_allocator();
        announce();
        for (;; usleep(20000))
            spin();
    }
    return 0;
}
