/* Stacks that bpftrace and DTrace counted: frames on lines of their own, leaf first, and then a
 * count. bpftrace puts them in "@NAME[" and "]: COUNT", with any other keys between commas. */
#include "read/readers.h"

enum {
    DETECTED_LINES = 2000,
    MAPS_MAX = 64,
};

struct tracer {
    struct reading *reading;
    struct profile *profile;
    /* The entry that is being read. */
    uint64_t first_line; /* 0 outside one */
    uint32_t sample_type;
    index_array locations;
    uint32_t second_stack; /* the position of its leaf, or 0 */
    uint32_t labels;
    unsigned key_count;
};

/* "function+0x1c" and "function+28" are one function. */
static struct slice without_offset(struct slice frame)
{
    struct slice function, offset;
    uint64_t value;
    return slice_cut_last(frame, '+', &function, &offset) && function.length > 0 &&
                   slice_to_hex(offset, &value)
               ? function
               : frame;
}

static enum status add_frame(struct tracer *tracer, struct slice function, struct slice object)
{
    struct profile *profile = tracer->profile;
    struct location location = {0};
    struct mapping mapping = {.has_functions = true};
    uint32_t id;
    if (tracer->locations.count == STACK_DEPTH_MAX)
        return FAIL(STATUS_LIMIT, "the stack is deeper than the limit of %d", STACK_DEPTH_MAX);
    TRY(profile_intern(profile, object, &mapping.path));
    TRY(object.length > 0 ? profile_add_mapping(profile, mapping, &location.mapping) : STATUS_OK);
    TRY(profile_add_source_frames(
        profile, &(struct source_frame){.function = without_offset(function)}, 1, &location.frame));
    TRY(profile_add_location(profile, location, &id));
    return ARRAY_PUSH(tracer->reading->scratch, tracer->locations, id);
}

/* The keys that are no stacks become the labels key1, key2 and so on. */
static enum status add_key(struct tracer *tracer, struct slice text)
{
    struct label label = {0};
    const char *key;
    if ((text = slice_trim(text)).length == 0)
        return STATUS_OK;
    TRY(arena_format(tracer->reading->scratch, &key, "key%u", ++tracer->key_count));
    TRY(profile_intern(tracer->profile, text, &label.text));
    return profile_push_label(tracer->profile, key, label, &tracer->labels);
}

static void start_entry(struct tracer *tracer, uint64_t line)
{
    tracer->first_line = line;
    tracer->locations.count = tracer->second_stack = tracer->labels = tracer->key_count = 0;
}

static bool is_kernel_entry(const struct profile *profile, uint32_t location)
{
    static const char *const starts[] = {"entry_SYS",
                                         "asm_",
                                         "el0",
                                         "ret_from_",
                                         "do_syscall_64",
                                         "page_fault",
                                         "apic_timer_interrupt",
                                         "0xffff"};
    uint32_t function = profile->frames.items[profile->locations.items[location].frame].function;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (slice_starts_with(profile_text(profile, profile->functions.items[function].name),
                              starts[i]))
            return true;
    return false;
}

/* Of two stacks the first is the inner, unless the second starts where the kernel is entered. */
static enum status end_entry(struct tracer *tracer, int64_t count)
{
    struct sample sample = {.labels = tracer->labels, .time_ns = SAMPLE_UNTIMED};
    const index_array *locations = &tracer->locations;
    int64_t values[MAPS_MAX] = {0};
    uint32_t turn = 0;
    if (tracer->second_stack > 0 &&
        is_kernel_entry(tracer->profile, locations->items[locations->count - 1]))
        turn = tracer->second_stack;
    for (uint32_t i = locations->count; i-- > 0;)
        TRY(profile_add_stack(tracer->profile, sample.stack,
                              locations->items[(i + turn) % locations->count], &sample.stack));
    values[tracer->sample_type] = count;
    tracer->first_line = 0;
    return profile_accumulate_sample(tracer->profile, sample, values, NULL);
}

static void abandon_entry(struct tracer *tracer)
{
    if (tracer->first_line != 0)
        damage_at_line(&tracer->reading->source->damage, tracer->first_line,
                       "this stack has no count after it; skipped");
    tracer->first_line = 0;
}

static bool is_indented(struct slice line)
{
    return line.length > 0 && is_space(line.data[0]);
}

/* "@NAME[KEYS", whose stack starts on the next line; `*line` is left with the keys. */
static bool take_map_name(struct slice *line, struct slice *name)
{
    struct slice rest = *line;
    if (!slice_take(&rest, "@") || !slice_cut(rest, '[', name, &rest) || slice_contains(*name, " "))
        return false;
    *name = name->length > 0 ? *name : SLICE("samples");
    *line = slice_trim(rest);
    return true;
}

static bool opens_stack(struct slice line, struct slice *name)
{
    return take_map_name(&line, name) && (line.length == 0 || slice_ends_with(line, ","));
}

bool bpftrace_detect(const struct probe *probe)
{
    struct slice text = probe->text, line, name;
    for (int i = 0; i < DETECTED_LINES && slice_take_until(&text, '\n', &line); i++)
        if (opens_stack(line, &name) && is_indented(text))
            return true;
    return false;
}

/* In perf mode a frame is "ADDRESS FUNCTION+OFFSET (OBJECT)". */
static enum status add_bpftrace_frame(struct tracer *tracer, struct slice frame)
{
    struct slice rest = frame, object = {0}, before;
    uint64_t address;
    struct slice first = slice_take_word(&rest);
    if (first.length < 5 || !slice_to_hex(first, &address) || (rest = slice_trim(rest)).length == 0)
        return add_frame(tracer, frame, object);
    if (slice_ends_with(rest, ")") && slice_cut_last(rest, '(', &before, &object) &&
        slice_ends_with(before, " "))
        return add_frame(tracer, slice_trim(before), slice_head(object, object.length - 1));
    return add_frame(tracer, rest, SLICE(""));
}

/* Keys between stacks, and at the entry's end "]: COUNT". */
static enum status add_bpftrace_keys(struct tracer *tracer, struct slice text)
{
    struct slice keys, value;
    int64_t count = 0;
    bool is_last = slice_cut_last(text, ']', &keys, &value) && slice_take(&value, ":");
    if (is_last && !slice_to_signed(slice_trim(value), &count)) {
        abandon_entry(tracer);
        return STATUS_OK;
    }
    keys = is_last ? keys : text;
    for (struct slice key; slice_take_until(&keys, ',', &key);)
        TRY(add_key(tracer, key));
    tracer->second_stack = is_last ? tracer->second_stack : tracer->locations.count;
    return is_last ? end_entry(tracer, count) : STATUS_OK;
}

static enum status add_bpftrace_line(struct tracer *tracer, struct slice line, uint64_t number)
{
    struct slice name, text = slice_trim(line);
    if (take_map_name(&line, &name)) {
        abandon_entry(tracer);
        if (!profile_find_sample_type(tracer->profile, name, &tracer->sample_type))
            return STATUS_OK;
        start_entry(tracer, number);
        return add_bpftrace_keys(tracer, line);
    }
    if (tracer->first_line == 0 && slice_starts_with(text, "Lost ") &&
        slice_ends_with(text, " events"))
        return reading_caveat(tracer->reading, true,
                              "bpftrace says '%.*s', so counts may be too low", SLICE_FORMAT(text));
    if (tracer->first_line == 0 && slice_starts_with(text, "]:"))
        damage_at_line(&tracer->reading->source->damage, number,
                       "this count has no stack before it; skipped");
    if (tracer->first_line == 0 || text.length == 0)
        return STATUS_OK;
    return is_indented(line) && text.data[0] != ',' && text.data[0] != ']'
               ? add_bpftrace_frame(tracer, text)
               : add_bpftrace_keys(tracer, text);
}

/* Each map of stacks is a sample type. */
static enum status find_maps(struct profile *profile, struct slice text)
{
    uint32_t position;
    for (struct slice line, name; slice_take_until(&text, '\n', &line);) {
        if (!opens_stack(line, &name) || profile_find_sample_type(profile, name, &position))
            continue;
        if (profile->sample_types.count == MAPS_MAX)
            return FAIL(STATUS_LIMIT, "there are more maps of stacks than the limit of %d",
                        MAPS_MAX);
        TRY(profile_add_sample_type(profile, name, SLICE("count")));
        profile->default_sample_type = profile->sample_types.items[0].type;
    }
    return STATUS_OK;
}

static bool is_dtrace_frame(struct slice line)
{
    struct slice text = slice_trim(line), object, function;
    uint64_t address;
    if (slice_cut(text, '`', &object, &function))
        return is_indented(line) && object.length > 0 && function.length > 0 &&
               !slice_contains(function, "`");
    return is_indented(line) && slice_starts_with(text, "0x") && slice_to_hex(text, &address);
}

bool dtrace_detect(const struct probe *probe)
{
    struct slice text = probe->text, line;
    bool has_object = false;
    int64_t count;
    for (int i = 0; i < DETECTED_LINES && slice_take_until(&text, '\n', &line); i++) {
        if (has_object && is_indented(line) && slice_to_signed(slice_trim(line), &count))
            return true;
        has_object = is_indented(line) &&
                     (has_object || (is_dtrace_frame(line) && slice_contains(line, "`")));
    }
    return false;
}

/* Frames are indented by 14, keys such as execname by less, and DTrace's own messages not at all.
 */
static enum status add_dtrace_line(struct tracer *tracer, struct slice line, uint64_t number)
{
    struct slice text = slice_trim(line), object, function;
    size_t indent = line.length - slice_trim_start(line).length;
    int64_t count;
    if (slice_starts_with(text, "dtrace: ") && slice_contains(text, " drop"))
        return reading_caveat(tracer->reading, true, "'%.*s', so counts are too low",
                              SLICE_FORMAT(slice_head(text, 100)));
    bool is_count = slice_to_signed(text, &count),
         is_frame = !is_count && (is_dtrace_frame(line) || indent >= 10);
    if (text.length == 0 && tracer->locations.count == 0)
        start_entry(tracer, 0);
    if (text.length == 0 || (indent == 0 && !is_count))
        return STATUS_OK;
    if (is_count) {
        TRY(end_entry(tracer, count));
        start_entry(tracer, 0);
        return STATUS_OK;
    }
    if (!is_frame)
        return add_key(tracer, text);
    tracer->first_line = tracer->first_line ? tracer->first_line : number;
    bool is_named = slice_cut(text, '`', &object, &function) && !slice_starts_with(function, "0x");
    return add_frame(tracer, is_named ? function : text, function.length > 0 ? object : SLICE(""));
}

static enum status read_stacks(struct reading *reading, bool is_bpftrace)
{
    struct tracer tracer = {reading};
    struct slice text;
    uint64_t number = 0;
    TRY(text_load(reading->scratch, reading->input, &reading->source->damage, &text));
    TRY(reading_new_profile(reading, &tracer.profile));
    TRY(reading_locate(
        reading, 1,
        is_bpftrace ? find_maps(tracer.profile, text)
                    : profile_add_sample_type(tracer.profile, SLICE("samples"), SLICE("count"))));
    if (!slice_ends_with(text, "\n"))
        TRY(reading_caveat(
            reading, false,
            "the last line has no line end; if the file is cut, its count may be too"));
    for (struct slice line; slice_take_until(&text, '\n', &line);) {
        number++;
        TRY(reading_locate(
            reading, number,
            (is_bpftrace ? add_bpftrace_line : add_dtrace_line)(&tracer, line, number)));
    }
    if (tracer.profile->samples.count == 0)
        return reading_locate(reading, MAX(tracer.first_line, 1),
                              FAIL(STATUS_INPUT, "holds no stack with a count; aggregate with "
                                                 "count() or sum(), and let the tracer finish"));
    abandon_entry(&tracer);
    return STATUS_OK;
}

enum status bpftrace_read(struct reading *reading)
{
    return read_stacks(reading, true);
}

enum status dtrace_read(struct reading *reading)
{
    return read_stacks(reading, false);
}
