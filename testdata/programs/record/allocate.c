/* Usage: allocate MODE [COUNT]
 * Allocates known amounts. It prints nothing, since stdio would allocate too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static long count;
static volatile size_t too_much = SIZE_MAX / 2;

/* 11 allocations of 4400 bytes, 8 frees, 2000 at the peak, and 50 leaked. */
KEPT static void family(void)
{
    void *block = realloc(realloc(malloc(100), 300), 200);
    if (realloc(block, too_much) || malloc(too_much) || reallocarray(block, too_much, 4))
        abort();
    free(block);
    free(NULL);
    free(calloc(10, 20));
    if (posix_memalign(&block, 64, 640) != 0 || (uintptr_t)block % 64 != 0)
        abort();
    free(block);
    free(aligned_alloc(128, 256));
    free(memalign(32, 454));
    free(valloc(2000));
    free(reallocarray(NULL, 10, 25));
    block = realloc(malloc(250), 0);
    block = malloc(50);
}

KEPT static void *churn(void *unused)
{
    void *blocks[4096] = {0};
    for (long i = 0; i < count; i++) {
        free(blocks[i % 4096]);
        blocks[i % 4096] = malloc(64);
    }
    for (int i = 0; i < 4096; i++)
        free(blocks[i]);
    return unused;
}

KEPT static void leak(size_t size)
{
    *(volatile char *)malloc(size) = 0;
}

KEPT static void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        churn(NULL);
    __asm__ volatile("");
}

KEPT static void handle(int number)
{
    leak((size_t)number);
    __asm__ volatile("");
}

/* Both an aligned local and a variable one: the compiler must realign through a spare register. */
KEPT static void realigned(int length)
{
    _Alignas(64) volatile char aligned[64];
    volatile char variable[length];
    aligned[0] = variable[0] = 1;
    raise(SIGUSR1);
    aligned[1] = variable[0];
}

static void run_threads(int forks)
{
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    for (int i = 0; i < forks; i++) {
        if (fork() == 0)
            leak(7), _exit(0);
        wait(NULL);
    }
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    count = argc > 2 ? atol(argv[2]) : 0;
    if (strcmp(mode, "family") == 0) {
        family();
    } else if (strcmp(mode, "threads") == 0) {
        run_threads(20);
    } else if (strcmp(mode, "deep") == 0) {
        descend(12);
    } else if (strcmp(mode, "signal") == 0) {
        signal(SIGUSR1, handle);
        realigned(argc);
    } else if (strcmp(mode, "plugin") == 0) {
        void *library = dlopen(argv[2], RTLD_NOW);
        ((void (*)(void))dlsym(library, "forms"))();
        dlclose(library);
    } else if (strcmp(mode, "spawn") == 0) {
        posix_spawn(NULL, argv[2], NULL, NULL, (char *[]){argv[2], "family", NULL}, environ);
        wait(NULL);
    } else if (strcmp(mode, "lists") == 0) {
        if (fork() == 0)
            execl(argv[2], argv[2], "family", NULL);
        if (fork() == 0)
            execle(argv[2], argv[2], "family", NULL, environ);
        if (fork() == 0)
            execlp(argv[2], argv[2], "family", NULL);
        while (wait(NULL) > 0)
            continue;
    } else if (strcmp(mode, "tree") == 0) {
        void *inherited = malloc(1000);
        if (fork() == 0) {
            free(inherited);
            leak(30);
            closefrom(0);
            execl(argv[0], argv[0], "exit", NULL);
        }
        wait(NULL);
        free(inherited);
    } else {
        leak(500);
        if (strcmp(mode, "exit") == 0)
            _exit(0);
        raise(strcmp(mode, "kill") == 0 ? SIGKILL : SIGSEGV);
    }
    return 0;
}
