#include "record/preloading.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "io/file.h"
#include "record/preload/ledger.h"
#include "symbolize/elf/file.h"

#define LIBRARY_NAME "libprofctl_preload.so"
/* Only the pages that are written take memory. */
#define LEDGER_MAX_BYTES (4ULL << 30)

extern const char preload_library[];
extern const size_t preload_library_size;

/* By their messages, which outlast strip. They are put together here, or profctl would match. */
static const char *find_own_heap(const struct elf_file *file)
{
    static const struct {
        const char *before, *name, *after;
    } messages[] = {{"<", "jemalloc", ">: "}, {"", "mimalloc", ": warning: "}};
    struct slice constants = elf_file_section(file, ".rodata");
    for (size_t i = 0; i < COUNT_OF(messages) && constants.length > 0; i++) {
        char message[32];
        snprintf(message, sizeof message, "%s%s%s", messages[i].before, messages[i].name,
                 messages[i].after);
        if (slice_contains(constants, message))
            return messages[i].name;
    }
    return elf_file_find_section(file, ".go.buildinfo", NULL) ? "Go's allocator" : NULL;
}

/* By what it needs, or by the function that it exports when it is linked in. */
static const char *find_sanitizer(struct slice dynamic_names)
{
    static const struct {
        const char *library, *start, *name;
    } sanitizers[] = {{"libasan.so", "__asan_init", "AddressSanitizer"},
                      {"libtsan.so", "__tsan_init", "ThreadSanitizer"},
                      {"libclang_rt.msan", "__msan_init", "MemorySanitizer"},
                      {"liblsan.so", "__lsan_init", "LeakSanitizer"}};
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++)
        if (slice_contains(dynamic_names, sanitizers[i].library) ||
            slice_contains(dynamic_names, sanitizers[i].start))
            return sanitizers[i].name;
    return NULL;
}

struct program_traits program_inspect(const char *path)
{
    SCRATCH_ARENA(arena);
    struct elf_file file;
    struct program_traits traits = {0};
    if (elf_file_open(&file, &arena, path) == STATUS_OK) {
        struct slice names = elf_file_section(&file, ".dynstr");
        traits = (struct program_traits){
            .is_static = true,
            /* CPython carries a mimalloc, and uses it only when asked to. */
            .own_heap = slice_contains(names, "_PyRuntime") ? NULL : find_own_heap(&file),
            .has_musl = slice_contains(elf_file_section(&file, ".interp"), "ld-musl"),
            .sanitizer = find_sanitizer(names),
            .must_load_first =
                slice_contains(names, "libasan.so") || slice_contains(names, "libclang_rt.asan")};
        GElf_Phdr segment;
        for (int i = 0; gelf_getphdr(file.elf, i, &segment); i++)
            traits.is_static &= segment.p_type != PT_INTERP;
        elf_file_close(&file);
    }
    return traits;
}

enum status program_require_preloadable(const char *path, bool counts_allocations)
{
    struct program_traits traits = program_inspect(path);
    const char *otherwise = counts_allocations ? "leave --alloc out" : "allow perf_event_open";
    if (traits.has_musl)
        return FAIL(STATUS_INPUT,
                    "%s: is linked with musl, and profctl's library needs glibc; build it for "
                    "glibc, or %s",
                    path, otherwise);
    if (traits.sanitizer && (counts_allocations || traits.must_load_first))
        return FAIL(STATUS_INPUT,
                    "%s: is built with %s, which keeps malloc to itself; build it without the "
                    "sanitizer, or %s",
                    path, traits.sanitizer, otherwise);
    return STATUS_OK;
}

/* A real file, where that can be, lets the library's own frames be unwound and named. */
static enum status open_in_directory(struct preload *preload, struct arena *arena)
{
    const char *parent = temporary_directory();
    const char *directory;
    struct statvfs volume;
    TRY(arena_format(arena, &directory, "%s/profctl-XXXXXX", parent));
    /* LD_PRELOAD splits at spaces and colons. */
    if (parent[0] != '/' || strpbrk(parent, " :") || statvfs(parent, &volume) != 0 ||
        volume.f_flag & ST_NOEXEC || !mkdtemp((char *)directory))
        return STATUS_OK;
    preload->directory = directory;
    chmod(directory, 0755);
    TRY(arena_format(arena, &preload->path, "%s/" LIBRARY_NAME, directory));
    preload->descriptor = open(preload->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return STATUS_OK;
}

static enum status descriptor_path(struct arena *arena, const char *prefix, int descriptor,
                                   const char **path)
{
    return arena_format(arena, path, "%s/proc/%d/fd/%d", prefix, getpid(), descriptor);
}

/* Returns an errno. */
static int write_library(int descriptor)
{
    return descriptor < 0 ? errno
                          : file_write_all(descriptor, preload_library, preload_library_size);
}

enum status preload_install(struct preload *preload, struct arena *arena)
{
    TRY(open_in_directory(preload, arena));
    if (preload->directory && write_library(preload->descriptor) == 0)
        return STATUS_OK;
    preload_remove(preload);
    *preload = (struct preload){.descriptor = memfd_create(LIBRARY_NAME, MFD_CLOEXEC)};
    int error = write_library(preload->descriptor);
    TRY(descriptor_path(arena, "", preload->descriptor, &preload->path));
    if (error != 0)
        return FAIL(STATUS_LIMIT, "cannot write " LIBRARY_NAME " to TMPDIR or to memory: %s",
                    strerror(error));
    return STATUS_OK;
}

void preload_remove(struct preload *preload)
{
    if (preload->path && preload->descriptor >= 0)
        close(preload->descriptor);
    if (preload->path && preload->directory)
        unlink(preload->path);
    if (preload->directory)
        rmdir(preload->directory);
}

enum status preload_environment(const struct preload *preload, const struct shared_ledger *ledger,
                                struct arena *arena, text_array *environment)
{
    const char *entry, *others = getenv("LD_PRELOAD");
    TRY(arena_format(arena, &entry, "LD_PRELOAD=%s%s%s", preload->path, others ? ":" : "",
                     others ? others : ""));
    TRY(ARRAY_PUSH(arena, *environment, entry));
    /* By path, since programs close the descriptors that they inherit. */
    TRY(descriptor_path(arena, LEDGER_VARIABLE "=", ledger->descriptor, &entry));
    return ARRAY_PUSH(arena, *environment, entry);
}

static uint64_t ledger_capacity(void)
{
    uint64_t capacity = MIN(LEDGER_MAX_BYTES, memory_capacity());
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        capacity = MIN(capacity, limit.rlim_cur / 8);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
        capacity = MIN(capacity, limit.rlim_cur);
    return MAX(capacity, sizeof(struct ledger));
}

enum status ledger_create(struct shared_ledger *ledger, bool counts_allocations,
                          uint64_t timer_period_ns)
{
    uint64_t capacity = ledger_capacity();
    struct ledger *memory = MAP_FAILED;
    int descriptor = memfd_create("profctl-ledger", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)capacity) == 0 &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        memory = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED) {
        int error = errno;
        file_close(&descriptor);
        return FAIL(STATUS_LIMIT, "cannot share memory with the program: %s", strerror(error));
    }
    *memory = (struct ledger){capacity, timer_period_ns, counts_allocations, sizeof *memory};
    *ledger = (struct shared_ledger){memory, capacity, descriptor};
    return STATUS_OK;
}

void ledger_destroy(struct shared_ledger *ledger)
{
    if (!ledger->memory)
        return;
    munmap(ledger->memory, ledger->capacity_bytes);
    close(ledger->descriptor);
}
