#include "write/flame.h"

#include "model/merge.h"
#include "model/samples.h"

static bool is_empty(const struct flame *flame, uint32_t position)
{
    return profile_type_is_empty(flame->profile, position) &&
           (!flame->has_base ||
            profile_type_is_empty(flame->profile, flame->type_count + position));
}

/* A default type without samples would give a blank graph. After a filter, that is the answer. */
static void avoid_empty_type(const struct writing *writing, struct flame *flame)
{
    const struct profile *profile = flame->profile;
    uint32_t empty = flame->sample_type, other = 0;
    if (!is_empty(flame, empty) || (writing->answer && writing->answer->totals.total != 0))
        return;
    while (other < flame->type_count && is_empty(flame, other))
        other++;
    if (other == flame->type_count)
        return;
    flame->sample_type = other;
    note(writing->diagnostics, "%s has no samples, so the graph is of %s instead",
         profile_text(profile, profile->sample_types.items[empty].type).data,
         profile_text(profile, profile->sample_types.items[other].type).data);
}

enum status flame_build(struct writing *writing, struct profile *paired, struct flame *flame)
{
    const struct profile *profile = writing->profile;
    if (profile->sample_types.count == 0)
        return FAIL(STATUS_INPUT, "the input holds no sample type to draw");
    *flame = (struct flame){.profile = profile,
                            .naming = writing->view.naming,
                            .has_base = writing->base_profile != NULL,
                            .type_count = profile->sample_types.count,
                            .sample_type = writing->view.sample_type};
    if (flame->has_base) {
        TRY(profile_init(paired));
        TRY(profile_pair(paired, profile, writing->base_profile));
        flame->profile = paired;
        flame->type_count = paired->sample_types.count / 2;
        profile_find_sample_type(
            paired, profile_text(profile, profile->sample_types.items[flame->sample_type].type),
            &flame->sample_type);
        flame->naming.joins_homonyms = true;
    }
    if (!writing->query || !writing->query->sample_type)
        avoid_empty_type(writing, flame);
    return STATUS_OK;
}

enum status flame_title(const struct writing *writing, struct slice *title)
{
    const struct page_options *page = &writing->page;
    const char *text = writing->workload ? writing->workload : "profile";
    if (writing->base_profile && page->base_name.data)
        TRY(arena_format(writing->scratch, &text, "%.*s → %.*s", SLICE_FORMAT(page->base_name),
                         SLICE_FORMAT(page->new_name)));
    else if (writing->run && writing->run->sources.count == 1 && !writing->base_profile)
        text = writing->run->sources.items[0]->name;
    *title = slice_of(text);
    return STATUS_OK;
}
