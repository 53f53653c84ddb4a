/* The steps of a filter. Each rewrites the samples' stacks in place, adding to the profile's tables
 * and leaving behind what is no longer used. */
#pragma once

#include "analyze/filter.h"

/* By pattern, in stacks_match.c. */

/* Keeps the samples in which some frame matches, or those in which none does. */
enum status stacks_keep_matching(struct profile *profile, struct arena *scratch,
                                 struct regex *regex, bool keeps_matches);
/* Takes matching frames out of the stacks. A sample that loses every frame goes. */
enum status stacks_hide(struct profile *profile, struct arena *scratch, struct regex *regex,
                        const struct naming_options *naming);
/* Applies the profile's drop_frames and keep_frames as pprof does, and clears them. */
enum status stacks_drop_frames(struct profile *profile, struct arena *scratch, const char *path,
                               struct diagnostics *diagnostics);

/* By shape, in stacks_shape.c. */

enum status stacks_keep_call_site(struct profile *profile, struct arena *scratch,
                                  struct slice call_site, uint32_t sample_type,
                                  struct call_site_values *values);
enum status stacks_keep_leaves(struct profile *profile, struct arena *scratch, uint64_t count);
enum status stacks_drop_leaf_lines(struct profile *profile);
/* Gives each sample a root frame named after its label `key`, or with an empty key its thread.
 * Without `keeps_frames` that frame is the whole stack. */
enum status stacks_root_at_label(struct profile *profile, struct arena *scratch, struct slice key,
                                 bool keeps_frames);

/* By size, in stacks_limit.c. */

/* A stack that reaches a kept node. Of several entries for one stack, the last counts. */
struct kept_stack {
    uint32_t stack;
    uint32_t lost_frames; /* of its last location, the inner ones that lie beyond the node */
};

typedef ARRAY(struct kept_stack) kept_stack_array;

/* Finds the `count` largest nodes of the call tree. `kept` is empty when the tree has no more. */
enum status stacks_choose_nodes(const struct profile *profile, struct arena *arena,
                                const struct naming_options *naming, uint32_t sample_type,
                                uint64_t count, kept_stack_array *kept);
/* Keeps those nodes; each parent's other children become `other`. `from` holds the samples' stacks:
 * it is `profile`, or the original of a copy that lacks them. */
enum status stacks_cut(struct profile *profile, struct arena *scratch, const struct profile *from,
                       const kept_stack_array *kept);

/* In stacks_fold.c. */

#define FOLDED_INTERPRETER_NOTE                                                                    \
    "a pattern does not see the interpreter's C functions that count as Python ones; give "        \
    "--native to search those too"

bool stacks_have_python(const struct profile *profile);
/* Takes the interpreter's own frames out of each stack that has Python frames. */
enum status stacks_fold_interpreter(struct profile *profile, struct arena *scratch);

/* Moves each sample from stack S to `replacements[S]`, which may be STACK_DROPPED. */
enum status stacks_replace(struct profile *profile, const uint32_t *replacements);
