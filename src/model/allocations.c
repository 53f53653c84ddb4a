#include "model/allocations.h"

const char *allocation_metric_name(enum allocation_metric metric)
{
    static const char *const names[ALLOCATION_METRIC_COUNT] = {
        "allocations",  "frees",      "allocated_bytes", "peak_live_bytes",
        "leaked_bytes", "lost_bytes", "mapped_bytes"};
    return names[metric];
}

const char *allocation_metric_sample_type(enum allocation_metric metric)
{
    static const char *const types[ALLOCATION_METRIC_COUNT] = {
        [METRIC_ALLOCATIONS] = "alloc_objects",  [METRIC_ALLOCATED_BYTES] = "alloc_space",
        [METRIC_PEAK_LIVE_BYTES] = "peak_space", [METRIC_LEAKED_BYTES] = "inuse_space",
        [METRIC_LOST_BYTES] = "lost_space",      [METRIC_MAPPED_BYTES] = "mapped_space"};
    return types[metric];
}

const char *allocation_metric_unit(enum allocation_metric metric)
{
    return metric == METRIC_ALLOCATIONS || metric == METRIC_FREES ? "count" : "bytes";
}

bool allocation_metric_find(struct slice name, enum allocation_metric *metric)
{
    for (*metric = 0; *metric < ALLOCATION_METRIC_COUNT; (*metric)++)
        if (slice_is(name, allocation_metric_name(*metric)))
            return true;
    return false;
}

enum status heap_add_sample_types(struct profile *profile)
{
    TRY(profile_add_sample_type(profile, SLICE("alloc_objects"), SLICE("count")));
    TRY(profile_add_sample_type(profile, SLICE("alloc_space"), SLICE("bytes")));
    TRY(profile_add_sample_type(profile, SLICE("inuse_objects"), SLICE("count")));
    TRY(profile_add_sample_type(profile, SLICE("inuse_space"), SLICE("bytes")));
    TRY(profile_intern(profile, SLICE("space"), &profile->period_type.type));
    TRY(profile_intern(profile, SLICE("bytes"), &profile->period_type.unit));
    profile->period = 1;
    return profile_intern(profile, SLICE("alloc_space"), &profile->default_sample_type);
}

void heap_drop_inuse(struct profile *profile)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < profile->values.count; i++)
        if (i % HEAP_VALUE_COUNT < HEAP_INUSE_OBJECTS)
            profile->values.items[kept++] = profile->values.items[i];
    profile->values.count = kept;
    profile->sample_types.count = HEAP_INUSE_OBJECTS;
}
