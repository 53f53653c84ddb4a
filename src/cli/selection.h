/* The flags that choose samples and reshape stacks, for every command that takes them. */
#pragma once

#include "analyze/filter.h"
#include "cli/command.h"

/* --where, --since and --until; and the same three after "base-". */
extern const struct flag_group selection_flags, base_selection_flags;
/* --focus, --ignore, --hide, --call-site and --max-nodes. */
extern const struct flag_group filter_flags;

/* `prefix` is "" or "base-". The result is null when no such flag was given, and otherwise lives
 * as long as the invocation. Every call gives the same answer. */
enum status selection_from_flags(struct invocation *invocation, const char *prefix,
                                 const struct selection **selection);

/* Also reads --inline, --modules, --leaf-frames and --aggregate-callees, where the command has
 * them. A filter that is not empty needs frames: leave `symbolize.skips_frames` off. */
enum status filter_from_flags(struct invocation *invocation, struct filter *filter);

/* The position of --sample-type, or of the default. `names_others` adds a note on the rest. */
enum status sample_type_from_flags(struct invocation *invocation, const struct profile *profile,
                                   bool names_others, uint32_t *position);
