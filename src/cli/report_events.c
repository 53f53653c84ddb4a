#include "cli/report_events.h"

#include "analyze/events_select.h"
#include "cli/selection.h"
#include "write/events.h"

enum {
    DEFAULT_TEXT_ROWS = 40
};

void prepare_events(const struct invocation *invocation, struct read_options *options)
{
    (void)invocation;
    options->wants_events = true;
    options->symbolize.is_disabled = true;
}

static enum status show_trace(struct invocation *invocation, const struct dataset *dataset,
                              struct profile *storage)
{
    bool is_json = flag_given(invocation, "json");
    uint64_t limit = is_json ? 0 : DEFAULT_TEXT_ROWS;
    const struct selection *selection;
    const struct trace *trace;
    struct event_summary summary;
    TRY(flag_count(invocation, "top", &limit));
    TRY(selection_from_flags(invocation, "", &selection));
    TRY(dataset_select_trace(dataset, selection, NULL, invocation->diagnostics, storage, &trace));
    if (!trace)
        return FAIL(STATUS_INPUT,
                    "%s: holds no events; they come from `profctl record --events` or perf.data",
                    invocation->operands.items[0]);
    TRY(invocation_require_clean(invocation));
    TRY(events_summarize(&summary, &invocation->arena, trace));
    (is_json ? events_write_json : events_write_text)(invocation->output, &summary, limit);
    return STATUS_OK;
}

enum status show_events(struct invocation *invocation, struct loaded *loaded)
{
    for (const struct flag *flag = filter_flags.flags; flag->name; flag++)
        if (flag_given(invocation, flag->name))
            return FAIL(STATUS_USAGE,
                        "--%s would part calls from their returns in --events; narrow it with "
                        "--where, --since or --until",
                        flag->name);
    struct profile storage = {0};
    enum status status = show_trace(invocation, &loaded->dataset, &storage);
    profile_deinit(&storage);
    return status;
}
