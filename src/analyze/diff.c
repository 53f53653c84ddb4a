#include "analyze/diff.h"

#include <math.h>

#include "base/sort.h"

bool find_common_sample_type(const struct profile *base, const struct profile *run,
                             struct slice *name)
{
    uint32_t count = run->sample_types.count, position;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = (profile_default_sample_type(run) + count - i) % count;
        *name = profile_text(run, run->sample_types.items[at].type);
        if (profile_find_sample_type(base, *name, &position))
            return true;
    }
    return false;
}

bool profiles_count_apart(const struct profile *base, const struct profile *run,
                          struct slice sample_type)
{
    uint32_t in_base, in_run;
    return profile_find_sample_type(base, sample_type, &in_base) &&
           profile_find_sample_type(run, sample_type, &in_run) &&
           (naming_leaf_kinds(base, in_base) | naming_leaf_kinds(run, in_run)) ==
               (LEAF_SYMBOL | LEAF_INLINED);
}

static enum status add_scaled(int64_t *sum, int64_t value, double scale)
{
    if (scale == 1)
        return add_exactly(sum, value);
    double scaled = round((double)value * scale);
    return fabs(scaled) < 0x1p63 ? add_exactly(sum, (int64_t)scaled)
                                 : FAIL(STATUS_INPUT, "a profile's value overflows 64 bits");
}

static enum status add_side(struct profile_diff *diff, struct arena *arena, struct strings *names,
                            const struct table *table, bool is_base, double scale)
{
    ARRAY_EACH (row, table->rows) {
        if (row->flat == 0)
            continue;
        const char *name;
        uint32_t id;
        bool is_nameless =
            row->entity.start == 0 && (row->entity.is_unresolved || row->entity.name.length == 0);
        TRY(arena_format(arena, &name, "%.*s%s",
                         SLICE_FORMAT(is_nameless ? row->entity.object : row->entity.label),
                         is_nameless ? ":?" : ""));
        TRY(strings_intern(arena, names, slice_of(name), &id));
        while (diff->functions.count < MAX(id, 1))
            TRY(ARRAY_PUSH(arena, diff->functions,
                           (struct function_change){.name = slice_of(name)}));
        struct function_change *function = &diff->functions.items[MAX(id, 1) - 1];
        TRY(add_scaled(is_base ? &function->base : &function->run, row->flat, scale));
        TRY(add_scaled(is_base ? &diff->base_total : &diff->run_total, row->flat, scale));
    }
    return STATUS_OK;
}

static int compare_changes(const void *a_change, const void *b_change)
{
    const struct function_change *a = a_change, *b = b_change;
    int order = ORDER(llabs(b->delta), llabs(a->delta));
    order = order ? order : ORDER(b->run, a->run);
    return order ? order : slice_compare(a->name, b->name);
}

enum status profile_diff_build(struct profile_diff *diff, struct arena *arena,
                               const struct profile *base, const struct profile *run,
                               struct slice sample_type, struct naming_options naming)
{
    struct table tables[2];
    struct slice units[2];
    uint64_t scales[2];
    naming.joins_homonyms = true;
    for (size_t side = 0; side < 2; side++) {
        const struct profile *profile = side ? run : base;
        naming.counterpart = side ? base : run;
        struct table_options options = {.naming = naming};
        profile_find_sample_type(profile, sample_type, &options.sample_type);
        TRY(table_build(&tables[side], arena, profile, &options));
        units[side] = profile_text(profile, profile->sample_types.items[options.sample_type].unit);
    }
    if (unit_lookup(units[0], &scales[0]) != unit_lookup(units[1], &scales[1]))
        return FAIL(STATUS_INPUT, "%.*s is in %.*s in the baseline, but in %.*s in the new run",
                    SLICE_FORMAT(sample_type), SLICE_FORMAT(units[0]), SLICE_FORMAT(units[1]));
    double finer = (double)MIN(scales[0], scales[1]);
    *diff =
        (struct profile_diff){.sample_type = sample_type, .unit = units[scales[1] <= scales[0]]};
    struct strings names = {0};
    TRY(add_side(diff, arena, &names, &tables[0], true, (double)scales[0] / finer));
    TRY(add_side(diff, arena, &names, &tables[1], false, (double)scales[1] / finer));
    ARRAY_EACH (function, diff->functions)
        if (__builtin_sub_overflow(function->run, function->base, &function->delta) ||
            function->delta == INT64_MIN)
            return FAIL(STATUS_INPUT, "the change in %.*s overflows 64 bits",
                        SLICE_FORMAT(function->name));
    ARRAY_SORT(diff->functions, compare_changes);
    return STATUS_OK;
}
