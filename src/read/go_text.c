/* Go's profiles as text, from /debug/pprof/NAME?debug=1. Each record is "COUNTS @ ADDRESS...", and
 * then a "#" line for each frame. Those lines leave out the runtime's own innermost frames and add
 * inlined ones, so they are the stack, and the addresses serve only a record without them. */
#include "read/readers.h"

#include <inttypes.h>
#include <math.h>

#include "codec/json.h"
#include "model/allocations.h"
#include "read/gperftools/gperftools.h"

enum kind {
    KIND_HEAP,
    KIND_CONTENTION,
    KIND_COUNT,
};

struct go_text {
    struct reading *reading;
    struct profile *profile;
    enum kind kind;
    uint64_t sampling_bytes, cycles_per_second, period;
    int64_t stated_count, count; /* of the header, and of the records */
    bool is_open, has_names;     /* of the record being read */
    bool is_unscaled;
    int64_t values[HEAP_VALUE_COUNT];
    uint32_t labels;
    index_array locations;
};

static bool take_count_header(struct slice line, struct slice *name, int64_t *count)
{
    *name = slice_take_word(&line);
    return slice_take(&line, " profile: total ") && slice_to_signed(line, count);
}

bool go_text_detect(const struct probe *probe)
{
    struct slice text = probe->text, line = take_filled_line(&text), name;
    int64_t count;
    if (slice_is(line, "--- contention:") || slice_is(line, "--- mutex:"))
        return slice_starts_with(take_filled_line(&text), "cycles/second");
    if (!slice_starts_with(line, "heap profile:"))
        return take_count_header(line, &name, &count);
    while ((line = take_filled_line(&text)).length > 0)
        if (slice_take(&line, "#") && (slice_starts_with(slice_trim(line), "0x") ||
                                       slice_is(slice_trim(line), "runtime.MemStats")))
            return true;
    return false;
}

static enum status read_header(struct go_text *go, struct slice line)
{
    struct profile *profile = go->profile;
    struct slice name;
    if (slice_take(&line, "heap profile:") && gperftools_take_counts(&line, go->values)) {
        line = slice_trim(line);
        if (!slice_take(&line, "heap/") || !slice_to_decimal(line, &go->sampling_bytes))
            return FAIL(STATUS_INPUT, "the header lacks the sampling rate");
        go->sampling_bytes /= 2; /* Go writes twice its rate, as the first sampler did */
        go->stated_count = go->values[HEAP_ALLOC_OBJECTS];
        TRY(heap_add_sample_types(profile));
        profile->default_sample_type = 0;
        return STATUS_OK;
    }
    if (slice_starts_with(line, "--- ")) {
        go->kind = KIND_CONTENTION;
        TRY(profile_add_sample_type(profile, SLICE("contentions"), SLICE("count")));
        return profile_add_sample_type(profile, SLICE("delay"), SLICE("nanoseconds"));
    }
    if (!take_count_header(line, &name, &go->stated_count))
        return FAIL(STATUS_INPUT, "the header of a Go profile is cut short or damaged");
    go->kind = KIND_COUNT;
    return profile_add_sample_type(profile, name, SLICE("count"));
}

static enum status close_record(struct go_text *go)
{
    struct sample sample = {.labels = go->labels, .time_ns = SAMPLE_UNTIMED};
    if (!go->is_open)
        return STATUS_OK;
    go->is_open = false;
    TRY(profile_add_stack_leaf_first(go->profile, go->locations.items, go->locations.count,
                                     &sample.stack));
    return profile_accumulate_sample(go->profile, sample, go->values, NULL);
}

static bool take_values(struct go_text *go, struct slice *line)
{
    int64_t *values = go->values, cycles;
    if (go->kind == KIND_HEAP)
        return gperftools_take_counts(line, values);
    if (go->kind == KIND_CONTENTION) {
        if (!slice_to_signed(slice_take_word(line), &cycles) || cycles < 0 ||
            go->cycles_per_second == 0)
            return false;
        values[1] = llround(MIN((double)cycles * 1e9 / (double)go->cycles_per_second, 0x1p62));
    }
    return slice_to_signed(slice_take_word(line), &values[0]) && values[0] >= 0 &&
           slice_is(slice_take_word(line), "@");
}

static enum status add_location(struct go_text *go, struct location location)
{
    uint32_t id;
    TRY(profile_add_location(go->profile, location, &id));
    return ARRAY_PUSH(go->reading->scratch, go->locations, id);
}

static enum status open_record(struct go_text *go, struct slice addresses)
{
    int64_t *values = go->values;
    go->is_open = true;
    go->has_names = false;
    go->labels = go->locations.count = 0;
    TRY(add_exactly(&go->count, values[go->kind == KIND_HEAP ? HEAP_ALLOC_OBJECTS : 0]));
    go->is_unscaled |= go->period > 1 && (uint64_t)values[0] % go->period != 0;
    if (go->kind == KIND_HEAP)
        gperftools_undo_sampling(go->sampling_bytes, values);
    for (uint64_t address; slice_to_hex(slice_take_word(&addresses), &address);)
        TRY(add_location(go, (struct location){address, .reason = UNRESOLVED_NO_MAPPING}));
    return STATUS_OK;
}

/* "0xADDRESS NAME+0xOFFSET FILE:LINE", or the address alone. A name may hold spaces. */
static enum status add_frame(struct go_text *go, uint64_t address, struct slice text)
{
    struct location location = {address};
    struct source_frame frame = {0};
    struct slice line;
    uint64_t number;
    text = slice_trim(text);
    go->locations.count = go->has_names ? go->locations.count : 0;
    go->has_names = true;
    const char *offset = memmem(text.data, text.length, "+0x", strlen("+0x"));
    if (!offset) {
        location.reason = UNRESOLVED_NO_MAPPING;
        return add_location(go, location);
    }
    frame.function = slice_between(text.data, offset);
    text = slice_skip(text, frame.function.length);
    slice_take_word(&text);
    if (slice_cut_last(slice_trim(text), ':', &frame.file, &line) &&
        slice_to_decimal(line, &number) && number <= INT32_MAX)
        frame.line = (int32_t)number;
    TRY(profile_add_source_frames(go->profile, &frame, 1, &location.frame));
    return add_location(go, location);
}

static enum status add_labels(struct go_text *go, struct line line, struct slice text)
{
    struct json_iterator members = json_iterate(text);
    for (struct json key, value; json_next(&members, &key, &value);) {
        struct label label = {.next = go->labels};
        TRY(json_text(go->reading->scratch, key, &text));
        TRY(profile_intern(go->profile, text, &label.key));
        TRY(json_text(go->reading->scratch, value, &text));
        TRY(profile_intern(go->profile, text, &label.text));
        TRY(profile_add_label(go->profile, label, &go->labels));
    }
    if (members.error.cause)
        damage_at_line(&go->reading->source->damage, line.number, "the labels cannot be read");
    return STATUS_OK;
}

static enum status add_line(struct go_text *go, struct line line)
{
    struct slice text = slice_trim(line.text), rest = text;
    struct damage *damage = &go->reading->source->damage;
    uint64_t address;
    if (text.length == 0)
        return STATUS_OK;
    if (go->profile->sample_types.count == 0)
        return read_header(go, text);
    if (slice_take(&text, "#")) {
        struct slice word = slice_take_word(&text);
        if (line.is_unfinished)
            note(damage->diagnostics,
                 "%s:%" PRIu64 ": the last line has no line end, so it may be cut", damage->path,
                 line.number);
        if (go->is_open && slice_is(word, "labels:"))
            return add_labels(go, line, text);
        bool is_frame = slice_starts_with(word, "0x") && slice_to_hex(word, &address);
        return go->is_open && is_frame ? add_frame(go, address, text) : STATUS_OK;
    }
    TRY(close_record(go));
    if ((slice_take(&text, "cycles/second=") && slice_to_decimal(text, &go->cycles_per_second)) ||
        (slice_take(&text, "sampling period=") && slice_to_decimal(text, &go->period)))
        return STATUS_OK;
    if (!line.is_unfinished && take_values(go, &rest))
        return open_record(go, rest);
    damage_at_line(damage, line.number, "%s; skipped",
                   line.is_unfinished ? "the last line is cut short"
                                      : "expected COUNTS @ ADDRESS...");
    return STATUS_OK;
}

/* Recent versions scale a mutex profile by its period as they record it, and older ones do not. */
static enum status scale_contentions(struct go_text *go)
{
    if (!go->is_unscaled)
        return STATUS_OK;
    ARRAY_EACH (value, go->profile->values)
        if (__builtin_mul_overflow(*value, go->period, value))
            return FAIL(STATUS_INPUT, "a value times the sampling period overflows 64 bits");
    return STATUS_OK;
}

enum status go_text_read(struct reading *reading)
{
    struct go_text go = {reading};
    struct damage *damage = &reading->source->damage;
    struct lines lines;
    TRY(reading_new_profile(reading, &go.profile));
    reading_lines(reading, &lines);
    for (struct line line; lines_next(&lines, &line);)
        TRY(reading_locate(reading, line.number, add_line(&go, line)));
    TRY(lines_finish(&lines));
    if (go.profile->sample_types.count == 0)
        return FAIL(STATUS_INPUT, "%s:1: holds no Go profile", reading->source->path);
    TRY(reading_locate(reading, lines.number, close_record(&go)));
    if (go.kind != KIND_CONTENTION && go.count != go.stated_count && !is_damaged(damage))
        damage_flaw(damage, 1, "the records do not add up to the header's total; is the file cut?");
    return reading_locate(reading, 1, scale_contentions(&go));
}
