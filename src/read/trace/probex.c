#include "read/trace/probex.h"

#include "base/hash.h"
#include "model/events_stream.h"

static bool is_written_by_profctl(const struct parquet_file *file)
{
    ARRAY_EACH (key, file->keys)
        if (slice_starts_with(key->name, "profctl."))
            return true;
    return slice_is(file->created_by, "profctl");
}

static bool is_switch_in(const struct event *event)
{
    return event->type == EVENT_SCHED_SWITCH && EVENT_HAS(event, prev_pid) &&
           EVENT_HAS(event, next_pid) && event->pid == event->next_pid &&
           event->pid != event->prev_pid;
}

static uint64_t identity_of(uint64_t pid, uint64_t ts_ns)
{
    return hash_bytes((uint64_t[]){pid, ts_ns}, 2 * sizeof(uint64_t));
}

static enum status read_unknown(struct corrections *corrections, struct slice list, size_t column)
{
    for (struct slice word; (word = slice_take_word(&list)).length > 0;) {
        uint64_t pid, ts_ns;
        if (!slice_take_decimal(&word, &pid) || !slice_take(&word, "@") ||
            !slice_to_decimal(word, &ts_ns))
            return FAIL(STATUS_INPUT, "the footer's list of unknown '%s' is damaged",
                        event_columns[column].name);
        TRY(map_put(corrections->arena, &corrections->unknown[column], identity_of(pid, ts_ns), 0));
        corrections->has_unknown = true;
    }
    return STATUS_OK;
}

enum status corrections_init(struct corrections *corrections, struct arena *arena,
                             const struct parquet_file *file)
{
    *corrections = (struct corrections){arena};
    ARRAY_EACH (key, file->keys) {
        struct slice name = key->name;
        if (!slice_take(&name, TRACE_KEY_UNKNOWN_PREFIX))
            continue;
        for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++)
            if (column_is_integer(&event_columns[i]) && slice_is(name, event_columns[i].name))
                TRY(read_unknown(corrections, key->value, i));
    }
    return STATUS_OK;
}

static enum status note_process(struct corrections *corrections, const struct event *event)
{
    struct arena *arena = corrections->arena;
    uint32_t added = corrections->tenures.count;
    uint64_t position;
    if (map_get(&corrections->thread_positions, event->pid, &position)) {
        struct thread_tenures *thread = &corrections->threads.items[position];
        struct tenure *latest = &corrections->tenures.items[thread->current];
        if (latest->tgid == event->tgid) {
            latest->last_event = corrections->event_count;
            return STATUS_OK;
        }
        thread->current = latest->next = added;
    } else {
        TRY(map_put(arena, &corrections->thread_positions, event->pid, corrections->threads.count));
        TRY(ARRAY_PUSH(arena, corrections->threads, (struct thread_tenures){added, added}));
    }
    return ARRAY_PUSH(arena, corrections->tenures,
                      (struct tenure){corrections->event_count, event->tgid});
}

static enum status survey_events(void *context, struct event *events, size_t count)
{
    struct corrections *corrections = context;
    for (const struct event *event = events; event < events + count; event++) {
        corrections->event_count++;
        corrections->has_exit_codes |= EVENT_HAS(event, exit_code);
        corrections->has_real_exit_codes |= event->exit_code != 0;
        TRY(is_switch_in(event) ? STATUS_OK : note_process(corrections, event));
    }
    return STATUS_OK;
}

static void forget_survey(void *context)
{
    struct corrections *corrections = context;
    corrections->has_exit_codes = corrections->has_real_exit_codes = false;
    corrections->tenures.count = corrections->threads.count = 0;
    corrections->thread_positions = (struct map){0};
}

enum status corrections_survey(struct corrections *corrections, struct reading *reading,
                               const struct parquet_file *file, const struct trace *trace)
{
    if (is_written_by_profctl(file) || parquet_find_key(file, TRACE_KEY_FREQUENCY).length == 0)
        return STATUS_OK;
    TRY(trace_visit(trace, &(struct event_visitor){survey_events, forget_survey, corrections}));
    corrections->is_surveyed = true;
    /* probex cannot see a status, and records 0. Any other code shows that the codes are real. */
    return !corrections->has_exit_codes || corrections->has_real_exit_codes
               ? STATUS_OK
               : reading_caveat(reading, false,
                                "probex records 0 for every exit, so exit codes are read as "
                                "unknown; `profctl record --events` has the real ones");
}

void corrections_rewind(struct corrections *corrections)
{
    corrections->event_count = 0;
    ARRAY_EACH (thread, corrections->threads)
        thread->current = thread->first;
}

/* On a switch in, probex names the incoming thread but keeps the process and the stack of the
 * outgoing one. The thread's process is that of its next row, else of its last. */
static void correct_switch(struct corrections *corrections, struct event *event)
{
    const struct tenure *tenures = corrections->tenures.items;
    uint64_t position;
    event->stack = event->kernel_depth = event->stack_kind = 0;
    event->tgid = event->pid;
    if (!map_get(&corrections->thread_positions, event->pid, &position))
        return;
    uint32_t *current = &corrections->threads.items[position].current;
    while (tenures[*current].last_event < corrections->event_count && tenures[*current].next != 0)
        *current = tenures[*current].next;
    event->tgid = tenures[*current].tgid;
}

static void restore_nulls(const struct map *listed, const struct event_column *column,
                          struct event *events, size_t count)
{
    uint64_t value;
    for (struct event *event = events; event < events + count; event++)
        if (event_get_integer(event, column, &value) && value == 0 &&
            map_get(listed, identity_of(event->pid, event->ts_ns), &value))
            event->known &= ~(1U << column->offset / 4);
}

void corrections_apply(struct corrections *corrections, struct event *events, size_t count)
{
    for (size_t i = 0; corrections->has_unknown && i < EVENT_COLUMN_COUNT; i++)
        if (corrections->unknown[i].count > 0 || corrections->unknown[i].has_zero)
            restore_nulls(&corrections->unknown[i], &event_columns[i], events, count);
    for (size_t i = 0; corrections->is_surveyed && i < count; i++) {
        corrections->event_count++;
        if (!corrections->has_real_exit_codes)
            events[i].known &= ~EVENT_BIT(exit_code);
        if (is_switch_in(&events[i]))
            correct_switch(corrections, &events[i]);
    }
}
