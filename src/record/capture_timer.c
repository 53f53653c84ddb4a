/* CPU samples from the preloaded library's timer, where perf_event_open is denied. */
#include "record/capture.h"
#include "record/saving.h"

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)recording;
    return is_timed(options);
}

static enum status check(const struct record_options *options, struct recording *recording)
{
    if (program_inspect(recording->program_path).is_static)
        return FAIL(STATUS_INPUT,
                    "%s: is statically linked, so a timer cannot sample it; link it dynamically, "
                    "or allow perf_event_open",
                    recording->program_path);
    return program_require_preloadable(recording->program_path, options->wants_allocations);
}

static enum status stop(struct trial *trial)
{
    if (!trial->options->wants_allocations) /* else the heap's capture has checked */
        TRY(trial_check_ledger(trial, &(bool){0}));
    return ledger_read_ticks(&trial->ledger, trial->options, trial->recording);
}

static enum status save(const struct record_options *options, struct recording *recording)
{
    return recording_symbolize(options, recording, &recording->cpu);
}

const struct capture timer_capture = {is_wanted, .check = check, .prepare = trial_preload,
                                      .stop = stop, .save = save};
