/* heap.pb.gz, from what the preloaded library counted. */
#include "record/capture.h"
#include "record/saving.h"

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)recording;
    return options->wants_allocations;
}

static enum status check(const struct record_options *options, struct recording *recording)
{
    struct program_traits traits = program_inspect(recording->program_path);
    if (traits.is_static)
        return FAIL(STATUS_INPUT,
                    "%s: is statically linked, so its allocations cannot be counted; link it "
                    "dynamically, or leave --alloc out",
                    recording->program_path);
    TRY(program_require_preloadable(recording->program_path, true));
    if (traits.own_heap)
        warning(options->read.diagnostics,
                "%s: has %s built in, and what it allocates there is not counted",
                recording->program_path, traits.own_heap);
    return STATUS_OK;
}

static enum status stop(struct trial *trial)
{
    bool is_counted;
    TRY(trial_check_ledger(trial, &is_counted));
    return is_counted ? ledger_read_heap(&trial->ledger, trial->options, trial->recording)
                      : STATUS_OK;
}

static enum status save(const struct record_options *options, struct recording *recording)
{
    if (!recording->last_run.allocations.known)
        return STATUS_OK;
    TRY(recording_symbolize(options, recording, &recording->heap));
    return recording_save_profile(options, recording, &recording->heap, HEAP_FILE_NAME);
}

const struct capture heap_capture = {is_wanted, .check = check, .prepare = trial_preload,
                                     .stop = stop, .save = save};
