/* The library's start, and its side of the ledger. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/sort.h"
#include "record/preload/python.h"

enum {
    /* Code outside every library is JIT code or a bad unwind, and may never be found. */
    STRAY_SEARCHES_MAX = 64,
};

struct ledger *ledger;
_Atomic uint64_t code_generation;
static struct ledger_maps *_Atomic latest_maps;
static _Atomic unsigned stray_searches;

bool ledger_attach(void)
{
    if (!environ || ledger)
        return ledger != NULL;
    const char *path = getenv(LEDGER_VARIABLE);
    int descriptor = path ? own_open(path, O_RDWR) : -1;
    if (descriptor < 0)
        return true;
    /* A process that outlives profctl may find some other file at the path. */
    int seals = fcntl(descriptor, F_GET_SEALS);
    if (seals == (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)) {
        size_t size_bytes = (size_t)lseek(descriptor, 0, SEEK_END);
        struct ledger *mapped = own_map(size_bytes, MAP_SHARED, descriptor);
        if (mapped != MAP_FAILED && mapped->capacity_bytes == size_bytes) {
            madvise(mapped, size_bytes, MADV_DONTDUMP);
            ledger = mapped;
        }
    }
    own_close(descriptor);
    return true;
}

void *ledger_append(size_t size_bytes)
{
    size_bytes = (size_bytes + LEDGER_ALIGNMENT - 1) & -(size_t)LEDGER_ALIGNMENT;
    uint64_t offset =
        __atomic_fetch_add((uint64_t *)&ledger->used_bytes, size_bytes, __ATOMIC_RELAXED);
    if (offset + size_bytes > ledger->capacity_bytes) {
        ledger->is_incomplete = true;
        return NULL;
    }
    struct ledger_entry *entry = (void *)((char *)ledger + offset);
    entry->size_bytes = (uint32_t)size_bytes;
    return entry;
}

/* Leaves only the executable lines in `text`, and returns their length. */
static size_t keep_code_lines(char *text, size_t length, uint32_t *line_count)
{
    char *kept = text;
    for (char *line = text, *end; (end = memchr(line, '\n', (size_t)(text + length - line)));
         line = end + 1) {
        const char *blank = memchr(line, ' ', (size_t)(end - line));
        if (!blank || end - blank < 4 || blank[3] != 'x')
            continue;
        memmove(kept, line, (size_t)(end + 1 - line));
        kept += end + 1 - line;
        ++*line_count;
    }
    return (size_t)(kept - text);
}

static void append_maps(char *text, size_t length)
{
    uint32_t count = 0;
    length = keep_code_lines(text, length, &count);
    python_notice_late((struct slice){text, length});
    struct ledger_maps *maps = ledger_append(sizeof *maps + count * sizeof *maps->ranges + length);
    if (!maps)
        return;
    maps->range_count = count;
    maps->text_bytes = (uint32_t)length;
    memcpy(maps->ranges + count, text, length);
    const char *line = text;
    for (uint32_t i = 0; i < count; i++, line = strchr(line, '\n') + 1) {
        maps->ranges[i].start = take_hex(&line);
        maps->ranges[i].limit = take_hex(&line);
    }
    maps->entry.kind = LEDGER_MAPS;
    latest_maps = maps;
}

static void copy_maps(void)
{
    size_t length;
    char *text = read_own_maps(&length);
    if (!text)
        return;
    append_maps(text, length);
    private_memory_free(text, MAPS_MAX_BYTES);
}

static bool needs_new_maps(const uint64_t *addresses, uint32_t depth)
{
    const struct ledger_maps *maps = latest_maps;
    for (uint32_t i = 0; maps && i < depth; i++) {
        size_t after =
            count_keys_up_to(maps->ranges, maps->range_count, sizeof *maps->ranges, addresses[i]);
        if (addresses[i] == LEDGER_TRUNCATED)
            break;
        if (addresses[i] >= LEDGER_PYTHON ||
            (after > 0 && addresses[i] <= maps->ranges[after - 1].limit))
            continue;
        struct dl_find_object object;
        if (_dl_find_object((void *)addresses[i], &object) == 0 ||
            (stray_searches < STRAY_SEARCHES_MAX && ++stray_searches))
            return true;
    }
    return !maps;
}

struct ledger_stack *ledger_append_stack(const uint64_t *addresses, uint32_t depth)
{
    if (needs_new_maps(addresses, depth))
        copy_maps();
    struct ledger_stack *stack = ledger_append(sizeof *stack + depth * sizeof *addresses);
    if (!stack)
        return NULL;
    const struct ledger_maps *maps = latest_maps;
    stack->maps_offset = maps ? ledger_offset(maps) : 0;
    stack->process_id = (uint32_t)getpid();
    stack->depth = depth;
    memcpy(stack->addresses, addresses, depth * sizeof *addresses);
    return stack;
}

EXPORT int dlclose(void *handle)
{
    int (*next)(void *) = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
    int result = next(handle);
    unwind_forget_code();
    latest_maps = NULL;
    code_generation++;
    return result;
}

/* Other libraries may allocate before this runs, and so start the allocator earlier. */
__attribute__((constructor)) static void start(void)
{
    allocator_start();
    launch_start();
    ending_start();
    if (ledger && ledger->timer_period_ns > 0)
        timer_start();
}
