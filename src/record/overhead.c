#include "record/overhead.h"

#include "base/map.h"
#include "symbolize/symbolize.h"

static const struct location *leaf_of(const struct profile *profile, uint32_t stack)
{
    return &profile->locations.items[profile->stacks.items[stack].location];
}

static bool is_ours(const struct profile *profile, uint32_t stack)
{
    const struct mapping *mapping = &profile->mappings.items[leaf_of(profile, stack)->mapping];
    return slice_contains(profile_text(profile, mapping->path), "libprofctl_preload");
}

/* The library uses nothing else for its own work. */
static bool is_system_code(const struct profile *profile, const struct location *location)
{
    struct slice object = profile_object_name(profile, location);
    return is_kernel_location(profile, location) || slice_is(object, "[vdso]") ||
           slice_starts_with(object, "libc.so") || slice_starts_with(object, "ld-linux");
}

/* The functions that the library stands in front of, and what they end in a jump to, which has no
 * name in a stripped C library. */
static bool is_passed_on(const struct profile *profile, const struct location *callee)
{
    static const char *const parts[] = {
        "alloc", "free",   "memalign", "mmap", "munmap", "mremap", "exec",    "spawn",
        "fork",  "system", "popen",    "exit", "main",   "dlopen", "dlclose", "pthread_create"};
    struct slice name = profile_text(profile, callee->symbol);
    if (is_kernel_location(profile, callee))
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (slice_contains(name, parts[i]))
            return true;
    return name.length == 0;
}

static enum status fold(struct profile *profile, uint32_t overhead, uint32_t *stack)
{
    uint32_t node = *stack, callee = 0;
    while (node != 0 && is_system_code(profile, leaf_of(profile, node)))
        callee = node, node = profile->stacks.items[node].parent;
    if (node == 0 || !is_ours(profile, node) ||
        (callee != 0 && is_passed_on(profile, leaf_of(profile, callee))))
        return STATUS_OK;
    while (node != 0 && is_ours(profile, node))
        node = profile->stacks.items[node].parent;
    return profile_add_stack(profile, node, overhead, stack);
}

enum status overhead_fold(struct profile *profile)
{
    SCRATCH_ARENA(scratch);
    struct map folded = {0};
    uint32_t overhead;
    TRY(profile_add_named_location(profile, SLICE(OVERHEAD_NAME), &overhead));
    ARRAY_EACH (sample, profile->samples) {
        uint64_t known;
        uint32_t stack = sample->stack;
        if (map_get(&folded, stack, &known)) {
            sample->stack = (uint32_t)known;
            continue;
        }
        TRY(fold(profile, overhead, &sample->stack));
        TRY(map_put(&scratch, &folded, stack, sample->stack));
    }
    return STATUS_OK;
}
