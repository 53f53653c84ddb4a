/* The `event` rows of structured.jsonl. */
#include "model/events_columns.h"
#include "write/structured.h"

static void put_frame(void *json, struct slice name)
{
    json_put_string(json, NULL, name);
}

static void put_column(struct json_writer *json, const struct profile *profile,
                       const struct event *event, const struct event_column *column)
{
    uint64_t integer;
    struct slice text;
    if (column->kind == COLUMN_STACK_TRACE) {
        if (event->stack == 0)
            return;
        json_open(json, column->name, '[');
        event_visit_stack(profile, event, put_frame, json);
        json_close(json, ']');
    } else if (!column_is_integer(column)) {
        if (event_get_text(profile, event, column, &text))
            json_put_string(json, column->name, text);
    } else if (event_get_integer(event, column, &integer)) {
        if (column_is_signed(column))
            json_put_signed(json, column->name, (int64_t)integer);
        else
            json_put_unsigned(json, column->name, integer);
    }
}

/* What a trace says of itself rides in its first envelope, so that every row is an event. */
static void put_header(struct json_writer *json, const struct trace *trace, bool are_samples)
{
    json_open(json, "trace", '{');
    json_put_unsigned(json, "event_count", trace->events.count);
    if (trace->facts.sample_frequency_hz != 0)
        json_put_unsigned(json, "sample_freq_hz", trace->facts.sample_frequency_hz);
    if (trace->facts.lost_events != 0)
        json_put_unsigned(json, "lost_events", trace->facts.lost_events);
    if (trace->profile->time_ns != 0)
        json_put_signed(json, "time_ns", trace->profile->time_ns);
    if (trace->facts.has_ptrace_cost)
        json_put_text(json, "syscall_tracer", "ptrace");
    if (!are_samples || trace_has_yielded_samples(trace))
        json_put_text(json, "counted_elsewhere", are_samples ? "samples" : "all");
    json_close(json, '}');
}

void structured_put_events(struct envelope *envelope, const struct trace *trace, bool are_samples)
{
    for (uint32_t i = 0; i < trace->events.count && envelope->output->error == 0; i++) {
        struct json_writer json = envelope_begin(envelope, "event", 0);
        json_open(&json, NULL, '{');
        for (size_t column = 0; column < EVENT_COLUMN_COUNT; column++)
            put_column(&json, trace->profile, &trace->events.items[i], &event_columns[column]);
        json_close(&json, '}');
        if (i == 0)
            put_header(&json, trace, are_samples);
        envelope_end(envelope);
    }
}
