/* An allocation trace: one alloc, resize or free on each line. */
#include "read/readers.h"

#include <inttypes.h>

#include "read/allocations/heap.h"
#include "read/maps.h"
#include "read/rows.h"

struct trace {
    struct reading *reading;
    struct heap_builder *heap; /* null without a maps file */
    struct allocation_totals totals;
    uint64_t other_count;
    uint64_t first_other_line;
    bool has_stacks;
    struct json_layout layout;
};

/* A trace may open with a few lines of other kinds. */
bool allocation_trace_detect(const struct probe *probe)
{
    struct slice text = probe->text;
    for (int i = 0; i < 16; i++) {
        struct slice line = take_filled_line(&text);
        struct allocation_event event;
        struct json_error error = {0};
        if (!slice_starts_with(line, "{"))
            return false;
        if (!allocation_event_parse(NULL, line, &event, &error) && event.kind != EVENT_OTHER)
            return true;
    }
    return false;
}

static void reject(struct damage *damage, struct line line, const char *cause,
                   const struct json_error *error)
{
    if (slice_trim(line.text).length == 0)
        return;
    if (error->cause)
        row_reject(damage, line, error);
    else
        damage_at_line(damage, line.number, "%s; skipped", cause);
}

static enum status add_line(struct trace *trace, const struct line *line)
{
    struct damage *damage = &trace->reading->source->damage;
    struct allocation_event event;
    struct json_error error;
    const char *cause = allocation_event_parse(&trace->layout, line->text, &event, &error);
    uint64_t live_bytes = trace->totals.values[METRIC_LEAKED_BYTES];
    if (cause) {
        reject(damage, *line, cause, &error);
    } else if (event.kind == EVENT_OTHER) {
        trace->first_other_line = trace->other_count++ ? trace->first_other_line : line->number;
    } else if (event.old_bytes > live_bytes) {
        damage_at_line(damage, line->number,
                       "frees %" PRIu64 " bytes, but only %" PRIu64 " are live; skipped",
                       event.old_bytes, live_bytes);
    } else if (!allocation_totals_count(&trace->totals, event.kind == EVENT_FREE, event.old_bytes,
                                        event.new_bytes)) {
        return reading_locate(
            trace->reading, line->number,
            FAIL(STATUS_INPUT, "the sum of allocated bytes overflows 64 bits; check the lengths"));
    } else {
        trace->has_stacks |= event.stack.type == JSON_ARRAY;
        return trace->heap ? heap_builder_add(trace->heap, &event, line->number) : STATUS_OK;
    }
    return STATUS_OK;
}

/* What a block's lines add up to. They do not know what was live before them, so they count from
 * LIVE_BEFORE, which a block cannot exhaust or overflow with lengths up to LENGTH_MAX. */
struct sums {
    struct allocation_totals totals;
    uint64_t least_live_bytes;
    uint32_t other_count, first_other_line;
    bool has_stacks;
};
_Static_assert(sizeof(struct sums) <= sizeof((struct digest){0}).sums, "the sums fit");

#define LIVE_BEFORE (UINT64_C(1) << 62)
#define LENGTH_MAX (LIVE_BEFORE / LINE_MAX_BYTES)

static void digest_events(struct digest *digest)
{
    struct json_layout layout = {.readable_end = digest->block_end};
    struct sums sums = {.totals.values[METRIC_LEAKED_BYTES] = LIVE_BEFORE,
                        .least_live_bytes = LIVE_BEFORE};
    struct allocation_event event;
    struct json_error error;
    for (struct slice line;
         digest_peek(digest, &line) && !allocation_event_parse(&layout, line, &event, &error) &&
         (event.old_bytes | event.new_bytes) < LENGTH_MAX;
         digest_take(digest, line)) {
        if (event.kind == EVENT_OTHER) {
            if (sums.other_count++ == 0)
                sums.first_other_line = (uint32_t)digest->line_count + 1;
            continue;
        }
        sums.least_live_bytes =
            MIN(sums.least_live_bytes, sums.totals.values[METRIC_LEAKED_BYTES] - event.old_bytes);
        allocation_totals_count(&sums.totals, event.kind == EVENT_FREE, event.old_bytes,
                                event.new_bytes);
        sums.has_stacks |= event.stack.type == JSON_ARRAY;
    }
    memcpy(digest->sums, &sums, sizeof sums);
}

/* Leaves the lines to be read one by one when they free more than is live, or could overflow. */
static void add_digest(struct trace *trace, struct lines *lines)
{
    struct sums sums;
    memcpy(&sums, lines->digest.sums, sizeof sums);
    uint64_t *values = trace->totals.values, *added = sums.totals.values;
    uint64_t live_bytes = values[METRIC_LEAKED_BYTES];
    if (LIVE_BEFORE - sums.least_live_bytes > live_bytes ||
        values[METRIC_ALLOCATED_BYTES] > LIVE_BEFORE)
        return;
    values[METRIC_ALLOCATIONS] += added[METRIC_ALLOCATIONS];
    values[METRIC_FREES] += added[METRIC_FREES];
    values[METRIC_ALLOCATED_BYTES] += added[METRIC_ALLOCATED_BYTES];
    values[METRIC_LEAKED_BYTES] += added[METRIC_LEAKED_BYTES] - LIVE_BEFORE;
    if (added[METRIC_PEAK_LIVE_BYTES] > LIVE_BEFORE)
        values[METRIC_PEAK_LIVE_BYTES] =
            MAX(values[METRIC_PEAK_LIVE_BYTES],
                live_bytes + added[METRIC_PEAK_LIVE_BYTES] - LIVE_BEFORE);
    if (trace->other_count == 0)
        trace->first_other_line = lines->number + sums.first_other_line;
    trace->other_count += sums.other_count;
    trace->has_stacks |= sums.has_stacks;
    lines_skip_digest(lines);
}

static enum status finish(struct trace *trace)
{
    struct reading *reading = trace->reading;
    struct source *source = reading->source;
    source->allocations = trace->totals;
    if (trace->totals.values[METRIC_ALLOCATIONS] + trace->totals.values[METRIC_FREES] > 0 ||
        trace->other_count > 0)
        source->allocations.known = ALL_ALLOCATION_METRICS;
    else if (!is_damaged(&source->damage))
        damage_flaw(&source->damage, 0, "the file is empty but for blank lines");
    if (trace->other_count > 0)
        note(source->damage.diagnostics,
             "%s:%" PRIu64 ": skipped %" PRIu64
             " event%s of a kind other than alloc, resize and free",
             source->path, trace->first_other_line, trace->other_count,
             trace->other_count == 1 ? "" : "s");
    if (trace->heap)
        return heap_builder_finish(trace->heap);
    if (trace->has_stacks && !reading->options->skips_profiles)
        note(source->damage.diagnostics,
             "%s: has stacks, but no maps file is beside it; give --maps PATH for a heap profile",
             source->path);
    return STATUS_OK;
}

enum status allocation_trace_read(struct reading *reading)
{
    struct trace trace = {.reading = reading};
    struct heap_builder heap;
    const char *maps_path;
    TRY(maps_find(reading, &maps_path));
    if (maps_path && !reading->options->skips_profiles) {
        TRY(heap_builder_init(&heap, reading, maps_path));
        trace.heap = trace.layout.context = &heap;
        trace.layout.knows_array = heap_builder_knows_stack;
    }
    struct lines lines;
    reading_digested_lines(reading, &lines, trace.heap ? NULL : digest_events);
    for (struct line line; lines_next(&lines, &line);) {
        trace.layout.readable_end = lines.end;
        heap.known_text.data = NULL;
        TRY(add_line(&trace, &line));
        if (lines_have_digest(&lines))
            add_digest(&trace, &lines);
    }
    TRY(lines_finish(&lines));
    return finish(&trace);
}
