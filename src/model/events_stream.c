#include "model/events_stream.h"

struct measure {
    const struct event_visitor *visitor;
    struct trace_extent extent;
};

static enum status measure_events(void *context, struct event *events, size_t count)
{
    struct measure *measure = context;
    if (measure->extent.count == 0)
        measure->extent.first = events[0];
    measure->extent.last = events[count - 1];
    measure->extent.count += count;
    return measure->visitor->take(measure->visitor->context, events, count);
}

enum status trace_pass(const struct trace *trace, const struct event_visitor *visitor,
                       bool *is_void)
{
    if (trace->stream) {
        struct measure measure = {visitor};
        struct event_visitor measurer = {measure_events, NULL, &measure, visitor->needs_details};
        TRY(trace->stream->pass(trace->stream, &measurer, is_void));
        trace->stream->extent = measure.extent;
        return STATUS_OK;
    }
    struct event batch[EVENT_BATCH_MAX];
    for (size_t done = 0, count; done < trace->events.count; done += count) {
        count = MIN(trace->events.count - done, COUNT_OF(batch));
        memcpy(batch, trace->events.items + done, count * sizeof *batch);
        TRY(visitor->take(visitor->context, batch, count));
    }
    return STATUS_OK;
}

enum status trace_visit(const struct trace *trace, const struct event_visitor *visitor)
{
    for (;;) {
        bool is_void = false;
        enum status status = trace_pass(trace, visitor, &is_void);
        if (!is_void)
            return status;
        visitor->forget(visitor->context);
    }
}

static enum status keep_events(void *context, struct event *events, size_t count)
{
    struct trace *trace = context;
    TRY(ARRAY_RESERVE(&trace->profile->arena, trace->events, count));
    memcpy(trace->events.items + trace->events.count, events, count * sizeof *events);
    trace->events.count += (uint32_t)count;
    return STATUS_OK;
}

static void forget_events(void *context)
{
    struct trace *trace = context;
    trace->events.count = 0;
}

enum status trace_hold(struct trace *trace)
{
    TRY(trace_visit(trace, &(struct event_visitor){keep_events, forget_events, trace, true}));
    trace->stream = NULL;
    return STATUS_OK;
}

struct trace_extent trace_extent(const struct trace *trace)
{
    uint32_t count = trace->events.count;
    if (trace->stream)
        return trace->stream->extent;
    if (count == 0)
        return (struct trace_extent){0};
    return (struct trace_extent){count, trace->events.items[0], trace->events.items[count - 1]};
}

struct search {
    const struct event *wanted[2];
    bool is_found[2];
};

static enum status search_events(void *context, struct event *events, size_t count)
{
    struct search *search = context;
    for (size_t end = 0; end < 2; end++)
        for (size_t i = 0; i < count && events[i].ts_ns <= search->wanted[end]->ts_ns; i++)
            search->is_found[end] |= events[i].ts_ns == search->wanted[end]->ts_ns &&
                                     events[i].pid == search->wanted[end]->pid;
    return STATUS_OK;
}

static void forget_findings(void *context)
{
    struct search *search = context;
    search->is_found[0] = search->is_found[1] = false;
}

enum status trace_has_ends_of(const struct trace *whole, const struct trace *part, bool *has_both)
{
    struct trace_extent outer = trace_extent(whole), inner = trace_extent(part);
    struct search search = {{&inner.first, &inner.last}};
    if (inner.count > 0 && outer.first.ts_ns <= inner.first.ts_ns &&
        inner.last.ts_ns <= outer.last.ts_ns)
        TRY(trace_visit(whole, &(struct event_visitor){search_events, forget_findings, &search}));
    *has_both = search.is_found[0] && search.is_found[1];
    return STATUS_OK;
}
