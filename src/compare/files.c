#include "compare/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "io/directory.h"
#include "io/file.h"

enum {
    COPY_STEP_BYTES = 1 << 30,
};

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
    file_close(&source);
    file_close(&target);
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
