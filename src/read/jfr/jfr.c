/* JDK Flight Recorder files, from the JDK itself and from async-profiler: samples of execution and
 * of allocation. */
#include "read/readers.h"

#include <inttypes.h>
#include <math.h>

#include "read/columns.h"
#include "read/jfr/chunk.h"

enum column {
    COLUMN_SAMPLES,
    COLUMN_CPU_TIME,
    COLUMN_WALL,
    COLUMN_ALLOCATED,
    COLUMN_BUFFERS,
    COLUMN_MALLOC,
    COLUMN_NATIVE,
};

static const struct column_type types[] = {
    {"samples", "count"},       {"cpu_time_samples", "count"}, {"wall_samples", "count"},
    {"alloc_space", "bytes"},   {"tlab_space", "bytes"},       {"malloc_space", "bytes"},
    {"native_samples", "count"}};

static const struct event_kind {
    const char *name;
    enum column column;
    const char *weight; /* the field that holds it; null for 1 */
} event_kinds[] = {
    {"jdk.ExecutionSample", COLUMN_SAMPLES},
    {"jdk.NativeMethodSample", COLUMN_NATIVE},
    {"jdk.CPUTimeSample", COLUMN_CPU_TIME},
    {"profiler.WallClockSample", COLUMN_WALL, "samples"},
    {"jdk.ObjectAllocationSample", COLUMN_ALLOCATED, "weight"},
    {"jdk.ObjectAllocationInNewTLAB", COLUMN_BUFFERS, "tlabSize"},
    {"jdk.ObjectAllocationOutsideTLAB", COLUMN_BUFFERS, "allocationSize"},
    {"profiler.Malloc", COLUMN_MALLOC, "size"},
};

struct recording {
    struct reading *reading;
    struct profile *profile;
    struct columns columns;
    uint64_t truncated_count, loss_count;
    /* A constant's key holds for one chunk only, and so does all below. */
    struct jfr_chunk chunk;
    struct map stacks, functions, threads;
    index_array locations;
};

bool jfr_detect(const struct probe *probe)
{
    return slice_equal(slice_head(probe->bytes, sizeof JFR_MAGIC),
                       (struct slice){JFR_MAGIC, sizeof JFR_MAGIC});
}

static enum status member_text(struct jfr_chunk *chunk, struct jfr_value record, const char *name,
                               struct slice *text)
{
    return jfr_text(chunk, jfr_member(chunk, record, name), text);
}

/* "java.lang.String" for "java/lang/String". */
static enum status class_name(struct jfr_chunk *chunk, struct jfr_value class, struct slice *name)
{
    char *dotted;
    TRY(member_text(chunk, class, "name", name));
    TRY(ARENA_NEW(chunk->arena, dotted, name->length + 1));
    for (size_t i = 0; i < name->length; i++)
        dotted[i] = (char)(name->data[i] == '/' ? '.' : name->data[i]);
    name->data = dotted;
    return STATUS_OK;
}

/* async-profiler writes a native function as a method of its library, with a made-up descriptor. */
static enum status find_function(struct recording *recording, struct jfr_value method, uint32_t *id)
{
    struct jfr_chunk *chunk = &recording->chunk;
    uint64_t known;
    if (method.is_constant && map_get(&recording->functions, jfr_integer(method), &known)) {
        *id = (uint32_t)known;
        return STATUS_OK;
    }
    struct slice owner, name, descriptor;
    TRY(class_name(chunk, jfr_member(chunk, method, "type"), &owner));
    TRY(member_text(chunk, method, "name", &name));
    TRY(member_text(chunk, method, "descriptor", &descriptor));
    if (owner.length > 0 && !slice_ends_with(descriptor, ")L;")) {
        const char *joined;
        TRY(arena_format(chunk->arena, &joined, "%.*s.%.*s", SLICE_FORMAT(owner),
                         SLICE_FORMAT(name)));
        name = slice_of(joined);
    }
    struct function function = {0};
    TRY(profile_intern(recording->profile, name.length ? name : SLICE("[unknown]"),
                       &function.name));
    TRY(profile_add_function(recording->profile, function, id));
    return map_put(chunk->arena, &recording->functions, jfr_integer(method), *id);
}

static enum status find_stack(struct recording *recording, struct jfr_value trace, uint32_t *stack)
{
    struct jfr_chunk *chunk = &recording->chunk;
    struct profile *profile = recording->profile;
    uint64_t known;
    if (trace.is_constant && map_get(&recording->stacks, jfr_integer(trace), &known)) {
        *stack = (uint32_t)known;
        return STATUS_OK;
    }
    uint32_t id;
    recording->locations.count = 0;
    for (struct jfr_value frames = jfr_member(chunk, trace, "frames"), item;
         jfr_next_item(chunk, &frames, &item);) {
        int32_t line = (int32_t)jfr_integer(jfr_member(chunk, item, "lineNumber"));
        struct frame frame = {.line = MAX(line, 0)};
        struct location location = {0};
        TRY(find_function(recording, jfr_member(chunk, item, "method"), &frame.function));
        TRY(profile_add_frame(profile, frame, &location.frame));
        TRY(profile_add_location(profile, location, &id));
        TRY(ARRAY_PUSH(recording->reading->scratch, recording->locations, id));
    }
    bool is_truncated = jfr_integer(jfr_member(chunk, trace, "truncated"));
    recording->truncated_count += is_truncated;
    if (is_truncated || recording->locations.count == 0) {
        TRY(profile_add_named_location(
            profile, is_truncated ? SLICE(TRUNCATED_NAME) : SLICE("[no stack]"), &id));
        TRY(ARRAY_PUSH(recording->reading->scratch, recording->locations, id));
    }
    TRY(profile_add_stack_leaf_first(profile, recording->locations.items,
                                     recording->locations.count, stack));
    return map_put(chunk->arena, &recording->stacks, jfr_integer(trace), *stack);
}

static enum status find_thread(struct recording *recording, struct jfr_value thread,
                               uint32_t *labels)
{
    struct jfr_chunk *chunk = &recording->chunk;
    uint64_t known;
    if (thread.is_constant && map_get(&recording->threads, jfr_integer(thread), &known)) {
        *labels = (uint32_t)known;
        return STATUS_OK;
    }
    struct slice text;
    uint32_t name;
    uint64_t id = jfr_integer(jfr_member(chunk, thread, "osThreadId"));
    TRY(member_text(chunk, thread, "javaName", &text));
    if (text.length == 0)
        TRY(member_text(chunk, thread, "osName", &text));
    TRY(profile_intern(recording->profile, text, &name));
    TRY(profile_thread_labels(recording->profile, UINT32_MAX,
                              id == 0 ? UINT32_MAX : (uint32_t)MIN(id, UINT32_MAX), name, labels));
    return map_put(chunk->arena, &recording->threads, jfr_integer(thread), *labels);
}

static enum status add_label(struct recording *recording, const char *key, struct slice text,
                             uint32_t *labels)
{
    struct label label = {0};
    if (text.length == 0)
        return STATUS_OK;
    TRY(profile_intern(recording->profile, text, &label.text));
    return profile_push_label(recording->profile, key, label, labels);
}

static int64_t time_of(const struct jfr_chunk *chunk, uint64_t ticks)
{
    double offset_ns = (double)(int64_t)(ticks - chunk->start_ticks) * 1e9 /
                       (double)MAX(chunk->ticks_per_second, 1);
    return MIN(chunk->start_ns, INT64_C(1) << 62) + llround(MAX(MIN(offset_ns, 0x1p60), -0x1p60));
}

static enum status add_event(struct recording *recording, const struct event_kind *kind,
                             struct jfr_value event)
{
    struct jfr_chunk *chunk = &recording->chunk;
    struct jfr_value thread = jfr_member(chunk, event, "sampledThread");
    struct sample sample = {.time_ns =
                                time_of(chunk, jfr_integer(jfr_member(chunk, event, "startTime")))};
    struct slice text;
    TRY(find_stack(recording, jfr_member(chunk, event, "stackTrace"), &sample.stack));
    TRY(find_thread(recording, thread.class ? thread : jfr_member(chunk, event, "eventThread"),
                    &sample.labels));
    TRY(member_text(chunk, event, "state", &text));
    TRY(add_label(recording, "state", text, &sample.labels));
    struct jfr_value class = jfr_member(chunk, event, "objectClass");
    if (class.class) {
        TRY(class_name(chunk, class, &text));
        TRY(add_label(recording, "class", text, &sample.labels));
    }
    int64_t weight =
        kind->weight ? (int64_t)jfr_integer(jfr_member(chunk, event, kind->weight)) : 1;
    if (chunk->is_damaged || weight < 0)
        return FAIL(STATUS_INPUT, "%s: byte %zu: an event, or a constant that it names, is damaged",
                    chunk->path, cursor_offset(&event.at));
    return columns_add(&recording->columns, sample, kind->column, weight);
}

static enum status read_events(struct recording *recording)
{
    struct jfr_chunk *chunk = &recording->chunk;
    struct cursor events = chunk->bytes;
    cursor_skip(&events, JFR_HEADER_BYTES);
    recording->stacks = recording->functions = recording->threads = (struct map){0};
    for (struct jfr_value event; jfr_next_event(chunk, &events, &event);) {
        recording->loss_count += slice_is(event.class->name, "jdk.DataLoss") ||
                                 slice_is(event.class->name, "jdk.CPUTimeSamplesLost");
        for (const struct event_kind *kind = event_kinds;
             kind < event_kinds + COUNT_OF(event_kinds); kind++)
            if (slice_is(event.class->name, kind->name))
                TRY(add_event(recording, kind, event));
    }
    return STATUS_OK;
}

static enum status finish(struct recording *recording)
{
    struct reading *reading = recording->reading;
    struct profile *profile = recording->profile;
    if (profile->samples.count == 0)
        return FAIL(STATUS_INPUT,
                    "%s: byte 0: the recording holds no sample of execution or allocation; record "
                    "for longer, with -XX:StartFlightRecording=settings=profile",
                    reading->source->path);
    /* Both estimate the same bytes, so they never add up; alone, either is `alloc_space`. */
    if (!columns_has(&recording->columns, COLUMN_ALLOCATED))
        profile->sample_types.items[COLUMN_BUFFERS] = profile->sample_types.items[COLUMN_ALLOCATED];
    columns_finish(&recording->columns, COLUMN_SAMPLES);
    profile->time_ns = MAX(recording->columns.start_ns, 0);
    if (recording->loss_count > 0)
        TRY(reading_caveat(reading, true,
                           "the recorder lost events %" PRIu64
                           " times; give it a larger memorysize",
                           recording->loss_count));
    if (recording->truncated_count > 0)
        TRY(reading_caveat(reading, true,
                           "%" PRIu64
                           " stacks lack their outer callers, and start at " TRUNCATED_NAME
                           "; record with -XX:FlightRecorderOptions=stackdepth=1024",
                           recording->truncated_count));
    return STATUS_OK;
}

enum status jfr_read(struct reading *reading)
{
    struct recording recording = {reading};
    struct slice bytes;
    TRY(input_load(reading->input, &bytes));
    TRY(reading_new_profile(reading, &recording.profile));
    TRY(columns_init(&recording.columns, recording.profile, types, COUNT_OF(types)));
    for (struct cursor file = cursor_over(bytes); cursor_left(&file) > 0;) {
        SCRATCH_ARENA(arena);
        size_t offset = cursor_offset(&file);
        enum status status = jfr_chunk_open(&recording.chunk, &arena, reading->source->path, &file);
        if (status == STATUS_INPUT && recording.profile->samples.count > 0) {
            damage_at_byte(&reading->source->damage, offset,
                           "this chunk is cut short or damaged; those before it are kept");
            break;
        }
        TRY(status);
        TRY(read_events(&recording));
    }
    return finish(&recording);
}
