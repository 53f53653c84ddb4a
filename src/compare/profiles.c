/* The runs that watch a program, and so are kept apart from those that time it. */
#include <inttypes.h>
#include <unistd.h>

#include "base/path.h"
#include "base/time.h"
#include "compare/contest.h"
#include "formats/save.h"
#include "io/file.h"
#include "record/record.h"

enum {
    FREQUENCY_HZ = 1999,
    STACK_BYTES = 32 * 1024,
    /* Of each side: enough samples to find a function that adds 5% to the whole. */
    PROFILED_SECONDS = 3,
    PROFILED_RUNS_MAX = 300,
    STEADY_COUNT_RUNS = 2,
    VARYING_COUNT_RUNS = 8,
};

#define COUNTS_FILE_NAME "instructions.pb.gz"

/* What one call of record_all() leaves. */
struct watched {
    struct recording recordings[SIDE_COUNT];
};

static void watched_deinit(struct watched *watched)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        recording_deinit(&watched->recordings[side]);
}

static enum status require_success(struct contest *contest, enum side side,
                                   const struct recording *recording)
{
    struct launch launch = {.wait_status = recording->last_run.wait_status};
    TRY(path_join(&contest->arena, slice_of(recording->directory), SLICE(STDOUT_FILE_NAME),
                  &launch.output_paths[0]));
    TRY(path_join(&contest->arena, slice_of(recording->directory), SLICE(STDERR_FILE_NAME),
                  &launch.output_paths[1]));
    return contest_blame_side(
        contest, side, launch_require_success(&launch, "while it was profiled, the command"));
}

static enum status record_sides(struct contest *contest, struct record_options options,
                                struct watched *watched)
{
    struct launcher *launcher = &contest->workspace->launcher;
    options.read = contest->options->read;
    options.overwrites = true;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct contender *contender = &contest->sides[side];
        watched->recordings[side] = (struct recording){
            .command = contender->command, .working_directory = contender->working_directory};
        TRY(arena_format(&contest->arena, &watched->recordings[side].directory, "%s-watched",
                         contender->directory));
    }
    int exit_code = 0;
    off_t input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    launcher_pause(launcher);
    enum status status = record_all(&options, watched->recordings, SIDE_COUNT, &exit_code);
    lseek(STDIN_FILENO, input_offset, SEEK_SET);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        if (exit_code == 128 + stop_signals[i])
            raise(stop_signals[i]);
    TRY(launcher_resume(launcher));
    TRY(status);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        TRY(require_success(contest, side, &watched->recordings[side]));
    return STATUS_OK;
}

static enum status side_file(struct contest *contest, enum side side, const char *name,
                             const char **path)
{
    return path_join(&contest->arena, slice_of(contest->sides[side].directory), slice_of(name),
                     path);
}

/* The latest totals stand in the source, and so do not count among its series. */
static enum status take_totals(struct contender *contender, const struct allocation_totals *totals,
                               bool *varies)
{
    struct allocation_totals *latest = &contender->samples->allocations;
    for (enum allocation_metric i = 0; i < ALLOCATION_METRIC_COUNT; i++) {
        struct benchmark like = {.name = SLICE(ALLOCATION_TRACE_NAME),
                                 .metric = slice_of(allocation_metric_name(i)),
                                 .unit = slice_of(allocation_metric_unit(i))};
        if (!allocation_metric_is_known(latest, i))
            continue;
        *varies |= latest->values[i] != totals->values[i];
        TRY(benchmarks_add_sample(&contender->run.arena, &contender->samples->benchmarks, &like,
                                  (double)latest->values[i]));
    }
    *latest = *totals;
    return STATUS_OK;
}

enum status contest_measure_allocations(struct contest *contest)
{
    bool varies = false;
    for (int round = 0; round < (varies ? VARYING_COUNT_RUNS : STEADY_COUNT_RUNS); round++) {
        SCOPED(watched_deinit) struct watched watched = {0};
        TRY(record_sides(
            contest, (struct record_options){.wants_allocations = true, .run_count = 1}, &watched));
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const char *from, *to;
            TRY(take_totals(&contest->sides[side], &watched.recordings[side].last_run.allocations,
                            &varies));
            TRY(path_join(&contest->arena, slice_of(watched.recordings[side].directory),
                          SLICE(HEAP_FILE_NAME), &from));
            TRY(side_file(contest, side, HEAP_FILE_NAME, &to));
            TRY(copy_file(&contest->arena, from, to));
        }
    }
    return STATUS_OK;
}

/* Merges `paths` into one profile in the side's directory, which says how many runs it sums. */
static enum status save_profile(struct contest *contest, enum side side, text_array paths,
                                uint64_t run_count, const char *name)
{
    SCRATCH_LOADED(loaded);
    SCRATCH_ANSWER(answer);
    const struct format *format;
    const char *path, *comment;
    struct read_options options = contest->options->read;
    options.diagnostics = options.symbolize.diagnostics = NULL; /* recording has said it all */
    TRY(load_inputs(&loaded, &options, paths.items, paths.count));
    TRY(query_select(&(struct query){.keeps_form = true}, &loaded.run, &answer));
    if (!answer.profile)
        return STATUS_OK;
    TRY(answer_edit(&answer));
    TRY(arena_format(&contest->arena, &comment, RUN_COUNT_COMMENT "%" PRIu64, run_count));
    TRY(profile_add_comment(answer.editable, comment));
    TRY(side_file(contest, side, name, &path));
    TRY(format_find_writer(NULL, path, &format));
    return save_file(format, (struct writing){.profile = answer.profile}, path, false);
}

static enum status profile_instructions(struct contest *contest)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        text_array paths;
        if (contest->sides[side].launch.counts_instructions)
            TRY(contest_count_with_valgrind(contest, side));
        TRY(contest_list_counts(contest, side, &paths));
        TRY(save_profile(contest, side, paths, 1, COUNTS_FILE_NAME));
    }
    return STATUS_OK;
}

static enum status profile_cpu(struct contest *contest)
{
    SCOPED(watched_deinit) struct watched watched = {0};
    const uint64_t *base = contest->sides[SIDE_BASE].launch.metrics,
                   *new = contest->sides[SIDE_NEW].launch.metrics;
    uint64_t for_samples =
        PROFILED_SECONDS * NANOSECONDS_PER_SECOND / MAX(new[PROCESS_CPU_TIME], 1) + 1;
    uint64_t for_time =
        contest->options->time_limit_ns / 3 / MAX(base[PROCESS_TIME] + new[PROCESS_TIME], 1) + 1;
    uint64_t run_count = MIN(MIN(for_samples, for_time), PROFILED_RUNS_MAX);
    TRY(record_sides(contest,
                     (struct record_options){.wants_cpu = true,
                                             .run_count = run_count,
                                             .frequency_hz = FREQUENCY_HZ,
                                             .stack_bytes = STACK_BYTES},
                     &watched));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const char *path;
        TRY(path_join(&contest->arena, slice_of(watched.recordings[side].directory),
                      SLICE(CPU_FILE_NAME), &path));
        TRY(save_profile(contest, side, (text_array){&path, 1}, run_count, CPU_FILE_NAME));
    }
    return STATUS_OK;
}

enum status contest_profile(struct contest *contest, bool wants_cpu)
{
    static const char *const names[] = {HEAP_FILE_NAME, CPU_FILE_NAME, COUNTS_FILE_NAME};
    if (wants_cpu)
        TRY(contest->valgrind ? profile_instructions(contest) : profile_cpu(contest));
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const char *paths[COUNT_OF(names)];
        size_t count = 0;
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            TRY(side_file(contest, side, names[i], &paths[count]));
            count += file_exists(paths[count]);
        }
        struct loaded *loaded = &contest->sides[side].profiles;
        TRY(count > 0
                ? load_inputs(loaded, &(struct read_options){.symbolize = {.is_disabled = true}},
                              paths, count)
                : STATUS_OK);
        TRY(query_select(&(struct query){0}, &loaded->run, &contest->answers[side]));
    }
    return STATUS_OK;
}
