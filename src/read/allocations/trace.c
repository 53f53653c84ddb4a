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
        return FAIL(STATUS_INPUT,
                    "the sum of allocated bytes overflows 64 bits; check the lengths");
    } else {
        trace->has_stacks |= event.stack.type == JSON_ARRAY;
        return trace->heap ? heap_builder_add(trace->heap, &event, line->number) : STATUS_OK;
    }
    return STATUS_OK;
}

static void finish(struct trace *trace)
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
        heap_builder_finish(trace->heap);
    else if (trace->has_stacks && !reading->options->skips_profiles)
        note(source->damage.diagnostics,
             "%s: has stacks, but no maps file is beside it; give --maps PATH for a heap profile",
             source->path);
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
    reading_lines(reading, &lines);
    for (struct line line; lines_next(&lines, &line);) {
        trace.layout.readable_end = lines.end;
        heap.known_text.data = NULL;
        enum status status = add_line(&trace, &line);
        if (status != STATUS_OK)
            return reading_locate(reading, line.number, status);
    }
    TRY(lines_finish(&lines));
    finish(&trace);
    return STATUS_OK;
}
