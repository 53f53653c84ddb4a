#include "cli/compare.h"

#include "analyze/headline.h"
#include "cli/sides.h"
#include "cli/terminal.h"
#include "write/checks.h"

static const struct printers printers = {checks_write_text, checks_write_json};

static bool is_same_build(const struct planned *a, const struct planned *b)
{
    bool is_same = a->build.count == b->build.count &&
                   slice_equal(slice_of(a->build_directory), slice_of(b->build_directory));
    for (uint32_t i = 0; is_same && i < a->build.count; i++)
        is_same = strcmp(a->build.items[i], b->build.items[i]) == 0;
    return is_same;
}

/* Each workload is built just before it runs, since two builds may make the same file. */
static enum status move_into_checkouts(struct workspace *workspace, struct planned *planned,
                                       bool is_built)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        struct contender *contender = &planned->contest.sides[side];
        const char *home = contender->working_directory, *directory;
        progress(workspace->diagnostics, "building", side, SIDE_COUNT);
        if (planned->build.count > 0 && !is_built) {
            TRY(workspace_map(workspace, side, planned->build_directory, &directory));
            TRY(contest_blame_side(
                &planned->contest, side,
                workspace_run(workspace, directory, planned->build, "the build")));
        }
        TRY(workspace_map(workspace, side, home, &contender->working_directory));
        TRY(workspace_supply(workspace, side, contender->command, home,
                             contender->working_directory));
    }
    return STATUS_OK;
}

static enum status run_contests(struct invocation *invocation, struct workspace *workspace,
                                struct plan *plan)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    TRY(flags->git ? workspace_check_out(workspace, flags->git) : STATUS_OK);
    ARRAY_EACH (planned, plan->contests) {
        planned->contest.workspace = workspace;
        if (flags->git)
            TRY(move_into_checkouts(workspace, planned,
                                    planned > plan->contests.items &&
                                        is_same_build(planned - 1, planned)));
        TRY(contest_hold(&planned->contest, &invocation->arena, &planned->results));
        for (enum side side = 0; flags->keep && side < SIDE_COUNT; side++) {
            const char *directory;
            TRY(compare_kept_directory(invocation, plan, &planned->contest, side, &directory));
            TRY(contest_keep(&planned->contest, side, directory));
        }
    }
    return STATUS_OK;
}

/* Several workloads make one report, in which each is a package. */
static enum status join_results(struct arena *arena, const struct plan *plan,
                                const struct planned *lead, struct check_results *all)
{
    *all = (struct check_results){.method = lead->results.method};
    TRY(arena_format(arena, &all->headline, "%s: %s", lead->contest.name, lead->results.headline));
    ARRAY_EACH (planned, plan->contests) {
        ARRAY_EACH (check, planned->results.checks) {
            const char *package;
            TRY(arena_format(arena, &package, "%s%s%.*s", planned->contest.name,
                             check->package.length ? "/" : "", SLICE_FORMAT(check->package)));
            check->package = slice_of(package);
            TRY(check_add(arena, all, *check));
        }
        ARRAY_EACH (table, planned->results.growth) {
            table->workload = planned->contest.name;
            TRY(ARRAY_PUSH(arena, all->growth, *table));
        }
        if (all->method != planned->results.method)
            all->method = "mixed";
    }
    return STATUS_OK;
}

static enum status choose_flame_graph(const struct contest *contest, struct writing *writing)
{
    struct slice type;
    writing->base_profile = contest->answers[SIDE_BASE].profile;
    writing->profile = contest->answers[SIDE_NEW].profile;
    if (!writing->profile || !writing->base_profile ||
        !find_common_sample_type(writing->base_profile, writing->profile, &type))
        return FAIL(STATUS_INPUT, "the sides gave no profiles to draw; write .md for the verdict");
    writing->view.naming.joins_homonyms = true;
    profile_find_sample_type(writing->profile, type, &writing->view.sample_type);
    return STATUS_OK;
}

static void name_revisions(const char *range, struct page_options *page)
{
    const char *dots = strstr(range, "..");
    page->base_name = dots ? slice_between(range, dots) : slice_of(range);
    page->new_name = slice_of(dots ? dots + strspn(dots, ".") : "working tree");
}

static enum status report(struct invocation *invocation, const struct plan *plan,
                          const struct format *format)
{
    const struct planned *lead = plan->contests.items;
    for (uint32_t i = 1; i < plan->contests.count; i++)
        lead = results_outrank(&plan->contests.items[i].results, &lead->results)
                   ? &plan->contests.items[i]
                   : lead;
    struct check_results results = lead->results;
    if (plan->contests.count > 1)
        TRY(join_results(&invocation->arena, plan, lead, &results));
    struct writing writing = {.checks = &results,
                              .workload = lead->contest.name ? lead->contest.name : "compare"};
    if (OWN_FLAGS(invocation)->git)
        name_revisions(OWN_FLAGS(invocation)->git, &writing.page);
    if (plan->options.wants_profiles)
        TRY(choose_flame_graph(&lead->contest, &writing));
    return verdict_write(invocation, &printers, format, writing);
}

/* A failure may quote a program's output. Prints all its lines but the last, which is main's. */
static enum status unfold_failure(struct arena *arena, enum status status)
{
    struct slice rest, line;
    TRY(arena_copy(arena, slice_of(failure_message()), &rest));
    while (slice_cut(rest, '\n', &line, &rest)) {
        TRY(arena_copy(arena, line, &line));
        terminal_error(line.data);
    }
    return FAIL(status, "%s", line.data);
}

static enum status run(struct invocation *invocation)
{
    struct format own;
    const struct format *format;
    struct plan plan = {0};
    struct workspace workspace;
    TRY(outcome_format(invocation, &printers,
                       (const char *const[]){"markdown", "junit", "html", NULL}, &own, &format));
    TRY(compare_plan(invocation, &plan));
    plan.options.wants_profiles = format && format->needs_profile;
    TRY(workspace_open(&workspace, invocation->diagnostics));
    enum status status = run_contests(invocation, &workspace, &plan);
    int stop_signal = workspace_close(&workspace);
    terminal_clear_progress();
    if (stop_signal != 0) {
        invocation->program_status = 128 + stop_signal;
        status = STATUS_CLOSED;
    }
    if (status == STATUS_INPUT)
        status = unfold_failure(&invocation->arena, status);
    if (status == STATUS_OK)
        status = report(invocation, &plan, format);
    ARRAY_EACH (planned, plan.contests)
        contest_deinit(&planned->contest);
    return status;
}

static const struct flag_group side_flags = FLAG_GROUP(
    "What to compare",
    {"git", 0, "BASE[..NEW]", "two revisions; NEW is the working tree by default", OWN(git)},
    {"build", 0, "COMMAND", "a shell command that builds each revision", OWN(build)},
    {"config", 0, "FILE", "the catalog (default: profctl.json here or above)", OWN(config)});

static const struct flag_group measure_flags = FLAG_GROUP(
    "Measuring", {"method", 0, "METHOD", "auto (default), duet or interleaved", OWN(method)},
    {"max-time", 0, "TIME", "stop after this long without a clear answer (default: 60s)",
     OWN(max_time)},
    {"runs", 0, "N", "run exactly N pairs", OWN(runs)},
    {"instructions", 0, NULL, "judge by instruction count instead of time", OWN(instructions)},
    {"alloc", 0, NULL, "also gate the allocation metrics, from runs of their own", OWN(alloc)},
    {"keep", 0, "DIR", "leave DIR/base and DIR/new as run directories", OWN(keep)});

static const struct flag_group rule_flags = FLAG_GROUP(
    "Rules",
    {"threshold", 0, "[[GLOB:]METRIC=]PCT", "the change to allow (default: time=3%, counts 1%)",
     OWN(threshold)},
    {"skip", 0, "GLOB", "leave matching benchmarks out; repeatable", OWN(skip)},
    {"allow-inconclusive", 0, NULL, "pass a change that is too uncertain to judge",
     OWN(allow_inconclusive)},
    {"allow-missing", 0, NULL, "pass a benchmark that only the base prints", OWN(allow_missing)});

const struct command compare_command = {
    .name = "compare",
    .operands = "BASE NEW | [WORKLOAD... | -- COMMAND...]",
    .summary = "run two commands or revisions; exit 1 if the new one is slower",
    .description =
        "Runs both sides in pairs until the answer is clear, even on a noisy machine, and on\n"
        "a regression names the functions that grew. BASE and NEW are commands, each in quotes.\n"
        "With --git, both revisions run the command or the workloads, in copies of the tree.",
    .groups = GROUPS(&side_flags, &measure_flags, &rule_flags, &output_flags, &binary_flags),
    .examples = EXAMPLES(
        {"profctl compare './old input' './new input'", "two commands"},
        {"profctl compare --git main --build make -- ./app input", "the working tree against main"},
        {"profctl compare --git main parser -o report.md",
         "a workload of profctl.json, with a comment for a pull request"}),
    .operands_min = 0,
    .operands_max = OPERANDS_ANY,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
