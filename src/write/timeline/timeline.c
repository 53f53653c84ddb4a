/* Events are counted in slots of equal length, so the page's size does not follow the trace's. */
#include "write/timeline/timeline.h"

#include "analyze/events.h"
#include "base/sort.h"
#include "write/writer.h"

extern const char timeline_html[], timeline_css[], timeline_js[];

enum {
    PROCESSES_MAX = 200,
    SLOTS_MAX = 4096,
    SLOTS_IN_ALL = 100000,
};

enum lane {
    LANE_CPU,
    LANE_OFF_CPU, /* in nanoseconds, summed over the threads */
    LANE_SYSCALLS,
    LANE_IO_URING,
    LANE_FAULTS,
    LANE_SWITCHES,
    LANE_OTHER,
    LANE_COUNT,
    LANE_NONE,
};

struct timeline {
    struct event_summary summary;
    uint64_t slot_ns;
    size_t slot_count;
    uint64_t **slots; /* for each process that is shown, lane after lane */
};

static enum lane lane_of(const struct event *event)
{
    switch (event->type) {
    case EVENT_CPU_SAMPLE:
        return LANE_CPU;
    case EVENT_IO_URING_COMPLETE:
        return LANE_IO_URING;
    case EVENT_PAGE_FAULT:
        return LANE_FAULTS;
    case EVENT_SCHED_SWITCH:
        return LANE_SWITCHES;
    case EVENT_PROCESS_FORK:
    case EVENT_PROCESS_EXIT:
    case EVENT_FOREIGN:
        return LANE_OTHER;
    default:
        return (event->type - EVENT_FIRST_SYSCALL) % 2 == 0 ? LANE_SYSCALLS : LANE_NONE;
    }
}

static enum status choose_processes(struct timeline *timeline, struct arena *arena)
{
    const struct event_summary *summary = &timeline->summary;
    uint32_t count = summary->processes.count, shown = MIN(count, PROCESSES_MAX);
    struct {
        uint64_t rank, position;
    } * busiest;
    TRY(ARENA_NEW(arena, busiest, count));
    for (uint32_t i = 0; i < count; i++) {
        busiest[i].rank = UINT32_MAX - summary->processes.items[i].event_count;
        busiest[i].position = i;
    }
    TRY(sort_by_key(arena, busiest, count, sizeof *busiest));
    timeline->slot_ns = summary->duration_ns / MIN(SLOTS_IN_ALL / shown, SLOTS_MAX) + 1;
    timeline->slot_count = summary->duration_ns / timeline->slot_ns + 1;
    TRY(ARENA_NEW(arena, timeline->slots, count));
    for (uint32_t i = 0; i < shown; i++)
        TRY(ARENA_NEW(arena, timeline->slots[busiest[i].position],
                      LANE_COUNT * timeline->slot_count));
    return STATUS_OK;
}

static void add(const struct timeline *timeline, uint64_t process, enum lane lane, uint64_t time_ns,
                uint64_t value)
{
    if (timeline->slots[process])
        timeline->slots[process][lane * timeline->slot_count + time_ns / timeline->slot_ns] +=
            value;
}

static void fill_slots(const struct timeline *timeline)
{
    const struct event_summary *summary = &timeline->summary;
    uint64_t process;
    ARRAY_EACH (event, summary->trace->events)
        if (lane_of(event) != LANE_NONE &&
            map_get(&summary->process_positions, event->tgid, &process))
            add(timeline, process, lane_of(event),
                event->ts_ns - summary->trace->events.items[0].ts_ns, 1);
    ARRAY_EACH (wait, summary->waits) {
        for (uint64_t at = wait->start_ns, length; at < wait->end_ns; at += length) {
            length = MIN(timeline->slot_ns - at % timeline->slot_ns, wait->end_ns - at);
            add(timeline, wait->process, LANE_OFF_CPU, at, length);
        }
    }
}

/* A lane is a flat list of pairs: a slot that is not empty, and its value. */
static void put_process(struct json_writer *json, const struct timeline *timeline,
                        uint32_t position)
{
    const struct traced_process *process = &timeline->summary.processes.items[position];
    const uint64_t *value = timeline->slots[position];
    json_open(json, NULL, '{');
    json_put_unsigned(json, "tgid", process->tgid);
    json_put_string(json, "name", process->name);
    json_put_unsigned(json, "depth", process->depth);
    json_put_unsigned(json, "threads", process->thread_count);
    json_put_unsigned(json, "start", process->first_ns);
    json_put_unsigned(json, "end", process->last_ns);
    if (process->has_exit_code)
        json_put_signed(json, "exit", process->exit_code);
    json_open(json, "lanes", '[');
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        json_open(json, NULL, '[');
        for (size_t slot = 0; slot < timeline->slot_count; slot++, value++) {
            if (*value == 0)
                continue;
            json_put_unsigned(json, NULL, slot);
            json_put_unsigned(json, NULL, *value);
        }
        json_close(json, ']');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static enum status put_timeline(void *context, struct json_writer *json)
{
    const struct writing *writing = context;
    struct timeline timeline;
    if (!writing->trace)
        return STATUS_OK;
    TRY(events_summarize(&timeline.summary, writing->scratch, writing->trace));
    if (timeline.summary.processes.count == 0)
        return STATUS_OK;
    TRY(choose_processes(&timeline, writing->scratch));
    fill_slots(&timeline);
    json_open(json, NULL, '{');
    json_put_signed(json, "origin", writing->trace->skipped_ns);
    json_put_unsigned(json, "slotLength", timeline.slot_ns);
    json_put_unsigned(json, "slotCount", timeline.slot_count);
    json_put_unsigned(json, "processCount", timeline.summary.processes.count);
    json_open(json, "processes", '[');
    ARRAY_EACH (position, timeline.summary.tree)
        if (timeline.slots[*position])
            put_process(json, &timeline, *position);
    json_close(json, ']');
    json_close(json, '}');
    return STATUS_OK;
}

const struct panel timeline_panel = {
    .id = "timeline",
    .title = "Timeline",
    .markup = timeline_html,
    .style = timeline_css,
    .scripts = (const char *const[]){timeline_js, NULL},
    .put_data = put_timeline,
};
