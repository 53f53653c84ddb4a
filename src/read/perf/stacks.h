/* A sample's stack: the kernel's call chain, then the user's chain, calls or unwound copy. */
#pragma once

#include "read/perf/chains.h"
#include "read/perf/records.h"
#include "read/perf/tasks.h"
#include "symbolize/unwind/images.h"

struct stacks;

struct known_rule {
    const struct frame_rule *rule;
    bool is_known;
};

/* A user frame of a stack that was unwound. */
struct unwound_frame {
    uint64_t pc, frame_pointer; /* 0 when unknown */
    uint64_t stack_pointer,
        stack_limit; /* its part of the stack; empty when its caller is unknown */
    bool has_rule;   /* rather than a frame pointer to follow */
};

/* What the language runtimes of a live recording add to it. */
struct perf_runtimes {
    /* May change `frames` and `is_cut` of a stack that has `unwound` frames. */
    enum status (*weave)(void *context, struct stacks *stacks);
    /* Null when nothing is known of that process's generated code. */
    const struct jit_history *(*find_history)(void *context, uint32_t pid);
    void *context;
};

struct stacks {
    struct tasks *tasks;
    struct images images;
    struct slice machine_name;      /* as `uname -m` prints it */
    ARRAY(struct known_rule) rules; /* by location */
    index_array frames;             /* the locations of the stack in hand, leaf first */
    bool is_cut;                    /* that stack has outer frames that cannot be found */
    bool has_jit_site;              /* it has a frame that may be generated code */
    /* The stack before, root first: the next often starts with the same nodes. */
    ARRAY(struct stack_node) previous; /* `parent` holds the node itself */
    struct chain_memory chains;
    uint64_t copied_count, short_count, lost_count;
    uint64_t foreign_count;  /* copies from a machine that we cannot unwind */
    uint64_t deferred_count; /* chains whose user half came in a record of its own */

    const struct perf_runtimes
        *runtimes; /* or null; the rest describes the stack in hand to them */
    const struct perf_sample *sample;
    const struct process *process;
    uint32_t event, kernel_depth;        /* the session sets the first */
    ARRAY(struct unwound_frame) unwound; /* for `frames`, from `kernel_depth` on */
    uint64_t top_return_address;         /* if the innermost function has made no frame yet */
};

void stacks_init(struct stacks *stacks, struct tasks *tasks,
                 const struct symbolize_options *options);
void stacks_deinit(struct stacks *stacks);

/* `kernel_depth` is how many of the innermost locations are the kernel's. */
enum status stacks_add(struct stacks *stacks, const struct perf_event_attr *attr,
                       const struct perf_sample *sample, const struct process *process,
                       uint32_t *stack, uint32_t *kernel_depth);
/* Puts a location among the frames of the stack in hand. */
enum status stacks_insert(struct stacks *stacks, uint32_t position, uint32_t location);
/* The registers and stack of a sample that was taken on this machine. */
bool stacks_load_own_machine(uint64_t mask, const struct perf_sample *sample,
                             struct machine *machine);
