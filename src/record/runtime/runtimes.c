#include "record/runtime/runtimes.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* A few samples always come before the runtime is found, or in the middle of a call. */
    UNREAD_ALLOWED = 20,
    UNREAD_WARNING_PERCENT = 10,
};

static uint64_t instance_key(pid_t pid, size_t runtime)
{
    return (uint64_t)runtime << 32 | (uint32_t)pid;
}

static uint64_t sample_key(uint32_t tid, uint64_t time_ns)
{
    return hash_integer(tid) ^ time_ns;
}

/* Null when the process did not have that runtime, which is a position in the table, at that time.
 */
static struct instance *find(struct runtimes *runtimes, pid_t pid, size_t runtime, uint64_t time_ns)
{
    HOLD(&runtimes->lock);
    uint64_t position;
    if (!map_get(&runtimes->instance_by_key, instance_key(pid, runtime), &position))
        return NULL;
    struct instance *instance = runtimes->instances.items[position];
    while (instance->earlier && time_ns < instance->earlier->gone_ns)
        instance = instance->earlier;
    return instance->gone_ns == 0 || time_ns < instance->gone_ns ? instance : NULL;
}

enum status runtimes_add(struct runtimes *runtimes, const struct instance *like,
                         struct instance **added)
{
    HOLD(&runtimes->lock);
    size_t runtime = 0;
    while (runtime_table[runtime] != like->runtime)
        runtime++;
    TRY(ARENA_NEW(&runtimes->arena, *added, 1));
    **added = *like;
    pthread_mutex_init(&(*added)->lock, NULL);
    uint64_t position;
    if (map_get(&runtimes->instance_by_key, instance_key(like->pid, runtime), &position))
        (*added)->earlier = runtimes->instances.items[position];
    TRY(ARRAY_PUSH(&runtimes->arena, runtimes->instances, *added));
    return map_put(&runtimes->arena, &runtimes->instance_by_key, instance_key(like->pid, runtime),
                   runtimes->instances.count - 1);
}

const struct instance *runtimes_find_snapshotter(struct runtimes *runtimes, pid_t pid)
{
    for (size_t i = 0; i < runtime_count; i++) {
        const struct instance *instance =
            runtime_table[i]->snapshot ? find(runtimes, pid, i, UINT64_MAX) : NULL;
        if (instance && instance->is_started)
            return instance;
    }
    return NULL;
}

enum status runtimes_keep_snapshot(struct runtimes *runtimes, const struct sampled_thread *thread,
                                   const void *snapshot)
{
    HOLD(&runtimes->lock);
    return map_put(&runtimes->arena, &runtimes->snapshot_by_sample,
                   sample_key((uint32_t)thread->tid, thread->time_ns), (uintptr_t)snapshot);
}

static const void *take_snapshot(struct runtimes *runtimes, uint32_t tid, uint64_t time_ns)
{
    HOLD(&runtimes->lock);
    uint64_t address = 0;
    const void *snapshot;
    map_remove(&runtimes->snapshot_by_sample, sample_key(tid, time_ns), &address);
    memcpy(&snapshot, &address, sizeof snapshot);
    return snapshot;
}

enum status runtimes_tools(struct runtimes *runtimes, int cpu, struct snapshot_tools **tools)
{
    HOLD(&runtimes->lock);
    uint32_t position = (uint32_t)(cpu + 1);
    while (runtimes->tools.count <= position)
        TRY(ARRAY_PUSH(&runtimes->arena, runtimes->tools, NULL));
    if (!runtimes->tools.items[position])
        TRY(ARENA_NEW(&runtimes->arena, runtimes->tools.items[position], 1));
    *tools = runtimes->tools.items[position];
    return STATUS_OK;
}

enum status runtimes_snapshot_waiting(struct runtimes *runtimes,
                                      const struct sampled_thread *thread)
{
    const struct instance *instance = runtimes_find_snapshotter(runtimes, thread->pid);
    struct snapshot_tools *tools;
    const void *snapshot = NULL;
    if (!instance)
        return STATUS_OK;
    TRY(runtimes_tools(runtimes, -1, &tools));
    TRY(instance->runtime->snapshot(instance, tools, thread, &snapshot));
    return snapshot ? runtimes_keep_snapshot(runtimes, thread, snapshot) : STATUS_OK;
}

static enum status weave(void *context, struct stacks *stacks)
{
    const struct perf_sample *sample = stacks->sample;
    for (size_t i = 0; i < runtime_count; i++) {
        struct instance *instance = find(context, (pid_t)sample->pid, i, sample->time_ns);
        if (!instance || !instance->is_started || !instance->runtime->weave)
            continue;
        if (instance->runtime->snapshot && stacks->event != STREAM_CPU &&
            stacks->event != STREAM_WAITS)
            continue;
        const void *snapshot = instance->runtime->snapshot
                                   ? take_snapshot(context, sample->tid, sampled_time_ns(sample))
                                   : NULL;
        HOLD(&instance->lock);
        uint32_t count = stacks->frames.count;
        instance->sample_count++;
        TRY(instance->runtime->weave(instance, stacks, snapshot));
        /* A second runtime in the process would find the native frames moved. */
        if (stacks->frames.count != count)
            break;
    }
    return STATUS_OK;
}

/* Of a process's last program. */
static const struct jit_history *find_history(void *context, uint32_t pid)
{
    const struct runtimes *runtimes = context;
    uint64_t position;
    for (size_t i = 0; i < runtime_count; i++)
        if (map_get(&runtimes->instance_by_key, instance_key((pid_t)pid, i), &position) &&
            runtimes->instances.items[position]->history)
            return runtimes->instances.items[position]->history;
    return NULL;
}

void runtimes_init(struct runtimes *runtimes, bool sets_flags)
{
    /* An onlooker that had to sleep for the lock would let the sampled thread run on. */
    *runtimes = (struct runtimes){
        {weave, find_history, runtimes}, sets_flags, PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
}

enum status runtimes_environment(struct arena *arena, text_array *environment)
{
    for (size_t i = 0; i < runtime_count; i++) {
        const struct runtime *runtime = runtime_table[i];
        if (!runtime->variable)
            continue;
        /* The user's come last, so that they win. */
        const char *entry, *theirs = slice_of(getenv(runtime->variable)).data;
        TRY(arena_format(arena, &entry, "%s=%s%s%s", runtime->variable, runtime->options,
                         *theirs ? " " : "", theirs));
        TRY(ARRAY_PUSH(arena, *environment, entry));
    }
    return STATUS_OK;
}

enum status runtimes_finish(struct runtimes *runtimes)
{
    ARRAY_EACH (each, runtimes->instances)
        if ((*each)->is_started && (*each)->runtime->stop)
            TRY((*each)->runtime->stop(*each));
    return STATUS_OK;
}

void runtimes_report(const struct runtimes *runtimes, const char *directory,
                     struct diagnostics *diagnostics)
{
    for (size_t i = 0; i < runtime_count; i++) {
        const char *told = "";
        uint64_t samples = 0, unread = 0;
        ARRAY_EACH (each, runtimes->instances) {
            const struct instance *instance = *each;
            if (instance->runtime != runtime_table[i])
                continue;
            samples += instance->sample_count;
            unread += instance->unread_count;
            if (!instance->advice || strcmp(instance->advice, told) == 0)
                continue;
            note(diagnostics, "%s: process %d is %s, but %s", directory, instance->pid,
                 instance->runtime->name, instance->advice);
            told = instance->advice;
        }
        if (unread > UNREAD_ALLOWED && 100 * unread > UNREAD_WARNING_PERCENT * samples)
            warning(diagnostics,
                    "%s: in %" PRIu64 " of %" PRIu64
                    " samples of %s, the thread ran on before its frames could be read; "
                    "record as root, or on a quieter machine",
                    directory, unread, samples, runtime_table[i]->name);
    }
}

void runtimes_deinit(struct runtimes *runtimes)
{
    ARRAY_EACH (each, runtimes->instances) {
        if ((*each)->is_started && (*each)->runtime->clean)
            (*each)->runtime->clean(*each);
        arena_deinit(&(*each)->arena);
    }
    ARRAY_EACH (tools, runtimes->tools)
        if (*tools)
            arena_deinit(&(*tools)->arena);
    arena_deinit(&runtimes->arena);
}
