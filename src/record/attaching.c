#include "record/attaching.h"

#include <stdio.h>

#include "base/time.h"
#include "read/maps.h"
#include "read/perf/tasks.h"
#include "record/held_files.h"
#include "record/sampler.h"

enum {
    /* Each pass finds the threads that were born during the one before. Most have inherited. */
    PASSES_MAX = 6
};

static enum status follow_threads(struct trial *trial, struct rings *rings, pid_t process,
                                  bool *may_double)
{
    SCRATCH_ARENA(scratch);
    struct map followed = {0};
    size_t earlier_count = SIZE_MAX;
    for (int pass = 0; pass < PASSES_MAX && followed.count != earlier_count; pass++) {
        pid_array threads = {0};
        earlier_count = followed.count;
        TRY(proc_list_threads(&trial->arena, process, &threads));
        ARRAY_EACH (thread, threads) {
            if (map_get(&followed, (uint64_t)*thread, &(uint64_t){0}))
                continue;
            TRY(map_put(&scratch, &followed, (uint64_t)*thread, true));
            TRY(rings_follow(rings, *thread));
            *may_double |= pass > 0;
        }
    }
    return STATUS_OK;
}

static enum status describe_mappings(struct trial *trial, struct tasks *tasks,
                                     const struct thread *thread, bool *has_any)
{
    SCRATCH_ARENA(scratch);
    struct slice text;
    TRY(proc_load(&scratch, (pid_t)thread->tid, "maps", &text));
    *has_any = text.length > 0;
    for (struct slice line; slice_take_until(&text, '\n', &line);) {
        struct mapping mapping = {0};
        struct map_event event = {0};
        if (!maps_parse_line(line, &mapping, &event.permissions, &event.path) ||
            !slice_contains(event.permissions, "x"))
            continue;
        event.start = mapping.start;
        event.length = mapping.limit - mapping.start;
        event.file_offset = mapping.file_offset;
        event.inode = mapping.inode;
        TRY(held_files_add(trial->recording->held_files, &scratch, (pid_t)thread->tid, &event));
        TRY(tasks_map(tasks, thread->process, &event));
    }
    return STATUS_OK;
}

/* A first thread that has ended shows no mappings, so they come from the first that does. */
static enum status describe_process(struct trial *trial, pid_t process)
{
    struct tasks *tasks = sampler_tasks(trial->recording->sampler);
    pid_array threads = {0};
    bool has_mappings = false;
    TRY(proc_list_threads(&trial->arena, process, &threads));
    ARRAY_EACH (id, threads) {
        char path[64], name[64];
        struct thread *thread;
        snprintf(path, sizeof path, "task/%d/comm", *id);
        TRY(tasks_thread(tasks, (uint32_t)process, (uint32_t)*id, &thread));
        TRY(tasks_rename(tasks, thread, slice_trim(proc_read(process, path, name, sizeof name))));
        TRY(has_mappings ? STATUS_OK : describe_mappings(trial, tasks, thread, &has_mappings));
    }
    return STATUS_OK;
}

/* What changes after the events are enabled is in their records, so /proc is read after that. */
enum status attach_events(struct trial *trial, struct rings *rings, bool *may_double)
{
    ARRAY_EACH (process, trial->processes)
        TRY(follow_threads(trial, rings, *process, may_double));
    rings_set_enabled(rings, true);
    trial->start_ns = clock_ns(CLOCK_MONOTONIC);
    ARRAY_EACH (process, trial->processes)
        TRY(describe_process(trial, *process));
    return STATUS_OK;
}
