#include "read/structured/event_rows.h"

#include <inttypes.h>

#include "model/samples.h"

static enum status begin_trace(struct event_rows *rows, struct reading *reading,
                               struct source *source, struct json header)
{
    *rows = (struct event_rows){.source = source};
    TRY(trace_builder_init(&rows->builder, reading));
    struct trace *trace = source->trace = rows->builder.trace;
    json_unsigned(json_member(header, "event_count"), &rows->expected_events);
    json_unsigned(json_member(header, "sample_freq_hz"), &trace->facts.sample_frequency_hz);
    json_unsigned(json_member(header, "lost_events"), &trace->facts.lost_events);
    json_signed(json_member(header, "time_ns"), &trace->profile->time_ns);
    trace->facts.has_ptrace_cost = json_equals(json_member(header, "syscall_tracer"), "ptrace");
    rows->are_not_samples = json_equals(json_member(header, "counted_elsewhere"), "all");
    rows->repeats_samples = json_equals(json_member(header, "counted_elsewhere"), "samples");
    return STATUS_OK;
}

static enum status read_stack(struct trace_builder *builder, struct event *event, struct json list)
{
    JSON_EACH (item, list) {
        struct slice name;
        if (item.type != JSON_STRING)
            return FAIL(STATUS_INPUT, "an event's \"stack_trace\" must be a list of strings");
        TRY(json_text(builder->scratch, item, &name));
        TRY(trace_builder_add_frame(builder, event, name, NULL));
    }
    return STATUS_OK;
}

static enum status read_member(struct trace_builder *builder, struct event *event,
                               const struct event_column *column, struct json value)
{
    if (column_is_integer(column)) {
        uint64_t number;
        int64_t negative;
        if (json_unsigned(value, &number)
                ? event_set_integer(event, column, number, false)
                : json_signed(value, &negative) &&
                      event_set_integer(event, column, (uint64_t)negative, negative < 0))
            return STATUS_OK;
    } else if (column->kind == COLUMN_STACK_TRACE) {
        if (value.type == JSON_ARRAY)
            return read_stack(builder, event, value);
    } else if (value.type == JSON_STRING) {
        struct slice text;
        TRY(json_text(builder->scratch, value, &text));
        return trace_builder_set_text(builder, event, column, text);
    }
    return FAIL(STATUS_INPUT, "an event's \"%s\" is of the wrong type or out of range",
                column->name);
}

static enum status read_event(struct trace_builder *builder, struct event *event, struct json row)
{
    bool is_given[EVENT_COLUMN_COUNT] = {0};
    size_t at = 0;
    struct json_iterator members = json_iterate(row.type == JSON_OBJECT ? row.text : SLICE("{}"));
    for (struct json key, value; json_next(&members, &key, &value);) {
        /* Members mostly come in the columns' order, so the search goes on from the last. */
        size_t tries = 0;
        for (; tries < EVENT_COLUMN_COUNT && !json_equals(key, event_columns[at].name); tries++)
            at = (at + 1) % EVENT_COLUMN_COUNT;
        if (tries == EVENT_COLUMN_COUNT || value.type == JSON_NULL || is_given[at])
            continue;
        TRY(read_member(builder, event, &event_columns[at], value));
        is_given[at] = true;
    }
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++)
        if (!is_given[i] && column_is_essential(&event_columns[i]))
            return FAIL(STATUS_INPUT, "an event needs \"%s\"", event_columns[i].name);
    return STATUS_OK;
}

enum status event_rows_add(struct event_rows *rows, struct reading *reading, struct source *source,
                           struct json header, struct json row)
{
    if (!rows->source)
        TRY(begin_trace(rows, reading, source, header));
    struct trace *trace = rows->builder.trace;
    struct event event;
    trace_builder_start_event(&rows->builder, &event);
    TRY(read_event(&rows->builder, &event, row));
    return ARRAY_PUSH(&trace->profile->arena, trace->events, event);
}

enum status event_rows_finish(struct event_rows *rows, struct reading *reading)
{
    struct source *source = rows->source;
    if (!source)
        return STATUS_OK;
    rows->source = NULL;
    struct trace *trace = source->trace;
    if (trace->events.count < rows->expected_events)
        damage_flaw(&reading->source->damage, 0,
                    "holds %u of the %" PRIu64 " event rows of %s; it is cut short or damaged",
                    trace->events.count, rows->expected_events, source->name);
    trace_warn_of_loss(trace, source);
    if (rows->are_not_samples)
        return trace_sort(trace);
    struct profile *profile = source->profile = trace->profile;
    source->format = "trace";
    TRY(trace_derive_samples(trace));
    uint32_t position;
    if (rows->repeats_samples && profile_find_sample_type(profile, SLICE("samples"), &position))
        profile_clear_type(profile, position);
    return STATUS_OK;
}
