/* The selected events of a run's traces, as one stream. */
#include "analyze/query_events.h"

#include "base/map.h"
#include "model/events_order.h"

struct merger {
    struct event_stream stream;
    const struct query *query;
    const struct run *run;
    struct profile *profile; /* for the texts of all */
    enum order_effort effort;
    bool *is_void; /* of the pass in hand */
    bool has_warned;
};

/* The verdict on a thread under the name and in the process that it had last. */
struct verdict {
    uint32_t tgid, process_name;
    uint32_t merged_name;
    bool admits;
};

/* For one pass over one source. */
struct selector {
    struct merger *merger;
    const struct profile *from;
    const struct event_visitor *visitor;
    struct arena *arena;
    uint64_t count, first_ns;
    ARRAY(struct verdict) verdicts;
    struct map positions; /* by pid */
};

static enum status copy_text(const struct selector *selector, uint32_t *id)
{
    return profile_intern(selector->merger->profile, profile_text(selector->from, *id), id);
}

static enum status judge(struct selector *selector, const struct event *event,
                         const struct verdict **found)
{
    uint64_t position;
    bool is_known = map_get(&selector->positions, event->pid, &position);
    if (!is_known) {
        position = selector->verdicts.count;
        TRY(ARRAY_PUSH(selector->arena, selector->verdicts, (struct verdict){0}));
        TRY(map_put(selector->arena, &selector->positions, event->pid, position));
    }
    struct verdict *verdict = &selector->verdicts.items[position];
    *found = verdict;
    if (is_known && verdict->tgid == event->tgid && verdict->process_name == event->process_name)
        return STATUS_OK;
    struct profile *profile = selector->merger->profile;
    uint32_t labels;
    *verdict = (struct verdict){event->tgid, event->process_name, event->process_name};
    TRY(copy_text(selector, &verdict->merged_name));
    TRY(profile_thread_labels(profile, event->tgid, event->pid, verdict->merged_name, &labels));
    return selection_admits_labels(&selector->merger->query->selection, profile, labels,
                                   &verdict->admits);
}

static enum status select_events(void *context, struct event *events, size_t count)
{
    struct selector *selector = context;
    const struct selection *selection = &selector->merger->query->selection;
    int64_t start_ns = selector->from->time_ns;
    if (selector->count == 0)
        selector->first_ns = events[0].ts_ns;
    selector->count += count;
    if (selection_lacks_start(selection, start_ns))
        return STATUS_OK;
    size_t kept = 0;
    for (struct event *event = events; event < events + count; event++) {
        const struct verdict *verdict;
        int64_t offset_ns = (int64_t)MIN(event->ts_ns - selector->first_ns, INT64_MAX);
        if (!selection_admits_time(selection, start_ns, offset_ns))
            continue;
        TRY(judge(selector, event, &verdict));
        if (!verdict->admits)
            continue;
        event->process_name = verdict->merged_name;
        TRY(event->type == EVENT_FOREIGN ? copy_text(selector, &event->foreign_type) : STATUS_OK);
        event->stack = event->kernel_depth = 0;
        events[kept++] = *event;
    }
    return kept > 0 ? selector->visitor->take(selector->visitor->context, events, kept) : STATUS_OK;
}

/* One source after another. */
static enum status produce_events(void *context, const struct event_visitor *visitor)
{
    struct merger *merger = context;
    ARRAY_EACH (source, merger->run->sources) {
        SCRATCH_ARENA(scratch);
        const struct trace *trace = (*source)->trace;
        if (!trace)
            continue;
        struct selector selector = {merger, trace->profile, visitor, &scratch};
        TRY(trace_pass(trace, &(struct event_visitor){select_events, NULL, &selector},
                       merger->is_void));
    }
    return STATUS_OK;
}

static enum status pass(struct event_stream *stream, const struct event_visitor *visitor,
                        bool *is_void)
{
    struct merger *merger = (struct merger *)stream;
    const struct query *query = merger->query;
    merger->is_void = is_void;
    TRY(events_order(produce_events, merger, visitor, &merger->effort, is_void));
    ARRAY_EACH (source, merger->run->sources) {
        const struct trace *trace = (*source)->trace;
        if (trace && !merger->has_warned &&
            selection_lacks_start(&query->selection, trace->profile->time_ns))
            selection_warn_of_untimed(&query->selection, trace_extent(trace).count, (*source)->path,
                                      query->diagnostics);
    }
    merger->has_warned = true;
    return STATUS_OK;
}

/* A perf.data's samples count from the first sample, which may come long after the first event. */
static void note_other_start(const struct query *query, const struct source *source)
{
    const struct selection *selection = &query->selection;
    if (source->trace->events.count == 0 ||
        (selection->since.kind != MOMENT_OFFSET && selection->until.kind != MOMENT_OFFSET))
        return;
    uint64_t first_ns = source->trace->events.items[0].ts_ns;
    if (source->first_sample_ns > first_ns)
        note(query->diagnostics,
             "%s: for events, --since and --until count from the first event, %s before the first "
             "sample, from which they count for samples",
             source->path,
             format_quantity((double)(source->first_sample_ns - first_ns), SLICE("ns")).text);
}

static size_t count_traces(const struct run *run)
{
    size_t count = 0;
    ARRAY_EACH (source, run->sources)
        count += (*source)->trace != NULL;
    return count;
}

enum status query_start_merging(const struct query *query, const struct run *run,
                                struct answer *answer, struct trace **merged)
{
    size_t count = count_traces(run);
    *merged = NULL;
    ARRAY_EACH (source, run->sources)
        answer->trace = (*source)->trace ? (*source)->trace : answer->trace;
    if (count == 0 ||
        (count == 1 && selection_is_empty(&query->selection) && filter_is_empty(&query->filter)))
        return STATUS_OK;
    struct profile *storage;
    TRY(run_new_profile(&answer->owner, &storage));
    TRY(trace_new(storage, merged));
    answer->trace = *merged;
    ARRAY_EACH (source, run->sources) {
        if (!(*source)->trace)
            continue;
        struct trace_facts *facts = &(*merged)->facts, added = (*source)->trace->facts;
        facts->sample_frequency_hz = MAX(facts->sample_frequency_hz, added.sample_frequency_hz);
        facts->lost_events += added.lost_events;
        facts->has_ptrace_cost |= added.has_ptrace_cost;
        note_other_start(query, *source);
    }
    return STATUS_OK;
}

enum status query_events(const struct query *query, const struct run *run, struct answer *answer)
{
    struct trace *merged;
    struct merger *merger;
    TRY(query_start_merging(query, run, answer, &merged));
    if (!merged)
        return STATUS_OK;
    TRY(ARENA_NEW(&answer->owner.arena, merger, 1));
    *merger = (struct merger){
        {pass}, query, run, merged->profile, count_traces(run) > 1 ? ORDER_ANY : ORDER_AS_GIVEN};
    merged->stream = &merger->stream;
    return STATUS_OK;
}
