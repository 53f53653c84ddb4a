/* What the `db` commands share. */
#pragma once

#include "base/time.h"
#include "cli/command.h"
#include "store/json.h"
#include "write/grid.h"

typedef enum status store_user(struct invocation *invocation, struct store *store,
                               struct damage *damage);

/* Fails when --since or --until is an offset into a recording. */
enum status require_whole_runs(const struct invocation *invocation);
/* Opens and loads the first operand, selects its entries by --where, --since and --until, calls
 * `use`, and closes it. */
enum status with_store(struct invocation *invocation, store_user *use);

/* Parses each KEY=VALUE of --label. The labels go by key, and borrow from `texts`. */
enum status labels_parse(struct arena *arena, const text_array *texts, pair_array *labels);
/* As "a=b c=d". */
void labels_write_text(struct output *output, const pair_array *labels);

static inline struct time_text time_to_second(int64_t time_ns)
{
    return time_format(time_ns - time_ns % NANOSECONDS_PER_SECOND);
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
