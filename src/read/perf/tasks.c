#include "read/perf/tasks.h"

static void renew(struct tasks *tasks, struct process *process)
{
    process->space.arena = tasks->arena;
    process->generation = tasks->generation += 2;
}

enum status tasks_init(struct tasks *tasks, struct arena *arena, struct profile *profile)
{
    *tasks = (struct tasks){.arena = arena, .profile = profile};
    renew(tasks, &tasks->kernel);
    return ARENA_NEW(arena, tasks->cache, 1U << LOCATION_CACHE_BITS);
}

static enum status find_process(struct tasks *tasks, uint32_t pid, struct process **process)
{
    uint64_t position;
    if (map_get(&tasks->process_by_pid, pid, &position)) {
        *process = tasks->processes.items[position];
        return STATUS_OK;
    }
    TRY(ARENA_NEW(tasks->arena, *process, 1));
    (*process)->pid = pid;
    renew(tasks, *process);
    TRY(ARRAY_PUSH(tasks->arena, tasks->processes, *process));
    return map_put(tasks->arena, &tasks->process_by_pid, pid, tasks->processes.count - 1);
}

struct thread *tasks_find_thread(const struct tasks *tasks, uint32_t tid)
{
    uint64_t position;
    return map_get(&tasks->thread_by_tid, tid, &position) ? tasks->threads.items[position] : NULL;
}

enum status tasks_switch_thread(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
    struct thread *found = tasks_find_thread(tasks, tid);
    tasks->last_thread = NULL;
    if (!found) {
        TRY(ARENA_NEW(tasks->arena, found, 1));
        TRY(ARRAY_PUSH(tasks->arena, tasks->threads, found));
        TRY(map_put(tasks->arena, &tasks->thread_by_tid, tid, tasks->threads.count - 1));
    }
    if (!found->process || found->process->pid != pid) {
        const struct thread *leader = tasks_find_thread(tasks, pid);
        *found = (struct thread){.tid = tid, .name = leader ? leader->name : 0};
        TRY(find_process(tasks, pid, &found->process));
    }
    tasks->last_thread = found;
    return STATUS_OK;
}

enum status tasks_rename(struct tasks *tasks, struct thread *thread, struct slice name)
{
    if (slice_equal(name, profile_text(tasks->profile, thread->name)))
        return STATUS_OK;
    thread->labels = 0;
    return profile_intern(tasks->profile, name, &thread->name);
}

enum status tasks_fork(struct tasks *tasks, const struct thread *parent, struct thread *child)
{
    struct process *process = child->process;
    *child = (struct thread){.process = process, .tid = child->tid, .name = parent->name};
    if (process == parent->process)
        return STATUS_OK;
    tasks_exec(tasks, process);
    process->has_program = parent->process->has_program;
    ARRAY_EACH (region, parent->process->space.regions)
        TRY(ARRAY_PUSH(tasks->arena, process->space.regions, *region));
    return STATUS_OK;
}

void tasks_exec(struct tasks *tasks, struct process *process)
{
    process->space.regions.count = 0;
    process->has_program = false;
    renew(tasks, process);
}

enum status tasks_labels(struct tasks *tasks, struct thread *thread, uint32_t *labels)
{
    if (thread->labels == 0)
        TRY(profile_thread_labels(tasks->profile, thread->process->pid, thread->tid, thread->name,
                                  &thread->labels));
    *labels = thread->labels;
    return STATUS_OK;
}
