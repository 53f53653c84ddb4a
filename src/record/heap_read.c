/* From the ledger's heaps and sites to the heap profile and the allocation metrics. */
#include "analyze/suppressions.h"
#include "base/time.h"
#include "model/heap_curve.h"
#include "record/ledger_read.h"
#include "symbolize/symbolize.h"

/* The sample types that follow a trace's four. The last two are there only when they are known. */
enum {
    HEAP_PEAK_SPACE = HEAP_VALUE_COUNT,
    HEAP_TEMPORARY_OBJECTS,
    HEAP_MAPPED_SPACE,
    HEAP_LOST_OBJECTS,
    HEAP_LOST_SPACE,
    RECORDED_VALUE_COUNT,
};

/* libstdc++'s reserve for exceptions, before GCC 13 and since. */
static const uint64_t reserve_sizes[] = {72704, 73728};

/* The processes that were not examined to the end. */
struct shortfall {
    uint64_t count;
    struct ledger_process first;
    uint32_t ending; /* of the first */
};

struct heaps {
    struct ledger_reader reader;
    uint64_t *totals;
    uint64_t highest_offset;   /* of the heap with the highest peak */
    uint64_t start_ns, end_ns; /* of the command, on the monotonic clock */
    uint64_t now_ns;           /* a child may have ended later, but not after this */
    uint64_t searched_count;
    struct shortfall unsearched, unreleased;
    bool may_hold_reserve;
};

static void heaps_deinit(struct heaps *heaps)
{
    arena_deinit(&heaps->reader.scratch);
}

static void fall_short(struct shortfall *shortfall, const struct ledger_heap *heap)
{
    if (shortfall->count++ > 0)
        return;
    shortfall->first = heap->process;
    shortfall->ending = heap->ending;
}

static void count_heap(struct heaps *heaps, const struct ledger_heap *heap, uint64_t offset)
{
    heaps->totals[METRIC_FREES] += heap->frees;
    if (heap->peak_live_bytes > heaps->totals[METRIC_PEAK_LIVE_BYTES]) {
        heaps->totals[METRIC_PEAK_LIVE_BYTES] = heap->peak_live_bytes;
        heaps->highest_offset = offset;
    }
    heaps->searched_count += heap->ending == LEDGER_SEARCHED;
    if (heap->live_bytes == 0 || heap->ending == LEDGER_REPLACED)
        return;
    if (heap->ending != LEDGER_SEARCHED)
        fall_short(&heaps->unsearched, heap);
    else if (!heap->has_released_buffers)
        fall_short(&heaps->unreleased, heap);
}

/* A step's highest size is put at its start, and the size that it came to at its middle. */
static enum status add_curve(struct heaps *heaps, const struct ledger_heap *heap)
{
    struct heap_point points[2 * LEDGER_STEP_COUNT + 2] = {{0, 0}};
    size_t count = 1;
    uint64_t start_ns = MIN(MAX(heap->start_ns, heaps->start_ns), heaps->now_ns);
    uint64_t end_ns = heap->end_ns ? heap->end_ns : heaps->end_ns;
    uint64_t span_ns = MIN(MAX(end_ns, start_ns), heaps->now_ns) - start_ns;
    for (uint64_t half = 0; half / 2 <= MIN(heap->last_step, LEDGER_STEP_COUNT - 1); half++) {
        struct ledger_step step =
            half / 2 < heap->last_step
                ? heap->steps[half / 2]
                : (struct ledger_step){heap->step_high_bytes, heap->live_bytes};
        struct heap_point point = {
            (int64_t)MIN(half * (MIN(heap->step_ns, span_ns) / 2), span_ns),
            (int64_t)MIN(half % 2 ? step.last_bytes : step.high_bytes, INT64_MAX)};
        if (point.live_bytes != points[count - 1].live_bytes)
            points[count++] = point;
    }
    points[count] = (struct heap_point){(int64_t)span_ns, points[count - 1].live_bytes};
    return heap_curve_overlay(heaps->reader.profile, points, count + 1,
                              (int64_t)(start_ns - heaps->start_ns));
}

static enum status read_heaps(struct heaps *heaps)
{
    struct ledger_reader *reader = &heaps->reader;
    struct ledger_heap heap;
    for (struct slice entry; ledger_next_entry(reader, &entry);) {
        uint64_t offset = (uint64_t)(entry.data - reader->start);
        if (!ledger_take_header(&entry, LEDGER_HEAP, &heap, sizeof heap))
            continue;
        count_heap(heaps, &heap, offset);
        TRY(add_curve(heaps, &heap));
    }
    return STATUS_OK;
}

static enum status add_site(struct heaps *heaps, const struct ledger_stack *stack,
                            struct slice addresses)
{
    const struct ledger_site *site = &stack->site;
    uint64_t *totals = heaps->totals;
    totals[METRIC_ALLOCATIONS] += site->allocations;
    totals[METRIC_ALLOCATED_BYTES] += site->allocated_bytes;
    totals[METRIC_LEAKED_BYTES] += site->live_bytes;
    totals[METRIC_LOST_BYTES] += site->lost_bytes;
    totals[METRIC_MAPPED_BYTES] += site->mapped_bytes;
    heaps->may_hold_reserve |=
        site->live_bytes == reserve_sizes[0] || site->live_bytes == reserve_sizes[1];
    if (site->allocations == 0 && site->mapped_bytes == 0)
        return STATUS_OK;
    uint64_t peak_bytes = site->noted_peak_bytes == totals[METRIC_PEAK_LIVE_BYTES]
                              ? site->bytes_at_peak
                              : site->live_bytes;
    int64_t values[RECORDED_VALUE_COUNT] = {
        [HEAP_ALLOC_OBJECTS] = (int64_t)site->allocations,
        [HEAP_ALLOC_SPACE] = (int64_t)site->allocated_bytes,
        [HEAP_INUSE_OBJECTS] = (int64_t)site->live_blocks,
        [HEAP_INUSE_SPACE] = (int64_t)site->live_bytes,
        [HEAP_PEAK_SPACE] = site->heap_offset == heaps->highest_offset ? (int64_t)peak_bytes : 0,
        [HEAP_TEMPORARY_OBJECTS] = (int64_t)site->temporary_blocks,
        [HEAP_MAPPED_SPACE] = (int64_t)site->mapped_bytes,
        [HEAP_LOST_OBJECTS] = (int64_t)site->lost_blocks,
        [HEAP_LOST_SPACE] = (int64_t)site->lost_bytes};
    struct sample sample = {.time_ns = SAMPLE_UNTIMED};
    TRY(ledger_read_stack(&heaps->reader, stack, addresses, &sample.stack));
    return profile_accumulate_sample(heaps->reader.profile, sample, values, NULL);
}

static enum status read_sites(struct heaps *heaps)
{
    struct ledger_stack stack;
    heaps->reader.offset = sizeof(struct ledger);
    for (struct slice entry; ledger_next_entry(&heaps->reader, &entry);)
        if (ledger_take_header(&entry, LEDGER_SITE, &stack, sizeof stack))
            TRY(add_site(heaps, &stack, entry));
    return STATUS_OK;
}

static enum status add_sample_types(const struct heaps *heaps)
{
    struct profile *profile = heaps->reader.profile;
    TRY(heap_add_sample_types(profile));
    TRY(profile_add_sample_type(profile, SLICE("peak_space"), SLICE("bytes")));
    TRY(profile_add_sample_type(profile, SLICE("temporary_objects"), SLICE("count")));
    TRY(profile_add_sample_type(profile, SLICE("mapped_space"), SLICE("bytes")));
    if (heaps->unsearched.count > 0 && heaps->searched_count == 0)
        return STATUS_OK;
    TRY(profile_add_sample_type(profile, SLICE("lost_objects"), SLICE("count")));
    return profile_add_sample_type(profile, SLICE("lost_space"), SLICE("bytes"));
}

static const char *why_unsearched(uint32_t ending)
{
    if (ending == LEDGER_NO_EXIT)
        return "was killed or is still running; let it exit";
    return ending == LEDGER_THREADS_RUNNING
               ? "had a thread that would not stop at its exit; join the threads first"
               : "could not be forked and searched at its exit; that needs /proc, free memory, and "
                 "an exit outside of a signal handler";
}

/* The profile remembers it too, for whoever reads it later. */
static enum status tell_of_shortfalls(struct heaps *heaps)
{
    const struct recording *recording = heaps->reader.recording;
    struct profile *profile = heaps->reader.profile;
    struct diagnostics *diagnostics =
        recording->run_count <= 1 ? heaps->reader.options->read.diagnostics : NULL;
    if (heaps->unreleased.count > 0)
        warning(diagnostics,
                "%s: the C library in %.*s could not free its own buffers, so leaked_bytes may "
                "count them; lost_bytes does not",
                recording->directory, PROCESS_NAME(heaps->unreleased.first));
    if (heaps->unsearched.count == 0)
        return STATUS_OK;
    const char *text, *others = "";
    if (heaps->unsearched.count > 1)
        TRY(arena_format(&profile->arena, &others, ", one of %zu such processes,",
                         (size_t)heaps->unsearched.count));
    TRY(arena_format(&profile->arena, &text, "lost_bytes is not known%s: %.*s%s %s",
                     heaps->searched_count > 0 ? ", and lost_space is incomplete" : "",
                     PROCESS_NAME(heaps->unsearched.first), others,
                     why_unsearched(heaps->unsearched.ending)));
    (heaps->searched_count > 0 ? warning : note)(diagnostics, "%s: %s", recording->directory, text);
    return profile_add_comment(profile, text);
}

/* A libstdc++ that is linked statically cannot be asked to free its reserve. */
static enum status suppress(struct heaps *heaps, struct allocation_totals *totals)
{
    const struct record_options *options = heaps->reader.options;
    const struct recording *recording = heaps->reader.recording;
    struct profile *profile = heaps->reader.profile;
    struct slice reserve = SLICE("^_GLOBAL__sub_I_eh_alloc.cc$");
    if (!heaps->may_hold_reserve && options->suppressions.patterns.count == 0)
        return STATUS_OK;
    TRY(symbolize_profile(&options->read.symbolize, profile));
    TRY(suppress_heap(&(struct suppressions){{&reserve, 1}}, profile, totals, recording->directory,
                      NULL));
    return suppress_heap(&options->suppressions, profile, totals, recording->directory,
                         recording->run_count <= 1 ? options->read.diagnostics : NULL);
}

enum status ledger_read_heap(const struct shared_ledger *ledger,
                             const struct record_options *options, struct recording *recording)
{
    struct profile *profile = &recording->heap;
    struct allocation_totals totals = {.known = (1U << ALLOCATION_METRIC_COUNT) - 1};
    profile_deinit(profile);
    TRY(profile_init(profile));
    profile->duration_ns = (int64_t)recording->last_run.metrics[PROCESS_TIME];
    uint64_t end_ns = recording->last_run.end_ns, now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t start_ns = end_ns - recording->last_run.metrics[PROCESS_TIME];
    profile->time_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - (now_ns - start_ns));
    SCOPED(heaps_deinit)
    struct heaps heaps = {ledger_reader_of(ledger, options, recording, profile), totals.values,
                          .start_ns = start_ns, .end_ns = end_ns, .now_ns = now_ns};
    TRY(read_heaps(&heaps));
    if (profile->heap_curve.count > 0)
        profile->duration_ns = MAX(
            profile->duration_ns, profile->heap_curve.items[profile->heap_curve.count - 1].time_ns);
    TRY(add_sample_types(&heaps));
    TRY(read_sites(&heaps));
    TRY(suppress(&heaps, &totals));
    TRY(tell_of_shortfalls(&heaps));
    if (heaps.unsearched.count > 0) {
        totals.known &= ~(1U << METRIC_LOST_BYTES);
        totals.values[METRIC_LOST_BYTES] = 0;
    }
    recording->last_run.allocations = totals;
    return STATUS_OK;
}
