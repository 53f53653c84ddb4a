#include "cli/db_git.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"
#include "io/file.h"
#include "io/shortage.h"

enum {
    ANSWER_BYTES = 64 * 1024
};

static enum status spawn(const char *const *words, int output, int errors, bool *has_succeeded)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    error = error ? error : posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    error = error ? error : posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    pid_t pid;
    error =
        error ? error : posix_spawnp(&pid, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        return FAIL(status_of_error(error),
                    "--git: cannot run git: %s; install it, or give --label and --time",
                    strerror(error));
    int state = -1;
    while (waitpid(pid, &state, 0) < 0 && errno == EINTR)
        continue;
    *has_succeeded = state == 0;
    return STATUS_OK;
}

/* `*answer` is what git printed, or its complaint when it failed. */
static enum status ask(struct arena *arena, const char *const *words, struct slice *answer,
                       bool *has_succeeded)
{
    SCOPED(file_close) int output = -1;
    SCOPED(file_close) int errors = -1;
    char *text;
    TRY(ARENA_NEW(arena, text, ANSWER_BYTES));
    TRY(file_open_scratch(&output));
    TRY(file_open_scratch(&errors));
    TRY(spawn(words, output, errors, has_succeeded));
    *answer = (struct slice){text};
    return file_read_at(*has_succeeded ? output : errors, "git", 0, text, ANSWER_BYTES,
                        &answer->length);
}

static enum status read_commit(struct arena *arena, struct checkout *checkout)
{
    struct slice answer, line, commit;
    bool has_succeeded;
    TRY(ask(arena,
            (const char *const[]){"git", "rev-list", "--timestamp", "--first-parent", "-n", "500",
                                  "HEAD", "--", NULL},
            &answer, &has_succeeded));
    slice_cut(answer, '\n', &line, &(struct slice){0});
    struct slice stamp = slice_take_word(&answer);
    uint64_t seconds;
    if (!has_succeeded || !slice_to_decimal(stamp, &seconds) ||
        seconds >= INT64_MAX / NANOSECONDS_PER_SECOND)
        return FAIL(STATUS_INPUT, "--git: git says \"%.*s\"; run this in a checkout with a commit",
                    SLICE_FORMAT(line));
    TRY(arena_copy(arena, slice_take_word(&answer), &commit));
    checkout->commit = commit.data;
    checkout->time_ns = (int64_t)seconds * NANOSECONDS_PER_SECOND;
    for (; slice_equal(slice_take_word(&answer), stamp); slice_take_word(&answer))
        checkout->time_ns++;
    return STATUS_OK;
}

/* CI services check out a commit, and say in a variable whose it is. */
static const char *branch_from_environment(void)
{
    static const char *const names[] = {"GITHUB_HEAD_REF",  "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME",
                                        "BUILDKITE_BRANCH", "CIRCLE_BRANCH",   "BRANCH_NAME"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_of(getenv(names[i])).length > 0)
            return getenv(names[i]);
    return NULL;
}

enum status checkout_read(struct arena *arena, struct checkout *checkout)
{
    struct slice answer;
    bool has_succeeded;
    TRY(read_commit(arena, checkout));
    TRY(ask(arena, (const char *const[]){"git", "symbolic-ref", "-q", "HEAD", NULL}, &answer,
            &has_succeeded));
    has_succeeded &= slice_take(&answer, "refs/heads/");
    TRY(arena_copy(arena, slice_trim(answer), &answer));
    checkout->branch = has_succeeded ? answer.data : branch_from_environment();
    TRY(ask(
        arena,
        (const char *const[]){"git", "--no-optional-locks", "status", "--porcelain", "-uno", NULL},
        &answer, &has_succeeded));
    checkout->is_modified = has_succeeded && answer.length > 0;
    return STATUS_OK;
}
