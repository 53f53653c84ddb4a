#include "io/mapped.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/time.h"
#include "io/file.h"
#include "io/shortage.h"

enum {
    OPEN_FILES_MAX = 16384
};

struct mapped_guard {
    _Atomic(char *) start; /* null while the guard is free */
    _Atomic size_t bytes;
    _Atomic bool has_lost_pages;
};

static struct mapped_guard guards[OPEN_FILES_MAX];
static struct sigaction earlier_action;
static size_t page_bytes;

static void handle_bus_error(int number, siginfo_t *fault, void *context)
{
    for (struct mapped_guard *guard = guards; guard < guards + OPEN_FILES_MAX; guard++) {
        size_t offset = (uintptr_t)fault->si_addr - (uintptr_t)guard->start;
        if (fault->si_code <= 0 || offset >= guard->bytes)
            continue;
        offset -= offset % page_bytes;
        guard->has_lost_pages = true;
        if (mmap(guard->start + offset, guard->bytes - offset, PROT_READ,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(number, fault, context);
    } else {
        sigaction(SIGBUS, &earlier_action, NULL);
        raise(SIGBUS);
    }
}

static void install_handler(void)
{
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = handle_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &earlier_action);
}

static int64_t modified_ns(const struct stat *state)
{
    return (int64_t)timespec_ns(state->st_mtim);
}

static enum status map_descriptor(struct mapped_file *file, int descriptor)
{
    struct stat state;
    if (fstat(descriptor, &state) != 0 || !S_ISREG(state.st_mode))
        return FAIL(STATUS_INPUT, "%s: is not a regular file", file->path);
    if (state.st_size == 0)
        return FAIL(STATUS_INPUT, "%s: is empty", file->path);
    size_t bytes = (size_t)state.st_size;
    char *start = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED)
        return fail_to("map", file->path);
    for (struct mapped_guard *guard = guards; guard < guards + OPEN_FILES_MAX; guard++) {
        char *none = NULL;
        if (!atomic_compare_exchange_strong(&guard->start, &none, start))
            continue;
        guard->has_lost_pages = false;
        guard->bytes = bytes;
        *file = (struct mapped_file){
            file->path, {start, bytes}, state.st_ino, modified_ns(&state), guard};
        return STATUS_OK;
    }
    munmap(start, bytes);
    return FAIL(STATUS_LIMIT, "%s: more than %d binaries are open", file->path, OPEN_FILES_MAX);
}

enum status mapped_open(struct mapped_file *file, const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    *file = (struct mapped_file){.path = path};
    SCOPED(file_close) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return descriptor < 0 ? fail_to("open", path) : map_descriptor(file, descriptor);
}

void mapped_close(struct mapped_file *file)
{
    if (file->guard) {
        file->guard->bytes = 0;
        munmap(file->guard->start, file->bytes.length);
        file->guard->start = NULL;
    }
    *file = (struct mapped_file){0};
}

enum status mapped_check(const struct mapped_file *file)
{
    struct stat state;
    if (!file->guard)
        return STATUS_OK;
    bool was_written =
        stat(file->path, &state) == 0 && state.st_ino == file->inode &&
        ((size_t)state.st_size != file->bytes.length || modified_ns(&state) != file->modified_ns);
    if (was_written || file->guard->has_lost_pages)
        return FAIL(STATUS_CHANGED, "%s: input changed while it was read; run again", file->path);
    return STATUS_OK;
}

void mapped_forget(const struct mapped_file *file, struct slice part)
{
    if (!file->guard)
        return;
    size_t offset = (size_t)(part.data - file->bytes.data), slack = offset % page_bytes;
    madvise(file->guard->start + offset - slack, part.length + slack, MADV_DONTNEED);
}
