/* Usage: leaks MODE
 * Keeps, loses and maps known amounts. Each function's name says what becomes of its blocks. */
#define _GNU_SOURCE
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define MAP(size, flags) mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | (flags), -1, 0)

enum {
    MIB = 1 << 20
};

static void *volatile globals[8];
static _Thread_local void *volatile own;
static pthread_barrier_t barrier;

KEPT static void *kept(size_t size)
{
    return malloc(size);
}

/* The compiler may leave copies of a pointer in the frames of calls that have returned. */
KEPT static void scrub_stack(void)
{
    volatile char bytes[32 * 1024];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 0;
}

/* 100 bytes, a cycle of 2 x 48, and 64 with a child of 200: 460 bytes in 5 blocks. */
KEPT static void lost(void)
{
    void *volatile *first = malloc(48), *volatile *second = malloc(48);
    *first = (void *)second, *second = (void *)first;
    first = malloc(64);
    first[3] = malloc(200);
    globals[0] = malloc(100); /* the allocator's own pointer to what follows falls inside it */
    globals[0] = NULL;
}

/* 1 + 2 + 4 + ... + 128 bytes, and 3 x 1000 that hold pointers. */
KEPT static void keep_in_every_way(void)
{
    static pthread_key_t key;
    globals[1] = kept(1);
    globals[2] = (char *)kept(1000) + 500;
    *(void **)((char *)globals[2] + 4) = kept(2);
    own = kept(4);
    pthread_key_create(&key, NULL);
    pthread_setspecific(key, kept(8));
    void **sparse = MAP(1024L * MIB, MAP_PRIVATE | MAP_NORESERVE);
    sparse[100 * MIB] = kept(16);
    void **shared = MAP(MIB, MAP_SHARED);
    shared[9000] = kept(32);
    void **resized = kept(1000);
    resized[0] = kept(64);
    globals[3] = realloc(resized, 1000);
    void **sealed = aligned_alloc(getpagesize(), 1000);
    sealed[0] = kept(128);
    globals[4] = sealed;
    globals[5] = kept(0);
}

/* A freed block's pointer stays in memory that the next block inherits. */
KEPT static void lost_behind_a_leftover(void)
{
    void *volatile *holder = malloc(400);
    holder[20] = malloc(77);
    free((void *)holder);
    globals[0] = kept(400);
}

KEPT static void *wait_holding(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    void *in_register = kept(300);
    own = kept(30);
    pthread_barrier_wait(&barrier);
    poll(NULL, 0, -1);
    (void)!write(1, "interrupted\n", 12);
    free(in_register);
    return unused;
}

KEPT static void *churn_forever(void *unused)
{
    void **list = calloc(1, 16);
    *list = calloc(1, 8);
    pthread_barrier_wait(&barrier);
    for (size_t size = 16;; size = size % 4000 + 1016)
        list = realloc(list, size);
    return unused;
}

KEPT static void *return_at_once(void *unused)
{
    return unused;
}

static void threads(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 5);
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, i % 2 ? wait_holding : churn_forever, NULL);
    pthread_create(&thread, NULL, return_at_once, NULL);
    pthread_barrier_wait(&barrier);
}

KEPT static void *outlive_main(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    lost();
    scrub_stack();
    exit(0);
}

KEPT static void exit_below(void)
{
    exit(0);
}

/* The child hangs its block on one of its parent's, and its parent's output is still buffered. */
static void forked(int is_killed)
{
    void *volatile *parent = globals[1] = kept(16);
    printf("once\n");
    if (fork() == 0) {
        *parent = kept(555);
        lost();
        scrub_stack();
        if (is_killed)
            raise(SIGKILL);
        _exit(0);
    }
    wait(NULL);
}

KEPT static void mapped_and_split(void)
{
    char *memory = MAP(8 * MIB, MAP_PRIVATE);
    munmap(memory + MIB, MIB);
    munmap(memory + 7 * MIB, MIB);
    munmap(memory + 1, MIB); /* fails */
    mmap(memory + 3 * MIB, MIB, PROT_READ, MAP_PRIVATE | MAP_FIXED, fileno(tmpfile()), 0);
    munmap(MAP(MIB, MAP_PRIVATE), MIB);
}

KEPT static void mapped_and_grown(void)
{
    globals[0] = mremap(MAP(MIB, MAP_PRIVATE), MIB, 3 * MIB, MREMAP_MAYMOVE);
}

KEPT static void early(void)
{
    for (int i = 0; i < 3; i++)
        globals[i] = malloc(MIB);
}

KEPT static void late(void)
{
    globals[3] = malloc(4 * MIB);
}

KEPT static void temporary(void)
{
    for (int i = 0; i < 10; i++)
        free(globals[4] = malloc(50));
}

KEPT static void overlapping(void)
{
    void *first = malloc(10), *second = malloc(10);
    free(first), free(second); /* only the second is temporary */
}

/* 3 MiB, then 2, then 6 at the peak, then 4. */
static void phases(void)
{
    struct timespec pause = {0, 30000000};
    early();
    nanosleep(&pause, NULL);
    free(globals[0]);
    temporary();
    overlapping();
    late();
    nanosleep(&pause, NULL);
    free(globals[1]), free(globals[2]);
    temporary();
    nanosleep(&pause, NULL);
    free(globals[3]);
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    pthread_t thread;
    if (!strcmp(mode, "roots"))
        keep_in_every_way(), lost();
    if (!strcmp(mode, "leftover"))
        lost_behind_a_leftover();
    if (!strcmp(mode, "threads"))
        threads(), lost();
    if (!strcmp(mode, "outlive"))
        pthread_create(&thread, NULL, outlive_main, (void *)pthread_self()), pthread_exit(NULL);
    if (!strcmp(mode, "register")) {
        void *block = kept(900);
        scrub_stack();
        ((void (*volatile)(void))exit_below)();
        free(block);
    }
    if (!strcmp(mode, "fork") || !strcmp(mode, "fork-kill"))
        forked(mode[4]);
    if (!strcmp(mode, "buffers")) {
        char line[16];
        setlocale(LC_ALL, "C.UTF-8");
        localtime(&(time_t){0});
        printf("%s", fgets(line, sizeof line, stdin));
    }
    if (!strcmp(mode, "map"))
        mapped_and_split(), mapped_and_grown();
    if (!strcmp(mode, "phases"))
        phases();
    if (!strcmp(mode, "kill"))
        lost(), raise(SIGKILL);
    return 0;
}
