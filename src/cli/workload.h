/* Which of the catalog's workloads a run is of. */
#pragma once

#include "cli/command.h"
#include "model/run.h"
#include "read/config.h"

/* By `*name`, which is --workload or null, else by the name that the operands were ingested under,
 * else by their directory's.
 * `*workload` is null when the catalog has none, and `*name` is then the one to suggest. Operands
 * of several workloads are STATUS_USAGE, since one's rules do not hold for another. */
enum status workload_of_run(struct invocation *invocation, const struct catalog *catalog,
                            bool is_catalog_named, const struct run *run, const char **name,
                            const struct workload **workload);
