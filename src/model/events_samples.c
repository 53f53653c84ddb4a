/* A trace as a profile. */
#include "model/events_stream.h"
#include "model/samples.h"

enum {
    SAMPLE_TYPES_MAX = 256
};

static enum status fail_for_types(void)
{
    return FAIL(STATUS_LIMIT, "a trace may have at most %d event types", SAMPLE_TYPES_MAX);
}

struct derivation {
    struct profile *profile;
    uint64_t counts[EVENT_FOREIGN];
    index_array foreign_types;         /* by first appearance */
    uint32_t positions[EVENT_FOREIGN]; /* of each type that occurs */
    uint32_t samples_position;
    struct event_labels labels;
};

/* Yields the event's type, or for a foreign one EVENT_FOREIGN plus its place among those. */
static enum status count_type(struct derivation *derivation, struct arena *arena,
                              const struct event *event, uint32_t *kind)
{
    index_array *foreign = &derivation->foreign_types;
    *kind = event->type;
    if (event->type != EVENT_FOREIGN) {
        derivation->counts[event->type]++;
        return STATUS_OK;
    }
    uint32_t place = 0;
    while (place < foreign->count && foreign->items[place] != event->foreign_type)
        place++;
    *kind += place;
    if (place == SAMPLE_TYPES_MAX)
        return fail_for_types();
    return place < foreign->count ? STATUS_OK : ARRAY_PUSH(arena, *foreign, event->foreign_type);
}

static enum status add_type(struct profile *profile, struct slice name, uint32_t *position)
{
    if (profile_find_sample_type(profile, name, position))
        return STATUS_OK;
    if (*position == SAMPLE_TYPES_MAX)
        return fail_for_types();
    return profile_add_sample_type(profile, name, SLICE("count"));
}

/* The default is the CPU samples, else the most frequent of our types. */
static enum status add_types(struct derivation *derivation, bool has_events)
{
    struct profile *profile = derivation->profile;
    const uint64_t *counts = derivation->counts;
    uint32_t position;
    enum event_type commonest = 0;
    if (counts[EVENT_CPU_SAMPLE] > 0 || !has_events)
        TRY(add_type(profile, SLICE("samples"), &derivation->samples_position));
    for (enum event_type type = 0; type < EVENT_FOREIGN; type++) {
        if (counts[type] > 0)
            TRY(add_type(profile, slice_of(event_type_name(type)), &derivation->positions[type]));
        commonest = counts[type] > counts[commonest] ? type : commonest;
    }
    ARRAY_EACH (name, derivation->foreign_types)
        TRY(add_type(profile, profile_text(profile, *name), &position));
    position = counts[EVENT_CPU_SAMPLE] > 0 ? 0 : derivation->positions[commonest];
    profile->default_sample_type = profile->sample_types.items[position].type;
    return STATUS_OK;
}

enum status event_labels_find(struct event_labels *labels, struct profile *profile,
                              const struct event *event)
{
    if (labels->id != 0 && labels->pid == event->pid && labels->tgid == event->tgid &&
        labels->process_name == event->process_name)
        return STATUS_OK;
    *labels = (struct event_labels){0, event->pid, event->tgid, event->process_name};
    return profile_thread_labels(profile, event->tgid, event->pid, event->process_name,
                                 &labels->id);
}

static enum status add_sample(struct derivation *derivation, const struct event *event,
                              int64_t time_ns)
{
    struct profile *profile = derivation->profile;
    int64_t values[SAMPLE_TYPES_MAX];
    memset(values, 0, profile->sample_types.count * sizeof *values);
    uint32_t position;
    if (event->type == EVENT_FOREIGN)
        profile_find_sample_type(profile, event_name(profile, event), &position);
    else
        position = derivation->positions[event->type];
    values[position] = 1;
    if (event->type == EVENT_CPU_SAMPLE)
        values[derivation->samples_position] = 1;
    TRY(event_labels_find(&derivation->labels, profile, event));
    return profile_append_sample(
        profile, (struct sample){event->stack, derivation->labels.id, time_ns}, values);
}

enum status trace_derive_samples(struct trace *trace)
{
    struct profile *profile = trace->profile;
    struct derivation derivation = {.profile = profile};
    SCRATCH_ARENA(scratch);
    TRY(trace_sort(trace));
    ARRAY_EACH (event, trace->events)
        TRY(count_type(&derivation, &scratch, event, &(uint32_t){0}));
    TRY(add_types(&derivation, trace->events.count > 0));
    TRY(ARRAY_RESERVE(&profile->arena, profile->samples, trace->events.count));
    TRY(ARRAY_RESERVE(&profile->arena, profile->values,
                      (uint64_t)trace->events.count * profile->sample_types.count));
    ARRAY_EACH (event, trace->events) {
        profile->duration_ns = trace_offset_ns(trace, event);
        TRY(add_sample(&derivation, event, profile->duration_ns));
    }
    trace->has_derived_samples = true;
    return STATUS_OK;
}

/* What the events of one sample have in common. */
struct origin {
    uint32_t stack, pid, tgid, process_name;
};

struct summation {
    struct arena arena;
    struct derivation derivation;
    ARRAY(struct origin) origins;
    struct index index;
    index_array counts[EVENT_FOREIGN + SAMPLE_TYPES_MAX]; /* by count_type(), then by origin */
};

static void forget_sums(void *context)
{
    struct summation *summation = context;
    arena_deinit(&summation->arena);
    *summation = (struct summation){.derivation.profile = summation->derivation.profile};
}

static struct index_probe probe_origin(const struct event *event)
{
    return index_probe(
        hash_integer(((uint64_t)event->pid << 32 | event->stack) +
                     hash_integer((uint64_t)event->tgid << 32 | event->process_name)));
}

static enum status find_origin(struct summation *summation, const struct event *event, uint32_t *id)
{
    struct origin origin = {event->stack, event->pid, event->tgid, event->process_name};
    struct index_probe probe = probe_origin(event);
    while (index_next(&summation->index, &probe, id))
        if (memcmp(&summation->origins.items[*id], &origin, sizeof origin) == 0)
            return STATUS_OK;
    *id = summation->origins.count;
    TRY(ARRAY_PUSH(&summation->arena, summation->origins, origin));
    return index_add(&summation->arena, &summation->index, probe, *id);
}

/* In steps, so that the cache misses of a batch overlap. */
static enum status sum_events(void *context, struct event *events, size_t count)
{
    struct summation *summation = context;
    struct arena *arena = &summation->arena;
    uint32_t ids[EVENT_BATCH_MAX], kinds[EVENT_BATCH_MAX];
    for (size_t i = 0; i < count; i++) {
        const struct index *index = &summation->index;
        if (index->capacity > 0)
            __builtin_prefetch(
                &index->slots[probe_origin(&events[i]).position & (index->capacity - 1)]);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(count_type(&summation->derivation, arena, &events[i], &kinds[i]));
        TRY(find_origin(summation, &events[i], &ids[i]));
        index_array *counts = &summation->counts[kinds[i]];
        while (counts->count <= ids[i])
            TRY(ARRAY_PUSH(arena, *counts, 0));
        __builtin_prefetch(&counts->items[ids[i]]);
    }
    for (size_t i = 0; i < count; i++)
        if (++summation->counts[kinds[i]].items[ids[i]] == 0)
            return FAIL(STATUS_LIMIT, "a count of events outgrew 32 bits; give less input");
    return STATUS_OK;
}

static void fill_type(struct profile *profile, struct slice name, const index_array *counts)
{
    uint32_t position;
    if (profile_find_sample_type(profile, name, &position))
        for (uint32_t i = 0; i < counts->count; i++)
            profile_values(profile, i)[position] += counts->items[i];
}

static enum status add_sums(struct trace *trace, struct summation *summation)
{
    static const int64_t zeros[SAMPLE_TYPES_MAX];
    struct profile *profile = trace->profile;
    struct derivation *derivation = &summation->derivation;
    TRY(trace_visit(trace, &(struct event_visitor){sum_events, forget_sums, summation, true}));
    struct trace_extent extent = trace_extent(trace);
    profile->duration_ns = (int64_t)MIN(extent.last.ts_ns - extent.first.ts_ns, INT64_MAX);
    TRY(add_types(derivation, extent.count > 0));
    ARRAY_EACH (origin, summation->origins) {
        struct sample sample = {origin->stack, .time_ns = SAMPLE_UNTIMED};
        TRY(profile_thread_labels(profile, origin->tgid, origin->pid, origin->process_name,
                                  &sample.labels));
        TRY(profile_append_sample(profile, sample, zeros));
    }
    fill_type(profile, SLICE("samples"), &summation->counts[EVENT_CPU_SAMPLE]);
    for (enum event_type type = 0; type < EVENT_FOREIGN; type++)
        fill_type(profile, slice_of(event_type_name(type)), &summation->counts[type]);
    for (uint32_t i = 0; i < derivation->foreign_types.count; i++)
        fill_type(profile, profile_text(profile, derivation->foreign_types.items[i]),
                  &summation->counts[EVENT_FOREIGN + i]);
    return STATUS_OK;
}

enum status trace_sum_samples(struct trace *trace)
{
    struct summation summation = {.derivation.profile = trace->profile};
    enum status status = add_sums(trace, &summation);
    arena_deinit(&summation.arena);
    return status;
}

bool trace_has_yielded_samples(const struct trace *trace)
{
    uint32_t samples, events;
    return trace->has_derived_samples &&
           profile_find_sample_type(trace->profile, SLICE("samples"), &samples) &&
           profile_find_sample_type(trace->profile, SLICE("cpu_sample"), &events) &&
           profile_type_is_empty(trace->profile, samples) &&
           !profile_type_is_empty(trace->profile, events);
}
