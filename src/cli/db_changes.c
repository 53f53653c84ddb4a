#include "cli/db.h"
#include "cli/db_page.h"
#include "cli/query.h"
#include "store/views/views.h"

static enum status show(struct invocation *invocation, struct store *store, struct damage *damage)
{
    struct trends trends = {store};
    change_array changes;
    TRY(changes_load(invocation, damage, UINT32_MAX, &trends, &changes));
    uint32_t longest = 0;
    ARRAY_EACH (trend, trends.all)
        longest = MAX(longest, (*trend)->points.count);
    if (longest > 0 && longest < STEP_LEAST_RUNS)
        note(invocation->diagnostics,
             "%s: a step takes %d runs of a benchmark, and none has as many", store->path,
             STEP_LEAST_RUNS);
    if (!invocation->flags.json)
        return changes_write_text(invocation->output, &trends, &changes);
    changes_write_json(invocation->output, &trends, &changes);
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    return with_store(invocation, show);
}

const struct command db_changes_command = {
    .name = "db changes",
    .operands = "STORE",
    .summary = "find the runs at which benchmarks changed",
    .description = "Finds the steps in every benchmark and allocation metric, the latest first, "
                   "with the functions that moved where profiles are stored. One stray run is no "
                   "step. Select the runs of one branch and one kind of machine.",
    .groups = GROUPS(&selection_flags),
    .examples = EXAMPLES({"profctl db changes profiles --where branch=main", "when main changed"}),
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
