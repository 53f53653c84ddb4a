#include "cli/db.h"
#include "cli/query.h"
#include "store/identity.h"
#include "store/views/views.h"

static enum status list(struct invocation *invocation, struct store *store, struct damage *damage)
{
    place_array places;
    TRY(store_identify(store, damage));
    TRY(invocation_require_clean(invocation));
    TRY(store_selected(store, &places));
    if (!invocation->flags.json)
        return list_write_text(invocation->output, &places);
    list_write_json(invocation->output, &places);
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    return with_store(invocation, list);
}

const struct command db_list_command = {
    .name = "db list",
    .operands = "STORE",
    .summary = "list a store's profiles and results",
    .description =
        "Shows each stored artifact, oldest first, with its time, its run's id and its labels.",
    .groups = GROUPS(&selection_flags),
    .examples = EXAMPLES({"profctl db list profiles --since 7d", "last week's"}),
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
