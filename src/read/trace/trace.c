/* Event traces: Parquet files in the schema of the probex profiler, finished or not. */
#include "read/readers.h"

#include <inttypes.h>

#include "io/shortage.h"
#include "model/events_order.h"
#include "read/maps.h"
#include "read/trace/probex.h"
#include "read/trace/rows.h"

/* The stream of a file's events. */
struct trace_reader {
    struct event_stream stream;
    struct trace_table table;
    struct corrections corrections;
    struct source *source;
    bool is_loaded;                 /* trace_read() is over */
    struct fingerprint fingerprint; /* when the file is opened for each pass */
    bool is_checked;                /* so `is_damaged` is final */
    bool *is_damaged;               /* by row group */
    enum order_effort effort;
    const struct event_visitor *visitor; /* of the pass in hand */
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

static void note_absent_columns(const struct reading *reading, const struct parquet_file *file)
{
    const char *first = NULL;
    unsigned count = 0;
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++)
        if (!parquet_find_leaf(file, event_columns[i].name) && count++ == 0)
            first = event_columns[i].name;
    if (first)
        note(reading->options->diagnostics,
             "%s: lacks %u of a trace's columns, first '%s'; they are read as nulls",
             reading->source->path, count, first);
}

static enum status locate(const struct trace_reader *reader, enum status status)
{
    return status != STATUS_INPUT ? status
                                  : FAIL(status, "%s: byte %" PRIu64 ": %s", reader->source->path,
                                         reader->table.file.fault_offset, failure_message());
}

static enum status check_group(struct trace_rows *rows, const struct parquet_group *group,
                               uint64_t first_row)
{
    struct event *events;
    TRY(trace_rows_open(rows, group, first_row));
    for (size_t count = 1; count > 0;)
        TRY(trace_rows_next(rows, &events, &count));
    return STATUS_OK;
}

/* Row groups stand alone, so damage costs only its own. */
static enum status find_damage(struct trace_reader *reader, bool needs_details)
{
    SCRATCH_ARENA(scratch);
    const struct parquet_file *file = &reader->table.file;
    struct trace_rows *rows;
    uint64_t sound_count = 0;
    TRY(trace_rows_new(&scratch, &reader->table, needs_details, &rows));
    for (uint32_t i = 0; i < file->groups.count; i++) {
        const struct parquet_group *group = &file->groups.items[i];
        enum status status = group->row_count ? check_group(rows, group, sound_count) : STATUS_OK;
        bool is_last_hope = sound_count == 0 && i + 1 == file->groups.count;
        if (status != STATUS_INPUT || file->is_refused || is_last_hope) {
            TRY(locate(reader, status));
            sound_count += group->row_count;
            continue;
        }
        reader->is_damaged[i] = true;
        damage_at_byte(&reader->source->damage, file->fault_offset,
                       "%s; its group of %" PRIu64 " events is skipped", failure_message(),
                       group->row_count);
    }
    if (reader->is_loaded)
        damage_finish(&reader->source->damage);
    return STATUS_OK;
}

/* In the order of the file. */
static enum status produce_events(void *context, const struct event_visitor *visitor)
{
    SCRATCH_ARENA(scratch);
    struct trace_reader *reader = context;
    const struct parquet_file *file = &reader->table.file;
    struct trace_rows *rows;
    uint64_t first_row = 0;
    TRY(trace_rows_new(&scratch, &reader->table, visitor->needs_details, &rows));
    for (uint32_t i = 0; i < file->groups.count; i++) {
        const struct parquet_group *group = &file->groups.items[i];
        if (reader->is_damaged[i] || group->row_count == 0)
            continue;
        TRY(locate(reader, trace_rows_open(rows, group, first_row)));
        struct event *events;
        size_t count;
        for (uint64_t done = 0; done < group->row_count; done += count) {
            TRY(locate(reader, trace_rows_next(rows, &events, &count)));
            TRY(visitor->take(visitor->context, events, count));
        }
        first_row += group->row_count;
    }
    return STATUS_OK;
}

static enum status correct_events(void *context, struct event *events, size_t count)
{
    struct trace_reader *reader = context;
    corrections_apply(&reader->corrections, events, count);
    return reader->visitor->take(reader->visitor->context, events, count);
}

static enum status pass_over_input(struct trace_reader *reader, const struct event_visitor *visitor,
                                   bool *is_void)
{
    struct event_visitor corrector = {correct_events, NULL, reader, visitor->needs_details};
    reader->visitor = visitor;
    corrections_rewind(&reader->corrections);
    enum status status = events_order(produce_events, reader, &corrector, &reader->effort, is_void);
    reader->visitor = NULL;
    /* Even a visitor's failure may come from a group whose damage would have shown later. */
    if (status == STATUS_INPUT && !reader->is_checked) {
        TRY(find_damage(reader, visitor->needs_details));
        reader->is_checked = *is_void = true;
    }
    reader->is_checked |= status == STATUS_OK;
    return status;
}

/* A plain file is open only during a pass, so that any number of traces can be merged. */
static enum status pass(struct event_stream *stream, const struct event_visitor *visitor,
                        bool *is_void)
{
    struct trace_reader *reader = (struct trace_reader *)stream;
    const char *path = reader->source->path;
    if (!reader->fingerprint.is_file)
        return pass_over_input(reader, visitor, is_void);
    SCRATCH_INPUT(input);
    TRY(fingerprint_verify(&reader->fingerprint, path, NULL, 0));
    TRY(input_open(&input, path, NULL));
    reader->table.file.input = &input;
    enum status status = pass_over_input(reader, visitor, is_void);
    reader->table.file.input = NULL;
    TRY(fingerprint_verify(&reader->fingerprint, path, NULL, 0));
    return status;
}

static uint64_t number_at_key(const struct parquet_file *file, const char *name)
{
    uint64_t value;
    return slice_to_decimal(parquet_find_key(file, name), &value) ? value : 0;
}

static enum status read_footer(struct trace_reader *reader, struct reading *reading,
                               struct arena *arena)
{
    struct parquet_file *file = &reader->table.file;
    struct trace *trace = reader->table.builder.trace;
    TRY(parquet_open(file, arena, reading->input));
    TRY(trace_table_require_columns(&reader->table));
    note_absent_columns(reading, file);
    if (number_at_key(file, TRACE_KEY_FREQUENCY_UNKNOWN) == 0)
        trace->facts.sample_frequency_hz = number_at_key(file, TRACE_KEY_FREQUENCY);
    trace->facts.lost_events = number_at_key(file, TRACE_KEY_LOST_EVENTS);
    trace->facts.has_ptrace_cost =
        slice_is(parquet_find_key(file, TRACE_KEY_SYSCALL_TRACER), "ptrace");
    trace->profile->time_ns = (int64_t)(number_at_key(file, TRACE_KEY_START_TIME) & INT64_MAX);
    TRY(ARENA_NEW(arena, reader->is_damaged, file->groups.count));
    return corrections_init(&reader->corrections, arena, file);
}

/* The events stay in the file unless the caller needs them all at once. With --maps, samples are
 * not summed, since a structured.jsonl lends its stacks sample by sample. */
enum status trace_read(struct reading *reading)
{
    const struct read_options *options = reading->options;
    struct source *source = reading->source;
    bool stays = options->visits_events ||
                 (options->skips_times && !options->wants_events && !options->maps_path);
    struct arena *arena = stays ? &reading->run->arena : reading->scratch;
    struct trace_reader *reader;
    TRY(ARENA_NEW(arena, reader, 1));
    reader->stream.pass = pass;
    reader->source = source;
    struct trace_table *table = &reader->table;
    TRY(trace_builder_init(&table->builder, reading));
    table->builder.scratch = arena;
    struct trace *trace = table->builder.trace;
    trace->stream = &reader->stream;
    table->space = (struct address_space){.profile = trace->profile, .arena = arena};
    if ((table->has_maps = options->maps_path != NULL))
        TRY(maps_load(reading, options->maps_path, &table->space));
    TRY(locate(reader, read_footer(reader, reading, arena)));
    TRY(corrections_survey(&reader->corrections, reading, &table->file, trace));
    if (!stays)
        TRY(trace_hold(trace));
    if (!options->visits_events) {
        TRY(stays ? trace_sum_samples(trace) : trace_derive_samples(trace));
        source->profile = trace->profile;
    }
    if (table->has_unnamed)
        note(options->diagnostics,
             "%s: the trace is unfinished, so its frames are addresses; --maps can name them",
             source->path);
    trace_warn_of_loss(trace, source);
    source->trace = trace;
    reader->is_loaded = true;
    if (!reading->input->is_decoded)
        reader->fingerprint = reading->input->fingerprint;
    reading->keeps_input = stays && !reader->fingerprint.is_file;
    return STATUS_OK;
}
