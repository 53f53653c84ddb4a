/* Preloaded, this fails the Nth allocation (FAIL_ALLOCATION=N) or the Nth write (FAIL_WRITE=N) of
 * the process, and then creates the file FAILED_MARK. With CALLS_LOG, each call that it could fail
 * appends its variable's name to that file.
 *
 * Standard error and child processes are spared. So are the dynamic loader and all that happens
 * inside dlopen(): the loader and the start-up code of libstdc++ abort when they get no memory, and
 * no caller can help that. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *old, size_t bytes);

struct fault {
    const char *name;
    int error;
    atomic_long calls_left;
};

static struct fault allocating = {"FAIL_ALLOCATION", ENOMEM}, writing = {"FAIL_WRITE", ENOSPC};
static const char *mark, *log_path;
static pid_t process;
static _Thread_local int loading __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void start(void)
{
    const char *allocation = getenv(allocating.name), *write = getenv(writing.name);
    allocating.calls_left = allocation ? atol(allocation) : 0;
    writing.calls_left = write ? atol(write) : 0;
    mark = getenv("FAILED_MARK");
    log_path = getenv("CALLS_LOG");
    unsetenv("LD_PRELOAD");
    process = getpid();
}

static void append(const char *path, const char *text)
{
    int descriptor = open(path, O_CREAT | O_WRONLY | O_APPEND, 0666);
    syscall(SYS_write, descriptor, text, strlen(text));
    close(descriptor);
}

static bool is_in_loader(void *address)
{
    Dl_info place;
    return dladdr(address, &place) && (unsigned long)place.dli_fbase == getauxval(AT_BASE);
}

static bool fails(struct fault *fault, void *caller)
{
    if (loading || getpid() != process || is_in_loader(caller))
        return false;
    if (log_path)
        append(log_path, fault->name);
    if (atomic_fetch_sub(&fault->calls_left, 1) != 1)
        return false;
    append(mark, "");
    errno = fault->error;
    return true;
}

#define FAILS(fault) fails(&(fault), __builtin_return_address(0))

void *dlopen(const char *name, int flags)
{
    loading++;
    void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
    void *handle = next(name, flags);
    loading--;
    return handle;
}

void *malloc(size_t bytes)
{
    return FAILS(allocating) ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return FAILS(allocating) ? NULL : __libc_calloc(count, bytes);
}

void *realloc(void *old, size_t bytes)
{
    return FAILS(allocating) ? NULL : __libc_realloc(old, bytes);
}

ssize_t write(int descriptor, const void *data, size_t bytes)
{
    return descriptor != 2 && FAILS(writing) ? -1 : syscall(SYS_write, descriptor, data, bytes);
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
{
    return FAILS(writing) ? -1 : syscall(SYS_pwrite64, descriptor, data, bytes, offset);
}

int fsync(int descriptor)
{
    return FAILS(writing) ? -1 : (int)syscall(SYS_fsync, descriptor);
}
