/* Folded stacks: "root;caller;leaf COUNT" on each line, or as difffolded.pl writes them,
 * "root;caller;leaf BEFORE AFTER". */
#include "io/shortage.h"
#include "read/readers.h"

#include <inttypes.h>
#include <math.h>

enum {
    DETECTED_LINES = 64
};

struct folded {
    struct reading *reading;
    struct profile *profile;
    index_array locations; /* by the string id of a frame's name */
    uint64_t first_rounded_line;
};

/* Names may hold blanks, so the count is the last word. An empty stack is a blank and its counts,
 * so `*stack` keeps the blanks around it. */
static bool split_line(struct slice line, struct slice *stack, struct slice *count)
{
    while (line.length > 0 && is_space(line.data[line.length - 1]))
        line.length--;
    size_t start = line.length;
    while (start > 0 && !is_space(line.data[start - 1]))
        start--;
    *count = slice_skip(line, start);
    *stack = slice_head(line, start);
    double value;
    return start > 0 && slice_to_double(*count, &value);
}

/* Prose can end in numbers too, so it takes a real stack, or a telling name, and few other lines.
 */
static bool has_stacks(const struct probe *probe)
{
    struct slice text = probe->text;
    struct slice path = slice_of(probe->input->path);
    bool has_stack = slice_ends_with(path, ".folded") || slice_ends_with(path, ".collapsed");
    int matches = 0, others = 0;
    if (has_stack && text.length > 0 && memchr(text.data, ';', text.length) &&
        !memchr(text.data, '\n', text.length))
        return true; /* the first stack may be longer than the probe */
    for (struct slice line, stack, count;
         matches + others < DETECTED_LINES && (line = take_filled_line(&text)).length > 0;) {
        if (line.data[0] == '#')
            continue;
        if (split_line(line, &stack, &count) && !slice_starts_with(line, "{\"")) {
            matches++;
            const char *separator = memchr(stack.data, ';', stack.length);
            has_stack |= separator && !is_space(separator[1]);
        } else {
            others += text.length > 0 || matches == 0; /* the last line may be cut */
        }
    }
    return has_stack && matches > 0 && others * 4 <= matches;
}

/* A name may end in a number, so it takes two counts on every line of the file. */
static bool has_two_counts(struct input *input)
{
    SCRATCH_ARENA(scratch);
    struct lines lines;
    bool has_line = false;
    lines_init(&lines, input, &scratch, NULL);
    for (struct line line; lines_next(&lines, &line);) {
        struct slice stack = line.text, count;
        if (slice_starts_with(slice_trim(stack), "# ") || !split_line(stack, &stack, &count))
            continue;
        if (!split_line(stack, &stack, &count))
            return has_line && line.is_unfinished;
        has_line = true;
    }
    shortage_note(lines_finish(&lines));
    return has_line;
}

bool folded_detect(const struct probe *probe)
{
    return has_stacks(probe) && !has_two_counts(probe->input);
}

bool folded_diff_detect(const struct probe *probe)
{
    return has_stacks(probe) && has_two_counts(probe->input);
}

static enum status locate_frame(struct folded *folded, struct slice name, uint32_t *location)
{
    uint32_t id;
    TRY(profile_intern(folded->profile, name, &id));
    while (folded->locations.count <= id)
        TRY(ARRAY_PUSH(folded->reading->scratch, folded->locations, 0));
    if (folded->locations.items[id] == 0)
        TRY(profile_add_named_location(folded->profile, name, &folded->locations.items[id]));
    *location = folded->locations.items[id];
    return STATUS_OK;
}

static bool parse_count(struct folded *folded, struct slice text, uint64_t line, int64_t *count)
{
    double real;
    if (slice_to_signed(text, count))
        return true;
    if (!slice_to_double(text, &real) || fabs(real) >= 0x1p53)
        return false;
    *count = llround(real);
    if ((double)*count != real && folded->first_rounded_line == 0)
        folded->first_rounded_line = line;
    return true;
}

static enum status add_line(struct folded *folded, struct line line)
{
    struct source *source = folded->reading->source;
    uint32_t type_count = folded->profile->sample_types.count;
    int64_t values[2];
    if (slice_trim(line.text).length == 0 || slice_starts_with(line.text, "# "))
        return STATUS_OK;
    struct slice stack = line.text, count;
    for (uint32_t type = type_count; type-- > 0;) {
        if (split_line(stack, &stack, &count) &&
            parse_count(folded, count, line.number, &values[type]))
            continue;
        damage_at_line(&source->damage, line.number, "%s; skipped",
                       line.is_unfinished ? "the last line is cut short"
                       : type_count == 1  ? "expected FRAME;FRAME COUNT"
                                          : "expected FRAME;FRAME BEFORE AFTER");
        return STATUS_OK;
    }
    if (line.is_unfinished)
        note(source->damage.diagnostics,
             "%s:%" PRIu64
             ": the last line has no line end; if the file is cut, its count may be too",
             source->path, line.number);
    struct sample sample = {.time_ns = SAMPLE_UNTIMED};
    uint32_t depth = 0;
    stack = slice_trim(stack);
    for (struct slice name; slice_take_until(&stack, ';', &name);) {
        uint32_t location;
        if (++depth > STACK_DEPTH_MAX)
            return FAIL(STATUS_LIMIT, "the stack is deeper than the limit of %d", STACK_DEPTH_MAX);
        if (name.length == 0)
            continue;
        TRY(locate_frame(folded, name, &location));
        TRY(profile_add_stack(folded->profile, sample.stack, location, &sample.stack));
    }
    return profile_accumulate_sample(folded->profile, sample, values, NULL);
}

static enum status read_stacks(struct reading *reading, const char *const *types)
{
    struct folded folded = {.reading = reading};
    TRY(reading_new_profile(reading, &folded.profile));
    for (; *types; types++)
        TRY(profile_add_sample_type(folded.profile, slice_of(*types), SLICE("count")));
    struct lines lines;
    reading_lines(reading, &lines);
    for (struct line line; lines_next(&lines, &line);)
        TRY(reading_locate(reading, line.number, add_line(&folded, line)));
    TRY(lines_finish(&lines));
    if (folded.profile->samples.count == 0)
        return FAIL(STATUS_INPUT,
                    "%s:1: holds no whole stack; it is cut short, or is not folded stacks",
                    reading->source->path);
    if (folded.first_rounded_line > 0)
        warning(reading->options->diagnostics,
                "%s:%" PRIu64 ": fractional counts are rounded; scale them to whole numbers first",
                reading->source->path, folded.first_rounded_line);
    return STATUS_OK;
}

enum status folded_read(struct reading *reading)
{
    return read_stacks(reading, (const char *const[]){"samples", NULL});
}

enum status folded_diff_read(struct reading *reading)
{
    if (!reading->options->format)
        note(reading->options->diagnostics,
             "%s: every line ends in two numbers, read as the sample types `before` and `after`; "
             "if the first is part of a name, give --from folded",
             reading->source->path);
    return read_stacks(reading, (const char *const[]){"before", "after", NULL});
}
