#include "analyze/filter.h"

#include "analyze/events_select.h"
#include "analyze/stacks.h"
#include "model/merge.h"
#include "model/samples.h"

static enum status dataset_select(struct dataset *dataset, const struct selection *selection,
                                  struct diagnostics *diagnostics)
{
    if (selection && (selection->since.kind != MOMENT_NONE || selection->until.kind != MOMENT_NONE))
        dataset_prefer_timed_samples(dataset);
    ARRAY_EACH (source, dataset->sources)
        if ((*source)->profile)
            TRY(selection_apply(selection, (*source)->profile, (*source)->path, diagnostics));
    return STATUS_OK;
}

enum status dataset_select_profile(struct dataset *dataset, const struct selection *selection,
                                   struct diagnostics *diagnostics, struct profile **profile)
{
    TRY(dataset_select(dataset, selection, diagnostics));
    ARRAY_EACH (source, dataset->sources) {
        if (!(*source)->profile)
            continue;
        struct arena scratch = {0};
        enum status status =
            stacks_drop_frames((*source)->profile, &scratch, (*source)->path, diagnostics);
        arena_deinit(&scratch);
        TRY(status);
        TRY(profile_offer_samples((*source)->profile));
    }
    return dataset_merge_profiles(dataset, profile);
}

enum status dataset_compact_profile(struct dataset *dataset, struct profile **profile)
{
    struct profile *original = *profile;
    TRY(dataset_new_profile(dataset, profile));
    return profile_merge(*profile, &original, 1);
}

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
    bool is_declared = profile->is_histogram && slice_is(totals->sample_type, "samples");
    totals->total = totals->shown = is_declared ? profile->declared_total : left;
    if (filter->focus)
        TRY(stacks_keep_matching(profile, scratch, filter->focus, true));
    if (filter->ignore)
        TRY(stacks_keep_matching(profile, scratch, filter->ignore, false));
    if (filter->focus || filter->ignore) {
        TRY(profile_sum_magnitudes(profile, sample_type, &left));
        totals->shown = left;
    }
    if (filter->hide) {
        TRY(stacks_hide(profile, scratch, filter->hide, filter->naming.splits_inlines));
        TRY(profile_sum_magnitudes(profile, sample_type, &totals->hidden));
        totals->hidden = left - totals->hidden;
    }
    if (totals->has_call_site) {
        TRY(stacks_keep_call_site(profile, scratch, filter->call_site, sample_type,
                                  &totals->call_site));
        TRY(profile_sum_magnitudes(profile, sample_type, &totals->shown));
        totals->hidden = 0;
    }
    return STATUS_OK;
}

static enum status shorten(const struct filter *filter, struct profile *profile,
                           struct arena *scratch, uint32_t sample_type)
{
    if (filter->leaf_frames > 0)
        TRY(stacks_keep_leaves(profile, scratch, filter->leaf_frames));
    if (filter->aggregates_callees)
        TRY(stacks_drop_leaf_lines(profile));
    if (filter->max_nodes > 0)
        TRY(stacks_limit_nodes(profile, scratch, &filter->naming, sample_type, filter->max_nodes));
    return STATUS_OK;
}

enum status filter_apply(const struct filter *filter, struct profile *profile, uint32_t sample_type,
                         struct totals *totals)
{
    *totals = (struct totals){.has_call_site = filter->call_site.length > 0};
    if (sample_type >= profile->sample_types.count)
        return STATUS_OK;
    totals->sample_type = profile_text(profile, profile->sample_types.items[sample_type].type);
    totals->unit = profile_text(profile, profile->sample_types.items[sample_type].unit);
    bool had_samples = profile->samples.count > 0;
    struct arena scratch = {0};
    enum status status = narrow(filter, profile, &scratch, sample_type, totals);
    if (status == STATUS_OK)
        status = shorten(filter, profile, &scratch, sample_type);
    arena_deinit(&scratch);
    if (had_samples && profile->samples.count == 0)
        note(filter->diagnostics, "the filters leave no sample");
    return status;
}
