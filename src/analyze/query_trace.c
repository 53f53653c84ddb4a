/* Each event passes through the filters of profiles as a sample that carries its position. */
#include "analyze/query_events.h"
#include "base/map.h"
#include "model/import.h"

enum {
    VALUE_COUNT,
    VALUE_POSITION
};

struct selector {
    const struct selection *selection;
    const struct filter *filter;
    struct diagnostics *diagnostics;
    struct trace *merged;
    struct arena scratch;
    struct profile samples;
    struct map kernel_locations; /* of `samples` */
};

static enum status note_kernel_locations(struct selector *selector, uint32_t node, uint32_t depth)
{
    const struct stack_node *nodes = selector->samples.stacks.items;
    for (; node != 0 && depth > 0; node = nodes[node].parent, depth--)
        TRY(map_put(&selector->scratch, &selector->kernel_locations, nodes[node].location, 1));
    return STATUS_OK;
}

static uint32_t count_kernel_locations(const struct selector *selector, uint32_t node)
{
    const struct stack_node *nodes = selector->samples.stacks.items;
    uint32_t depth = 0;
    for (uint64_t value;
         node != 0 && map_get(&selector->kernel_locations, nodes[node].location, &value);
         node = nodes[node].parent)
        depth++;
    return depth;
}

static enum status make_samples(struct selector *selector, const struct trace *trace)
{
    struct profile *samples = &selector->samples;
    struct import import;
    struct event_labels labels = {0};
    TRY(profile_init(samples));
    TRY(profile_add_sample_type(samples, SLICE("events"), SLICE("count")));
    TRY(profile_add_sample_type(samples, SLICE("position"), SLICE("count")));
    TRY(import_init(&import, &selector->scratch, trace->profile, samples));
    samples->time_ns = trace->profile->time_ns;
    for (uint32_t i = 0; i < trace->events.count; i++) {
        struct event event = trace->events.items[i];
        TRY(import_stack(&import, &event.stack));
        TRY(import_string(&import, &event.process_name));
        TRY(event_labels_find(&labels, samples, &event));
        TRY(note_kernel_locations(selector, event.stack, event.kernel_depth));
        struct sample sample = {event.stack, labels.id, trace_offset_ns(trace, &event)};
        TRY(profile_append_sample(samples, sample,
                                  (int64_t[]){[VALUE_COUNT] = 1, [VALUE_POSITION] = i}));
    }
    return STATUS_OK;
}

static enum status keep_events(struct selector *selector, const struct trace *trace)
{
    const struct profile *samples = &selector->samples;
    struct profile *storage = selector->merged->profile;
    struct import stacks, texts;
    TRY(import_init(&stacks, &selector->scratch, samples, storage));
    TRY(import_init(&texts, &selector->scratch, trace->profile, storage));
    for (uint32_t i = 0; i < samples->samples.count; i++) {
        struct event event = trace->events.items[profile_values(samples, i)[VALUE_POSITION]];
        event.stack = samples->samples.items[i].stack;
        if (selector->filter) {
            event.kernel_depth = count_kernel_locations(selector, event.stack);
            event.stack_kind = STACK_KIND_NONE;
        }
        TRY(import_stack(&stacks, &event.stack));
        TRY(import_string(&texts, &event.process_name));
        TRY(import_string(&texts, &event.foreign_type));
        TRY(ARRAY_PUSH(&storage->arena, selector->merged->events, event));
    }
    if (samples->samples.count > 0 && samples->samples.count == selector->merged->events.count)
        selector->merged->skipped_ns = samples->samples.items[0].time_ns;
    int64_t start_ns = samples->time_ns;
    if (start_ns == 0 || samples->samples.count == 0)
        return STATUS_OK;
    TRY(add_exactly(&start_ns, samples->samples.items[0].time_ns));
    storage->time_ns = storage->time_ns == 0 ? start_ns : MIN(storage->time_ns, start_ns);
    return STATUS_OK;
}

static enum status select_source(struct selector *selector, const struct source *source)
{
    TRY(make_samples(selector, source->trace));
    TRY(selection_apply(selector->selection, &selector->samples, source->path,
                        selector->diagnostics));
    if (selector->filter)
        TRY(filter_apply(selector->filter, &selector->samples, VALUE_COUNT, &(struct totals){0}));
    return keep_events(selector, source->trace);
}

enum status query_trace(const struct query *query, const struct run *run, struct answer *answer)
{
    const struct filter *filter = filter_is_empty(&query->filter) ? NULL : &query->filter;
    struct trace *merged;
    TRY(query_start_merging(query, run, answer, &merged));
    if (!merged)
        return STATUS_OK;
    ARRAY_EACH (source, run->sources) {
        struct selector selector = {&query->selection, filter, query->diagnostics, merged};
        enum status status = (*source)->trace ? select_source(&selector, *source) : STATUS_OK;
        profile_deinit(&selector.samples);
        arena_deinit(&selector.scratch);
        TRY(status);
    }
    return trace_sort(merged);
}
