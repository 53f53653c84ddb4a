#include "read/trace/probex.h"

#include "base/hash.h"
#include "base/map.h"
#include "model/events_columns.h"

static bool is_written_by_profctl(const struct parquet_file *file)
{
    ARRAY_EACH (key, file->keys)
        if (slice_starts_with(key->name, "profctl."))
            return true;
    return slice_is(file->created_by, "profctl");
}

/* probex cannot see a status, and records 0. Any other code shows that the codes are real. */
static enum status forget_exit_codes(struct reading *reading, struct trace *trace)
{
    bool has_codes = false;
    ARRAY_EACH (event, trace->events) {
        if (event->exit_code != 0)
            return STATUS_OK;
        has_codes |= EVENT_HAS(event, exit_code);
    }
    ARRAY_EACH (event, trace->events)
        event->known &= ~EVENT_BIT(exit_code);
    return !has_codes ? STATUS_OK
                      : reading_caveat(reading, false,
                                       "probex records 0 for every exit, so exit codes are read as "
                                       "unknown; `profctl record --events` has the real ones");
}

static bool is_switch_in(const struct event *event)
{
    return event->type == EVENT_SCHED_SWITCH && EVENT_HAS(event, prev_pid) &&
           EVENT_HAS(event, next_pid) && event->pid == event->next_pid &&
           event->pid != event->prev_pid;
}

/* On a switch in, probex names the incoming thread but keeps the process and the stack of the
 * outgoing one. The thread's process is that of its next row, else of its last. */
static enum status correct_switches(struct arena *scratch, struct trace *trace)
{
    struct map processes = {0};
    ARRAY_EACH (event, trace->events)
        if (!is_switch_in(event))
            TRY(map_put(scratch, &processes, event->pid, event->tgid));
    for (uint32_t i = trace->events.count; i-- > 0;) {
        struct event *event = &trace->events.items[i];
        if (!is_switch_in(event)) {
            TRY(map_put(scratch, &processes, event->pid, event->tgid));
            continue;
        }
        uint64_t process;
        event->tgid = map_get(&processes, event->pid, &process) ? (uint32_t)process : event->pid;
        event->stack = event->kernel_depth = event->stack_kind = 0;
    }
    return STATUS_OK;
}

static uint64_t identity_of(uint64_t pid, uint64_t ts_ns)
{
    return hash_bytes((uint64_t[]){pid, ts_ns}, 2 * sizeof(uint64_t));
}

static enum status restore_nulls(struct arena *scratch, struct slice list,
                                 const struct event_column *column, struct trace *trace)
{
    struct map listed = {0};
    for (struct slice word; (word = slice_take_word(&list)).length > 0;) {
        uint64_t pid, ts_ns;
        if (!slice_take_decimal(&word, &pid) || !slice_take(&word, "@") ||
            !slice_to_decimal(word, &ts_ns))
            return FAIL(STATUS_INPUT, "the footer's list of unknown '%s' is damaged", column->name);
        TRY(map_put(scratch, &listed, identity_of(pid, ts_ns), 0));
    }
    ARRAY_EACH (event, trace->events) {
        uint64_t value;
        if (event_get_integer(event, column, &value) && value == 0 &&
            map_get(&listed, identity_of(event->pid, event->ts_ns), &value))
            event->known &= ~(1U << column->offset / 4);
    }
    return STATUS_OK;
}

enum status probex_correct(struct reading *reading, const struct parquet_file *file,
                           struct trace *trace)
{
    TRY(trace_sort(trace));
    ARRAY_EACH (key, file->keys) {
        struct slice name = key->name;
        if (!slice_take(&name, TRACE_KEY_UNKNOWN_PREFIX))
            continue;
        for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++)
            if (column_is_integer(&event_columns[i]) && slice_is(name, event_columns[i].name))
                TRY(restore_nulls(reading->scratch, key->value, &event_columns[i], trace));
    }
    if (is_written_by_profctl(file) || parquet_find_key(file, TRACE_KEY_FREQUENCY).length == 0)
        return STATUS_OK;
    TRY(forget_exit_codes(reading, trace));
    return correct_switches(reading->scratch, trace);
}
