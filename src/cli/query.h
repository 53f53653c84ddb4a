/* The flags that make a query, for every command that takes them. */
#pragma once

#include "cli/command.h"

/* --where, --since and --until; and the same three after "base-". */
extern const struct flag_group selection_flags, base_selection_flags;
/* The filters of stacks, such as --focus; and how frames are named, such as --inline. */
extern const struct flag_group filter_flags, naming_flags;

/* Fills the invocation's two queries. */
enum status query_from_flags(struct invocation *invocation);
