/* heaptrack's interpreted data file, versions 1 to 3: a heap profile and the five metrics.
 * Each line is a letter and hexadecimal fields. Strings, addresses and traces count from 1, kinds
 * of allocation from 0, and each is defined before it is used:
 *
 *     s [LENGTH] TEXT
 *     i ADDRESS MODULE [FUNCTION [FILE LINE]]...
 *     t ADDRESS_ID PARENT
 *     a BYTES TRACE
 *     + KIND
 *     - KIND
 */
#include "read/readers.h"

#include <inttypes.h>

enum {
    VERSION_MAX = 3,
    FIRST_SIZED_STRINGS_VERSION = 3
};

struct allocation_kind {
    int64_t bytes;
    uint32_t sample;
    uint64_t live_count;
};

struct heaptrack {
    struct reading *reading;
    struct arena *scratch;
    struct profile *profile;
    uint64_t version;
    index_array strings, locations, stacks;
    ARRAY(struct allocation_kind) kinds;
    ARRAY(struct source_frame) frames;
    bool has_trailer;
};

static bool take_field(struct slice *line, uint64_t *value)
{
    return slice_to_hex(slice_take_word(line), value);
}

static bool parse_version(struct slice line, uint64_t *version)
{
    uint64_t tool_version;
    return slice_take(&line, "v ") && take_field(&line, &tool_version) && tool_version >= 0x10000 &&
           take_field(&line, version) && line.length == 0;
}

bool heaptrack_detect(const struct probe *probe)
{
    struct slice text = probe->text;
    uint64_t version;
    return parse_version(take_filled_line(&text), &version);
}

static enum status take_id(struct slice *line, const index_array *table, uint32_t *id)
{
    uint64_t position;
    if (!take_field(line, &position) || position >= table->count)
        return FAIL(STATUS_INPUT, "refers to a record that is not defined");
    *id = table->items[position];
    return STATUS_OK;
}

static enum status take_text(struct heaptrack *file, struct slice *line, struct slice *text)
{
    uint32_t id;
    TRY(take_id(line, &file->strings, &id));
    *text = profile_text(file->profile, id);
    return STATUS_OK;
}

static enum status add_string(struct heaptrack *file, struct slice line)
{
    uint64_t length = line.length;
    if (file->version >= FIRST_SIZED_STRINGS_VERSION && !take_field(&line, &length))
        return FAIL(STATUS_INPUT, "expected a string's length");
    uint32_t id;
    TRY(profile_intern(file->profile, slice_head(slice_skip(line, 1), length), &id));
    return ARRAY_PUSH(file->scratch, file->strings, id);
}

/* The frames come innermost first. heaptrack looked the address up, so we do not. */
static enum status add_address(struct heaptrack *file, struct slice line)
{
    struct location location = {0};
    struct mapping mapping = {.has_functions = true};
    if (!take_field(&line, &location.address))
        return FAIL(STATUS_INPUT, "expected an address");
    TRY(take_id(&line, &file->strings, &mapping.path));
    if (mapping.path != 0)
        TRY(profile_add_mapping(file->profile, mapping, &location.mapping));
    for (file->frames.count = 0; line.length > 0;) {
        struct source_frame frame = {0};
        uint64_t number = 0;
        TRY(take_text(file, &line, &frame.function));
        if (line.length > 0) {
            TRY(take_text(file, &line, &frame.file));
            if (!take_field(&line, &number))
                return FAIL(STATUS_INPUT, "expected a line number");
        }
        frame.line = (int32_t)MIN(number, INT32_MAX);
        if (frame.function.length > 0)
            TRY(ARRAY_PUSH(file->scratch, file->frames, frame));
    }
    TRY(profile_add_source_frames(file->profile, file->frames.items, file->frames.count,
                                  &location.frame));
    location.reason = location.frame ? UNRESOLVED_NONE : UNRESOLVED_NO_SYMBOL;
    uint32_t id;
    TRY(profile_add_location(file->profile, location, &id));
    return ARRAY_PUSH(file->scratch, file->locations, id);
}

static enum status add_trace(struct heaptrack *file, struct slice line)
{
    uint32_t location, stack;
    TRY(take_id(&line, &file->locations, &location));
    TRY(take_id(&line, &file->stacks, &stack));
    if (location != 0)
        TRY(profile_add_stack(file->profile, stack, location, &stack));
    return ARRAY_PUSH(file->scratch, file->stacks, stack);
}

/* As in heaptrack's own reports, or every allocation of a C++ program would have one leaf. */
static uint32_t without_operator_new(const struct profile *profile, uint32_t stack)
{
    for (struct stack_node node; (node = profile->stacks.items[stack]).parent != 0;
         stack = node.parent) {
        struct frame frame = profile->frames.items[profile->locations.items[node.location].frame];
        struct slice name = profile_text(profile, profile->functions.items[frame.function].name);
        if (frame.caller != 0 || !(slice_starts_with(name, "operator new(") ||
                                   slice_starts_with(name, "operator new[](")))
            break;
    }
    return stack;
}

static enum status add_kind(struct heaptrack *file, struct slice line)
{
    static const int64_t zeros[HEAP_VALUE_COUNT];
    uint64_t bytes;
    struct sample sample = {.time_ns = SAMPLE_UNTIMED};
    if (!take_field(&line, &bytes) || bytes > INT64_MAX)
        return FAIL(STATUS_INPUT, "expected a size");
    TRY(take_id(&line, &file->stacks, &sample.stack));
    sample.stack = without_operator_new(file->profile, sample.stack);
    struct allocation_kind kind = {.bytes = (int64_t)bytes};
    TRY(profile_accumulate_sample(file->profile, sample, zeros, &kind.sample));
    return ARRAY_PUSH(file->scratch, file->kinds, kind);
}

static enum status add_event(struct heaptrack *file, struct slice line, bool is_free)
{
    uint64_t position;
    if (!take_field(&line, &position) || line.length > 0 || position >= file->kinds.count)
        return FAIL(STATUS_INPUT, "refers to an allocation that is not defined");
    struct allocation_kind *kind = &file->kinds.items[position];
    if (is_free && kind->live_count == 0)
        return FAIL(STATUS_INPUT, "frees a block that is not live");
    struct allocation_totals *totals = &file->reading->source->allocations;
    uint64_t bytes = (uint64_t)kind->bytes;
    if (!is_free && totals->values[METRIC_ALLOCATED_BYTES] + bytes > INT64_MAX)
        return FAIL(STATUS_INPUT, "the sum of allocated bytes overflows 64 bits");
    allocation_totals_count(totals, is_free, is_free ? bytes : 0, is_free ? 0 : bytes);
    kind->live_count += is_free ? UINT64_MAX : 1;
    int64_t *values = profile_values(file->profile, kind->sample);
    values[HEAP_ALLOC_OBJECTS] += !is_free;
    values[HEAP_ALLOC_SPACE] += is_free ? 0 : kind->bytes;
    values[HEAP_INUSE_OBJECTS] += is_free ? -1 : 1;
    values[HEAP_INUSE_SPACE] += is_free ? -kind->bytes : kind->bytes;
    return STATUS_OK;
}

static enum status add_line(struct heaptrack *file, struct slice text)
{
    struct slice fields = slice_skip(text, 1);
    uint64_t milliseconds;
    switch (text.length > 0 ? text.data[0] : '#') {
    case '+':
    case '-':
        return add_event(file, slice_trim(fields), text.data[0] == '-');
    case 's':
        return add_string(file, fields);
    case 'i':
        return add_address(file, slice_trim(fields));
    case 't':
        return add_trace(file, fields);
    case 'a':
        return add_kind(file, fields);
    case 'c':
        if (take_field(&fields, &milliseconds) && milliseconds < INT64_MAX / 1000000)
            file->profile->duration_ns = (int64_t)milliseconds * 1000000;
        return STATUS_OK;
    case 'm':
    case 'x':
        return FAIL(STATUS_USAGE,
                    "this is a raw recording; run `heaptrack --interpret` on it first");
    default:
        file->has_trailer |= slice_starts_with(text, "# ips:");
        return text.length == 0 || strchr("#vXIRAS", text.data[0])
                   ? STATUS_OK
                   : FAIL(STATUS_INPUT, "is no record of heaptrack's");
    }
}

/* Records are numbered by position, so after a lost one every reference would be wrong. */
static enum status read_records(struct heaptrack *file, struct lines *lines)
{
    struct damage *damage = &file->reading->source->damage;
    for (struct line line; lines_next(lines, &line) && damage->parse_errors == 0;) {
        enum status status = line.is_unfinished && !slice_starts_with(line.text, "#")
                                 ? FAIL(STATUS_INPUT, "the last line is cut short")
                                 : add_line(file, line.text);
        if (status == STATUS_INPUT)
            damage_at_line(damage, line.number, "%s; the rest is not read", failure_message());
        else
            TRY(reading_locate(file->reading, line.number,
                               status == STATUS_USAGE ? STATUS_INPUT : status));
    }
    return lines_finish(lines);
}

enum status heaptrack_read(struct reading *reading)
{
    struct source *source = reading->source;
    struct heaptrack file = {.reading = reading, .scratch = reading->scratch};
    struct lines lines;
    struct line first = {0};
    reading_lines(reading, &lines);
    while (lines_next(&lines, &first) && slice_trim(first.text).length == 0)
        continue;
    TRY(lines_finish(&lines));
    if (!parse_version(slice_trim(first.text), &file.version) || file.version - 1 >= VERSION_MAX)
        return FAIL(
            STATUS_INPUT,
            "%s:1: expected heaptrack's file version 1 to %d; a newer one needs a newer profctl",
            source->path, VERSION_MAX);
    TRY(reading_new_profile(reading, &file.profile));
    TRY(heap_add_sample_types(file.profile));
    TRY(ARRAY_PUSH(file.scratch, file.strings, 0));
    TRY(ARRAY_PUSH(file.scratch, file.locations, 0));
    TRY(ARRAY_PUSH(file.scratch, file.stacks, 0));
    TRY(read_records(&file, &lines));
    if (!file.has_trailer && source->allocations.values[METRIC_ALLOCATIONS] == 0)
        return reading_locate(reading, lines.number,
                              FAIL(STATUS_INPUT, "is cut short before its first allocation"));
    if (!file.has_trailer && !is_damaged(&source->damage))
        damage_flaw(&source->damage, lines.number,
                    "is cut short: heaptrack's closing lines are missing");
    source->allocations.known = ALL_ALLOCATION_METRICS;
    return STATUS_OK;
}
