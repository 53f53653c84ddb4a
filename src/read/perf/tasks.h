/* The threads and processes of a recording, with the code that each has mapped at this moment. */
#pragma once

#include "model/address_space.h"
#include "symbolize/binary.h"

#define KERNEL_PATH "[kernel.kallsyms]"

struct process {
    uint32_t pid;
    uint32_t generation; /* even; changes with the regions, and no other process has it */
    bool has_program;
    struct address_space space;
};

struct thread {
    struct process *process;
    uint32_t tid;
    uint32_t name;   /* a string of the profile */
    uint32_t labels; /* 0 until needed */
    /* For trace events. */
    uint32_t switch_stack, switch_kernel_depth;
    bool is_switched_in;
};

/* A mapping as perf announces it. */
struct map_event {
    uint64_t start, length, file_offset, inode;
    struct slice path;
    struct slice permissions; /* "r-xp" */
    struct slice build_id;    /* raw bytes */
    struct slice symbol;      /* for kernel code that is one function, such as a BPF program */
};

/* An address that only its process's perf map can name. */
struct jit_site {
    uint64_t address;
    uint32_t mapping, pid, flags;
    uint32_t location, mapped_by_pid;
    bool has_history, is_settled; /* its process has one; that knows the address (generated.h) */
};

struct cached_location {
    uint64_t address;
    uint32_t generation; /* plus 1 for a return address */
    uint32_t location;
};

enum {
    LOCATION_CACHE_BITS = 14
};

struct tasks {
    struct arena *arena;
    struct profile *profile;
    int64_t recorded_ns;
    struct process kernel;
    ARRAY(struct process *) processes;
    ARRAY(struct thread *) threads;
    struct map process_by_pid, thread_by_tid, build_id_by_path;
    struct thread *last_thread;
    uint32_t generation;
    ARRAY(struct announced_mapping *) announced;
    ARRAY(struct jit_site) jit_sites;
    ARRAY(bool) is_jit_site; /* by location, up to the last that is one */
    struct index jit_index;
    struct cached_location *cache;
};

enum status tasks_init(struct tasks *tasks, struct arena *arena, struct profile *profile);

enum status tasks_switch_thread(struct tasks *tasks, uint32_t pid, uint32_t tid);

/* Makes the thread and its process when they are new. They never move. */
static inline enum status tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t tid,
                                       struct thread **thread)
{
    const struct thread *last = tasks->last_thread;
    if (!last || last->tid != tid || last->process->pid != pid)
        TRY(tasks_switch_thread(tasks, pid, tid));
    *thread = tasks->last_thread;
    return STATUS_OK;
}

/* Null when it was never seen. */
struct thread *tasks_find_thread(const struct tasks *tasks, uint32_t tid);
enum status tasks_rename(struct tasks *tasks, struct thread *thread, struct slice name);
/* A child in another process starts with a copy of its parent's mappings. */
enum status tasks_fork(struct tasks *tasks, const struct thread *parent, struct thread *child);
void tasks_exec(struct tasks *tasks, struct process *process);
/* The thread's pid, tid and name, as a set of labels. */
enum status tasks_labels(struct tasks *tasks, struct thread *thread, uint32_t *labels);

/* For mappings of `path` that do not bring their own. */
enum status tasks_add_build_id(struct tasks *tasks, struct slice path, struct slice bytes);
/* Replaces whatever was mapped there. `process` may be `tasks->kernel`. */
enum status tasks_map(struct tasks *tasks, struct process *process, const struct map_event *event);

enum status tasks_locate_uncached(struct tasks *tasks, const struct process *process,
                                  uint64_t address, bool is_return_address, uint32_t *location);

static inline enum status tasks_locate(struct tasks *tasks, const struct process *process,
                                       uint64_t address, bool is_return_address, uint32_t *location)
{
    uint32_t generation = process->generation + is_return_address;
    uint64_t hash = (address + ((uint64_t)generation << 40)) * 0x9e3779b97f4a7c15U;
    struct cached_location *cached = &tasks->cache[hash >> (64 - LOCATION_CACHE_BITS)];
    if (cached->address != address || cached->generation != generation) {
        TRY(tasks_locate_uncached(tasks, process, address, is_return_address, location));
        *cached = (struct cached_location){address, generation, *location};
    }
    *location = cached->location;
    return STATUS_OK;
}

/* After the last address: makes the program the profile's first mapping, as pprof expects, and
 * names JIT code from `perfmap_path`, or else from each process's map beside `source` or in /tmp.
 */
enum status tasks_finish(struct tasks *tasks, const struct symbolize_options *options,
                         const char *source, const char *perfmap_path);
