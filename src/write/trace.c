#include "write/trace.h"

#include <inttypes.h>
#include <unistd.h>

#include "codec/parquet/writer.h"
#include "io/file.h"
#include "model/events_columns.h"

#define SPOOL_NAME "the scratch file of events"

struct trace_file {
    struct arena *arena;
    struct parquet_field fields[EVENT_COLUMN_COUNT];
    struct parquet_writer *parquet;
    ARRAY(struct parquet_key) keys;
};

static enum status begin_file(struct trace_file *file, struct output *output)
{
    static const enum parquet_type types[] = {
        [COLUMN_U8] = PARQUET_U8,
        [COLUMN_U32] = PARQUET_U32,
        [COLUMN_U64] = PARQUET_U64,
        [COLUMN_I32] = PARQUET_I32,
        [COLUMN_I64] = PARQUET_I64,
        [COLUMN_EVENT_TYPE] = PARQUET_STRING,
        [COLUMN_PROCESS_NAME] = PARQUET_STRING,
        [COLUMN_STACK_KIND] = PARQUET_STRING,
        [COLUMN_STACK_TRACE] = PARQUET_STRING_VIEW_LIST,
    };
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++) {
        const struct event_column *column = &event_columns[i];
        file->fields[i] =
            (struct parquet_field){column->name, types[column->kind], column->is_nullable};
    }
    return parquet_writer_begin(file->arena, output, file->fields, EVENT_COLUMN_COUNT,
                                &file->parquet);
}

static void put_frame(void *parquet, struct slice name)
{
    parquet_put_item(parquet, name);
}

static enum status put_event(struct parquet_writer *parquet, const struct profile *profile,
                             const struct event *event)
{
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++) {
        const struct event_column *column = &event_columns[i];
        bool is_stack = column->kind == COLUMN_STACK_TRACE;
        uint64_t integer;
        struct slice text;
        if (is_stack && event->stack != 0) {
            event_visit_stack(profile, event, put_frame, parquet);
            parquet_end_list(parquet);
        } else if (column_is_integer(column) && event_get_integer(event, column, &integer)) {
            parquet_put_integer(parquet, integer);
        } else if (!is_stack && !column_is_integer(column) &&
                   event_get_text(profile, event, column, &text)) {
            parquet_put_string(parquet, text);
        } else {
            parquet_put_null(parquet);
        }
    }
    return parquet_end_row(parquet);
}

static enum status add_key(struct trace_file *file, const char *name, const char *value)
{
    return ARRAY_PUSH(file->arena, file->keys,
                      (struct parquet_key){slice_of(name), slice_of(value)});
}

static enum status add_nonzero_key(struct trace_file *file, const char *name, uint64_t value)
{
    const char *text;
    TRY(arena_format(file->arena, &text, "%" PRIu64, value));
    return value == 0 ? STATUS_OK : add_key(file, name, text);
}

static enum status end_file(struct trace_file *file, const struct trace_facts *facts,
                            int64_t start_time_ns)
{
    /* The viewer refuses a file without a rate, so an unknown one is stated as its default. */
    enum {
        VIEWER_FREQUENCY_HZ = 999
    };
    uint64_t frequency_hz = facts->sample_frequency_hz;
    TRY(add_nonzero_key(file, TRACE_KEY_FREQUENCY,
                        frequency_hz ? frequency_hz : VIEWER_FREQUENCY_HZ));
    TRY(add_key(file, TRACE_KEY_STACK_FORMAT, "symbolized_v1"));
    TRY(add_key(file, TRACE_KEY_VERSION, "1"));
    TRY(add_nonzero_key(file, TRACE_KEY_FREQUENCY_UNKNOWN, frequency_hz == 0));
    TRY(add_nonzero_key(file, TRACE_KEY_START_TIME, (uint64_t)MAX(start_time_ns, 0)));
    TRY(add_nonzero_key(file, TRACE_KEY_LOST_EVENTS, facts->lost_events));
    if (facts->has_ptrace_cost)
        TRY(add_key(file, TRACE_KEY_SYSCALL_TRACER, "ptrace"));
    return parquet_writer_end(file->parquet, file->keys.items, file->keys.count);
}

/* Whether the probex viewer fails on a null in this column of the event. */
static bool is_needed_by_viewer(const struct event *event, const struct event_column *column)
{
    if (column->offset == offsetof(struct event, exit_code))
        return event->type == EVENT_PROCESS_EXIT;
    if (column->offset == offsetof(struct event, ret))
        return event_type_is_call(event->type) && event_type_is_exit(event->type);
    return column->offset == offsetof(struct event, count) &&
           (event->type == EVENT_SYSCALL_ENTER(CALL_MMAP) ||
            event->type == EVENT_SYSCALL_ENTER(CALL_MUNMAP));
}

/* Puts 0 for each such null, and lists the event in `unknown`, which has a list for each column. */
static void fill_for_viewer(struct event *event, struct output *unknown)
{
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++) {
        const struct event_column *column = &event_columns[i];
        if (!is_needed_by_viewer(event, column) || event_get_integer(event, column, &(uint64_t){0}))
            continue;
        event_set_integer(event, column, 0, false);
        output_format(&unknown[i], "%" PRIu32 "@%" PRIu64 " ", event->pid, event->ts_ns);
    }
}

static enum status add_unknown_keys(struct trace_file *file, struct output *unknown,
                                    struct diagnostics *diagnostics)
{
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++) {
        struct slice list;
        const char *name;
        TRY(output_contents(&unknown[i], &list));
        if (list.length == 0)
            continue;
        TRY(arena_format(file->arena, &name, TRACE_KEY_UNKNOWN_PREFIX "%s", event_columns[i].name));
        TRY(ARRAY_PUSH(file->arena, file->keys,
                       (struct parquet_key){slice_of(name), slice_trim(list)}));
        note(
            diagnostics,
            "the probex viewer will show 0 where %s is unknown; the footer's %s lists those events",
            event_columns[i].name, name);
    }
    return STATUS_OK;
}

static enum status write_file(struct writing *writing, bool is_for_viewer)
{
    struct trace_file file = {.arena = writing->scratch};
    const struct trace *trace = writing->trace;
    if (!trace)
        return FAIL(STATUS_INPUT, "the input holds no events to write as a trace; they come from "
                                  "`profctl record --events`, perf.data or another trace");
    struct output unknown[EVENT_COLUMN_COUNT];
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++)
        output_init_memory(&unknown[i], writing->scratch);
    TRY(begin_file(&file, writing->output));
    ARRAY_EACH (event, trace->events) {
        struct event written = *event;
        if (is_for_viewer)
            fill_for_viewer(&written, unknown);
        TRY(put_event(file.parquet, trace->profile, &written));
    }
    TRY(add_unknown_keys(&file, unknown, writing->diagnostics));
    return end_file(&file, &trace->facts, trace->profile->time_ns);
}

enum status trace_write(struct writing *writing)
{
    return write_file(writing, false);
}

enum status probex_write(struct writing *writing)
{
    return write_file(writing, true);
}

enum status trace_spool_open(struct trace_spool *spool)
{
    int descriptor;
    TRY(file_open_scratch(&descriptor));
    output_init(&spool->output, descriptor, SPOOL_NAME, spool->buffer, sizeof spool->buffer);
    return STATUS_OK;
}

static enum status spool_event(void *context, const struct event *event)
{
    struct output *output = context;
    output_bytes(output, event, sizeof *event);
    return output->error == 0 ? STATUS_OK : output_flush(output);
}

struct event_sink trace_spool_sink(struct trace_spool *spool)
{
    return (struct event_sink){spool_event, &spool->output};
}

static enum status drain_spool(struct trace_spool *spool, const struct profile *profile,
                               struct parquet_writer *parquet)
{
    TRY(output_flush(&spool->output));
    size_t length = sizeof spool->buffer;
    for (uint64_t offset = 0; length == sizeof spool->buffer; offset += length) {
        TRY(file_read_at(spool->output.descriptor, SPOOL_NAME, offset, spool->buffer,
                         sizeof spool->buffer, &length));
        struct event event;
        for (size_t at = 0; at + sizeof event <= length; at += sizeof event) {
            memcpy(&event, spool->buffer + at, sizeof event);
            TRY(put_event(parquet, profile, &event));
        }
    }
    return STATUS_OK;
}

enum status trace_spool_write(struct trace_spool *spool, const struct profile *profile,
                              const struct trace_facts *facts, struct output *output)
{
    SCRATCH_ARENA(arena);
    struct trace_file file = {.arena = &arena};
    TRY(begin_file(&file, output));
    TRY(drain_spool(spool, profile, file.parquet));
    return end_file(&file, facts, profile->time_ns);
}

void trace_spool_close(struct trace_spool *spool)
{
    if (spool->output.name)
        close(spool->output.descriptor);
    spool->output.name = NULL;
}
