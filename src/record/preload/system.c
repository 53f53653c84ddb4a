/* What the library asks of the kernel: memory, and the files of /proc. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/time.h"
#include "record/preload/preload.h"

int own_open(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC);
}

static uint64_t marked(int argument)
{
    return (uint64_t)OWN_CALL_MARK << 32 | (uint32_t)argument;
}

void *own_map(size_t size_bytes, long flags, int descriptor)
{
    return (void *)syscall(SYS_mmap, NULL, size_bytes, (long)(PROT_READ | PROT_WRITE), flags,
                           marked(descriptor), 0L);
}

long own_read(int descriptor, void *bytes, size_t size_bytes)
{
    return syscall(SYS_read, descriptor, bytes, size_bytes, 0L, marked(0));
}

void own_close(int descriptor)
{
    syscall(SYS_close, descriptor);
}

void sleep_ns(uint64_t duration_ns)
{
    struct timespec duration = {(time_t)(duration_ns / NANOSECONDS_PER_SECOND),
                                (long)(duration_ns % NANOSECONDS_PER_SECOND)};
    int error = errno;
    syscall(SYS_nanosleep, &duration, NULL);
    errno = error;
}

/* The advice also keeps the kernel from joining the memory to a mapping of the program's, where the
 * search for lost blocks would take our tables for pointers. */
static void *advised_memory(size_t size_bytes, int advice)
{
    void *memory = own_map(size_bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size_bytes, advice);
    return memory;
}

void *inherited_memory(size_t size_bytes)
{
    return advised_memory(size_bytes, MADV_DONTDUMP);
}

void *private_memory(size_t size_bytes)
{
    return advised_memory(size_bytes, MADV_WIPEONFORK);
}

void fill_memory(void *memory, size_t size_bytes)
{
    madvise(memory, size_bytes, MADV_HUGEPAGE);
    madvise(memory, size_bytes, MADV_POPULATE_WRITE);
}

struct slice private_file(const char *path)
{
    int descriptor = own_open(path, O_RDONLY);
    if (descriptor < 0)
        return SLICE("");
    size_t size_bytes = (size_t)lseek(descriptor, 0, SEEK_END);
    const char *bytes = own_map(size_bytes, MAP_PRIVATE | MAP_NORESERVE, descriptor);
    own_close(descriptor);
    return bytes == MAP_FAILED ? SLICE("") : (struct slice){bytes, size_bytes};
}

void private_memory_free(void *memory, size_t size_bytes)
{
    syscall(SYS_munmap, memory, size_bytes, 0L, 0L, marked(0));
}

uint64_t take_hex(const char **text)
{
    uint64_t value = 0;
    for (int digit; (digit = hex_digit(*(*text)++)) >= 0;)
        value = value << 4 | (uint64_t)digit;
    return value;
}

char *read_own_maps(size_t *length)
{
    int descriptor = own_open("/proc/thread-self/maps", O_RDONLY);
    if (descriptor < 0)
        return NULL;
    char *text = private_memory(MAPS_MAX_BYTES);
    *length = 0;
    for (long got;
         text && (got = own_read(descriptor, text + *length, MAPS_MAX_BYTES - 1 - *length)) > 0;)
        *length += (size_t)got;
    own_close(descriptor);
    return text;
}

bool each_number_in(const char *directory, void (*visit)(int number))
{
    _Alignas(struct dirent64) char entries[1024];
    int descriptor = own_open(directory, O_RDONLY | O_DIRECTORY);
    ssize_t length;
    while ((length = getdents64(descriptor, entries, sizeof entries)) > 0) {
        for (const char *at = entries; at < entries + length;) {
            const struct dirent64 *entry = (const void *)at;
            int number = (int)strtol(entry->d_name, NULL, 10);
            if (entry->d_name[0] != '.' && !(number == descriptor && visit == own_close))
                visit(number);
            at += entry->d_reclen;
        }
    }
    own_close(descriptor);
    return length == 0;
}
