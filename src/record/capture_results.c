/* The results that the program prints, or writes into $PROFCTL_RUN_DIR. A lone run writes into the
 * run directory itself. With --runs each has a folder of its own, and what it left there and
 * printed is reduced to one sample for record.jsonl, since repetitions inside one process share its
 * luck. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/path.h"
#include "io/directory.h"
#include "record/capture.h"
#include "record/directory.h"
#include "run/load.h"

#define RUNS_FOLDER_NAME "record-runs"

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)options;
    return !is_attached(recording);
}

static enum status check(const struct record_options *options, struct recording *recording)
{
    return options->overwrites ? STATUS_OK
                               : run_directory_require_absent(recording, RUNS_FOLDER_NAME);
}

static enum status open_results(const struct record_options *options, struct recording *recording)
{
    const char *path;
    TRY(run_directory_path(recording, RUNS_FOLDER_NAME, &path));
    return options->overwrites ? directory_remove(path) : STATUS_OK;
}

static enum status prepare(struct trial *trial)
{
    const struct recording *recording = trial->recording;
    const char *folder = recording->directory, *entry;
    char absolute[PATH_MAX];
    if (trial->is_warmup)
        TRY(arena_format(&trial->arena, &folder, "%s/" RUNS_FOLDER_NAME "/warmup", folder));
    else if (trial->options->run_count > 1)
        TRY(arena_format(&trial->arena, &folder, "%s/" RUNS_FOLDER_NAME "/%" PRIu64, folder,
                         recording->run_count + 1));
    TRY(directory_make(folder));
    if (!realpath(folder, absolute))
        return FAIL(STATUS_LIMIT, "%s: cannot be reached: %s", folder, strerror(errno));
    trial->results.folder = folder;
    TRY(arena_format(&trial->arena, &entry, "PROFCTL_RUN_DIR=%s", absolute));
    return ARRAY_PUSH(&trial->arena, trial->plan.environment, entry);
}

/* A series that `known` has is an echo of it. */
static enum status add_series(struct arena *arena, struct benchmarks *to,
                              const struct benchmarks *added, const struct benchmarks *known)
{
    ARRAY_EACH (series, added->series)
        TRY(benchmarks_find(known, series) ? STATUS_OK : benchmarks_add_series(arena, to, series));
    return STATUS_OK;
}

static enum status add_sources(struct arena *arena, struct benchmarks *to, const struct run *run,
                               const struct benchmarks *known)
{
    ARRAY_EACH (source, run->sources) {
        TRY(add_series(arena, to, &(*source)->benchmarks, known));
        TRY(add_series(arena, to, &(*source)->row_benchmarks, known));
    }
    return STATUS_OK;
}

static enum status read_written(struct trial *trial)
{
    SCRATCH_LOADED(loaded);
    struct recording *recording = trial->recording;
    struct read_options options = {.skips_profiles = true};
    TRY(load_inputs(&loaded, &options, &trial->results.folder, 1));
    trial->results.witness = run_witness(&loaded.run, &(const struct source *){0});
    ARRAY_EACH (each, loaded.run.sources) {
        const struct source *source = *each;
        if (is_damaged(&source->damage) && !source->is_console && !trial->results.damage)
            TRY(arena_format(&trial->arena, &trial->results.damage, "%s: %s", source->path,
                             source->damage.first));
        if (source->allocations.known && !recording->last_run.allocations.known)
            recording->last_run.allocations = source->allocations;
        if (source->profile && !source->allocations.known && recording->run_count == 1)
            note(trial->options->read.diagnostics,
                 "%s: each run's profile stays in its folder; to read them, name them as operands",
                 source->path);
    }
    return add_sources(&trial->arena, &trial->results.written, &loaded.run,
                       &(struct benchmarks){0});
}

/* Quietly: ingest speaks of what is wrong with the output that stays. */
static enum status read_printed(struct trial *trial)
{
    static const char *const names[] = {STDOUT_FILE_NAME, STDERR_FILE_NAME};
    SCRATCH_RUN(run);
    struct read_options options = {.skips_profiles = true};
    TRY(run_directory_start_log(trial->recording));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct artifact artifact = {0};
        TRY(path_join(&run.arena, slice_of(trial->recording->directory), slice_of(names[i]),
                      &artifact.path));
        enum status status = artifact_read(&artifact, &options, &run);
        artifact_close(&artifact);
        TRY(status);
    }
    return add_sources(&trial->arena, &trial->results.printed, &run, &trial->results.written);
}

/* --force leaves the program's own files, and a program that appends would mix two runs in one. */
static enum status warn_if_appended(struct trial *trial, const struct artifact *old,
                                    uint64_t old_hash)
{
    SCRATCH_INPUT(now);
    struct slice bytes;
    uint64_t old_bytes = old->input.size_bytes;
    if (old_bytes == 0 || input_open(&now, old->path, NULL) != STATUS_OK ||
        now.size_bytes <= old_bytes)
        return STATUS_OK;
    TRY(input_load(&now, &bytes));
    if (hash_bytes(bytes.data, old_bytes) == old_hash)
        warning(
            trial->options->read.diagnostics,
            "%s: starts with all that the earlier run wrote, which so counts as this run's; if the "
            "program appends to it, remove it before recording",
            old->path);
    return STATUS_OK;
}

static enum status stop(struct trial *trial)
{
    const struct recording *recording = trial->recording;
    const char *parent;
    for (uint32_t i = 0; i < recording->leftovers.count && recording->run_count == 1; i++)
        TRY(warn_if_appended(trial, &recording->leftovers.items[i],
                             recording->files.items[i].hash));
    if (!trial->is_warmup && trial->options->run_count == 1)
        return STATUS_OK;
    TRY(trial->is_warmup ? directory_remove(trial->results.folder) : STATUS_OK);
    if (!trial->is_warmup && rmdir(trial->results.folder) != 0 && errno != ENOENT)
        TRY(read_written(trial));
    TRY(arena_format(&trial->arena, &parent, "%s/" RUNS_FOLDER_NAME, recording->directory));
    rmdir(parent);
    return trial->is_warmup ? STATUS_OK : read_printed(trial);
}

const struct capture results_capture = {is_wanted,          .joins_warmups = true,
                                        .check = check,     .open = open_results,
                                        .prepare = prepare, .stop = stop};
