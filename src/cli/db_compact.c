#include <inttypes.h>

#include "base/time.h"
#include "cli/db.h"
#include "cli/terminal.h"
#include "store/update.h"

struct flags {
    const char *keep;
    bool repair;
};

static void summarize(struct invocation *invocation, const struct compaction *done)
{
    struct output *output = invocation->output;
    if (invocation->flags.json) {
        struct json_writer json = json_begin(output);
        json_put_unsigned(&json, "blocks_before", done->blocks_before);
        json_put_unsigned(&json, "blocks", done->blocks_after);
        json_put_unsigned(&json, "bytes_before", done->bytes_before);
        json_put_unsigned(&json, "bytes", done->bytes_after);
        json_put_unsigned(&json, "kept", done->kept);
        json_put_unsigned(&json, "expired", done->expired);
        json_end(&json);
    } else {
        output_format(output,
                      "%" PRIu64 " block%s of %s became %" PRIu64 " of %s; %" PRIu64
                      " kept, %" PRIu64 " expired\n",
                      done->blocks_before, plural(done->blocks_before),
                      format_quantity((double)done->bytes_before, SLICE("bytes")).text,
                      done->blocks_after,
                      format_quantity((double)done->bytes_after, SLICE("bytes")).text, done->kept,
                      done->expired);
    }
}

static enum status run(struct invocation *invocation)
{
    const char *keep = OWN_FLAGS(invocation)->keep;
    struct compaction compaction = {.expires = keep != NULL,
                                    .repairs = OWN_FLAGS(invocation)->repair};
    if (keep && !time_parse(slice_of(keep), time_now_ns(), &compaction.oldest_ns))
        return FAIL(STATUS_USAGE, "--keep: '%s' is not an age such as 90d, or a date", keep);
    /* What expires is gone, and "6m" reads as months to many. */
    struct slice age = slice_trim(slice_of(keep));
    if (slice_ends_with(age, "m") || slice_ends_with(age, "M"))
        return FAIL(STATUS_USAGE, "--keep: '%s' could be months or minutes; write 180d, or 30min",
                    keep);
    if (keep && compaction.oldest_ns > time_now_ns())
        return FAIL(STATUS_USAGE, "--keep: '%s' is in the future; give the oldest date to keep",
                    keep);
    TRY(store_compact(invocation->operands.items[0], &compaction, invocation->diagnostics));
    terminal_clear_progress();
    summarize(invocation, &compaction);
    return STATUS_OK;
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Compacting",
    {"keep", 0, "AGE", "remove what is older than AGE, e.g. 90d, or than a date", OWN(keep)},
    {"repair", 0, NULL, "set damaged blocks aside, and remake a damaged manifest", OWN(repair)});

const struct command db_compact_command = {
    .name = "db compact",
    .operands = "STORE",
    .summary = "merge a store's blocks, and expire old runs",
    .description = "Merges the blocks, so that they share their symbols and stacks, and drops the "
                   "symbols that nothing uses. Queries can go on meanwhile.",
    .groups = GROUPS(&own_flags),
    .examples = EXAMPLES({"profctl db compact profiles --keep 90d", "keep the last 90 days"}),
    .operands_min = 1,
    .operands_max = 1,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
