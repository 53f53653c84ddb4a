/* A trace as a profile. */
#include "model/events.h"
#include "model/samples.h"

enum {
    SAMPLE_TYPES_MAX = 256
};

struct derivation {
    struct profile *profile;
    uint32_t positions[EVENT_FOREIGN]; /* of each type that occurs */
    uint32_t samples_position;
    struct event_labels labels;
};

static enum status add_type(struct profile *profile, struct slice name, uint32_t *position)
{
    if (profile_find_sample_type(profile, name, position))
        return STATUS_OK;
    if (*position == SAMPLE_TYPES_MAX)
        return FAIL(STATUS_LIMIT, "a trace may have at most %d event types", SAMPLE_TYPES_MAX);
    return profile_add_sample_type(profile, name, SLICE("count"));
}

/* The default is the CPU samples, else the most frequent of our types. */
static enum status add_types(struct derivation *derivation, const struct trace *trace)
{
    struct profile *profile = derivation->profile;
    uint32_t counts[EVENT_FOREIGN + 1] = {0}, position;
    ARRAY_EACH (event, trace->events)
        counts[event->type]++;
    enum event_type commonest = 0;
    if (counts[EVENT_CPU_SAMPLE] > 0 || trace->events.count == 0)
        TRY(add_type(profile, SLICE("samples"), &derivation->samples_position));
    for (enum event_type type = 0; type < EVENT_FOREIGN; type++) {
        if (counts[type] > 0)
            TRY(add_type(profile, slice_of(event_type_name(type)), &derivation->positions[type]));
        commonest = counts[type] > counts[commonest] ? type : commonest;
    }
    ARRAY_EACH (event, trace->events)
        if (event->type == EVENT_FOREIGN)
            TRY(add_type(profile, event_name(profile, event), &position));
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
    TRY(trace_sort(trace));
    TRY(add_types(&derivation, trace));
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

bool trace_has_yielded_samples(const struct trace *trace)
{
    uint32_t samples, events;
    return trace->has_derived_samples &&
           profile_find_sample_type(trace->profile, SLICE("samples"), &samples) &&
           profile_find_sample_type(trace->profile, SLICE("cpu_sample"), &events) &&
           profile_type_is_empty(trace->profile, samples) &&
           !profile_type_is_empty(trace->profile, events);
}
