/* A language runtime whose functions `record` names: one file, and one line in table.c. */
#pragma once

#include <pthread.h>

#include "read/perf/stacks.h"
#include "record/runtime/remote.h"
#include "symbolize/jit_history.h"

enum {
    RUNTIME_SYMBOLS_MAX = 12
};

/* One runtime in one process. It lives as long as the recording. */
struct instance {
    const struct runtime *runtime;
    pid_t pid;
    pid_t own_pid;                         /* as the process knows itself */
    const char *path;                      /* of the binary that holds the runtime */
    uint64_t symbols[RUNTIME_SYMBOLS_MAX]; /* the addresses of the runtime's; 0 for an absent one */
    uint64_t code_start, code_limit;       /* of that binary */
    uint64_t found_ns;
    uint64_t born_ns;         /* since 1970, or a little earlier */
    struct instance *earlier; /* of this runtime and process id, before an exec; or null */
    _Atomic uint64_t gone_ns; /* when it was replaced, or seen to have ended; 0 until then */
    bool is_stripped;         /* its binary */
    bool is_described;        /* instance_describe() has succeeded */
    bool is_flagged;          /* it was started with the runtime's `options` */
    bool is_timed; /* sampled by the preloaded library, so only `start`, `tick`, `stop` and `clean`
                      run */
    bool is_attached; /* it ran before the recording did */
    _Atomic bool is_started;

    pthread_mutex_t lock; /* of the rest, and held during each hook but `snapshot` */
    struct arena arena;
    void *state;                 /* the runtime's own */
    struct jit_history *history; /* names its generated code, or null */
    const char *advice;          /* what is missing, why, and the remedy; or null */
    uint64_t sample_count, unread_count;
};

/* What one thread of profctl needs to take snapshots without waiting for another. */
struct snapshot_tools {
    struct arena arena; /* holds the snapshots */
    struct remote remote;
    void *state; /* the runtime's own */
};

/* The time that a sample is known by. That of a waiting thread is when it was first seen. */
static inline uint64_t sampled_time_ns(const struct perf_sample *sample)
{
    return sample->address != 0 ? sample->address : sample->time_ns;
}

/* A thread at the moment of a sample. */
struct sampled_thread {
    pid_t pid, tid;
    uint64_t time_ns, pc, stack_pointer, frame_pointer;
    struct slice stack; /* a copy, from the stack pointer up */
    bool is_in_kernel;
};

/* Every hook but `start` may be null. */
struct runtime {
    const char *name;
    /* A binary that exports the first of these holds the runtime. */
    const char *symbols[RUNTIME_SYMBOLS_MAX];
    /* What goes in front of the user's own options in that environment variable. */
    const char *variable, *options;

    /* Is tried every few milliseconds, until it sets `is_started` or `advice`. */
    enum status (*start)(struct instance *instance);
    /* Every few milliseconds from then on. */
    enum status (*tick)(struct instance *instance);
    /* Soon after each sample, while the process most likely lives. */
    enum status (*glance)(struct instance *instance, const struct sampled_thread *thread);
    /* For frames that are not on the copied stack. Called while the thread stands still, on any of
     * profctl's threads. Leaves `*snapshot` null when they cannot be read. */
    enum status (*snapshot)(const struct instance *instance, struct snapshot_tools *tools,
                            const struct sampled_thread *thread, const void **snapshot);
    /* Changes an unwound stack. `snapshot` is null when there is none that can be trusted. */
    enum status (*weave)(struct instance *instance, struct stacks *stacks, const void *snapshot);
    /* After the last sample, before generated code is named. */
    enum status (*stop)(struct instance *instance);
    /* Last of all, even after a failure: removes the files that profctl caused. */
    void (*clean)(struct instance *instance);
};

extern const struct runtime cpython_runtime, node_runtime, jvm_runtime;
extern const struct runtime *const runtime_table[];
extern const size_t runtime_count;

/* instance.c: what /proc tells of an instance's process. */

/* A binary that may hold a runtime. */
struct runtime_binary {
    const struct runtime *runtime; /* null when it holds none */
    uint64_t symbols[RUNTIME_SYMBOLS_MAX];
    uint64_t code_address, code_offset, code_bytes; /* spanning its executable segments */
    bool is_32_bit, is_stripped;
};

/* A file that cannot be read holds none. */
struct runtime_binary runtime_binary_inspect(const char *path);
/* Sets `own_pid`, `born_ns`, `is_flagged` and `is_described`, unless the process is still in its
 * exec. */
enum status instance_describe(struct instance *instance);
/* Whether the process's command line, or what the user put in the runtime's variable, has `text`.
 */
enum status instance_was_given(struct instance *instance, const char *text, bool *was_given);
/* Whether that file was written since the process started, and not by another with its id. */
bool instance_wrote(const struct instance *instance, const char *path);
/* Where profctl finds the perf map that the process writes. */
enum status instance_perf_map(struct instance *instance, const char **path);
