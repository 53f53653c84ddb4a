#define _GNU_SOURCE
#include "instruments.h"

#include <execinfo.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    SAMPLES_MAX = 100000,
    DEPTH_MAX = 32
};

static uintptr_t samples[SAMPLES_MAX];
static volatile sig_atomic_t sample_count;
static FILE *trace;
static size_t allocated_bytes;

FILE *open_artifact(const char *name)
{
    FILE *file = fopen(name, "w");
    if (!file) {
        perror(name);
        exit(1);
    }
    return file;
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
    if (sample_count < SAMPLES_MAX)
#if defined(__aarch64__)
        samples[sample_count++] = machine->pc;
#else
        samples[sample_count++] = (uintptr_t)machine->gregs[REG_RIP];
#endif
}

void instruments_start(void)
{
    trace = open_artifact("allocations.jsonl");
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGPROF, &action, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}

static int compare_addresses(const void *a, const void *b)
{
    uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;
    return (left > right) - (left < right);
}

static void copy_maps(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    FILE *copy = open_artifact(name);
    for (int c; maps && (c = getc(maps)) != EOF;)
        putc(c, copy);
    fclose(copy);
    if (maps)
        fclose(maps);
}

void instruments_stop(void)
{
    signal(SIGPROF, SIG_IGN);
    fclose(trace);
    qsort(samples, (size_t)sample_count, sizeof *samples, compare_addresses);
    FILE *histogram = open_artifact("cpu.hist");
    fprintf(histogram, "pid %d\nsamples %d\n", getpid(), sample_count);
    for (int first = 0, end = 0; first < sample_count; first = end) {
        while (end < sample_count && samples[end] == samples[first])
            end++;
        fprintf(histogram, "%" PRIxPTR " %d\n", samples[first], end - first);
    }
    fclose(histogram);
    copy_maps("cpu.maps");
    copy_maps("allocations.maps");
}

void *traced_resize(void *old, size_t old_bytes, size_t new_bytes)
{
    if (old)
        fprintf(trace,
                "{\"kind\":\"resize\",\"old_len\":%zu,\"new_len\":%zu,\"old_address\":\"%p\"",
                old_bytes, new_bytes, old);
    else
        fprintf(trace, "{\"kind\":\"alloc\",\"len\":%zu", new_bytes);
    void *memory = realloc(old, new_bytes);
    if (!memory)
        abort();
    allocated_bytes += new_bytes > old_bytes ? new_bytes - old_bytes : 0;
    void *stack[DEPTH_MAX];
    int depth = backtrace(stack, DEPTH_MAX);
    fprintf(trace, ",\"address\":\"%p\",\"stack\":[", memory);
    for (int i = 1; i < depth; i++) /* the first frame is this function's */
        fprintf(trace, "%s\"%p\"", i > 1 ? "," : "", stack[i]);
    fputs("]}\n", trace);
    return memory;
}

void traced_free(void *memory, size_t bytes)
{
    fprintf(trace, "{\"kind\":\"free\",\"len\":%zu,\"address\":\"%p\"}\n", bytes, memory);
    free(memory);
}

size_t traced_bytes(void)
{
    return allocated_bytes;
}
