/* What the `db` commands share. */
#pragma once

#include "base/time.h"
#include "cli/command.h"
#include "codec/json_write.h"
#include "store/store.h"
#include "write/grid.h"

typedef enum status store_user(struct invocation *invocation, struct store *store,
                               struct damage *damage);

/* Opens and loads the first operand, selects its entries by --where, --since and --until, calls
 * `use`, and closes it. */
enum status with_store(struct invocation *invocation, store_user *use);

/* As "a=b c=d". */
void labels_write_text(struct output *output, const pair_array *labels);
/* The members "time", "time_ns" and "labels". */
void entry_write_json_place(struct json_writer *json, const struct entry *entry);

static inline struct time_text time_to_second(int64_t time_ns)
{
    return time_format(time_ns - time_ns % NANOSECONDS_PER_SECOND);
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
