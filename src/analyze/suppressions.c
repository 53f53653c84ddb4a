#include "analyze/suppressions.h"

#include <inttypes.h>

#include "analyze/holders.h"
#include "io/lines.h"

static enum status read_patterns(struct arena *arena, struct input *input, const char *path,
                                 struct diagnostics *diagnostics, struct suppressions *suppressions)
{
    struct lines lines;
    struct damage damage = {diagnostics, path};
    lines_init(&lines, input, arena, &damage);
    for (struct line line; lines_next(&lines, &line);) {
        struct slice text = slice_trim(line.text);
        if (text.length == 0 || text.data[0] == '#')
            continue;
        if (!slice_take(&text, "leak:") || (text = slice_trim(text)).length == 0)
            return FAIL(STATUS_INPUT,
                        "%s:%" PRIu64 ": is no suppression; write leak:PATTERN, or # for a comment",
                        path, line.number);
        TRY(arena_copy(arena, text, &text));
        TRY(ARRAY_PUSH(arena, suppressions->patterns, text));
    }
    return lines_finish(&lines);
}

enum status suppressions_read(struct arena *arena, const char *path,
                              struct diagnostics *diagnostics, struct suppressions *suppressions)
{
    SCRATCH_INPUT(input);
    TRY(input_open(&input, path, diagnostics));
    return read_patterns(arena, &input, path, diagnostics, suppressions);
}

/* A pattern matches any part of the text. `*` stands for anything, `^` for the start and `$` for
 * the end. */
static bool suppression_matches(struct slice pattern, struct slice text)
{
    if (text.length == 0)
        return false;
    bool is_at_start = slice_take(&pattern, "^"), is_at_end = slice_ends_with(pattern, "$");
    pattern.length -= is_at_end;
    for (bool has_more = true; has_more; is_at_start = false) {
        struct slice part = pattern, before, after;
        if ((has_more = slice_cut(pattern, '*', &before, &after)))
            part = before, pattern = after;
        if (!has_more && is_at_end && !is_at_start && text.length > part.length)
            text = slice_skip(text, text.length - part.length);
        const char *found = memmem(text.data, text.length, part.data, part.length);
        if (!found || (is_at_start && found != text.data))
            return false;
        text = slice_skip(text, (size_t)(found - text.data) + part.length);
    }
    return !is_at_end || text.length == 0;
}

static bool matches_any(const struct suppressions *suppressions, const struct profile *profile,
                        uint32_t text)
{
    ARRAY_EACH (pattern, suppressions->patterns)
        if (suppression_matches(*pattern, profile_text(profile, text)))
            return true;
    return false;
}

static bool is_location_suppressed(const struct suppressions *suppressions,
                                   const struct profile *profile, const struct location *location)
{
    for (uint32_t id = location->frame; id != 0; id = profile->frames.items[id].caller) {
        const struct function *function =
            &profile->functions.items[profile->frames.items[id].function];
        if (matches_any(suppressions, profile, function->name) ||
            matches_any(suppressions, profile, function->file))
            return true;
    }
    return matches_any(suppressions, profile, location->symbol) ||
           matches_any(suppressions, profile, profile->mappings.items[location->mapping].path);
}

/* Yields a flag for each stack. */
static enum status find_stacks(struct arena *arena, const struct suppressions *suppressions,
                               const struct profile *profile, bool **is_suppressed)
{
    bool *is_matched;
    TRY(ARENA_NEW(arena, is_matched, profile->locations.count));
    TRY(ARENA_NEW(arena, *is_suppressed, profile->stacks.count));
    for (uint32_t id = 1; id < profile->locations.count; id++)
        is_matched[id] =
            is_location_suppressed(suppressions, profile, &profile->locations.items[id]);
    for (uint32_t id = 1; id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        (*is_suppressed)[id] = (*is_suppressed)[node.parent] || is_matched[node.location];
    }
    return STATUS_OK;
}

struct clearing {
    uint64_t cleared, left;
};

static struct clearing clear_type(struct profile *profile, const bool *is_suppressed,
                                  const char *type)
{
    struct clearing clearing = {0};
    uint32_t position;
    if (!profile_find_sample_type(profile, slice_of(type), &position))
        return clearing;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        int64_t *value = &profile_values(profile, i)[position];
        bool is_cleared = is_suppressed[profile->samples.items[i].stack];
        *(is_cleared ? &clearing.cleared : &clearing.left) += (uint64_t)*value;
        *value = is_cleared ? 0 : *value;
    }
    return clearing;
}

enum status suppress_heap(const struct suppressions *suppressions, struct profile *profile,
                          struct allocation_totals *totals, const char *place,
                          struct diagnostics *diagnostics)
{
    SCRATCH_ARENA(scratch);
    bool *is_suppressed;
    const char *list = "";
    TRY(find_stacks(&scratch, suppressions, profile, &is_suppressed));
    clear_type(profile, is_suppressed, "inuse_objects");
    clear_type(profile, is_suppressed, "lost_objects");
    for (enum allocation_metric metric = METRIC_LEAKED_BYTES; metric <= METRIC_MAPPED_BYTES;
         metric++) {
        struct clearing bytes =
            clear_type(profile, is_suppressed, allocation_metric_sample_type(metric));
        if (bytes.cleared == 0)
            continue;
        /* The total may be the median of several runs, and the profile that of the last one. */
        uint64_t *total = &totals->values[metric];
        *total = MAX(*total - MIN(*total, bytes.cleared), MIN(*total, bytes.left));
        TRY(arena_format(&scratch, &list, "%s%s%" PRIu64 " of %s", list, *list ? ", " : "",
                         bytes.cleared, allocation_metric_name(metric)));
    }
    if (*list)
        note(diagnostics, "%s: suppressed %s", place, list);
    return STATUS_OK;
}

enum status suppress_run(const struct suppressions *suppressions, struct run *run,
                         struct diagnostics *diagnostics)
{
    ARRAY_EACH (item, run->sources) {
        struct source *source = *item;
        if (!allocation_metric_is_known(&source->allocations, METRIC_LEAKED_BYTES))
            continue;
        struct profile *profile = heap_profile_of(run, source);
        if (profile)
            TRY(suppress_heap(suppressions, profile, &source->allocations, source->path,
                              diagnostics));
        else if (source->allocations.values[METRIC_LEAKED_BYTES] > 0 ||
                 source->allocations.values[METRIC_MAPPED_BYTES] > 0)
            warning(diagnostics,
                    "%s: --suppress cannot tell which stacks its totals come from, so they stand; "
                    "give --suppress to record",
                    source->path);
    }
    /* What has no totals is suppressed all the same; a second time changes nothing. */
    ARRAY_EACH (item, run->sources)
        if ((*item)->profile)
            TRY(suppress_heap(suppressions, (*item)->profile, &(struct allocation_totals){0},
                              (*item)->path, diagnostics));
    return STATUS_OK;
}
