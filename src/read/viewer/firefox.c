/* Profiles of the Firefox profiler: as Gecko writes them, as the viewer and samply save them
 * ("processed"), and inside the recordings of Firefox's former developer tools. */
#include "read/readers.h"

#include "read/columns.h"
#include "read/viewer/firefox_stacks.h"

enum column {
    COLUMN_SAMPLES,
    COLUMN_WALL,
    COLUMN_SPACE,
    COLUMN_CPU,
};

enum {
    MILLION = 1000000,
    MILLISECOND_DECIMALS = 6,
    NESTING_MAX = 8,
    NEWEST_VERSION = 70, /* of the processed format */
};

static const struct column_type types[] = {
    {"samples", "count"}, {"wall", "nanoseconds"}, {"space", "bytes"}, {"cpu", "nanoseconds"}};

struct firefox {
    struct json_file file;
    struct columns columns;
    uint32_t thread_count;
    int32_t version;
    bool has_allocations, has_date;
};

struct process {
    struct json meta, libraries;
    struct firefox_tables shared;
    ARRAY(struct firefox_tables) threads;
    int64_t start_ns;
    int64_t cpu_unit_ns; /* 0 when the file gives no CPU time, or gives it in cycles */
    bool is_timed;
};

bool firefox_detect(const struct probe *probe)
{
    return probe_has(probe, "meta.preprocessedProfileVersion") ||
           probe_has(probe, "threads[].stackTable") || probe_has(probe, "shared.stackTable") ||
           probe_has(probe, "profile.threads[].stackTable");
}

static uint32_t id_of(struct json value)
{
    int64_t id;
    return json_scaled(value, 0, &id) && id >= 0 && id < UINT32_MAX ? (uint32_t)id : UINT32_MAX;
}

static enum status check_lengths(struct firefox *firefox, const struct firefox_tables *thread)
{
    for (enum firefox_column column = SAMPLE_TIME; column < FIREFOX_COLUMN_COUNT; column++)
        if (thread->columns[column].count > 0 &&
            thread->columns[column].count != thread->columns[SAMPLE_STACK].count)
            return json_file_reject(&firefox->file, thread->position,
                                    "the columns of a thread's samples differ in length");
    return STATUS_OK;
}

static int64_t cell_or(const struct firefox_tables *thread, enum firefox_column column,
                       uint32_t row, int64_t otherwise)
{
    return thread->columns[column].count > 0 ? thread->columns[column].items[row] : otherwise;
}

static int64_t from_millionths(int64_t value)
{
    return (value + (value < 0 ? -MILLION : MILLION) / 2) / MILLION;
}

static enum status add_samples(struct firefox *firefox, const struct process *process,
                               const struct firefox_tables *thread, struct firefox_stacks *stacks)
{
    struct sample sample = {.time_ns = SAMPLE_UNTIMED};
    uint32_t name;
    TRY(check_lengths(firefox, thread));
    TRY(json_file_intern(&firefox->file, thread->name, &name));
    TRY(profile_thread_labels(firefox->file.profile, id_of(thread->process_id),
                              id_of(thread->thread_id), name, &sample.labels));
    enum column column = json_equals(thread->weight_type, "tracing-ms") ? COLUMN_WALL
                         : json_equals(thread->weight_type, "bytes")    ? COLUMN_SPACE
                                                                        : COLUMN_SAMPLES;
    int64_t time_ns = 0;
    for (uint32_t row = 0; row < thread->columns[SAMPLE_STACK].count; row++) {
        time_ns += cell_or(thread, SAMPLE_TIME_DELTA, row, 0);
        time_ns = cell_or(thread, SAMPLE_TIME, row, MAX(MIN(time_ns, 1LL << 61), -(1LL << 61)));
        int64_t weight = cell_or(thread, SAMPLE_WEIGHT, row, MILLION);
        /* The viewer's call tree leaves out a sample without a stack too. */
        if (thread->columns[SAMPLE_STACK].items[row] < 0)
            continue;
        TRY(firefox_stack(stacks, thread->columns[SAMPLE_STACK].items[row], &sample.stack));
        sample.time_ns = process->is_timed ? process->start_ns + time_ns : SAMPLE_UNTIMED;
        TRY(columns_add(&firefox->columns, sample, column,
                        column == COLUMN_WALL ? weight : from_millionths(weight)));
        int64_t cpu_ns =
            from_millionths(cell_or(thread, SAMPLE_CPU, row, 0)) * process->cpu_unit_ns;
        if (cpu_ns != 0 && process->is_timed)
            columns_extend(&firefox->columns, COLUMN_CPU, cpu_ns);
    }
    return STATUS_OK;
}

static enum status add_threads(struct firefox *firefox, struct process *process)
{
    struct json units = json_member(process->meta, "sampleUnits");
    struct json cpu_unit = json_member(units, "threadCPUDelta");
    process->cpu_unit_ns = json_equals(cpu_unit, "\xc2\xb5s") ? 1000 : json_equals(cpu_unit, "ns");
    process->is_timed = !json_equals(json_member(units, "time"), "bytes");
    json_scaled(json_member(process->meta, "startTime"), MILLISECOND_DECIMALS, &process->start_ns);
    firefox->has_date |= process->start_ns > 0;
    firefox->version = MAX(firefox->version,
                           json_position(json_member(process->meta, "preprocessedProfileVersion")));
    struct firefox_stacks stacks = {0};
    bool are_stacks_shared = process->shared.columns[STACK_FRAME].count > 0;
    ARRAY_EACH (thread, process->threads) {
        firefox->thread_count++;
        firefox->has_allocations |= thread->has_allocations;
        if (!are_stacks_shared || !stacks.file) {
            stacks = (struct firefox_stacks){&firefox->file, thread, &process->shared};
            TRY(firefox_stacks_init(&stacks, process->libraries));
        }
        TRY(add_samples(firefox, process, thread, &stacks));
        /* The profile grows as the columns go, which keeps the peak low. */
        for (firefox_cells *cells = &thread->columns[SAMPLE_STACK];
             cells < thread->columns + FIREFOX_COLUMN_COUNT; cells++) {
            arena_release(firefox->file.scratch, cells->items,
                          cells->capacity * sizeof *cells->items);
            *cells = (firefox_cells){0};
        }
    }
    return STATUS_OK;
}

static enum status read_process(struct firefox *firefox, struct json_reader *reader,
                                const char *position, unsigned depth);

/* Old versions hold a child process as a string of JSON, in whose text no place can be named. */
static enum status read_child(struct firefox *firefox, struct json_reader *reader,
                              const char *position, unsigned depth)
{
    if (json_peek(reader) != '"')
        return read_process(firefox, reader, position, depth + 1);
    struct slice text;
    TRY(json_text(firefox->file.scratch, json_read(reader), &text));
    struct json_reader inner = json_reader_over(text);
    TRY(read_process(firefox, &inner, position, depth + 1));
    return inner.error.cause ? json_file_reject(&firefox->file, position, inner.error.cause)
                             : STATUS_OK;
}

static enum status read_list(struct firefox *firefox, struct json_reader *reader,
                             struct process *parent, const char *position, unsigned depth)
{
    for (bool is_list = json_enter(reader, '['); is_list && json_more_items(reader);) {
        bool is_thread = json_peek(reader) != '"' && parent;
        struct firefox_tables thread = {reader == &firefox->file.reader ? reader->at : position};
        if (is_thread) {
            TRY(firefox_read_tables(&firefox->file, reader, &thread));
            TRY(ARRAY_PUSH(firefox->file.scratch, parent->threads, thread));
        } else {
            TRY(read_child(firefox, reader, thread.position, depth));
        }
    }
    return STATUS_OK;
}

static enum status read_process(struct firefox *firefox, struct json_reader *reader,
                                const char *position, unsigned depth)
{
    if (depth > NESTING_MAX)
        return json_file_reject(&firefox->file, position, "processes are nested too deeply");
    struct process process = {.shared.position = position};
    struct json key;
    for (bool is_object = json_enter(reader, '{'); is_object && json_more_members(reader, &key);) {
        if (json_equals(key, "threads"))
            TRY(read_list(firefox, reader, &process, position, depth));
        else if (json_equals(key, "processes"))
            TRY(read_list(firefox, reader, NULL, position, depth));
        else if (json_equals(key, "profile"))
            TRY(read_process(firefox, reader, position, depth + 1));
        else if (json_equals(key, "shared"))
            TRY(firefox_read_tables(&firefox->file, reader, &process.shared));
        else if (json_equals(key, "meta"))
            process.meta = json_read(reader);
        else if (json_equals(key, "libs"))
            process.libraries = json_read(reader);
        else
            json_read(reader);
    }
    return reader->error.cause ? STATUS_OK : add_threads(firefox, &process);
}

enum status firefox_read(struct reading *reading)
{
    struct firefox firefox = {0};
    struct json_file *file = &firefox.file;
    TRY(json_file_open(reading, file));
    TRY(columns_init(&firefox.columns, file->profile, types, COUNT_OF(types)));
    TRY(read_process(&firefox, &file->reader, file->text.data, 0));
    TRY(json_file_finish(file));
    if (firefox.thread_count == 0)
        return json_file_reject(file, file->text.data, "expected a list of \"threads\"");
    if (file->profile->samples.count == 0)
        return FAIL(STATUS_INPUT,
                    "%s:1: its threads hold no samples; open its markers in the Firefox profiler",
                    reading->source->path);
    columns_finish(&firefox.columns, COLUMN_SAMPLES);
    file->profile->time_ns = firefox.has_date ? MAX(firefox.columns.start_ns, 0) : 0;
    if (firefox.version > NEWEST_VERSION)
        TRY(reading_caveat(reading, true,
                           "is of version %d, and the newest that profctl knows is %d; compare the "
                           "result with the Firefox profiler's",
                           firefox.version, NEWEST_VERSION));
    return firefox.has_allocations
               ? reading_caveat(reading, false, "its allocations are left out; only samples count")
               : STATUS_OK;
}
