/* The threads and processes of a trace, and who started whom. */
#include "analyze/events.h"

struct finder {
    struct event_summary *summary;
    struct arena *arena;
    struct map *threads;
};

static uint64_t offset_of(const struct finder *finder, const struct event *event)
{
    return event->ts_ns - finder->summary->trace->events.items[0].ts_ns;
}

static enum status find_process(struct finder *finder, uint32_t tgid, uint64_t time_ns,
                                uint64_t *position)
{
    struct event_summary *summary = finder->summary;
    if (map_get(&summary->process_positions, tgid, position))
        return STATUS_OK;
    *position = summary->processes.count;
    TRY(ARRAY_PUSH(
        finder->arena, summary->processes,
        (struct traced_process){
            .tgid = tgid, .parent = NO_PROCESS, .first_ns = time_ns, .last_ns = time_ns}));
    return map_put(finder->arena, &summary->process_positions, tgid, *position);
}

static enum status meet(struct finder *finder, const struct event *event)
{
    struct event_summary *summary = finder->summary;
    uint64_t position, thread;
    TRY(find_process(finder, event->tgid, offset_of(finder, event), &position));
    struct traced_process *process = &summary->processes.items[position];
    if (!map_get(finder->threads, event->pid, &thread)) {
        thread = summary->threads.count;
        TRY(ARRAY_PUSH(finder->arena, summary->threads,
                       (struct traced_thread){event->pid, (uint32_t)position}));
        TRY(map_put(finder->arena, finder->threads, event->pid, thread));
        process->thread_count++;
    }
    /* The latest name wins, since a child has its parent's until exec. */
    struct slice name = profile_text(summary->trace->profile, event->process_name);
    bool is_main = event->pid == event->tgid;
    if (name.length > 0)
        summary->threads.items[thread].name = name;
    if (name.length > 0 && (is_main || process->name.length == 0))
        process->name = name;
    process->last_ns = offset_of(finder, event);
    process->event_count++;
    process->cpu_samples += event->type == EVENT_CPU_SAMPLE;
    if (event->type == EVENT_PROCESS_EXIT && is_main && EVENT_HAS(event, exit_code)) {
        process->has_exit_code = true;
        process->exit_code = event->exit_code;
    }
    return STATUS_OK;
}

/* The ids of a fork are threads'. One that has no events of its own is taken for a process. */
static enum status process_of(struct finder *finder, uint32_t pid, uint64_t time_ns,
                              uint64_t *position)
{
    if (!map_get(finder->threads, pid, position))
        return find_process(finder, pid, time_ns, position);
    *position = finder->summary->threads.items[*position].process;
    return STATUS_OK;
}

static enum status adopt(struct finder *finder, const struct event *fork)
{
    uint64_t parent, child, time_ns = offset_of(finder, fork);
    TRY(process_of(finder, EVENT_HAS(fork, parent_pid) ? fork->parent_pid : fork->pid, time_ns,
                   &parent));
    TRY(process_of(finder, fork->child_pid, time_ns, &child));
    struct traced_process *process = &finder->summary->processes.items[child];
    if (parent != child && process->tgid == fork->child_pid && process->parent == NO_PROCESS) {
        process->parent = (uint32_t)parent;
        process->first_ns = MIN(process->first_ns, time_ns);
    }
    return STATUS_OK;
}

struct family {
    uint32_t first_child, next_sibling; /* plus one */
    bool is_listed;
};

static enum status list_descendants(struct finder *finder, struct family *families, uint32_t root)
{
    struct traced_process *processes = finder->summary->processes.items;
    processes[root].parent = NO_PROCESS;
    for (uint32_t at = root;;) {
        if (!families[at].is_listed) {
            families[at].is_listed = true;
            processes[at].depth = at == root ? 0 : processes[processes[at].parent].depth + 1;
            TRY(ARRAY_PUSH(finder->arena, finder->summary->tree, at));
        }
        uint32_t child = families[at].first_child;
        if (child != 0) {
            families[at].first_child = families[child - 1].next_sibling;
            at = families[child - 1].is_listed ? at : child - 1;
        } else if (at == root) {
            return STATUS_OK;
        } else {
            at = processes[at].parent;
        }
    }
}

static enum status order_tree(struct finder *finder)
{
    const struct traced_process *processes = finder->summary->processes.items;
    uint32_t count = finder->summary->processes.count;
    struct family *families;
    TRY(ARENA_NEW(finder->arena, families, count));
    for (uint32_t i = count; i-- > 0;) {
        if (processes[i].parent == NO_PROCESS)
            continue;
        families[i].next_sibling = families[processes[i].parent].first_child;
        families[processes[i].parent].first_child = i + 1;
    }
    /* Reused ids can make a cycle, which the second round cuts open. */
    for (int takes_any = 0; takes_any <= 1; takes_any++)
        for (uint32_t i = 0; i < count; i++)
            if (!families[i].is_listed && (takes_any || processes[i].parent == NO_PROCESS))
                TRY(list_descendants(finder, families, i));
    return STATUS_OK;
}

enum status events_find_processes(struct event_summary *summary, struct arena *arena,
                                  struct map *thread_positions)
{
    struct finder finder = {summary, arena, thread_positions};
    /* Id 0 is an idle CPU. */
    ARRAY_EACH (event, summary->trace->events)
        if (event->pid != 0 || event->tgid != 0)
            TRY(meet(&finder, event));
    ARRAY_EACH (event, summary->trace->events)
        if (event->type == EVENT_PROCESS_FORK && EVENT_HAS(event, child_pid))
            TRY(adopt(&finder, event));
    return order_tree(&finder);
}
