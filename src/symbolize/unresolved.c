/* Says how much of a profile has no names, why, and how to get them. */
#include <math.h>
#include <stdio.h>

#include "symbolize/symbolize.h"

enum {
    CAUSES_SHOWN = 3
};

struct cause {
    uint32_t object;
    uint32_t reason; /* UNRESOLVED_COUNT for the kernel without symbols */
    double value;
};

static const char *const remedies[UNRESOLVED_COUNT + 1] = {
    [UNRESOLVED_BINARY_MISSING] = "the file is missing; give it under --sysroot DIR",
    [UNRESOLVED_BINARY_CHANGED] = "the file was rebuilt; give the old one under --sysroot DIR",
    [UNRESOLVED_BINARY_UNREADABLE] = "the file is unreadable; give a copy under --sysroot DIR",
    [UNRESOLVED_NO_MAPPING] = "outside every mapping; give the process's maps with --maps PATH",
    [UNRESOLVED_NO_FILE] = "memory without a file; name JIT code with --perfmap PATH",
    [UNRESOLVED_NO_SEGMENT] =
        "outside the file's segments; give the profiled file under --sysroot DIR",
    [UNRESOLVED_NO_SYMBOL] =
        "no symbol there; install its debug package, give --debug-dir DIR, or set DEBUGINFOD_URLS",
    [UNRESOLVED_COUNT] =
        "kernel code; give the profiled boot's /proc/kallsyms with --kallsyms FILE",
};

static int compare_causes(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    if (a->value != b->value)
        return ORDER(b->value, a->value);
    return a->object != b->object ? ORDER(a->object, b->object) : ORDER(a->reason, b->reason);
}

enum status symbolize_note_unresolved(const struct profile *profile, uint32_t type,
                                      struct diagnostics *diagnostics)
{
    SCRATCH_ARENA(scratch);
    ARRAY(struct cause) causes = {0};
    struct index index = {0};
    double total = 0, unresolved = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        double value = fabs((double)profile_values(profile, i)[type]);
        const struct location *leaf =
            &profile->locations
                 .items[profile->stacks.items[profile->samples.items[i].stack].location];
        total += value;
        if (value == 0 || location_is_named(leaf) || leaf->reason == UNRESOLVED_NONE)
            continue;
        struct cause cause = {profile->mappings.items[leaf->mapping].object,
                              is_kernel_location(profile, leaf) ? UNRESOLVED_COUNT : leaf->reason};
        uint32_t id;
        TRY(INTERN(&scratch, &index, causes, &cause, offsetof(struct cause, value), &id));
        causes.items[id].value += value;
        unresolved += value;
    }
    ARRAY_SORT(causes, compare_causes);
    if (causes.count > 0)
        note(diagnostics, "%.2f%% of the profile is unresolved", 100 * unresolved / total);
    for (uint32_t i = 0; i < MIN(causes.count, CAUSES_SHOWN); i++) {
        struct cause cause = causes.items[i];
        note(diagnostics, "%.2f%% in %s: %s", 100 * cause.value / total,
             cause.object ? profile_text(profile, cause.object).data : "?", remedies[cause.reason]);
    }
    return STATUS_OK;
}
