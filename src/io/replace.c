#include "io/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "io/file.h"

enum {
    LINKS_MAX = 40
};

static bool join(char path[PATH_MAX], struct slice directory, struct slice name)
{
    char joined[PATH_MAX];
    int length = snprintf(joined, sizeof joined, "%.*s%s%.*s", SLICE_FORMAT(directory),
                          directory.length ? "/" : "", SLICE_FORMAT(name));
    if (length >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(path, joined, (size_t)length + 1);
    return true;
}

/* Renaming over a symbolic link would replace the link instead of its file. */
static bool follow_links(const char *path, char target[PATH_MAX])
{
    if (!join(target, SLICE(""), slice_of(path)))
        return false;
    for (int i = 0; i < LINKS_MAX; i++) {
        char link[PATH_MAX];
        ssize_t length = readlink(target, link, sizeof link);
        if (length <= 0)
            return true;
        struct slice directory = link[0] == '/' ? SLICE("") : path_directory(slice_of(target));
        if (!join(target, directory, (struct slice){link, (size_t)length}))
            return false;
    }
    errno = ELOOP;
    return false;
}

static bool name_temporary(struct replacement *replacement)
{
    unsigned long long salt = (unsigned long long)getpid();
    if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0)
        salt = salt << 32 ^ (uintptr_t)replacement;
    char name[40];
    snprintf(name, sizeof name, ".profctl-%016llx", salt);
    return join(replacement->temporary, path_directory(slice_of(replacement->target)),
                slice_of(name));
}

/* A nameless file leaves no litter when the process is killed. Naming it later needs /proc. */
static int open_temporary(struct replacement *replacement)
{
    char directory[PATH_MAX];
    if (!join(directory, SLICE(""), path_directory(slice_of(replacement->target))))
        return -1;
    int descriptor = -1;
    if (access("/proc/self/fd", X_OK) == 0)
        descriptor = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor < 0 && name_temporary(replacement))
        descriptor = open(replacement->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    return descriptor;
}

enum status replacement_begin(struct replacement *replacement, const char *path, char *buffer,
                              size_t buffer_bytes)
{
    struct stat old;
    bool is_standard_output = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    bool exists = !is_standard_output && stat(path, &old) == 0;
    replacement->is_direct = is_standard_output || (exists && !S_ISREG(old.st_mode));
    replacement->temporary[0] = '\0';
    int descriptor = -1;
    if (is_standard_output)
        descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    else if (replacement->is_direct)
        descriptor = open(path, O_WRONLY | O_CLOEXEC);
    else if (follow_links(path, replacement->target))
        descriptor = open_temporary(replacement);
    if (descriptor < 0)
        return FAIL(STATUS_LIMIT, "%s: cannot write: %s; choose another place with -o", path,
                    strerror(errno));
    if (exists && !replacement->is_direct)
        fchmod(descriptor, old.st_mode & 0777);
    output_init(&replacement->output, descriptor, is_standard_output ? "<stdout>" : path, buffer,
                buffer_bytes);
    replacement->output.will_be_synced = !replacement->is_direct;
    return STATUS_OK;
}

static bool install(struct replacement *replacement)
{
    int descriptor = replacement->output.descriptor;
    if (fsync(descriptor) != 0 && errno != EINVAL)
        return false;
    if (replacement->temporary[0] == '\0') {
        char self[40];
        snprintf(self, sizeof self, "/proc/self/fd/%d", descriptor);
        if (!name_temporary(replacement) ||
            linkat(AT_FDCWD, self, AT_FDCWD, replacement->temporary, AT_SYMLINK_FOLLOW) != 0)
            return false;
    }
    return rename(replacement->temporary, replacement->target) == 0;
}

enum status replacement_end(struct replacement *replacement, enum status status)
{
    if (status == STATUS_OK)
        status = output_flush(&replacement->output);
    if (status == STATUS_OK && !replacement->is_direct && !install(replacement))
        status =
            FAIL(STATUS_LIMIT, "%s: cannot write: %s", replacement->output.name, strerror(errno));
    if (status != STATUS_OK && replacement->temporary[0] != '\0')
        unlink(replacement->temporary);
    file_close(&replacement->output.descriptor);
    return status;
}
