#include "record/record.h"

#include <inttypes.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"
#include "record/capture.h"
#include "record/directory.h"
#include "record/streams.h"

/* All that can be refused is refused before any directory is touched. */
static enum status check_recording(const struct record_options *options,
                                   struct recording *recording)
{
    TRY(program_find(&recording->arena, recording->working_directory, recording->command.items[0],
                     &recording->program_path));
    struct program_traits traits = {0};
    if (needs_preload(options))
        traits = program_inspect(recording->program_path);
    if (options->wants_allocations && traits.is_static)
        return FAIL(STATUS_INPUT,
                    "%s: is statically linked, so its allocations cannot be counted; link it "
                    "dynamically, or leave --alloc out",
                    recording->program_path);
    if (traits.is_static)
        return FAIL(STATUS_INPUT,
                    "%s: is statically linked, so a timer cannot sample it; link it dynamically, "
                    "or allow perf_event_open",
                    recording->program_path);
    if (options->wants_allocations && traits.own_heap)
        warning(options->read.diagnostics,
                "%s: has %s built in, and what it allocates there is not counted",
                recording->program_path, traits.own_heap);
    return options->overwrites ? STATUS_OK : run_directory_require_free(recording);
}

static enum status begin_recording(const struct record_options *options,
                                   struct recording *recording)
{
    TRY(run_directory_clear(options, recording));
    if (!is_sampled(options))
        return STATUS_OK;
    TRY(profile_init(&recording->cpu));
    recording->facts = (struct trace_facts){.sample_frequency_hz = options->frequency_hz,
                                            .has_ptrace_cost = options->wants_syscalls};
    if (!options->uses_timer)
        TRY(sampler_open(options, recording));
    if (!options->wants_events)
        return STATUS_OK;
    struct trace_spool *spool;
    TRY(ARENA_NEW(&recording->arena, spool, 1));
    TRY(trace_spool_open(spool));
    recording->spool = spool;
    return STATUS_OK;
}

static void choose_sampling(struct record_options *options)
{
    struct diagnostics *diagnostics = options->read.diagnostics;
    if (!is_sampled(options))
        return;
    int error = options->uses_timer ? 0 : streams_probe();
    if (error != 0)
        note(diagnostics,
             "perf_event_open is not available (%s), so the CPU is sampled with a timer instead",
             strerror(error));
    options->uses_timer |= error != 0;
    if (options->uses_timer && options->wants_events)
        warning(diagnostics, "without perf_event_open the trace has no context switches and no "
                             "page faults");
}

static void shuffle(size_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t random;
        if (getrandom(&random, sizeof random, 0) != sizeof random)
            random = hash_integer(clock_ns(CLOCK_MONOTONIC));
        size_t other = random % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

static enum status run_rounds(struct capture_tools *tools, struct recording *recordings,
                              size_t count, int *exit_code)
{
    const struct record_options *options = tools->options;
    size_t *order;
    TRY(ARENA_NEW(&tools->arena, order, count));
    tools->is_repeated = count > 1 || options->run_count > 1;
    tools->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    for (uint64_t round = 0; round < options->run_count; round++) {
        shuffle(order, count);
        for (size_t i = 0; i < count; i++) {
            struct recording *recording = &recordings[order[i]];
            progress(options->read.diagnostics, "running", round * count + i,
                     options->run_count * count);
            enum status status = capture_run(tools, recording);
            *exit_code = spawn_exit_code(recording->last_run.wait_status);
            TRY(status);
            relay_take(&tools->relay, 0);
            bool is_last = round + 1 == options->run_count && i + 1 == count;
            if (*exit_code == 0 && tools->relay.stop_signal != 0 && !is_last)
                *exit_code = 128 + tools->relay.stop_signal;
            if (*exit_code != 0)
                return STATUS_OK;
        }
    }
    return STATUS_OK;
}

static enum status run_and_save(struct capture_tools *tools, struct recording *recordings,
                                size_t count, int *exit_code)
{
    const struct record_options *options = tools->options;
    if (needs_preload(options))
        TRY(preload_install(&tools->preload, &tools->arena));
    for (size_t i = 0; i < count; i++)
        TRY(begin_recording(options, &recordings[i]));
    TRY(run_rounds(tools, recordings, count, exit_code));
    for (size_t i = 0; i < count; i++) {
        if (recordings[i].sampler)
            TRY(sampler_finish(recordings[i].sampler));
        if (recordings[i].run_count > 0)
            TRY(run_directory_save_profiles(options, &recordings[i]));
        if (recordings[i].run_count < options->run_count && options->run_count * count > 1)
            warning(options->read.diagnostics, "%s: stopped after %" PRIu64 " of %" PRIu64 " runs",
                    recordings[i].directory, recordings[i].run_count, options->run_count);
    }
    return STATUS_OK;
}

enum status record_all(struct record_options *options, struct recording *recordings, size_t count,
                       int *exit_code)
{
    choose_sampling(options);
    for (size_t i = 0; i < count; i++)
        TRY(check_recording(options, &recordings[i]));
    struct capture_tools tools = {.options = options};
    TRY(relay_open(&tools.relay));
    enum status status = spawner_open(&tools.spawner);
    if (status == STATUS_OK) {
        status = run_and_save(&tools, recordings, count, exit_code);
        spawn_cancel(&tools.spawner);
    }
    preload_remove(&tools.preload);
    relay_close(&tools.relay);
    arena_deinit(&tools.arena);
    return status;
}

void recording_deinit(struct recording *recording)
{
    sampler_close(recording->sampler);
    if (recording->spool)
        trace_spool_close(recording->spool);
    profile_deinit(&recording->cpu);
    profile_deinit(&recording->heap);
    arena_deinit(&recording->arena);
}
