/* Which of the catalog's workloads a run is of, and the rules that follow for it. */
#pragma once

#include "analyze/check.h"
#include "cli/command.h"
#include "read/config.h"

/* By `*name`, which is --workload or null, else by the name that the operands were ingested under,
 * else by their directory's.
 * `*workload` is null when the catalog has none, and `*name` is then the one to suggest. Operands
 * of several workloads are STATUS_USAGE, since one's rules do not hold for another. */
enum status workload_of_run(struct invocation *invocation, const struct catalog *catalog,
                            bool is_catalog_named, const struct run *run, const char **name,
                            const struct workload **workload);

/* Adds the catalog's defaults, then `workload`, which may be null, then `given`, which holds the
 * flags; each overrides the one before. A threshold without a metric is for `bare_metric`. */
enum status rules_gather(struct invocation *invocation, const struct catalog *catalog,
                         const struct workload *workload, const struct workload *given,
                         const char *bare_metric, struct check_rules *rules);
