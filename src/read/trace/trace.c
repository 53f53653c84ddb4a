/* Event traces: Parquet files in the schema of the probex profiler, finished or not. */
#include "read/readers.h"

#include <inttypes.h>

#include "codec/parquet/reader.h"
#include "io/shortage.h"
#include "read/maps.h"
#include "read/trace/builder.h"
#include "read/trace/probex.h"

/* An unfinished trace has one more column, and text in place of each list. */
#define RAW_FRAMES_NAME "stack_frames"

struct binding {
    const struct event_column *column; /* null for the raw frames */
    const struct parquet_leaf *leaf;
    struct parquet_column values;
};

struct trace_reader {
    struct reading *reading;
    struct parquet_file file;
    struct trace_builder builder;
    struct binding bindings[EVENT_COLUMN_COUNT + 1];
    size_t binding_count;
    struct slice raw_frames; /* of the row being read */
    bool has_maps, has_unnamed;
    struct address_space space;
};

/* Other tables are left alone, since a run's directory may hold some. */
bool trace_detect(const struct probe *probe)
{
    if (!parquet_detect(probe->bytes))
        return false;
    struct arena arena = {0};
    struct parquet_file file;
    enum status status = parquet_open(&file, &arena, probe->input);
    shortage_note(status);
    bool is_trace = status != STATUS_OK || parquet_find_leaf(&file, "event_type") ||
                    parquet_find_leaf(&file, "ts_ns");
    arena_deinit(&arena);
    return is_trace;
}

static enum status bind_columns(struct trace_reader *reader)
{
    const struct parquet_leaf *leaf = parquet_find_leaf(&reader->file, RAW_FRAMES_NAME);
    if (leaf)
        reader->bindings[reader->binding_count++] = (struct binding){NULL, leaf};
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++) {
        const struct event_column *column = &event_columns[i];
        if ((leaf = parquet_find_leaf(&reader->file, column->name)))
            reader->bindings[reader->binding_count++] = (struct binding){column, leaf};
        else if (column_is_essential(column))
            return FAIL(STATUS_INPUT, "there is no column '%s', so this is not an event trace",
                        column->name);
    }
    return STATUS_OK;
}

static void note_absent_columns(const struct trace_reader *reader)
{
    const char *first = NULL;
    unsigned count = 0;
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++)
        if (!parquet_find_leaf(&reader->file, event_columns[i].name) && count++ == 0)
            first = event_columns[i].name;
    if (first)
        note(reader->reading->options->diagnostics,
             "%s: lacks %u of a trace's columns, first '%s'; they are read as nulls",
             reader->reading->source->path, count, first);
}

static enum status refuse_value(struct trace_reader *reader, const struct binding *binding,
                                const char *fault)
{
    reader->file.fault_offset = binding->values.page_offset;
    reader->file.is_refused = true;
    return FAIL(STATUS_INPUT, "column '%.*s' holds %s in row %u; give it the type of the schema",
                SLICE_FORMAT(binding->leaf->name), fault, reader->builder.trace->events.count + 1);
}

/* Frames separated by ';'. With --maps, the process's addresses are left to the symbolizer. */
static enum status add_joined_frames(struct trace_reader *reader, struct event *event,
                                     struct slice frames)
{
    struct trace_builder *builder = &reader->builder;
    for (struct slice name; slice_take_until(&frames, ';', &name);) {
        uint64_t address;
        uint32_t location;
        bool is_raw =
            !builder->is_in_kernel && slice_starts_with(name, "0x") && slice_to_hex(name, &address);
        reader->has_unnamed |= is_raw && !reader->has_maps;
        if (is_raw && reader->has_maps) {
            bool is_caller = frames.length > 0 && !slice_starts_with(frames, STACK_MARK_KERNEL);
            TRY(address_space_locate(&reader->space, address, is_caller, &location));
            TRY(trace_builder_add_location(builder, event, location));
        } else if (name.length > 0) {
            TRY(trace_builder_add_frame(builder, event, name, NULL));
        }
    }
    return STATUS_OK;
}

/* With both kinds of stack, probex keeps the user's only among the raw frames. */
static enum status add_unfinished_stack(struct trace_reader *reader, struct event *event,
                                        struct slice frames)
{
    bool is_kernel = event->stack_kind == STACK_KIND_KERNEL;
    if (frames.length == 0 || (!is_kernel && slice_starts_with(frames, STACK_MARK_KERNEL)))
        TRY(add_joined_frames(reader, event, reader->raw_frames));
    return add_joined_frames(reader, event, frames);
}

static enum status read_list(struct trace_reader *reader, struct binding *binding,
                             struct event *event, struct parquet_entry entry)
{
    /* A few bytes can repeat a mark billions of times, and marks add no depth. */
    uint32_t items_left = 2 * STACK_DEPTH_MAX;
    for (bool continues = true; continues;) {
        if (entry.is_item)
            TRY(trace_builder_add_frame(&reader->builder, event,
                                        entry.is_null ? SLICE("?") : entry.text, entry.memo));
        TRY(parquet_column_continues(&binding->values, &continues));
        if (continues)
            TRY(parquet_column_next(&binding->values, &entry));
        if (continues && (!entry.is_item || --items_left == 0))
            return refuse_value(reader, binding, "a malformed list");
    }
    return STATUS_OK;
}

static enum status read_cell(struct trace_reader *reader, struct binding *binding,
                             struct event *event)
{
    const struct event_column *column = binding->column;
    struct parquet_entry entry;
    TRY(parquet_column_next(&binding->values, &entry));
    bool is_stack = column && column->kind == COLUMN_STACK_TRACE;
    bool is_integer = column && column_is_integer(column);
    /* A column of nothing but nulls may be of any type. */
    if (!entry.is_null && is_integer == (binding->leaf->physical == PHYSICAL_BYTE_ARRAY))
        return refuse_value(reader, binding, is_integer ? "text" : "a number");
    if (binding->leaf->item_level > 0)
        return is_stack ? read_list(reader, binding, event, entry)
                        : refuse_value(reader, binding, "a list");
    if (is_stack)
        return add_unfinished_stack(reader, event, entry.text);
    if (!column)
        reader->raw_frames = entry.text;
    else if (entry.is_null)
        return column_is_essential(column) ? refuse_value(reader, binding, "a null") : STATUS_OK;
    else if (!is_integer)
        return trace_builder_set_text(&reader->builder, event, column, entry.text, entry.memo);
    else if (!event_set_integer(event, column, entry.integer, entry.is_negative))
        return refuse_value(reader, binding, "a number out of range");
    return STATUS_OK;
}

static enum status read_group(struct trace_reader *reader, struct arena *arena,
                              const struct parquet_group *group)
{
    struct trace *trace = reader->builder.trace;
    struct binding *end = reader->bindings + reader->binding_count;
    for (struct binding *binding = reader->bindings; binding < end; binding++)
        TRY(parquet_column_open(&binding->values, &reader->file, arena, group, binding->leaf));
    for (uint64_t row = 0; row < group->row_count; row++) {
        struct event event;
        trace_builder_start_event(&reader->builder, &event);
        for (struct binding *binding = reader->bindings; binding < end; binding++)
            TRY(read_cell(reader, binding, &event));
        TRY(ARRAY_PUSH(&trace->profile->arena, trace->events, event));
    }
    for (struct binding *binding = reader->bindings; binding < end; binding++)
        TRY(parquet_column_finish(&binding->values));
    return STATUS_OK;
}

/* Row groups stand alone, so damage costs only its own. */
static enum status read_groups(struct trace_reader *reader)
{
    struct trace *trace = reader->builder.trace;
    struct parquet_file *file = &reader->file;
    ARRAY_EACH (group, file->groups) {
        struct arena arena = {0};
        uint32_t earlier = trace->events.count;
        enum status status = group->row_count ? read_group(reader, &arena, group) : STATUS_OK;
        arena_deinit(&arena);
        bool is_last_hope = earlier == 0 && group == &file->groups.items[file->groups.count - 1];
        if (status != STATUS_INPUT || file->is_refused || is_last_hope) {
            TRY(status);
            continue;
        }
        trace->events.count = earlier;
        damage_at_byte(&reader->reading->source->damage, file->fault_offset,
                       "%s; its group of %" PRIu64 " events is skipped", failure_message(),
                       group->row_count);
    }
    return STATUS_OK;
}

static uint64_t number_at_key(const struct parquet_file *file, const char *name)
{
    uint64_t value;
    return slice_to_decimal(parquet_find_key(file, name), &value) ? value : 0;
}

static enum status read_events(struct trace_reader *reader)
{
    const struct parquet_file *file = &reader->file;
    struct trace *trace = reader->builder.trace;
    TRY(parquet_open(&reader->file, reader->reading->scratch, reader->reading->input));
    TRY(bind_columns(reader));
    note_absent_columns(reader);
    if (number_at_key(file, TRACE_KEY_FREQUENCY_UNKNOWN) == 0)
        trace->facts.sample_frequency_hz = number_at_key(file, TRACE_KEY_FREQUENCY);
    trace->facts.lost_events = number_at_key(file, TRACE_KEY_LOST_EVENTS);
    trace->facts.has_ptrace_cost =
        slice_is(parquet_find_key(file, TRACE_KEY_SYSCALL_TRACER), "ptrace");
    trace->profile->time_ns = (int64_t)(number_at_key(file, TRACE_KEY_START_TIME) & INT64_MAX);
    TRY(read_groups(reader));
    TRY(probex_correct(reader->reading, file, trace));
    return trace_derive_samples(trace);
}

enum status trace_read(struct reading *reading)
{
    struct trace_reader reader = {.reading = reading};
    struct source *source = reading->source;
    TRY(trace_builder_init(&reader.builder, reading));
    struct trace *trace = reader.builder.trace;
    reader.space = (struct address_space){.profile = trace->profile, .arena = reading->scratch};
    if ((reader.has_maps = reading->options->maps_path != NULL))
        TRY(maps_load(reading, reading->options->maps_path, &reader.space));
    enum status status = read_events(&reader);
    if (status == STATUS_INPUT)
        return FAIL(status, "%s: byte %" PRIu64 ": %s", source->path, reader.file.fault_offset,
                    failure_message());
    TRY(status);
    if (reader.has_unnamed)
        note(reading->options->diagnostics,
             "%s: the trace is unfinished, so its frames are addresses; --maps can name them",
             source->path);
    trace_warn_of_loss(trace, source);
    source->profile = trace->profile;
    source->trace = trace;
    return STATUS_OK;
}
