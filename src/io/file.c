#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/shortage.h"

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool is_directory(const char *path)
{
    struct stat state;
    return stat(path, &state) == 0 && S_ISDIR(state.st_mode);
}

bool is_same_file(const char *left, const char *right)
{
    struct stat one, other;
    return stat(left, &one) == 0 && stat(right, &other) == 0 && S_ISREG(one.st_mode) &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

enum status file_read_at(int descriptor, const char *path, uint64_t offset, void *buffer,
                         size_t capacity, size_t *length)
{
    for (*length = 0; *length < capacity;) {
        ssize_t got = pread(descriptor, (char *)buffer + *length, capacity - *length,
                            (off_t)(offset + *length));
        if (got == 0)
            break;
        if (got > 0)
            *length += (size_t)got;
        else if (errno != EINTR)
            return fail_to("read", path);
    }
    return STATUS_OK;
}

int file_write_all(int descriptor, const void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(descriptor, (const char *)data + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

enum status file_open_scratch(int *descriptor)
{
    const char *directory = temporary_directory();
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/profctl-XXXXXX", directory);
    *descriptor = mkostemp(path, O_CLOEXEC);
    if (*descriptor < 0)
        return FAIL(STATUS_LIMIT, "%s: cannot make a temporary file: %s; set TMPDIR", directory,
                    strerror(errno));
    unlink(path);
    return STATUS_OK;
}

void file_close(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}
