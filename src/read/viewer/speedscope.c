/* speedscope's own format, which py-spy, rbspy and dotnet-trace write too: shared frames, and
 * profiles that are each a list of weighted stacks or of frames that open and close. */
#include "read/readers.h"

#include <inttypes.h>

#include "read/columns.h"
#include "read/json_file.h"

enum column {
    COLUMN_SAMPLES,
    COLUMN_TIME,
    COLUMN_SPACE,
};

static const struct column_type types[] = {
    {"samples", "count"}, {"time", "nanoseconds"}, {"space", "bytes"}};

static const struct unit {
    const char *name;
    enum column column;
    int decimals; /* from this unit to the column's */
} units[] = {{"none", COLUMN_SAMPLES, 0},      {"bytes", COLUMN_SPACE, 0},
             {"nanoseconds", COLUMN_TIME, 0},  {"microseconds", COLUMN_TIME, 3},
             {"milliseconds", COLUMN_TIME, 6}, {"seconds", COLUMN_TIME, 9}};

struct open_frame {
    int32_t frame;
    uint32_t stack;
};

struct speedscope {
    struct json_file file;
    struct columns columns;
    index_array locations;         /* by frame */
    ARRAY(struct open_frame) open; /* the latest stack, root first */
    ARRAY(enum column) profiles;
    const struct unit *unit; /* of the profile being read */
    uint32_t labels;
    bool has_rounded;
};

bool speedscope_detect(const struct probe *probe)
{
    return probe_has(probe, "shared.frames") || probe_has(probe, "profiles[].startValue") ||
           probe_has(probe, "profiles[].endValue");
}

static enum status read_frames(struct speedscope *scope, struct json shared)
{
    struct json_file *document = &scope->file;
    struct json_reader frames = json_reader_over(json_member(shared, "frames").text);
    for (json_enter(&frames, '['); json_more_items(&frames);) {
        struct json name, file, line, col;
        JSON_READ_FIELDS(&frames, JSON_FIELD(name), JSON_FIELD(file), JSON_FIELD(line),
                         JSON_FIELD(col));
        if (name.type != JSON_STRING)
            return json_file_reject(document, name.text.data, "a frame needs a \"name\"");
        struct source_frame frame = {.line = json_position(line), .column = json_position(col)};
        uint32_t location;
        TRY(json_text(document->scratch, name, &frame.function));
        TRY(json_text(document->scratch, file, &frame.file));
        TRY(profile_add_frame_location(document->profile, &frame, &location));
        TRY(ARRAY_PUSH(document->scratch, scope->locations, location));
    }
    return STATUS_OK;
}

static enum status parse_value(struct speedscope *scope, struct json json, int64_t *value)
{
    double real;
    if (!json_scaled(json, scope->unit->decimals, value))
        return json_file_reject(&scope->file, json.text.data,
                                "a weight or time is missing, or out of range");
    if (scope->unit->column != COLUMN_TIME && (memchr(json.text.data, '.', json.text.length) ||
                                               memchr(json.text.data, '-', json.text.length)))
        scope->has_rounded |= json_double(json, &real) && real != (double)*value;
    return STATUS_OK;
}

static uint32_t stack_at(const struct speedscope *scope, uint32_t depth)
{
    return depth > 0 ? scope->open.items[depth - 1].stack : 0;
}

static enum status open_frame(struct speedscope *scope, int32_t frame, const char *position)
{
    if (frame < 0 || (uint32_t)frame >= scope->locations.count)
        return json_file_reject(&scope->file, position, "a frame is not among the shared frames");
    struct open_frame opened = {frame};
    TRY(profile_add_stack(scope->file.profile, stack_at(scope, scope->open.count),
                          scope->locations.items[frame], &opened.stack));
    return ARRAY_PUSH(scope->file.scratch, scope->open, opened);
}

/* Only weights that are times say when a sample was taken. */
static enum status add_sample(struct speedscope *scope, int64_t start, int64_t weight)
{
    enum column column = scope->unit->column;
    struct sample sample = {stack_at(scope, scope->open.count), scope->labels,
                            column == COLUMN_TIME ? start : SAMPLE_UNTIMED};
    return columns_add(&scope->columns, sample, column, weight);
}

static enum status read_stack(struct speedscope *scope, struct json_reader *stacks)
{
    uint32_t depth = 0;
    if (!json_enter(stacks, '['))
        return json_file_reject(&scope->file, stacks->at, "a sample must be a list of frames");
    for (; json_more_items(stacks); depth++) {
        int32_t frame = json_read_index(stacks);
        if (depth < scope->open.count && scope->open.items[depth].frame == frame)
            continue;
        scope->open.count = depth;
        TRY(open_frame(scope, frame, stacks->at));
    }
    scope->open.count = depth;
    return STATUS_OK;
}

static enum status read_sampled(struct speedscope *scope, struct json samples,
                                struct json weight_list, int64_t now)
{
    struct json_reader stacks = json_reader_over(samples.text);
    struct json_reader weights = json_reader_over(weight_list.text);
    json_enter(&stacks, '[');
    json_enter(&weights, '[');
    bool has_stack, has_weight;
    while (has_stack = json_more_items(&stacks), has_weight = json_more_items(&weights),
           has_stack && has_weight) {
        int64_t weight;
        TRY(read_stack(scope, &stacks));
        TRY(parse_value(scope, json_read(&weights), &weight));
        TRY(add_sample(scope, now, weight));
        TRY(reading_locate(scope->file.reading, 1, add_exactly(&now, MAX(weight, 0))));
    }
    if (has_stack || has_weight)
        return json_file_reject(&scope->file, weights.at, "samples and weights differ in number");
    return STATUS_OK;
}

static enum status read_evented(struct speedscope *scope, struct json list)
{
    struct json_reader events = json_reader_over(list.text);
    int64_t since = INT64_MIN, now;
    for (json_enter(&events, '['); json_more_items(&events); since = now) {
        struct json type, frame, at;
        JSON_READ_FIELDS(&events, JSON_FIELD(type), JSON_FIELD(frame), JSON_FIELD(at));
        TRY(parse_value(scope, at, &now));
        if (now < since)
            return json_file_reject(&scope->file, at.text.data, "the events go back in time");
        uint32_t depth = scope->open.count;
        if (depth > 0 && now > since)
            TRY(add_sample(scope, since, now - since));
        int32_t index = frame.type == JSON_NUMBER ? json_position(frame) : -1;
        if (json_equals(type, "O"))
            TRY(open_frame(scope, index, frame.text.data));
        else if (json_equals(type, "C") && depth > 0 && scope->open.items[depth - 1].frame == index)
            scope->open.count--;
        else
            return json_file_reject(&scope->file, type.text.data,
                                    "an event must open a frame, or close the innermost");
    }
    if (scope->open.count > 0)
        return json_file_reject(&scope->file, events.at, "a frame is never closed");
    return STATUS_OK;
}

static enum status read_profile(struct speedscope *scope, struct json_reader *profiles)
{
    struct json_file *file = &scope->file;
    struct json type, name, unit, start, samples, weights, events;
    bool is_whole = JSON_READ_FIELDS(profiles, JSON_FIELD(type), JSON_FIELD(name), JSON_FIELD(unit),
                                     {SLICE("startValue"), &start}, JSON_FIELD(samples),
                                     JSON_FIELD(weights), JSON_FIELD(events));
    for (scope->unit = units; !is_whole || !json_equals(unit, scope->unit->name);)
        if (++scope->unit == units + COUNT_OF(units))
            return json_file_reject(file, unit.text.data, "a profile has no known \"unit\"");
    TRY(ARRAY_PUSH(file->scratch, scope->profiles, scope->unit->column));
    uint32_t thread;
    TRY(json_file_intern(file, name, &thread));
    TRY(profile_thread_labels(file->profile, UINT32_MAX, UINT32_MAX, thread, &scope->labels));
    scope->open.count = 0;
    int64_t now = 0;
    json_scaled(start, scope->unit->decimals, &now);
    if (json_equals(type, "evented") && events.type == JSON_ARRAY)
        return read_evented(scope, events);
    if (json_equals(type, "sampled") && samples.type == JSON_ARRAY)
        return read_sampled(scope, samples, weights, now);
    return json_file_reject(file, type.text.data, "a profile needs \"samples\" or \"events\"");
}

static enum status read_profiles(struct speedscope *scope, struct json_reader *profiles)
{
    for (bool is_list = json_enter(profiles, '['); is_list && json_more_items(profiles);)
        TRY(read_profile(scope, profiles));
    return STATUS_OK;
}

static enum status finish(struct speedscope *scope, uint32_t active)
{
    struct reading *reading = scope->file.reading;
    if (scope->profiles.count == 0)
        return json_file_reject(&scope->file, scope->file.text.data, "expected \"profiles\"");
    enum column shown = scope->profiles.items[active < scope->profiles.count ? active : 0];
    uint32_t alike_count = 0;
    ARRAY_EACH (column, scope->profiles)
        alike_count += *column == shown;
    columns_finish(&scope->columns, shown);
    if (alike_count > 1)
        TRY(reading_caveat(reading, false,
                           "its %" PRIu32 " profiles add up; --by thread tells them apart",
                           alike_count));
    return scope->has_rounded
               ? reading_caveat(reading, true,
                                "fractional weights are rounded; give the profile a unit of time")
               : STATUS_OK;
}

enum status speedscope_read(struct reading *reading)
{
    struct speedscope scope = {0};
    struct json_reader *reader = &scope.file.reader;
    struct json waiting = {0}, active = {0};
    TRY(json_file_open(reading, &scope.file));
    TRY(columns_init(&scope.columns, scope.file.profile, types, COUNT_OF(types)));
    bool is_object = json_enter(reader, '{');
    for (struct json key; is_object && json_more_members(reader, &key);) {
        if (json_equals(key, "profiles") && scope.locations.count > 0) {
            TRY(read_profiles(&scope, reader));
            continue;
        }
        struct json value = json_read(reader);
        if (json_equals(key, "shared"))
            TRY(read_frames(&scope, value));
        waiting = json_equals(key, "profiles") ? value : waiting;
        active = json_equals(key, "activeProfileIndex") ? value : active;
    }
    TRY(json_file_finish(&scope.file));
    struct json_reader profiles = json_reader_over(waiting.text);
    TRY(read_profiles(&scope, &profiles));
    return finish(&scope, (uint32_t)json_position(active));
}
