#include <wordexp.h>

#include "base/time.h"
#include "cli/compare.h"
#include "cli/inputs.h"
#include "cli/workload.h"
#include "io/directory.h"
#include "io/file.h"
#include "io/shortage.h"
#include "record/spawn.h"

enum {
    DEFAULT_SECONDS = 60,
    RUNS_MAX = 100000,
};

static enum status options_from_flags(struct invocation *invocation,
                                      struct contest_options *options)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    unsigned method = METHOD_AUTO;
    int64_t limit_ns = DEFAULT_SECONDS * NANOSECONDS_PER_SECOND;
    TRY(flag_choose("--method", flags->method,
                    (const char *const[]){"auto", "duet", "interleaved", NULL}, &method));
    if (flags->instructions && method != METHOD_AUTO)
        return FAIL(STATUS_USAGE,
                    "--method says how to time, and --instructions does not time; give one");
    if (flags->max_time &&
        (!time_parse_duration(slice_of(flags->max_time), &limit_ns) || limit_ns <= 0))
        return FAIL(STATUS_USAGE, "--max-time: '%s' is no duration; give one such as 30s or 5m",
                    flags->max_time);
    if (flags->runs.is_given && (flags->runs.value < 1 || flags->runs.value > RUNS_MAX))
        return FAIL(STATUS_USAGE, "--runs must be from 1 to %d", RUNS_MAX);
    if (flags->runs.is_given && flags->max_time)
        note(invocation->diagnostics,
             "--runs fixes the count, so --max-time bounds only the profiling");
    if (flags->runs.is_given && flags->runs.value == 1 && !flags->instructions)
        warning(invocation->diagnostics,
                "--runs 1: one pair gives no interval, so a time that passes "
                "may still have regressed; give 6 or more, or leave --runs out");
    if (flags->build && !flags->git)
        return FAIL(STATUS_USAGE, "--build needs --git BASE, which gives it two trees to build");
    *options = (struct contest_options){.method = flags->instructions ? METHOD_INSTRUCTIONS
                                                                      : (enum method)method,
                                        .run_count = count_or(flags->runs, 0),
                                        .time_limit_ns = (uint64_t)limit_ns,
                                        .wants_allocations = flags->alloc,
                                        .read = {.diagnostics = invocation->diagnostics}};
    return symbolize_options_from_flags(invocation, &options->read.symbolize);
}

static bool is_assignment(const char *word)
{
    size_t length = strcspn(word, "=/");
    return length > 0 && word[length] == '=';
}

static enum status split_words(struct arena *arena, const char *text, text_array *command)
{
    wordexp_t words;
    int error = wordexp(text, &words, WRDE_NOCMD);
    if (error == WRDE_NOSPACE)
        return fail_for_memory("wordexp");
    if (error == WRDE_SYNTAX)
        return FAIL(STATUS_USAGE, "'%s': a quote or a bracket is left open", text);
    if (error != 0)
        return FAIL(STATUS_USAGE,
                    "'%s': is run without a shell, so it has no pipes, redirections or "
                    "substitutions; quote the character, or write \"sh -c '...'\"",
                    text);
    enum status status = words.we_wordc > 0 ? STATUS_OK : FAIL(STATUS_USAGE, "a command is empty");
    if (status == STATUS_OK && is_assignment(words.we_wordv[0]))
        status = ARRAY_PUSH(arena, *command, "env");
    for (size_t i = 0; i < words.we_wordc && status == STATUS_OK; i++) {
        struct slice word;
        if ((status = arena_copy(arena, slice_of(words.we_wordv[i]), &word)) == STATUS_OK)
            status = ARRAY_PUSH(arena, *command, word.data);
    }
    wordfree(&words);
    return status;
}

/* `compare` holds one side to the other; bounds are for `check`. */
static enum status choose_rules(struct invocation *invocation, const struct catalog *catalog,
                                const struct workload *workload, struct check_rules *rules)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    struct check_rules all = {0};
    struct workload given = {.thresholds = flags->threshold, .skips = flags->skip};
    if (flags->instructions)
        TRY(ARRAY_PUSH(&invocation->arena, all.gate.thresholds,
                       (struct threshold){SLICE(INSTRUCTIONS_METRIC), COUNTED_THRESHOLD}));
    TRY(rules_gather(invocation, catalog, workload, &given,
                     flags->instructions ? INSTRUCTIONS_METRIC : "time", &all));
    /* The catalog may name a metric that these flags do not measure. */
    for (uint32_t i = 0; i < all.gate.thresholds.count - flags->threshold.count; i++)
        all.gate.thresholds.items[i].is_named = false;
    *rules = (struct check_rules){.gate = all.gate,
                                  .allows_inconclusive = flags->allow_inconclusive,
                                  .allows_missing = flags->allow_missing};
    return STATUS_OK;
}

/* `workload` is null for commands that the user spelled out. */
static enum status add_contest(struct invocation *invocation, struct plan *plan,
                               const struct catalog *catalog, const struct workload *workload,
                               const text_array words[SIDE_COUNT])
{
    struct arena *arena = &invocation->arena;
    struct planned planned = {
        .contest = {.options = &plan->options, .name = workload ? workload->name : NULL}};
    const char *home = NULL, *build = OWN_FLAGS(invocation)->build;
    TRY(workload ? catalog_home(arena, catalog, &home) : STATUS_OK);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (words[side].count == 0)
            return FAIL(STATUS_USAGE, "%s: a workload to compare needs a \"command\"",
                        catalog->path);
        planned.contest.sides[side] =
            (struct contender){.command = words[side], .working_directory = home};
    }
    planned.build =
        workload && workload->build.count > 0 ? workload->build : catalog->defaults.build;
    if (build)
        TRY(shell_command(arena, build, &planned.build));
    else if (planned.build.count > 0)
        TRY(catalog_home(arena, catalog, &planned.build_directory));
    planned.build_directory = build ? home : planned.build_directory;
    TRY(choose_rules(invocation, catalog, workload, &planned.contest.rules));
    return ARRAY_PUSH(arena, plan->contests, planned);
}

static enum status add_workload(struct invocation *invocation, struct plan *plan,
                                const struct catalog *catalog, const struct workload *workload)
{
    ARRAY_EACH (planned, plan->contests)
        if (planned->contest.name == workload->name)
            return FAIL(STATUS_USAGE, "the workload '%s' is named twice", workload->name);
    return add_contest(invocation, plan, catalog, workload,
                       (text_array[]){workload->command, workload->command});
}

static enum status plan_revisions(struct invocation *invocation, struct plan *plan,
                                  const struct catalog *catalog)
{
    text_array operands = invocation->operands;
    if (invocation->operands_before_dashes == 0 && operands.count > 0)
        return add_contest(invocation, plan, catalog, NULL, (text_array[]){operands, operands});
    if (invocation->operands_before_dashes < operands.count)
        return FAIL(STATUS_USAGE, "give workloads or a command after --, not both");
    ARRAY_EACH (name, operands) {
        const struct workload *workload = catalog_find(catalog, *name);
        if (!workload)
            return FAIL(catalog_fail_unknown(catalog, *name),
                        "%s; to run a command, put -- before it", failure_message());
        TRY(add_workload(invocation, plan, catalog, workload));
    }
    ARRAY_EACH (workload, catalog->workloads)
        if (operands.count == 0 && workload->command.count > 0)
            TRY(add_workload(invocation, plan, catalog, workload));
    return plan->contests.count > 0
               ? STATUS_OK
               : FAIL(STATUS_USAGE, "--git needs a command after --, or workloads in profctl.json");
}

static enum status plan_commands(struct invocation *invocation, struct plan *plan,
                                 const struct catalog *catalog)
{
    const char **operands = invocation->operands.items;
    if (invocation->operands.count != SIDE_COUNT)
        return FAIL(STATUS_USAGE, "compare takes two commands, each in quotes, or --git BASE; see "
                                  "`profctl compare --help`");
    const struct workload *base = catalog_find(catalog, operands[SIDE_BASE]);
    const struct workload *new = catalog_find(catalog, operands[SIDE_NEW]);
    if (base && new)
        return add_contest(invocation, plan, catalog, new,
                           (text_array[]){base->command, new->command});
    text_array words[SIDE_COUNT] = {0};
    const char *program;
    if (is_directory(operands[SIDE_BASE]) && is_directory(operands[SIDE_NEW]) &&
        program_find(&invocation->arena, NULL, operands[SIDE_BASE], &program) == STATUS_INPUT)
        return FAIL(STATUS_INPUT,
                    "%s and %s are directories, and compare runs commands; for two recordings use "
                    "`profctl diff`",
                    operands[SIDE_BASE], operands[SIDE_NEW]);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        TRY(split_words(&invocation->arena, operands[side], &words[side]));
    return add_contest(invocation, plan, catalog, NULL, words);
}

enum status compare_kept_directory(struct invocation *invocation, const struct plan *plan,
                                   const struct contest *contest, enum side side,
                                   const char **directory)
{
    const char *keep = OWN_FLAGS(invocation)->keep,
               *name = plan->contests.count > 1 ? contest->name : NULL;
    if (!*keep || (name && (!*name || strstr(name, ".."))))
        return FAIL(STATUS_USAGE, "--keep: '%s' cannot name a directory", *keep ? name : keep);
    return arena_format(&invocation->arena, directory, "%s/%s%s%s", keep, side_names[side],
                        name ? "/" : "", name ? name : "");
}

static enum status require_room_to_keep(struct invocation *invocation, const struct plan *plan)
{
    ARRAY_EACH (planned, plan->contests) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const char *directory;
            text_array names = {0};
            TRY(compare_kept_directory(invocation, plan, &planned->contest, side, &directory));
            TRY(file_exists(directory) ? directory_list(&invocation->arena, directory, &names)
                                       : STATUS_OK);
            if (names.count > 0)
                return FAIL(STATUS_USAGE, "%s: is not empty; remove it, or choose another --keep",
                            directory);
        }
    }
    return STATUS_OK;
}

enum status compare_plan(struct invocation *invocation, struct plan *plan)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    struct catalog catalog;
    TRY(options_from_flags(invocation, &plan->options));
    TRY(catalog_load(&invocation->arena, flags->config, &catalog));
    TRY((flags->git ? plan_revisions : plan_commands)(invocation, plan, &catalog));
    plan->options.contest_count = plan->contests.count;
    if (catalog.path && !catalog.defaults.name && !plan->contests.items[0].contest.name)
        note(invocation->diagnostics,
             "%s: is not used, since no workload was named and it has no \"defaults\"",
             catalog.path);
    return flags->keep ? require_room_to_keep(invocation, plan) : STATUS_OK;
}
