#include "compare/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/directory.h"
#include "io/file.h"

const char *const side_names[] = {"base", "new"};

static enum status make_directory(struct workspace *workspace)
{
    const char *parent = temporary_directory();
    char name[PATH_MAX], resolved[PATH_MAX];
    snprintf(name, sizeof name, "%s/profctl-compare-XXXXXX", parent);
    if (!mkdtemp(name) || !realpath(name, resolved))
        return FAIL(STATUS_LIMIT, "%s: cannot hold a directory: %s; set TMPDIR", parent,
                    strerror(errno));
    return arena_format(&workspace->arena, &workspace->directory, "%s", resolved);
}

enum status workspace_open(struct workspace *workspace, struct diagnostics *diagnostics)
{
    *workspace = (struct workspace){.diagnostics = diagnostics};
    TRY(launcher_open(&workspace->launcher));
    enum status status = make_directory(workspace);
    if (status != STATUS_OK)
        launcher_close(&workspace->launcher);
    return status;
}

int workspace_close(struct workspace *workspace)
{
    char earlier[MESSAGE_BYTES];
    snprintf(earlier, sizeof earlier, "%s", failure_message());
    /* What is left behind must not hide why the comparison ended. */
    if (directory_remove(workspace->directory) != STATUS_OK) {
        note(workspace->diagnostics, "%s", failure_message());
        (void)FAIL(STATUS_OK, "%s", earlier);
    }
    launcher_close(&workspace->launcher);
    arena_deinit(&workspace->arena);
    return launcher_stop_signal(&workspace->launcher);
}

static enum status run_logged(struct workspace *workspace, struct launch *launch,
                              const char *error_name, const char *what)
{
    struct arena *arena = &workspace->arena;
    TRY(arena_format(arena, &launch->output_paths[0], "%s/log", workspace->directory));
    TRY(arena_format(arena, &launch->output_paths[1], "%s/%s", workspace->directory, error_name));
    TRY(program_find(arena, launch->working_directory, launch->arguments.items[0], &launch->path));
    TRY(launch_all(&workspace->launcher, &launch, 1, 0));
    return launch_require_success(launch, what);
}

enum status workspace_run(struct workspace *workspace, const char *working_directory,
                          text_array command, const char *what)
{
    struct launch launch = {.arguments = command, .working_directory = working_directory};
    return run_logged(workspace, &launch, "log", what);
}

enum status workspace_git(struct workspace *workspace, const char *working_directory,
                          const char *const *arguments, struct slice *output)
{
    struct arena *arena = &workspace->arena;
    struct launch launch = {.working_directory = working_directory};
    const char *what;
    TRY(arena_format(arena, &what, "git %s", arguments[0]));
    for (const char *const *word = GIT("git", "-c", "core.hooksPath=/dev/null"); *word; word++)
        TRY(ARRAY_PUSH(arena, launch.arguments, *word));
    for (; *arguments; arguments++)
        TRY(ARRAY_PUSH(arena, launch.arguments, *arguments));
    TRY(run_logged(workspace, &launch, "errors", what));
    if (!output)
        return STATUS_OK;
    int descriptor = open(launch.output_paths[0], O_RDONLY | O_CLOEXEC);
    size_t size_bytes = (size_t)MAX(lseek(descriptor, 0, SEEK_END), 0);
    char *text;
    enum status status = ARENA_NEW(arena, text, size_bytes + 1);
    if (status == STATUS_OK)
        status = file_read_at(descriptor, launch.output_paths[0], 0, text, size_bytes, &size_bytes);
    close(descriptor);
    TRY(status);
    size_bytes -= size_bytes > 0 && text[size_bytes - 1] == '\n';
    text[size_bytes] = '\0';
    *output = (struct slice){text, size_bytes};
    return STATUS_OK;
}
