#include "io/directory.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/sort.h"
#include "io/file.h"
#include "io/shortage.h"

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static enum status collect(struct arena *arena, const char *path, DIR *directory, text_array *names)
{
    /* Only errno tells a failure from the end. */
    for (const struct dirent *entry; errno = 0, (entry = readdir(directory));) {
        struct slice name = slice_of(entry->d_name);
        if (slice_is(name, ".") || slice_is(name, ".."))
            continue;
        TRY(arena_copy(arena, name, &name));
        TRY(ARRAY_PUSH(arena, *names, name.data));
    }
    if (errno != 0)
        return fail_to("list", path);
    ARRAY_SORT(*names, compare_names);
    return STATUS_OK;
}

enum status directory_list(struct arena *arena, const char *path, text_array *names)
{
    *names = (text_array){0};
    DIR *directory = opendir(path);
    if (!directory)
        return fail_to("list", path);
    enum status status = collect(arena, path, directory, names);
    closedir(directory);
    return status;
}

enum status directory_make(const char *path)
{
    size_t length = strlen(path);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        char prefix[PATH_MAX];
        snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
        if (mkdir(prefix, 0777) == 0)
            continue;
        int error = errno;
        if (!is_directory(prefix))
            return FAIL(STATUS_LIMIT, "%s: cannot make the directory: %s", prefix, strerror(error));
    }
    return STATUS_OK;
}

/* Go's module cache, for one, makes directories that cannot be written. */
static int unlock_entry(const char *path, const struct stat *state, int kind, struct FTW *place)
{
    (void)place;
    if ((kind == FTW_D || kind == FTW_DNR) && (state->st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, state->st_mode | S_IRWXU);
    return 0;
}

static int remove_entry(const char *path, const struct stat *state, int kind, struct FTW *place)
{
    (void)state, (void)kind, (void)place;
    return remove(path);
}

enum status directory_remove(const char *path)
{
    const int open_max = 16, flags = FTW_PHYS | FTW_MOUNT;
    nftw(path, unlock_entry, open_max, flags);
    if (nftw(path, remove_entry, open_max, flags | FTW_DEPTH) != 0 && errno != ENOENT)
        return FAIL(STATUS_LIMIT, "%s: cannot be removed: %s", path, strerror(errno));
    return STATUS_OK;
}
