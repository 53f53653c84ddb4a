/* A call graph with costs, as Callgrind's format gives it, and the stacks that can be told from it.
 * The graph lives in the reader's scratch arena. */
#pragma once

#include "model/profile.h"

#define NO_CALLEE UINT32_MAX

/* The cost of one line: its own, or the inclusive cost of its calls to one callee. */
struct graph_cost {
    uint32_t function, callee; /* each below `function_count` */
    uint32_t location;         /* of the profile */
};

struct cost_graph {
    struct arena *arena;
    struct profile *profile;
    uint32_t function_count;
    ARRAY(struct graph_cost) costs;
    ARRAY(int64_t) values; /* for each cost, one for each sample type; none is negative */
    struct index index;
};

enum status cost_graph_add(struct cost_graph *graph, struct graph_cost cost, const int64_t *values);
/* Gives the profile samples in which each line has exactly its own cost, and each call outside a
 * cycle its inclusive cost. The graph does not say which caller led to which of a function's costs,
 * so callers share them in proportion. */
enum status cost_graph_make_samples(struct cost_graph *graph);
