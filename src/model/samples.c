#include "model/samples.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

enum status profile_sweep_samples(struct profile *profile)
{
    uint32_t kept = 0, width = profile->sample_types.count;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        if (profile->samples.items[i].stack == STACK_DROPPED)
            continue;
        profile->samples.items[kept] = profile->samples.items[i];
        for (uint32_t type = 0; type < width; type++)
            profile_values(profile, kept)[type] = profile_values(profile, i)[type];
        kept++;
    }
    bool has_shrunk = kept < profile->samples.count;
    profile->samples.count = kept;
    profile->values.count = kept * width;
    profile->sample_index = (struct index){0};
    uint32_t position;
    if (has_shrunk && profile->is_histogram &&
        profile_find_sample_type(profile, SLICE("samples"), &position))
        return profile_sum_magnitudes(profile, position, &profile->declared_total);
    return STATUS_OK;
}

enum status profile_sum_magnitudes(const struct profile *profile, uint32_t sample_type,
                                   int64_t *sum)
{
    *sum = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        int64_t value = profile_values(profile, i)[sample_type];
        if (value < 0)
            TRY(add_exactly(sum, 1));
        TRY(add_exactly(sum, value < 0 ? -(value + 1) : value));
    }
    return STATUS_OK;
}

enum status profile_total(const struct profile *profile, uint32_t sample_type, int64_t *total)
{
    uint32_t key;
    int64_t base = 0;
    TRY(profile_sum_magnitudes(profile, sample_type, total));
    if (!strings_find(&profile->strings, SLICE("pprof::base"), &key))
        return STATUS_OK;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct label *mark =
            label_find(profile, profile->samples.items[i].labels, SLICE("pprof::base"));
        if (mark && slice_is(profile_text(profile, mark->text), "true"))
            base += imaxabs(profile_values(profile, i)[sample_type]);
    }
    *total = base > 0 ? base : *total;
    return STATUS_OK;
}

/* The period in the unit of the type at `position`; 0 when they cannot be compared. */
static int64_t period_in_unit(const struct profile *profile, uint32_t position)
{
    uint64_t scale, period_scale;
    int64_t period_ns;
    struct slice unit = profile_text(profile, profile->sample_types.items[position].unit);
    if (unit_lookup(unit, &scale) != DIMENSION_TIME ||
        unit_lookup(profile_text(profile, profile->period_type.unit), &period_scale) !=
            DIMENSION_TIME ||
        __builtin_mul_overflow(profile->period, period_scale, &period_ns))
        return 0;
    /* Writers that do not know the period put 1. */
    return period_ns > 1 && period_ns % (int64_t)scale == 0 ? period_ns / (int64_t)scale : 0;
}

bool profile_type_is_empty(const struct profile *profile, uint32_t position)
{
    for (uint32_t i = 0; i < profile->samples.count; i++)
        if (profile_values(profile, i)[position] != 0)
            return false;
    return profile->samples.count > 0;
}

void profile_clear_type(struct profile *profile, uint32_t position)
{
    for (uint32_t i = 0; i < profile->samples.count; i++)
        profile_values(profile, i)[position] = 0;
}

int64_t profile_countable_period(const struct profile *profile)
{
    uint32_t cpu;
    if (profile_find_sample_type(profile, SLICE("samples"), &cpu) ||
        !profile_find_sample_type(profile, SLICE("cpu"), &cpu))
        return 0;
    int64_t period = period_in_unit(profile, cpu);
    for (uint32_t i = 0; i < profile->samples.count && period != 0; i++)
        period = profile_values(profile, i)[cpu] % period == 0 ? period : 0;
    return period;
}

enum status profile_count_samples(struct profile *profile, int64_t period)
{
    uint32_t cpu, width = profile->sample_types.count;
    profile_find_sample_type(profile, SLICE("cpu"), &cpu);
    /* It goes first, since the last type is the default. */
    TRY(ARRAY_RESERVE(&profile->arena, profile->values, profile->samples.count));
    TRY(profile_add_sample_type(profile, SLICE("samples"), SLICE("count")));
    struct value_type *types = profile->sample_types.items, added = types[width];
    memmove(types + 1, types, width * sizeof *types);
    types[0] = added;
    profile->values.count += profile->samples.count;
    for (uint32_t i = profile->samples.count; i-- > 0;) {
        int64_t *values = profile_values(profile, i);
        memmove(values + 1, profile->values.items + (size_t)i * width, width * sizeof *values);
        values[0] = values[cpu + 1] / period;
    }
    return STATUS_OK;
}

struct slice label_value(const struct profile *profile, const struct label *label,
                         struct label_digits *digits)
{
    if (label->text != 0)
        return profile_text(profile, label->text);
    snprintf(digits->text, sizeof digits->text, "%" PRId64, label->number);
    return slice_of(digits->text);
}

const struct label *label_find(const struct profile *profile, uint32_t labels, struct slice key)
{
    for (; labels != 0; labels = profile->labels.items[labels].next)
        if (slice_equal(profile_text(profile, profile->labels.items[labels].key), key))
            return &profile->labels.items[labels];
    return NULL;
}
