/* A query says which samples count, which frames, and how they are named and grouped. It is a plain
 * value that knows nothing of flags, and these functions are the one path from a run to what a view
 * or a writer shows. They never change the run: the answer borrows a source's profile while nothing
 * has to change, and otherwise owns a copy. */
#pragma once

#include "analyze/filter.h"
#include "model/events.h"
#include "model/run.h"
#include "model/selection.h"

/* A zeroed value asks for everything. */
struct query {
    struct selection selection;
    struct filter filter;
    const char *sample_type; /* null for the profile's default */
    /* Each stack gets a root that is named after a label; with an empty key, after its thread. */
    bool is_by_label, drops_frames;
    struct slice label_key;
    /* For a copy in another format: drop_frames stays a pattern, and `samples` is not derived. */
    bool keeps_form;
    bool shows_native; /* an interpreter's own frames stay among the Python ones */
    struct diagnostics *diagnostics;
};

struct answer {
    const struct profile *profile; /* null when the run has none */
    uint32_t sample_type;          /* a position */
    struct totals totals;
    const struct trace
        *trace; /* after query_trace() or query_events(); null when the run has none */
    struct profile *editable; /* `profile`, once that is the answer's own */
    struct run owner;         /* of the copies */
};

void answer_deinit(struct answer *answer);
/* Declares an empty answer that is freed when it goes out of scope. */
#define SCRATCH_ANSWER(name) SCOPED(answer_deinit) struct answer name = {0}

/* Whether it leaves samples or frames out, or adds frames that were not recorded. */
bool query_alters(const struct query *query);

/* The first step: selects samples in each source, merges the sources, and chooses the type. */
enum status query_select(const struct query *query, const struct run *run, struct answer *answer);
/* The second step: filters and groups the stacks, and fills `totals`. */
enum status query_filter(const struct query *query, struct answer *answer);
/* Merges the sources' traces, and keeps the events that would be kept as samples. */
enum status query_trace(const struct query *query, const struct run *run, struct answer *answer);
/* The same events as a stream, for trace_visit(). It applies no filter of stacks, and borrows the
 * query. */
enum status query_events(const struct query *query, const struct run *run, struct answer *answer);

/* Sets `answer->editable`. */
enum status answer_edit(struct answer *answer);
/* Keeps the `count` largest nodes of the call tree, as a filter's `max_nodes` does. */
enum status answer_limit_nodes(struct answer *answer, const struct naming_options *naming,
                               uint64_t count);
/* Sums equal samples, and leaves no trace of what was filtered out. */
enum status answer_compact(struct answer *answer);
/* The names of the sample types but the one at `left_out`, for a message. */
enum status answer_list_types(struct answer *answer, uint32_t left_out, const char **list);
