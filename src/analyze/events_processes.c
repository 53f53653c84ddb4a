#include "analyze/events_processes.h"

enum status roster_add_thread(struct roster *roster, uint32_t pid, uint32_t *position)
{
    struct arena *arena = &roster->summary->arena;
    uint64_t found;
    if (!map_get(&roster->positions, pid, &found)) {
        found = roster->threads.count;
        TRY(ARRAY_PUSH(arena, roster->threads, (struct thread_state){{pid, NO_PROCESS}}));
        TRY(map_put(arena, &roster->positions, pid, found));
    }
    *position = (uint32_t)found;
    return STATUS_OK;
}

static enum status find_process(struct roster *roster, uint32_t tgid, uint64_t time_ns,
                                uint64_t *position)
{
    struct event_summary *summary = roster->summary;
    if (map_get(&summary->process_positions, tgid, position))
        return STATUS_OK;
    *position = summary->processes.count;
    TRY(ARRAY_PUSH(
        &summary->arena, summary->processes,
        (struct traced_process){
            .tgid = tgid, .parent = NO_PROCESS, .first_ns = time_ns, .last_ns = time_ns}));
    return map_put(&summary->arena, &summary->process_positions, tgid, *position);
}

enum status roster_introduce(struct roster *roster, struct thread_state *thread,
                             const struct event *event, uint64_t time_ns)
{
    struct event_summary *summary = roster->summary;
    uint64_t position;
    TRY(find_process(roster, event->tgid, time_ns, &position));
    struct traced_process *process = &summary->processes.items[position];
    if (!thread_is_met(thread)) {
        thread->shown.process = (uint32_t)position;
        process->thread_count++;
    }
    /* The latest name wins, since a child has its parent's until exec. */
    struct slice name = profile_text(summary->trace->profile, event->process_name);
    if (name.length > 0)
        thread->shown.name = name;
    if (name.length > 0 && (event->pid == event->tgid || process->name.length == 0))
        process->name = name;
    thread->latest.tgid = event->tgid;
    thread->latest.name = event->process_name;
    thread->latest.process = (uint32_t)position;
    return STATUS_OK;
}

enum status roster_note_fork(struct roster *roster, const struct event *fork, uint64_t time_ns)
{
    if (!EVENT_HAS(fork, child_pid))
        return STATUS_OK;
    return ARRAY_PUSH(&roster->summary->arena, roster->forks,
                      (struct fork){time_ns,
                                    EVENT_HAS(fork, parent_pid) ? fork->parent_pid : fork->pid,
                                    fork->child_pid});
}

const struct thread_state *roster_find_met(const struct roster *roster, uint32_t pid)
{
    uint64_t position;
    return map_get(&roster->positions, pid, &position) &&
                   thread_is_met(&roster->threads.items[position])
               ? &roster->threads.items[position]
               : NULL;
}

/* The ids of a fork are threads'. One that has no events of its own is taken for a process. */
static enum status process_of(struct roster *roster, uint32_t pid, uint64_t time_ns,
                              uint64_t *position)
{
    const struct thread_state *thread = roster_find_met(roster, pid);
    if (!thread)
        return find_process(roster, pid, time_ns, position);
    *position = thread->shown.process;
    return STATUS_OK;
}

static enum status adopt(struct roster *roster, const struct fork *fork)
{
    uint64_t parent, child;
    TRY(process_of(roster, fork->parent_pid, fork->time_ns, &parent));
    TRY(process_of(roster, fork->child_pid, fork->time_ns, &child));
    struct traced_process *process = &roster->summary->processes.items[child];
    if (parent != child && process->tgid == fork->child_pid && process->parent == NO_PROCESS) {
        process->parent = (uint32_t)parent;
        process->first_ns = MIN(process->first_ns, fork->time_ns);
    }
    return STATUS_OK;
}

struct family {
    uint32_t first_child, next_sibling; /* plus one */
    bool is_listed;
};

static enum status list_descendants(struct event_summary *summary, struct family *families,
                                    uint32_t root)
{
    struct traced_process *processes = summary->processes.items;
    processes[root].parent = NO_PROCESS;
    for (uint32_t at = root;;) {
        if (!families[at].is_listed) {
            families[at].is_listed = true;
            processes[at].depth = at == root ? 0 : processes[processes[at].parent].depth + 1;
            TRY(ARRAY_PUSH(&summary->arena, summary->tree, at));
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

static enum status order_tree(struct event_summary *summary)
{
    const struct traced_process *processes = summary->processes.items;
    uint32_t count = summary->processes.count;
    struct family *families;
    TRY(ARENA_NEW(&summary->arena, families, count));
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
                TRY(list_descendants(summary, families, i));
    return STATUS_OK;
}

enum status roster_finish(struct roster *roster)
{
    ARRAY_EACH (fork, roster->forks)
        TRY(adopt(roster, fork));
    return order_tree(roster->summary);
}
