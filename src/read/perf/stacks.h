/* A sample's stack: the kernel's call chain, then the user's chain, calls or unwound copy. */
#pragma once

#include "read/perf/records.h"
#include "read/perf/tasks.h"
#include "symbolize/unwind/images.h"

struct known_rule {
    const struct frame_rule *rule;
    bool is_known;
};

struct stacks {
    struct tasks *tasks;
    struct images images;
    struct slice machine_name;      /* as `uname -m` prints it */
    ARRAY(struct known_rule) rules; /* by location */
    index_array frames;             /* the locations of the stack in hand, leaf first */
    bool is_cut;                    /* that stack has outer frames that cannot be found */
    /* The stack before, root first: the next often starts with the same nodes. */
    ARRAY(struct stack_node) previous; /* `parent` holds the node itself */
    uint64_t copied_count, short_count, lost_count;
    uint64_t foreign_count;  /* copies from a machine that we cannot unwind */
    uint64_t deferred_count; /* chains whose user half came in a record of its own */
};

void stacks_init(struct stacks *stacks, struct tasks *tasks,
                 const struct symbolize_options *options);
void stacks_deinit(struct stacks *stacks);

/* `kernel_depth` is how many of the innermost locations are the kernel's. */
enum status stacks_add(struct stacks *stacks, const struct perf_event_attr *attr,
                       const struct perf_sample *sample, const struct process *process,
                       uint32_t *stack, uint32_t *kernel_depth);
