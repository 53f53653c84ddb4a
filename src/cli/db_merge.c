#include <inttypes.h>

#include "cli/db.h"
#include "cli/terminal.h"
#include "store/update.h"

static void summarize(struct invocation *invocation, const struct merging *done)
{
    const struct {
        const char *key, *words;
        uint64_t count;
    } rest[] = {
        {"removed", "removed, as in another store", done->removed},
        {"relabelled", "relabelled", done->relabelled},
        {"replaced", "replaced by an earlier addition of the same key", done->replaced},
        {"superseded", "left out for an earlier addition of the same key", done->superseded},
        {"refused", "left out, since they were removed or have expired", done->refused},
    };
    struct output *output = invocation->output;
    if (invocation->flags.json) {
        struct json_writer json = json_begin(output);
        json_put_unsigned(&json, "added", done->added);
        for (size_t i = 0; i < COUNT_OF(rest); i++)
            json_put_unsigned(&json, rest[i].key, rest[i].count);
        json_put_unsigned(&json, "runs", done->total);
        json_end(&json);
        return;
    }
    output_format(output, "added %" PRIu64 " run%s", done->added, plural(done->added));
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        if (rest[i].count > 0)
            output_format(output, "; %" PRIu64 " %s", rest[i].count, rest[i].words);
    output_format(output, "; the store has %" PRIu64 "\n", done->total);
}

static enum status run(struct invocation *invocation)
{
    const text_array *operands = &invocation->operands;
    struct merging merging;
    TRY(store_merge(operands->items[0], &(text_array){operands->items + 1, operands->count - 1},
                    invocation->diagnostics, &merging));
    terminal_clear_progress();
    summarize(invocation, &merging);
    return STATUS_OK;
}

const struct command db_merge_command = {
    .name = "db merge",
    .operands = "STORE OTHER...",
    .summary = "bring in the runs of other stores",
    .description = "Adds the runs that STORE lacks, and follows the others' removals and labels. "
                   "STORE is made when missing, and the others are only read. Merging again, or in "
                   "another order, gives the same runs.",
    .groups = GROUPS(NULL),
    .examples =
        EXAMPLES({"profctl db merge team profiles", "bring this job's runs into the team's store"}),
    .operands_min = 2,
    .operands_max = OPERANDS_ANY,
    .run = run,
};
