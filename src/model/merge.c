#include "model/merge.h"

#include "base/units.h"
#include "model/heap_curve.h"
#include "model/import.h"
#include "model/samples.h"

static enum status add_sample_type(struct profile *merged, struct slice type, struct slice unit)
{
    uint32_t position;
    if (!profile_find_sample_type(merged, type, &position))
        return profile_add_sample_type(merged, type, unit);
    uint32_t *known_id = &merged->sample_types.items[position].unit;
    struct slice known = profile_text(merged, *known_id);
    if (slice_equal(known, unit))
        return STATUS_OK;
    uint64_t scale, known_scale;
    enum dimension dimension = unit_lookup(unit, &scale);
    if (dimension == DIMENSION_NONE || dimension != unit_lookup(known, &known_scale) ||
        MAX(scale, known_scale) % MIN(scale, known_scale) != 0)
        return FAIL(STATUS_INPUT,
                    "sample type '%.*s' is in %.*s in one input and in %.*s in another; give them "
                    "separately",
                    SLICE_FORMAT(type), SLICE_FORMAT(known), SLICE_FORMAT(unit));
    return scale < known_scale ? profile_intern(merged, unit, known_id) : STATUS_OK;
}

static bool has_sample_type(const struct profile *profile, struct slice name)
{
    uint32_t position;
    return profile_find_sample_type(profile, name, &position);
}

static bool is_cpu_profile(const struct profile *profile)
{
    return has_sample_type(profile, SLICE("cpu")) || has_sample_type(profile, SLICE("samples"));
}

/* The default type must leave no CPU profile out. */
static struct slice choose_default_type(const struct profile *lead,
                                        const struct profile *const *profiles, size_t count)
{
    if (lead->sample_types.count == 0)
        return SLICE("");
    struct slice name =
        profile_text(lead, lead->sample_types.items[profile_default_sample_type(lead)].type);
    for (size_t i = 0; i < count; i++)
        if (is_cpu_profile(profiles[i]) && !has_sample_type(profiles[i], name))
            return has_sample_type(lead, SLICE("samples")) ? SLICE("samples") : name;
    return name;
}

/* Types are matched by name, so one of two with the same name would be lost. */
static enum status merge_sample_types(struct profile *merged, const struct profile *from)
{
    ARRAY_EACH (type, from->sample_types) {
        struct slice name = profile_text(from, type->type);
        uint32_t first;
        profile_find_sample_type(from, name, &first);
        if (type != &from->sample_types.items[first])
            return FAIL(STATUS_INPUT,
                        "a profile has two sample types named '%.*s'; report it on its own",
                        SLICE_FORMAT(name));
        TRY(add_sample_type(merged, name, profile_text(from, type->unit)));
    }
    return STATUS_OK;
}

static enum status merge_notes(struct profile *merged, const struct profile *from)
{
    ARRAY_EACH (comment, from->comments) {
        /* The profile holds few strings yet, so a known one is a comment that was seen. */
        uint32_t id, known_count = merged->strings.texts.count;
        TRY(profile_intern(merged, profile_text(from, *comment), &id));
        if (id >= known_count)
            TRY(ARRAY_PUSH(&merged->arena, merged->comments, id));
    }
    if (merged->doc_url != 0)
        return STATUS_OK;
    return profile_intern(merged, profile_text(from, from->doc_url), &merged->doc_url);
}

/* Profiles of one kind follow each other, so their durations add up. Those of different kinds, such
 * as a run's CPU and heap, cover the same time. */
static enum status merge_durations(struct profile *merged, const struct profile *const *profiles,
                                   size_t count)
{
    ARRAY_EACH (type, merged->sample_types) {
        int64_t sum_ns = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t position;
            if (profile_find_sample_type(profiles[i], profile_text(merged, type->type),
                                         &position) &&
                !profile_type_is_empty(profiles[i], position))
                TRY(add_exactly(&sum_ns, profiles[i]->duration_ns));
        }
        merged->duration_ns = MAX(merged->duration_ns, sum_ns);
    }
    return STATUS_OK;
}

static enum status merge_headers(struct profile *merged, const struct profile *const *profiles,
                                 size_t count)
{
    const struct profile *lead = profiles[0];
    for (size_t i = 0; i < count; i++)
        TRY(merge_notes(merged, profiles[i]));
    for (size_t i = 0; i < count; i++) {
        const struct profile *from = profiles[i];
        if (is_cpu_profile(from) && !is_cpu_profile(lead))
            lead = from;
        TRY(merge_sample_types(merged, from));
        if (from->time_ns != 0 && (merged->time_ns == 0 || from->time_ns < merged->time_ns))
            merged->time_ns = from->time_ns;
        TRY(add_exactly(&merged->declared_total, from->declared_total));
    }
    TRY(merge_durations(merged, profiles, count));
    merged->is_histogram = lead->is_histogram;
    for (size_t i = 0; i < count; i++)
        merged->is_histogram &= profiles[i]->is_histogram || !is_cpu_profile(profiles[i]);
    merged->period = lead->period;
    TRY(profile_intern(merged, profile_text(lead, lead->period_type.type),
                       &merged->period_type.type));
    TRY(profile_intern(merged, profile_text(lead, lead->period_type.unit),
                       &merged->period_type.unit));
    return profile_intern(merged, choose_default_type(lead, profiles, count),
                          &merged->default_sample_type);
}

/* Where one sample type of a profile goes, and by how much its values grow there. */
struct column {
    uint32_t position;
    int64_t factor;
};

static struct column column_of(const struct profile *merged, const struct profile *from,
                               struct value_type type)
{
    struct column column;
    profile_find_sample_type(merged, profile_text(from, type.type), &column.position);
    uint64_t scale, merged_scale;
    unit_lookup(profile_text(from, type.unit), &scale);
    unit_lookup(profile_text(merged, merged->sample_types.items[column.position].unit),
                &merged_scale);
    column.factor = (int64_t)(scale / merged_scale);
    return column;
}

static enum status add_profile(struct profile *merged, const struct profile *from,
                               uint32_t first_column)
{
    SCRATCH_ARENA(scratch);
    struct import import;
    struct column *columns;
    int64_t *values;
    TRY(import_init(&import, &scratch, from, merged));
    TRY(ARENA_NEW(&scratch, columns, from->sample_types.count));
    TRY(ARENA_NEW(&scratch, values, merged->sample_types.count));
    for (uint32_t type = 0; type < from->sample_types.count; type++)
        columns[type] = column_of(merged, from, from->sample_types.items[type]);
    /* pprof takes the first mapping for the main binary. */
    uint32_t main_mapping = from->mappings.count > 1;
    TRY(import_mapping(&import, &main_mapping));
    int64_t shift_ns =
        from->time_ns ? (int64_t)((uint64_t)from->time_ns - (uint64_t)merged->time_ns) : 0;
    TRY(heap_curve_overlay(merged, from->heap_curve.items, from->heap_curve.count,
                           MAX(shift_ns, 0)));
    for (uint32_t i = 0; i < from->samples.count; i++) {
        struct sample sample = from->samples.items[i];
        TRY(import_stack(&import, &sample.stack));
        TRY(import_labels(&import, &sample.labels));
        if (sample.time_ns != SAMPLE_UNTIMED)
            TRY(add_exactly(&sample.time_ns, shift_ns));
        for (uint32_t type = 0; type < from->sample_types.count; type++)
            if (__builtin_mul_overflow(profile_values(from, i)[type], columns[type].factor,
                                       &values[first_column + columns[type].position]))
                return FAIL(STATUS_INPUT, "a sample value overflows 64 bits in the common unit");
        TRY(profile_accumulate_sample(merged, sample, values, NULL));
    }
    return STATUS_OK;
}

enum status profile_merge(struct profile *merged, const struct profile *const *profiles,
                          size_t count)
{
    if (count > 0)
        TRY(merge_headers(merged, profiles, count));
    for (size_t i = 0; i < count; i++)
        TRY(add_profile(merged, profiles[i], 0));
    return STATUS_OK;
}

enum status profile_pair(struct profile *paired, const struct profile *first,
                         const struct profile *second)
{
    TRY(merge_headers(paired, (const struct profile *const[]){first, second}, 2));
    uint32_t count = paired->sample_types.count;
    for (uint32_t i = 0; i < count; i++)
        TRY(ARRAY_PUSH(&paired->arena, paired->sample_types, paired->sample_types.items[i]));
    TRY(add_profile(paired, first, 0));
    return add_profile(paired, second, count);
}
