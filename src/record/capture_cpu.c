/* cpu.pb.gz. Its samples, which a trace has too, are held against the kernel's own count of the CPU
 * time. */
#include <inttypes.h>
#include <stdio.h>

#include "base/time.h"
#include "record/capture.h"
#include "record/commands.h"
#include "record/missing_time.h"
#include "record/overhead.h"
#include "record/saving.h"

enum {
    MISSING_WARNING_PERCENT = 10,
    /* Less than both of these is the rounding of a short run. */
    MISSING_ALLOWED_PERIODS = 10,
    MISSING_ALLOWED_MS = 30,
    WAITING_NOTE_AFTER_MS = 100,
};

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)recording;
    return options->wants_cpu || options->wants_events;
}

static bool is_cpu_alone(const struct record_options *options)
{
    return !options->wants_wall && !options->wants_events;
}

/* On a busy machine a program is off the CPU without waiting for anything of its own. */
static enum status drain(struct trial *trial)
{
    char buffer[128];
    if (!is_cpu_alone(trial->options) || is_attached(trial->recording))
        return STATUS_OK;
    struct slice counts = proc_read(trial->processes.items[0], "schedstat", buffer, sizeof buffer);
    slice_take_word(&counts);
    slice_to_decimal(slice_take_word(&counts), &trial->queued_ns);
    return STATUS_OK;
}

static enum status stop(struct trial *trial)
{
    const struct recording *recording = trial->recording;
    uint64_t time_ns = recording->last_run.metrics[PROCESS_TIME];
    uint64_t busy_ns = recording->last_run.metrics[PROCESS_CPU_TIME];
    if (is_cpu_alone(trial->options) && recording->run_count == 1 &&
        time_ns > WAITING_NOTE_AFTER_MS * 1000000ULL && busy_ns + trial->queued_ns < time_ns / 2)
        note(trial->options->read.diagnostics,
             "%s: the program used the CPU for %s of its %s, so the profile leaves out most of "
             "its time; --wall shows where it waits",
             recording->directory, format_quantity((double)busy_ns, SLICE("ns")).text,
             format_quantity((double)time_ns, SLICE("ns")).text);
    return STATUS_OK;
}

/* A profile of cycles stands for one period with each sample. */
static uint64_t sampled_ns(const struct recording *recording, uint64_t period_ns)
{
    const struct profile *profile = &recording->cpu;
    uint32_t column;
    uint64_t sum_ns = 0;
    if (!profile_find_sample_type(profile, SLICE("cpu"), &column))
        return recording->sample_count * period_ns;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        sum_ns += (uint64_t)profile_values(profile, i)[column];
    return sum_ns;
}

static enum status account(const struct record_options *options, struct recording *recording)
{
    uint64_t period_ns = NANOSECONDS_PER_SECOND / options->frequency_hz;
    uint64_t used_ns = recording->cpu_use.total_ns;
    uint64_t missing_ns = used_ns - MIN(used_ns, sampled_ns(recording, period_ns));
    if (missing_ns <= MAX(MISSING_ALLOWED_PERIODS * period_ns, MISSING_ALLOWED_MS * 1000000ULL) ||
        100 * missing_ns <= MISSING_WARNING_PERCENT * used_ns)
        return STATUS_OK;
    const char *text;
    TRY(arena_format(&recording->arena, &text,
                     "%.0f%% of the CPU time (%s of %s) is not in the profile: %s",
                     100.0 * (double)missing_ns / (double)used_ns,
                     format_quantity((double)missing_ns, SLICE("ns")).text,
                     format_quantity((double)used_ns, SLICE("ns")).text,
                     explain_missing_time(options, recording, missing_ns)));
    warning(options->read.diagnostics, "%s: %s", recording->directory, text);
    return profile_add_comment(&recording->cpu, text);
}

static enum status save(const struct record_options *options, struct recording *recording)
{
    char text[64];
    if (!recording_has_samples(recording))
        return STATUS_OK;
    snprintf(text, sizeof text, "%" PRIu64 " samples were lost", recording->lost_samples);
    TRY(recording->lost_samples > 0 ? profile_add_comment(&recording->cpu, text) : STATUS_OK);
    TRY(account(options, recording));
    if (!options->wants_cpu)
        return STATUS_OK;
    TRY(needs_preload(options) ? overhead_fold(&recording->cpu) : STATUS_OK);
    TRY(commands_label(recording, &recording->cpu));
    return recording_save_profile(options, recording, &recording->cpu, CPU_FILE_NAME);
}

const struct capture cpu_capture = {is_wanted, .drain = drain, .stop = stop, .save = save};
