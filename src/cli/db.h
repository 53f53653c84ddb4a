/* What the `db` commands share. */
#pragma once

#include "cli/command.h"
#include "store/json.h"
#include "write/grid.h"
#include "write/words.h"

typedef enum status store_user(struct invocation *invocation, struct store *store,
                               struct damage *damage);

/* Fails when --since or --until is an offset into a recording. */
enum status require_whole_runs(const struct invocation *invocation);
/* Opens and loads the first operand, selects its entries by --where, --since and --until, calls
 * `use`, and closes it. */
enum status with_store(struct invocation *invocation, store_user *use);

/* Parses each KEY=VALUE of --label. The labels go by key, and borrow from `texts`. */
enum status labels_parse(struct arena *arena, const text_array *texts, pair_array *labels);
