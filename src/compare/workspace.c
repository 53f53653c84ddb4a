#include "compare/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "io/directory.h"
#include "io/file.h"

enum {
    WALK_DESCRIPTORS = 16,
    COPY_STEP_BYTES = 1 << 30,
};

const char *const side_names[] = {"base", "new"};

static enum status make_directory(struct workspace *workspace)
{
    const char *parent = getenv("TMPDIR") && *getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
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

/* Go's module cache, for one, makes directories that cannot be written. */
static int unlock_entry(const char *path, const struct stat *state, int kind, struct FTW *place)
{
    (void)place;
    if (kind == FTW_D || kind == FTW_DNR)
        chmod(path, state->st_mode | S_IRWXU);
    return 0;
}

static int remove_entry(const char *path, const struct stat *state, int kind, struct FTW *place)
{
    (void)state, (void)kind, (void)place;
    remove(path);
    return 0;
}

int workspace_close(struct workspace *workspace)
{
    nftw(workspace->directory, unlock_entry, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT);
    nftw(workspace->directory, remove_entry, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT | FTW_DEPTH);
    if (file_exists(workspace->directory))
        note(workspace->diagnostics, "%s: could not be removed", workspace->directory);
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

static bool copy_contents(const char *from, const char *to, const struct stat *state)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int target = source < 0 ? -1
                            : open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                                   state->st_mode & ACCESSPERMS);
    ssize_t length = target < 0 ? -1 : 1;
    while (length > 0)
        length = sendfile(target, source, NULL, COPY_STEP_BYTES);
    bool is_copied =
        length == 0 && futimens(target, (struct timespec[]){state->st_atim, state->st_mtim}) == 0;
    int error = errno;
    if (source >= 0)
        close(source);
    if (target >= 0)
        close(target);
    errno = error;
    return is_copied;
}

enum status copy_file(struct arena *arena, const char *from, const char *to)
{
    struct slice parent;
    struct stat state;
    char link[PATH_MAX] = "";
    TRY(arena_copy(arena, path_directory(slice_of(to)), &parent));
    TRY(directory_make(parent.data));
    bool is_copied = lstat(from, &state) == 0 &&
                     (S_ISLNK(state.st_mode)
                          ? readlink(from, link, sizeof link - 1) > 0 && symlink(link, to) == 0
                          : !S_ISREG(state.st_mode) || copy_contents(from, to, &state));
    return is_copied
               ? STATUS_OK
               : FAIL(STATUS_LIMIT, "%s: cannot be copied to %s: %s", from, to, strerror(errno));
}
