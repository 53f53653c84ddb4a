#include "record/trial.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"
#include "record/capture.h"
#include "record/directory.h"
#include "record/target.h"

enum status trial_preload(struct trial *trial)
{
    const struct record_options *options = trial->options;
    if (trial->ledger.memory)
        return STATUS_OK;
    TRY(ledger_create(&trial->ledger, options->wants_allocations,
                      is_timed(options) ? NANOSECONDS_PER_SECOND / options->frequency_hz : 0));
    return preload_environment(&trial->tools->preload, &trial->ledger, &trial->arena,
                               &trial->plan.environment);
}

enum status trial_check_ledger(struct trial *trial, bool *is_counted)
{
    struct recording *recording = trial->recording;
    enum status status =
        ledger_check(&trial->ledger, trial->options, recording, trial->processes.items[0]);
    *is_counted = status == STATUS_OK;
    /* Ctrl-C can come between an exec and the loading of the library. */
    if (status != STATUS_INPUT || !WIFSIGNALED(recording->last_run.wait_status))
        return status;
    warning(trial->options->read.diagnostics,
            "%s: the program was killed, and profctl's library was not counting in it",
            recording->directory);
    return STATUS_OK;
}

static enum status start(struct trial *trial, const struct target *target)
{
    struct recording *recording = trial->recording;
    TRY(captures_prepare(trial));
    TRY(target->hold(trial));
    enum status status = captures_start(trial);
    if (status != STATUS_OK) {
        target->cancel(trial);
        return status;
    }
    /* An attached process is sampled from the moment that its events were enabled. */
    if (trial->start_ns == 0)
        trial->start_ns = clock_ns(CLOCK_MONOTONIC);
    if (recording->run_count == 0) {
        recording->cpu.time_ns =
            (int64_t)(clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - trial->start_ns));
        recording->start_ns = trial->start_ns;
    }
    target->release(trial);
    return STATUS_OK;
}

/* The last turn before the end of --duration is a short one. */
static int turn_ms(const struct trial *trial)
{
    uint64_t passed_ns = clock_ns(CLOCK_MONOTONIC) - trial->start_ns;
    uint64_t duration_ns = trial->options->duration_ns;
    if (trial->is_busy)
        return 0;
    return passed_ns < duration_ns
               ? (int)MIN(TRIAL_TURN_MS, (duration_ns - passed_ns) / 1000000 + 1)
               : TRIAL_TURN_MS;
}

static void watch(struct trial *trial, const struct target *target)
{
    do {
        bool is_sampling = !capture_has_failed(trial->recording, &sampler_capture);
        struct pollfd sources[] = {{trial->tools->relay.descriptor, POLLIN, 0},
                                   {trial->target_descriptor, POLLIN, 0},
                                   {is_sampling ? trial->sampler_descriptor : -1, POLLIN, 0}};
        poll(sources, COUNT_OF(sources), turn_ms(trial));
        captures_drain(trial);
    } while (!target->is_over(trial));
}

static enum status run_to_end(struct trial *trial)
{
    struct recording *recording = trial->recording;
    const struct target *target = target_of(recording);
    recording->last_run = (struct execution){0};
    TRY(start(trial, target));
    watch(trial, target);
    trial->end_ns = clock_ns(CLOCK_MONOTONIC);
    TRY(target->finish(trial));
    bool is_kept = !trial->is_warmup || recording->last_run.wait_status != 0;
    recording->run_count += is_kept;
    recording->cpu.duration_ns += is_kept ? (int64_t)recording->last_run.metrics[PROCESS_TIME] : 0;
    captures_stop(trial);
    return is_kept ? run_directory_log_run(recording, &trial->results) : STATUS_OK;
}

enum status trial_run(struct trial_tools *tools, struct recording *recording, bool is_warmup)
{
    struct trial trial = {tools,
                          tools->options,
                          recording,
                          is_warmup,
                          .plan = {.streams = {-1, -1, -1}},
                          .sampler_descriptor = -1,
                          .target_descriptor = -1};
    enum status status = run_to_end(&trial);
    captures_end(&trial);
    for (size_t i = 0; i < COUNT_OF(trial.plan.streams); i++)
        if (trial.plan.streams[i] >= 0)
            close(trial.plan.streams[i]);
    ledger_destroy(&trial.ledger);
    arena_deinit(&trial.arena);
    return status;
}
