#include "cli/open.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "io/file.h"

enum {
    /* A browser that has not failed by then is showing the page, and may do so for hours. */
    PATIENCE_MS = 2000,
    POLL_MS = 10,
};

#define OPEN_FLAG                                                                                  \
    {                                                                                              \
        "open", 0, NULL, "show the page in a browser; without -o it is a temporary file",          \
            SHARED(opens_page)                                                                     \
    }

const struct flag_group open_flags = FLAG_GROUP("The page", OPEN_FLAG);
const struct flag_group page_flags =
    FLAG_GROUP("The page", OPEN_FLAG,
               {"embed-source", 0, NULL, "put the source of the functions in the page",
                SHARED(embeds_source)});

enum status page_options_from_flags(struct invocation *invocation, struct page_options *options)
{
    struct arena *arena = &invocation->arena;
    struct shared_flags *flags = &invocation->flags;
    const char *max_nodes = NULL, *leaf_frames = NULL, *words;
    if (flags->max_nodes.value > 0)
        TRY(arena_format(arena, &max_nodes, "%" PRIu64, flags->max_nodes.value));
    if (flags->leaf_frames.value > 0)
        TRY(arena_format(arena, &leaf_frames, "%" PRIu64, flags->leaf_frames.value));
    const struct {
        const char *name;
        text_array values;
    } filters[] = {
        {"focus", flags->focus},
        {"ignore", flags->ignore},
        {"hide", flags->hide},
        {"call-site", {&flags->call_site, 1}},
        {"max-nodes", {&max_nodes, 1}},
        {"leaf-frames", {&leaf_frames, 1}},
        {"where", flags->selection.where},
        {"since", {&flags->selection.since, 1}},
        {"until", {&flags->selection.until, 1}},
        {"base-where", flags->base_selection.where},
        {"base-since", {&flags->base_selection.since, 1}},
        {"base-until", {&flags->base_selection.until, 1}},
    };
    if (!options->base_name.data && invocation->operands.count == 2) {
        options->base_name = slice_of(invocation->operands.items[0]);
        options->new_name = slice_of(invocation->operands.items[1]);
    }
    options->embeds_source = flags->embeds_source;
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        ARRAY_EACH (value, filters[i].values) {
            if (!*value || !**value)
                continue;
            TRY(arena_format(arena, &words, "--%s %s", filters[i].name, *value));
            TRY(ARRAY_PUSH(arena, options->filters, words));
        }
    }
    return STATUS_OK;
}

/* The browser gets a session of its own and none of our streams, so that it outlives the terminal
 * and holds no pipe open. The shell splits a $BROWSER that has arguments. Returns an errno value.
 */
static int spawn_browser(const char *path, pid_t *child)
{
    const char *words[] = {"sh", "-c", "exec ${BROWSER:-xdg-open} \"$1\"", "sh", path, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    sigfillset(&signals);
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    for (int descriptor = 0; descriptor <= STDERR_FILENO && error == 0; descriptor++)
        error = posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    error = error ? error
                  : posix_spawn(child, "/bin/sh", &actions, &attributes, (char **)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Starts $BROWSER, or else xdg-open, on the file. Fails when that fails at once. */
static enum status open_in_browser(struct invocation *invocation, const char *path)
{
    char absolute[PATH_MAX];
    pid_t child = 0;
    int outcome = 0, error = realpath(path, absolute) ? spawn_browser(absolute, &child) : errno;
    if (error != 0)
        return FAIL(STATUS_LIMIT, "--open: %s: %s", path, strerror(error));
    for (int ms = 0; ms < PATIENCE_MS && waitpid(child, &outcome, WNOHANG) == 0; ms += POLL_MS)
        usleep(POLL_MS * 1000);
    const char *browser = getenv("BROWSER");
    if (outcome != 0)
        return FAIL(STATUS_LIMIT, "--open: %s %s; set BROWSER, or open %s yourself",
                    browser && *browser ? browser : "xdg-open",
                    WEXITSTATUS(outcome) == 127 ? "is not installed" : "failed", absolute);
    note(invocation->diagnostics, "opened %s", absolute);
    return STATUS_OK;
}

/* Null unless -o and --to ask for something that a browser shows. */
static const char *extension_of_page(const struct shared_flags *flags)
{
    static const char *const extensions[] = {".html", ".svg"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (flags->to ? strcmp(flags->to, extensions[i] + 1) == 0
                      : !flags->output || slice_ends_with(slice_of(flags->output), extensions[i]))
            return extensions[i];
    return NULL;
}

static enum status make_directory(struct arena *arena, const char **directory)
{
    const char *parent = temporary_directory();
    TRY(arena_format(arena, directory, "%s/profctl-XXXXXX", parent));
    if (!mkdtemp((char *)*directory))
        return FAIL(STATUS_LIMIT, "--open: %s: %s; give -o FILE.html", parent, strerror(errno));
    return STATUS_OK;
}

enum status run_and_open(struct invocation *invocation)
{
    struct shared_flags *flags = &invocation->flags;
    const char *directory = NULL, *extension = extension_of_page(flags);
    if (flags->embeds_source && !(slice_is(slice_of(extension), ".html") &&
                                  (flags->opens_page || flags->output || flags->to)))
        return FAIL(STATUS_USAGE, "--embed-source is for a page; give -o FILE.html or --open");
    if (!flags->opens_page)
        return invocation->command->run(invocation);
    if (!extension || (flags->output && takes_standard_output(invocation)))
        return FAIL(STATUS_USAGE, "--open shows an .html or .svg file; give such an -o, or none");
    if (!flags->output) {
        TRY(make_directory(&invocation->arena, &directory));
        TRY(arena_format(&invocation->arena, &flags->output, "%s/page%s", directory, extension));
    }
    enum status status = invocation->command->run(invocation);
    if (status > STATUS_CHECK_FAILED) {
        if (directory)
            rmdir(directory);
        return status;
    }
    TRY(open_in_browser(invocation, flags->output));
    return status;
}
