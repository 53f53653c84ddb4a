#include "analyze/filter.h"

#include "analyze/stacks.h"
#include "model/samples.h"

bool filter_is_empty(const struct filter *filter)
{
    return !filter->focus && !filter->ignore && !filter->hide && filter->call_site.length == 0 &&
           filter->leaf_frames == 0 && !filter->aggregates_callees && filter->max_nodes == 0;
}

static enum status narrow(const struct filter *filter, struct profile *profile,
                          struct arena *scratch, uint32_t sample_type, struct totals *totals)
{
    int64_t left;
    TRY(profile_sum_magnitudes(profile, sample_type, &left));
    totals->has_call_site = filter->call_site.length > 0;
    if (filter->focus)
        TRY(stacks_keep_matching(profile, scratch, filter->focus, true));
    if (filter->ignore)
        TRY(stacks_keep_matching(profile, scratch, filter->ignore, false));
    if (filter->focus || filter->ignore) {
        TRY(profile_sum_magnitudes(profile, sample_type, &left));
        TRY(profile_total(profile, sample_type, &totals->shown));
    }
    if (filter->hide) {
        TRY(stacks_hide(profile, scratch, filter->hide, &filter->naming));
        TRY(profile_sum_magnitudes(profile, sample_type, &totals->hidden));
        totals->hidden = left - totals->hidden;
    }
    if (totals->has_call_site) {
        TRY(stacks_keep_call_site(profile, scratch, filter->call_site, sample_type,
                                  &totals->call_site));
        TRY(profile_total(profile, sample_type, &totals->shown));
        totals->hidden = 0;
    }
    return STATUS_OK;
}

enum status totals_init(struct totals *totals, const struct profile *profile, uint32_t sample_type)
{
    if (sample_type >= profile->sample_types.count)
        return STATUS_OK;
    struct value_type type = profile->sample_types.items[sample_type];
    *totals = (struct totals){profile_text(profile, type.type), profile_text(profile, type.unit)};
    TRY(profile_total(profile, sample_type, &totals->total));
    if (profile->is_histogram && slice_is(totals->sample_type, "samples"))
        totals->total = profile->declared_total;
    totals->shown = totals->total;
    return STATUS_OK;
}

enum status filter_apply(const struct filter *filter, struct profile *profile, uint32_t sample_type,
                         struct totals *totals)
{
    SCRATCH_ARENA(scratch);
    if (sample_type >= profile->sample_types.count)
        return STATUS_OK;
    TRY(narrow(filter, profile, &scratch, sample_type, totals));
    if (filter->leaf_frames > 0)
        TRY(stacks_keep_leaves(profile, &scratch, filter->leaf_frames));
    if (filter->aggregates_callees)
        TRY(stacks_drop_leaf_lines(profile));
    kept_stack_array kept = {0};
    if (filter->max_nodes > 0)
        TRY(stacks_choose_nodes(profile, &scratch, &filter->naming, sample_type, filter->max_nodes,
                                &kept));
    return kept.count > 0 ? stacks_cut(profile, &scratch, profile, &kept) : STATUS_OK;
}
