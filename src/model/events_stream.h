/* Events that are visited a batch at a time, whether a trace holds them or they stay in its file.
 *
 * A stream makes one pass on the guess that its file is sound and in order. Where that proves
 * wrong, the pass is void: the stream remembers what it learned, the visitor forgets what it was
 * given, and another pass starts. So the usual file is read once, and any other a few times. */
#pragma once

#include "model/events.h"

enum {
    EVENT_BATCH_MAX = 256
};

struct event_visitor {
    /* Gets from one to EVENT_BATCH_MAX events, which it may change. */
    enum status (*take)(void *context, struct event *events, size_t count);
    void (*forget)(void *context);
    void *context;
    bool needs_details; /* otherwise the columns of column_is_detail() may be left unset */
};

/* The events at both ends are zeroed when there are none. */
struct trace_extent {
    uint64_t count;
    struct event first, last;
};

struct event_stream {
    /* Gives the events in order of time. A void pass fails, and sets `*is_void`. */
    enum status (*pass)(struct event_stream *stream, const struct event_visitor *visitor,
                        bool *is_void);
    struct trace_extent extent; /* set by trace_pass() */
};

/* Gives the visitor every event of a sorted trace or of a stream, in order of time. The strings and
 * stacks of the trace's profile may grow meanwhile. */
enum status trace_visit(const struct trace *trace, const struct event_visitor *visitor);
/* One attempt at that, for a stream that is made of others. */
enum status trace_pass(const struct trace *trace, const struct event_visitor *visitor,
                       bool *is_void);
/* Moves a stream's events into the trace. */
enum status trace_hold(struct trace *trace);

/* These two need a stream to have been visited. */
struct trace_extent trace_extent(const struct trace *trace);
/* Whether `whole` has events of the same threads and times as the first and last of `part`. */
enum status trace_has_ends_of(const struct trace *whole, const struct trace *part, bool *has_both);
