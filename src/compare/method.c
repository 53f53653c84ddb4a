/* Finds out whether a duet would tell the truth: in the warm-up, and then from the duets. */
#include <math.h>

#include "base/time.h"
#include "compare/contest.h"

/* A side may sleep for this share of its CPU time, which is well under the default threshold. */
#define SLEEP_SHARE_MAX 0.015
#define PARALLEL_SHARE_MAX 0.1
/* In a duet, a side that sleeps this much waits for the other. */
#define BLOCKED_SHARE_MAX 0.2
/* A side that waits longer than the other in this share of the duets does so by design. */
#define LONGER_WAITS_SHARE 0.75

enum {
    DUET_CPU_MIN_NS = 50 * 1000 * 1000, /* some ten turns on the processor */
    LOOKS_MAX = 3,                      /* a first run may wait for a cold cache */
    /* A first duet that takes this much longer than the solo runs is stuck. */
    STUCK_FACTOR = 10,
    STUCK_SECONDS = 5,
};

const char *const method_names[] = {"auto", "duet", "interleaved", "instructions"};

struct warm_up {
    struct conduct conducts[SIDE_COUNT];
    const char *objection; /* to a duet, or null */
    enum side objector;
    bool blinds_duet; /* a duet would miss something, rather than be noisy */
};

static void object(struct warm_up *warm_up, enum side side, bool blinds_duet, const char *objection)
{
    if (warm_up->objection && (warm_up->blinds_duet || !blinds_duet))
        return;
    warm_up->objection = objection;
    warm_up->objector = side;
    warm_up->blinds_duet = blinds_duet;
}

static enum status inspect_output(struct contest *contest, enum side side, struct warm_up *warm_up)
{
    SCRATCH_ARENA(scratch);
    struct reported reported;
    TRY(contest_blame_side(contest, side,
                           contender_read_results(&contest->sides[side], &scratch, &reported)));
    contest->prints_results |= reported.results.series.count > 0;
    contest->design.is_harnessed |= reported.is_harnessed;
    ARRAY_EACH (series, reported.results.series) {
        struct benchmark cpu = {
            .package = series->package, .name = series->name, .metric = SLICE("cpu_time")};
        if ((slice_is(series->unit, "ns") || series->is_higher_better) &&
            (!benchmarks_find(&reported.results, &cpu) ||
             slice_contains(series->name, "/real_time") ||
             slice_contains(series->name, "/manual_time")))
            object(warm_up, side, true, "prints benchmarks that have only wall times");
    }
    return STATUS_OK;
}

static enum status warm_side(struct contest *contest, enum side side, struct warm_up *warm_up)
{
    struct launch launch = contest->sides[side].launch;
    struct conduct *conduct = launch.conduct = &warm_up->conducts[side];
    bool waits = true, is_worth_another = true;
    for (int look = 0; look < LOOKS_MAX && waits && is_worth_another; look++) {
        *conduct = (struct conduct){0};
        TRY(contest_run_alone(contest, side, &launch));
        uint64_t taken_ns = MAX(launch.metrics[PROCESS_TIME], launch.metrics[PROCESS_CPU_TIME]);
        contest->usual_ns = MAX(contest->usual_ns, taken_ns);
        waits =
            (double)conduct->asleep_ns > SLEEP_SHARE_MAX * (double)launch.metrics[PROCESS_CPU_TIME];
        is_worth_another = !conduct->has_threads && !warm_up->objection &&
                           contest->method <= METHOD_DUET &&
                           launch.metrics[PROCESS_TIME] < contest->options->time_limit_ns / 10;
    }
    memcpy(contest->sides[side].launch.metrics, launch.metrics, sizeof launch.metrics);
    if (conduct->has_threads)
        object(warm_up, side, true, "has threads");
    if ((double)conduct->parallel_ns > PARALLEL_SHARE_MAX * (double)conduct->seen_ns)
        object(warm_up, side, true, "runs several processes at once");
    TRY(inspect_output(contest, side, warm_up));
    if (launch.metrics[PROCESS_CPU_TIME] < DUET_CPU_MIN_NS &&
        conduct->asleep_ns < DUET_CPU_MIN_NS / 10)
        object(warm_up, side, false, "is too short for a duet");
    else if (waits)
        object(warm_up, side, true, "waits");
    return STATUS_OK;
}

/* The sides may collide on a file, a port or a lock. */
static enum status try_duet(struct contest *contest, struct warm_up *warm_up)
{
    struct launch launches[SIDE_COUNT];
    struct conduct conducts[SIDE_COUNT] = {0};
    uint64_t limit_ns = STUCK_SECONDS * NANOSECONDS_PER_SECOND;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        launches[side] = contest->sides[side].launch;
        launches[side].conduct = &conducts[side];
        limit_ns += STUCK_FACTOR * launches[side].metrics[PROCESS_TIME];
    }
    TRY(launch_all(&contest->workspace->launcher, (struct launch *[]){launches, launches + 1},
                   SIDE_COUNT, limit_ns));
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (launches[side].wait_status != 0 ||
            (double)conducts[side].asleep_ns > BLOCKED_SHARE_MAX * (double)conducts[side].seen_ns)
            object(warm_up, side, true, "cannot run beside the other");
    return STATUS_OK;
}

enum status contest_choose_method(struct contest *contest)
{
    struct diagnostics *diagnostics = contest->options->read.diagnostics;
    struct warm_up warm_up = {0};
    contest->method = contest->options->method;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        progress(diagnostics, "warming up", side, SIDE_COUNT);
        TRY(warm_side(contest, side, &warm_up));
    }
    if (write_same_file(&warm_up.conducts[SIDE_BASE], &warm_up.conducts[SIDE_NEW]))
        object(&warm_up, SIDE_NEW, true, "writes a file that the other writes too");
    if (contest->method == METHOD_AUTO && !warm_up.objection)
        TRY(try_duet(contest, &warm_up));
    const char *who = side_names[warm_up.objector];
    if (contest->method == METHOD_DUET && warm_up.objection)
        (warm_up.blinds_duet ? warning : note)(
            diagnostics, "the %s side %s, so a duet may mislead; use --method auto", who,
            warm_up.objection);
    if (contest->method == METHOD_AUTO && warm_up.objection)
        note(diagnostics, "the sides take turns, as the %s side %s", who, warm_up.objection);
    if (contest->method == METHOD_AUTO)
        contest->method = warm_up.objection ? METHOD_INTERLEAVED : METHOD_DUET;
    if (contest->method == METHOD_INSTRUCTIONS && contest->design.is_harnessed)
        warning(diagnostics, "a harness that picks its own number of iterations makes the count of "
                             "instructions meaningless; fix that number");
    return STATUS_OK;
}

static double asleep_ns(const struct launch *launch)
{
    return (double)launch->metrics[PROCESS_TIME] - (double)launch->metrics[PROCESS_CPU_TIME] -
           (double)launch->delay_ns;
}

/* On a busy machine the warm-up can blink and miss a short sleep. The scheduler counts them
 * all, but gives their length only for a lone thread. */
void contest_weigh_waits(struct contest *contest)
{
    const struct launch *base = &contest->sides[SIDE_BASE].launch;
    const struct launch *new = &contest->sides[SIDE_NEW].launch;
    bool is_by_length =
        base->wait_count == new->wait_count && base->delay_ns >= 0 && new->delay_ns >= 0;
    double excess = is_by_length ? asleep_ns(new) - asleep_ns(base)
                                 : (double)new->wait_count - (double)base->wait_count;
    if (fabs(excess) >
        (is_by_length ? SLEEP_SHARE_MAX * (double)base->metrics[PROCESS_CPU_TIME] : 0))
        contest->longer_waits[excess > 0 ? SIDE_NEW : SIDE_BASE]++;
}

bool contest_gives_up_duets(struct contest *contest)
{
    bool is_new = contest->longer_waits[SIDE_NEW] > contest->longer_waits[SIDE_BASE];
    enum side side = is_new ? SIDE_NEW : SIDE_BASE;
    if (contest->method != METHOD_DUET || contest->options->method != METHOD_AUTO ||
        contest->pair_count < TIMED_PAIRS_MIN ||
        (double)contest->longer_waits[side] < LONGER_WAITS_SHARE * (double)contest->pair_count)
        return false;
    note(contest->options->read.diagnostics,
         "the sides start again and take turns, as the %s side waits more than the other",
         side_names[side]);
    contest->method = METHOD_INTERLEAVED;
    return true;
}
