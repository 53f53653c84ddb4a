#include "read/columns.h"

#include <assert.h>

enum status columns_init(struct columns *columns, struct profile *profile,
                         const struct column_type *types, size_t count)
{
    assert(count <= COLUMNS_MAX);
    *columns = (struct columns){profile};
    for (size_t i = 0; i < count; i++)
        TRY(profile_add_sample_type(profile, slice_of(types[i].name), slice_of(types[i].unit)));
    return STATUS_OK;
}

enum status columns_add(struct columns *columns, struct sample sample, uint32_t position,
                        int64_t value)
{
    int64_t values[COLUMNS_MAX] = {0};
    values[position] = value;
    columns->used |= 1U << position;
    return sample.time_ns == SAMPLE_UNTIMED
               ? profile_accumulate_sample(columns->profile, sample, values, NULL)
               : profile_append_sample(columns->profile, sample, values);
}

void columns_extend(struct columns *columns, uint32_t position, int64_t value)
{
    columns->used |= 1U << position;
    profile_values(columns->profile, columns->profile->samples.count - 1)[position] = value;
}

static void rebase_times(struct columns *columns)
{
    struct profile *profile = columns->profile;
    int64_t first_ns = columns->has_start ? columns->start_ns : INT64_MAX, last_ns = INT64_MIN;
    ARRAY_EACH (sample, profile->samples) {
        if (sample->time_ns != SAMPLE_UNTIMED)
            first_ns = MIN(first_ns, sample->time_ns);
        last_ns = MAX(last_ns, sample->time_ns);
    }
    int64_t span_ns;
    if (last_ns == SAMPLE_UNTIMED || __builtin_sub_overflow(last_ns, first_ns, &span_ns))
        return;
    ARRAY_EACH (sample, profile->samples)
        sample->time_ns -= sample->time_ns == SAMPLE_UNTIMED ? 0 : first_ns;
    profile->duration_ns = MAX(profile->duration_ns, span_ns);
    columns->start_ns = first_ns;
}

void columns_finish(struct columns *columns, uint32_t preferred)
{
    struct profile *profile = columns->profile;
    uint32_t used = columns->used ? columns->used : 1, count = 0, kept[COLUMNS_MAX];
    preferred = used >> preferred & 1 ? preferred : (uint32_t)__builtin_ctz(used);
    profile->default_sample_type = profile->sample_types.items[preferred].type;
    for (uint32_t i = 0; i < profile->sample_types.count; i++)
        if (used >> i & 1)
            kept[count++] = i;
    profile->values.count = 0;
    for (uint32_t sample = 0; sample < profile->samples.count; sample++)
        for (uint32_t i = 0; i < count; i++)
            profile->values.items[profile->values.count++] =
                profile_values(profile, sample)[kept[i]];
    for (uint32_t i = 0; i < count; i++)
        profile->sample_types.items[i] = profile->sample_types.items[kept[i]];
    profile->sample_types.count = count;
    rebase_times(columns);
    profile->sample_index = (struct index){0};
}
