#include "cli/report_causal.h"

#include "write/causal.h"

enum {
    DEFAULT_LINES = 40
};

enum status report_causal(struct invocation *invocation, const struct dataset *dataset)
{
    uint64_t row_limit = DEFAULT_LINES;
    struct causal_profile profile;
    TRY(flag_count(invocation, "top", &row_limit));
    if (flag_given(invocation, "output") || flag_given(invocation, "to"))
        return FAIL(STATUS_USAGE, "Coz's experiments are shown as text or with --json; to keep "
                                  "them, use `profctl convert -o FILE.jsonl`");
    TRY(causal_build(&profile, &invocation->arena, dataset));
    if (profile.experiment_count == 0)
        return FAIL(STATUS_INPUT,
                    "%s: holds no experiments; Coz needs debug information that it can read, a "
                    "progress point, and a longer run",
                    invocation->operands.items[0]);
    if (profile.lines.count == 0)
        warning(invocation->diagnostics,
                "no line can be judged: that takes a throughput point (COZ_PROGRESS), and "
                "experiments both at 0%% and above");
    else if (profile.unjudged_count > 0)
        note(invocation->diagnostics, "%u lines have too few experiments to be judged",
             profile.unjudged_count);
    TRY(invocation_require_clean(invocation));
    (flag_given(invocation, "json") ? causal_write_json : causal_write_text)(invocation->output,
                                                                             &profile, row_limit);
    return STATUS_OK;
}
