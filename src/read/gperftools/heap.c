/* "heap profile: COUNTS @ KIND", then "COUNTS @ ADDRESS..." for each stack, then the maps. COUNTS
 * is "LIVE_OBJECTS: LIVE_BYTES [OBJECTS: BYTES]". */
#include <math.h>

#include "read/gperftools/gperftools.h"
#include "read/readers.h"

#define MAPS_MARKER "\nMAPPED_LIBRARIES:"

struct heap {
    struct reading *reading;
    struct address_space space;
    index_array locations;
    uint64_t sampling_bytes; /* the mean distance between samples; 0 when all is counted */
    int64_t sums[HEAP_VALUE_COUNT];
};

bool gperftools_take_values(struct slice *line, int64_t values[HEAP_VALUE_COUNT])
{
    static const struct {
        enum heap_value value;
        const char *follower;
    } fields[] = {{HEAP_INUSE_OBJECTS, ":"},
                  {HEAP_INUSE_SPACE, "["},
                  {HEAP_ALLOC_OBJECTS, ":"},
                  {HEAP_ALLOC_SPACE, "]"}};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint64_t number;
        *line = slice_trim_start(*line);
        if (!slice_take_decimal(line, &number) || number > INT64_MAX)
            return false;
        values[fields[i].value] = (int64_t)number;
        *line = slice_trim_start(*line);
        if (!slice_take(line, fields[i].follower))
            return false;
    }
    return true;
}

bool gperftools_take_counts(struct slice *line, int64_t values[HEAP_VALUE_COUNT])
{
    return gperftools_take_values(line, values) && slice_is(slice_take_word(line), "@");
}

struct slice gperftools_before_maps(struct slice text)
{
    const char *marker = memmem(text.data, text.length, MAPS_MARKER, strlen(MAPS_MARKER));
    return marker ? slice_between(text.data, marker + 1) : text;
}

bool gperftools_heap_detect(const struct probe *probe)
{
    return slice_starts_with(slice_trim_start(probe->text), "heap profile:") &&
           !go_text_detect(probe);
}

/* A block of S bytes is sampled with probability 1 - exp(-S / rate). */
static void undo_sampling(uint64_t rate_bytes, int64_t *objects, int64_t *bytes)
{
    if (rate_bytes <= 1 || *objects == 0 || *bytes == 0)
        return;
    double scale = -1 / expm1(-(double)*bytes / (double)*objects / (double)rate_bytes);
    *objects = (int64_t)MIN((double)*objects * scale, 0x1p62);
    *bytes = (int64_t)MIN((double)*bytes * scale, 0x1p62);
}

void gperftools_undo_sampling(uint64_t rate_bytes, int64_t values[HEAP_VALUE_COUNT])
{
    undo_sampling(rate_bytes, &values[HEAP_ALLOC_OBJECTS], &values[HEAP_ALLOC_SPACE]);
    undo_sampling(rate_bytes, &values[HEAP_INUSE_OBJECTS], &values[HEAP_INUSE_SPACE]);
}

static enum status add_line(struct heap *heap, struct slice line, uint64_t number, bool is_cut)
{
    int64_t values[HEAP_VALUE_COUNT];
    bool is_valid = !is_cut && gperftools_take_counts(&line, values);
    heap->locations.count = 0;
    for (struct slice word; is_valid && (word = slice_take_word(&line)).length > 0;) {
        uint64_t address;
        uint32_t location;
        if (!(is_valid = slice_to_hex(word, &address)))
            break;
        TRY(address_space_locate(&heap->space, address, true, &location));
        TRY(ARRAY_PUSH(heap->space.arena, heap->locations, location));
    }
    if (!is_valid) {
        damage_at_line(&heap->reading->source->damage, number, "%s; skipped",
                       is_cut ? "the last line is cut short" : "expected N: N [N: N] @ ADDRESS...");
        return STATUS_OK;
    }
    for (size_t i = 0; i < HEAP_VALUE_COUNT; i++)
        TRY(add_exactly(&heap->sums[i], values[i]));
    gperftools_undo_sampling(heap->sampling_bytes, values);
    struct sample sample = {.time_ns = SAMPLE_UNTIMED};
    TRY(profile_add_stack_leaf_first(heap->space.profile, heap->locations.items,
                                     heap->locations.count, &sample.stack));
    return profile_accumulate_sample(heap->space.profile, sample, values, NULL);
}

/* The header has the totals, but not the peak. */
static void set_metrics(struct allocation_totals *totals, const int64_t header[HEAP_VALUE_COUNT])
{
    totals->values[METRIC_ALLOCATIONS] = (uint64_t)header[HEAP_ALLOC_OBJECTS];
    totals->values[METRIC_FREES] =
        (uint64_t)(header[HEAP_ALLOC_OBJECTS] - header[HEAP_INUSE_OBJECTS]);
    totals->values[METRIC_ALLOCATED_BYTES] = (uint64_t)header[HEAP_ALLOC_SPACE];
    totals->values[METRIC_LEAKED_BYTES] = (uint64_t)header[HEAP_INUSE_SPACE];
    totals->known = ALL_ALLOCATION_METRICS & ~(1U << METRIC_PEAK_LIVE_BYTES);
}

static enum status read_stacks(struct heap *heap, struct slice text, uint64_t number)
{
    bool ends_whole = slice_ends_with(text, "\n");
    for (struct slice line; slice_take_until(&text, '\n', &line);) {
        number++;
        if ((line = slice_trim(line)).length > 0 && line.data[0] != '#')
            TRY(reading_locate(heap->reading, number,
                               add_line(heap, line, number, text.length == 0 && !ends_whole)));
    }
    return STATUS_OK;
}

enum status gperftools_heap_read(struct reading *reading)
{
    struct source *source = reading->source;
    struct slice text, header;
    TRY(text_load(reading->scratch, reading->input, &source->damage, &text));
    uint64_t number = text_line_number(text, slice_trim_start(text).data);
    text = slice_trim_start(text);
    int64_t totals[HEAP_VALUE_COUNT];
    if (!slice_cut(text, '\n', &header, &text) || !slice_take(&header, "heap profile:") ||
        !gperftools_take_counts(&header, totals))
        return reading_locate(
            reading, number,
            FAIL(STATUS_INPUT, "the heap profile's header is cut short or damaged"));
    struct heap heap = {.reading = reading, .space.arena = reading->scratch};
    struct slice kind, rate;
    slice_cut(slice_trim(header), '/', &kind, &rate);
    if (slice_to_decimal(rate, &heap.sampling_bytes) && slice_is(kind, "heap"))
        heap.sampling_bytes /= 2; /* the first sampler wrote twice its rate */
    TRY(reading_new_profile(reading, &heap.space.profile));
    TRY(heap_add_sample_types(heap.space.profile));
    source->profile->default_sample_type = 0; /* a dump is a snapshot: inuse_space, as in pprof */
    struct slice stacks = gperftools_before_maps(text);
    TRY(gperftools_read_maps(reading, slice_skip(text, stacks.length), &heap.space));
    TRY(read_stacks(&heap, stacks, number));
    if (source->profile->samples.count == 0 && stacks.length == text.length)
        return reading_locate(reading, number + 1,
                              FAIL(STATUS_INPUT, "is cut short before its first stack"));
    if (!slice_is(kind, "heapprofile") || totals[HEAP_INUSE_OBJECTS] > totals[HEAP_ALLOC_OBJECTS])
        return STATUS_OK; /* estimates are no metrics */
    set_metrics(&source->allocations, totals);
    if (memcmp(totals, heap.sums, sizeof totals) != 0 && !is_damaged(&source->damage))
        damage_flaw(&source->damage, number, "the stacks do not add up to the header's totals");
    return STATUS_OK;
}
