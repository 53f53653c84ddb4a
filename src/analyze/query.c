#include "analyze/query.h"

#include "analyze/sample_types.h"
#include "analyze/stacks.h"
#include "model/merge.h"
#include "model/samples.h"

void answer_deinit(struct answer *answer)
{
    run_deinit(&answer->owner);
}

static enum status copy(struct answer *answer, const struct profile *original)
{
    TRY(run_new_profile(&answer->owner, &answer->editable));
    profile_deinit(answer->editable);
    answer->profile = answer->editable;
    return profile_clone(answer->editable, original);
}

enum status answer_edit(struct answer *answer)
{
    return answer->editable == answer->profile ? STATUS_OK : copy(answer, answer->profile);
}

enum status answer_limit_nodes(struct answer *answer, const struct naming_options *naming,
                               uint64_t count)
{
    SCRATCH_ARENA(scratch);
    const struct profile *original = answer->profile;
    kept_stack_array kept;
    TRY(stacks_choose_nodes(original, &scratch, naming, answer->sample_type, count, &kept));
    if (kept.count == 0)
        return STATUS_OK;
    /* The stacks are most of a large profile, and few of them stay. */
    struct profile stackless = *original;
    stackless.stacks.count = 1;
    stackless.stack_index = (struct index){0};
    TRY(copy(answer, &stackless));
    return stacks_cut(answer->editable, &scratch, original, &kept);
}

static enum status merge(struct answer *answer, const struct profile *const *profiles, size_t count)
{
    TRY(run_new_profile(&answer->owner, &answer->editable));
    answer->profile = answer->editable;
    return profile_merge(answer->editable, profiles, count);
}

enum status answer_compact(struct answer *answer)
{
    return merge(answer, &(const struct profile *){answer->profile}, 1);
}

enum status answer_list_types(struct answer *answer, uint32_t left_out, const char **list)
{
    const struct profile *profile = answer->profile;
    *list = "";
    for (uint32_t i = 0; i < profile->sample_types.count; i++)
        if (i != left_out)
            TRY(arena_format(&answer->owner.arena, list, "%s%s%s", *list, **list ? ", " : "",
                             profile_text(profile, profile->sample_types.items[i].type).data));
    return STATUS_OK;
}

bool query_alters(const struct query *query)
{
    return !selection_is_empty(&query->selection) || !filter_is_empty(&query->filter) ||
           query->is_by_label;
}

/* In an older recording, whose CPU profile has no times, the trace has the same samples with
 * times. For --since and --until, it counts them in the profile's place. */
static bool lends_times(const struct source *lender, const struct source *source)
{
    const struct profile *profile = source->profile;
    return lender->trace && profile && !source->trace && profile->time_ns != 0 &&
           profile->time_ns == lender->trace->profile->time_ns && profile->samples.count > 0 &&
           profile->samples.items[0].time_ns == SAMPLE_UNTIMED &&
           trace_has_yielded_samples(lender->trace);
}

static enum status count_timed_samples(struct answer *answer)
{
    uint32_t samples, events;
    TRY(answer_edit(answer));
    profile_find_sample_type(answer->profile, SLICE("samples"), &samples);
    profile_find_sample_type(answer->profile, SLICE("cpu_sample"), &events);
    for (uint32_t i = 0; i < answer->profile->samples.count; i++)
        profile_values(answer->editable, i)[samples] = profile_values(answer->profile, i)[events];
    return STATUS_OK;
}

/* Leaves what counts of `source` in `answer->profile`, which may be null. */
static enum status select_source(const struct query *query, const struct run *run,
                                 const struct source *source, struct answer *answer)
{
    answer->profile = source->profile;
    for (uint32_t i = 0; selection_has_times(&query->selection) && i < run->sources.count; i++) {
        if (lends_times(run->sources.items[i], source))
            answer->profile = NULL;
        else if (lends_times(source, run->sources.items[i]))
            TRY(count_timed_samples(answer));
    }
    if (!answer->profile || selection_is_empty(&query->selection))
        return STATUS_OK;
    TRY(answer_edit(answer));
    return selection_apply(&query->selection, answer->editable, source->path, query->diagnostics);
}

static enum status choose_sample_type(const struct query *query, struct answer *answer)
{
    const char *types;
    answer->sample_type = profile_default_sample_type(answer->profile);
    if (!query->sample_type ||
        profile_find_sample_type(answer->profile, slice_of(query->sample_type),
                                 &answer->sample_type))
        return STATUS_OK;
    TRY(refuse_allocation_metric(answer->profile, query->sample_type));
    TRY(answer_list_types(answer, UINT32_MAX, &types));
    return FAIL(STATUS_USAGE, "--sample-type: the input has no '%s'; it has %s", query->sample_type,
                types);
}

enum status query_select(const struct query *query, const struct run *run, struct answer *answer)
{
    uint32_t count = 0, position;
    bool counts_samples = !query->keeps_form;
    ARRAY_EACH (source, run->sources) {
        count += (*source)->profile != NULL;
        counts_samples |= (*source)->profile &&
                          profile_find_sample_type((*source)->profile, SLICE("samples"), &position);
    }
    run_warn_of_omissions(run, query->diagnostics);
    ARRAY(const struct profile *) parts = {0};
    ARRAY_EACH (source, run->sources) {
        TRY(select_source(query, run, *source, answer));
        if (!answer->profile)
            continue;
        /* A merged profile has room for only one pattern, so those of several are applied. */
        if (answer->profile->drop_frames != 0 && (!query->keeps_form || count > 1)) {
            SCRATCH_ARENA(scratch);
            TRY(answer_edit(answer));
            TRY(stacks_drop_frames(answer->editable, &scratch, (*source)->path,
                                   query->diagnostics));
        }
        if (!query->keeps_form && !query->shows_native && stacks_have_python(answer->profile)) {
            SCRATCH_ARENA(scratch);
            TRY(answer_edit(answer));
            TRY(stacks_fold_interpreter(answer->editable, &scratch));
        }
        int64_t period = counts_samples ? profile_countable_period(answer->profile) : 0;
        if (period != 0) {
            TRY(answer_edit(answer));
            TRY(profile_count_samples(answer->editable, period));
        }
        TRY(ARRAY_PUSH(&answer->owner.arena, parts, answer->profile));
    }
    answer->profile = parts.count > 0 ? parts.items[0] : NULL;
    if (parts.count > 1)
        TRY(merge(answer, parts.items, parts.count));
    return answer->profile ? choose_sample_type(query, answer) : STATUS_OK;
}

enum status query_filter(const struct query *query, struct answer *answer)
{
    SCRATCH_ARENA(scratch);
    TRY(totals_init(&answer->totals, answer->profile, answer->sample_type));
    if (filter_is_empty(&query->filter) && !query->is_by_label)
        return STATUS_OK;
    TRY(answer_edit(answer));
    if ((query->filter.focus || query->filter.ignore) && !query->shows_native &&
        stacks_have_python(answer->profile))
        note(query->diagnostics, FOLDED_INTERPRETER_NOTE);
    bool had_samples = answer->profile->samples.count > 0;
    TRY(filter_apply(&query->filter, answer->editable, answer->sample_type, &answer->totals));
    if (had_samples && answer->profile->samples.count == 0)
        note(query->diagnostics, "the filters leave no sample");
    return query->is_by_label ? stacks_root_at_label(answer->editable, &scratch, query->label_key,
                                                     !query->drops_frames)
                              : STATUS_OK;
}
