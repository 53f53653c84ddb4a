/* A quantity of the heap has one name as a metric, and another as a profile's sample type. */
#pragma once

#include "model/allocations.h"
#include "model/profile.h"

/* For a --sample-type that the profile lacks: STATUS_USAGE if it has it under the other name. */
static inline enum status refuse_allocation_metric(const struct profile *profile, const char *name)
{
    enum allocation_metric metric;
    uint32_t position;
    if (!allocation_metric_find(slice_of(name), &metric))
        return STATUS_OK;
    const char *type = allocation_metric_sample_type(metric);
    if (!type || !profile_find_sample_type(profile, slice_of(type), &position))
        return STATUS_OK;
    return FAIL(STATUS_USAGE, "--sample-type: '%s' is a metric; its sample type is %s", name, type);
}
