/* The names of Python, JavaScript and Java functions, for the captures below. See runtime/. */
#include "record/capture.h"
#include "record/runtime/scout.h"

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)recording;
    return is_sampled(options);
}

static enum status open_runtimes(const struct record_options *options, struct recording *recording)
{
    struct scout *scout;
    TRY(ARENA_NEW(&recording->arena, scout, 1));
    TRY(ARENA_NEW(&recording->arena, recording->runtimes, 1));
    runtimes_init(recording->runtimes, !options->omits_runtime_flags);
    recording->runtimes->scout = scout;
    scout->runtimes = recording->runtimes;
    pthread_mutex_init(&scout->lock, NULL);
    return STATUS_OK;
}

static enum status prepare(struct trial *trial)
{
    return trial->options->omits_runtime_flags
               ? STATUS_OK
               : runtimes_environment(&trial->arena, &trial->plan.environment);
}

static enum status start(struct trial *trial)
{
    return scout_start(trial->recording->runtimes->scout, trial->recording->attached);
}

static enum status drain(struct trial *trial)
{
    return trial->recording->sampler ? STATUS_OK : scout_search(trial->recording->runtimes->scout);
}

static enum status stop(struct trial *trial)
{
    return scout_stop(trial->recording->runtimes->scout);
}

static void end(struct trial *trial)
{
    scout_stop(trial->recording->runtimes->scout);
}

/* The preloaded library's stacks were named from the perf maps as they stood. */
static enum status save(const struct record_options *options, struct recording *recording)
{
    TRY(runtimes_finish(recording->runtimes));
    runtimes_report(recording->runtimes, recording->directory, options->read.diagnostics);
    TRY(jit_drop_tier_marks(&recording->heap));
    return jit_drop_tier_marks(&recording->cpu);
}

static void close_runtimes(struct recording *recording)
{
    if (!recording->runtimes)
        return;
    arena_deinit(&recording->runtimes->scout->arena);
    runtimes_deinit(recording->runtimes);
}

const struct capture runtimes_capture = {
    is_wanted,      .open = open_runtimes, .prepare = prepare,
    .start = start, .drain = drain,        .stop = stop,
    .end = end,     .save = save,          .close = close_runtimes};
