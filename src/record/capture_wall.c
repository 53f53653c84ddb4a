/* wall.pb.gz: where each thread was, running or waiting, for all of its life. */
#include <stdio.h>

#include "base/sort.h"
#include "base/time.h"
#include "model/import.h"
#include "record/call_names.h"
#include "record/capture.h"
#include "record/commands.h"
#include "record/missing_time.h"
#include "record/overhead.h"
#include "record/sampler.h"
#include "record/saving.h"
#include "record/timesheet.h"
#include "record/waits.h"

#define UNSAMPLED_NAME "[running, not sampled]"
#define UNSEEN_NAME "[waiting, not sampled]"

enum {
    /* A long span becomes several samples, so that a stretch of time holds its share of it. */
    SLICE_MIN_MS = 10,
    SLICES_MAX = 10000,
    BARE_WARNING_PERCENT = 10,
    BARE_ALLOWED_MS = 30,
};

struct wall {
    struct timesheet sheet;
    struct waits waits;
    struct profile profile;
    uint64_t unsampled_ns, unseen_ns;
};

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)recording;
    return options->wants_wall;
}

static enum status open_wall(const struct record_options *options, struct recording *recording)
{
    TRY(ARENA_NEW(&recording->arena, recording->wall, 1));
    struct wall *wall = recording->wall;
    wall->waits.period_ns = NANOSECONDS_PER_SECOND / options->frequency_hz;
    wall->waits.stack_bytes = options->stack_bytes;
    wall->sheet =
        (struct timesheet){&recording->arena, sampler_tasks(recording->sampler),
                           wall->waits.period_ns, sampler_sees_kernel(recording->sampler)};
    TRY(sampler_add_lookout(recording->sampler, waits_lookout(&wall->waits)));
    return sampler_add_listener(recording->sampler, timesheet_listener(&wall->sheet));
}

/* A command's threads all have records of their birth. */
static enum status start(struct trial *trial)
{
    struct wall *wall = trial->recording->wall;
    ARRAY_EACH (process, trial->recording->attached) {
        pid_array threads = {0};
        TRY(proc_list_threads(&trial->arena, *process, &threads));
        ARRAY_EACH (thread, threads) {
            char name[64], buffer[1024];
            struct process_state state;
            snprintf(name, sizeof name, "task/%d/stat", *thread);
            if (!proc_parse_state(proc_read(*process, name, buffer, sizeof buffer), &state) ||
                state.letter == 'Z' || state.letter == 'X')
                continue;
            TRY(timesheet_add_thread(&wall->sheet, (uint32_t)*process, (uint32_t)*thread,
                                     state.letter == 'R', trial->start_ns));
            TRY(waits_add(&wall->waits, *process, *thread));
        }
    }
    return STATUS_OK;
}

static enum status stop(struct trial *trial)
{
    return timesheet_close(&trial->recording->wall->sheet, trial->end_ns);
}

static enum status push_text(struct profile *profile, const char *key, const char *text,
                             uint32_t *labels)
{
    struct label label = {0};
    TRY(profile_intern(profile, slice_of(text), &label.text));
    return profile_push_label(profile, key, label, labels);
}

static enum status label_span(struct profile *profile, int32_t call, uint32_t *labels)
{
    char number[32];
    const char *name = call == SPAN_NO_CALL ? "none"
                       : call < 0           ? "unknown"
                                            : call_name((uint32_t)call);
    if (!name)
        snprintf(number, sizeof number, "syscall_%d", call);
    if (call != SPAN_RUNNING)
        TRY(push_text(profile, "syscall", name ? name : number, labels));
    return push_text(profile, "state", call == SPAN_RUNNING ? "running" : "waiting", labels);
}

static enum status add_span(struct recording *recording, struct import *import,
                            const struct wall_span *span, uint64_t slice_ns)
{
    struct wall *wall = recording->wall;
    struct profile *profile = &wall->profile;
    bool is_running = span->call == SPAN_RUNNING;
    struct sample sample = {span->stack, span->labels,
                            (int64_t)(span->time_ns - MIN(span->time_ns, recording->start_ns))};
    TRY(import_stack(import, &sample.stack));
    TRY(import_labels(import, &sample.labels));
    TRY(label_span(profile, span->call, &sample.labels));
    *(is_running ? &recording->wall_running_ns : &recording->wall_waiting_ns) += span->length_ns;
    if (span->stack == 0) {
        uint32_t location;
        *(is_running ? &wall->unsampled_ns : &wall->unseen_ns) += span->length_ns;
        TRY(profile_add_named_location(profile, slice_of(is_running ? UNSAMPLED_NAME : UNSEEN_NAME),
                                       &location));
        TRY(profile_add_stack(profile, 0, location, &sample.stack));
    }
    for (uint64_t left_ns = span->length_ns; left_ns > 0;) {
        int64_t value = (int64_t)MIN(left_ns, slice_ns);
        TRY(profile_append_sample(profile, sample, &value));
        sample.time_ns += value;
        left_ns -= (uint64_t)value;
    }
    return STATUS_OK;
}

static enum status build(struct recording *recording)
{
    SCRATCH_ARENA(scratch);
    struct wall *wall = recording->wall;
    struct profile *profile = &wall->profile;
    struct import import;
    TRY(profile_init(profile));
    TRY(profile_add_sample_type(profile, SLICE("wall"), SLICE("nanoseconds")));
    profile->period_type = profile->sample_types.items[0];
    profile->period = (int64_t)wall->sheet.period_ns;
    profile->time_ns = recording->cpu.time_ns;
    profile->duration_ns = recording->cpu.duration_ns;
    TRY(import_init(&import, &scratch, &recording->cpu, profile));
    if (recording->cpu.mappings.count > 1) /* the program stays the first */
        TRY(import_mapping(&import, &(uint32_t){1}));
    TRY(ARRAY_SORT_BY_KEY(&scratch, wall->sheet.spans));
    uint64_t total_ns = 0;
    ARRAY_EACH (span, wall->sheet.spans)
        total_ns += span->length_ns;
    ARRAY_EACH (span, wall->sheet.spans)
        TRY(add_span(recording, &import, span,
                     MAX(SLICE_MIN_MS * 1000000ULL, total_ns / SLICES_MAX)));
    return STATUS_OK;
}

static void warn_of_bare(const struct record_options *options, const struct recording *recording,
                         uint64_t bare_ns, const char *row, const char *cause)
{
    uint64_t total_ns = recording->wall_running_ns + recording->wall_waiting_ns;
    if (bare_ns > BARE_ALLOWED_MS * 1000000ULL && 100 * bare_ns > BARE_WARNING_PERCENT * total_ns)
        warning(options->read.diagnostics,
                "%s: %.0f%% of the wall time has no stack, and is the row %s: %s",
                recording->directory, 100.0 * (double)bare_ns / (double)total_ns, row, cause);
}

static void account(const struct record_options *options, const struct recording *recording)
{
    const struct wall *wall = recording->wall;
    warn_of_bare(options, recording, wall->unsampled_ns, UNSAMPLED_NAME,
                 explain_missing_time(options, recording, wall->unsampled_ns));
    warn_of_bare(options, recording, wall->unseen_ns, UNSEEN_NAME,
                 wall->waits.refusal_count == 0
                     ? "its waits were over before they could be looked at; raise --frequency"
                 : proc_setting("kernel/yama/ptrace_scope", 0) > 1
                     ? "kernel.yama.ptrace_scope forbids looking into its threads; set it to 1"
                     : "its threads may not be looked into, as they are not dumpable or changed "
                       "their user; record as root");
}

static enum status save(const struct record_options *options, struct recording *recording)
{
    struct profile *profile = &recording->wall->profile;
    if (!recording_has_samples(recording))
        return STATUS_OK;
    TRY(build(recording));
    account(options, recording);
    TRY(needs_preload(options) ? overhead_fold(profile) : STATUS_OK);
    TRY(commands_label(recording, profile));
    return recording_save_profile(options, recording, profile, WALL_FILE_NAME);
}

static void close_wall(struct recording *recording)
{
    if (!recording->wall)
        return;
    waits_deinit(&recording->wall->waits);
    profile_deinit(&recording->wall->profile);
}

const struct capture wall_capture = {is_wanted,    .open = open_wall, .start = start,
                                     .stop = stop, .save = save,      .close = close_wall};
