#include "analyze/holders.h"

#include "analyze/naming.h"
#include "base/path.h"
#include "base/sort.h"

static bool has_type(const struct source *source, const char *type, uint32_t *position)
{
    return type && source->profile &&
           profile_find_sample_type(source->profile, slice_of(type), position);
}

struct profile *heap_profile_of(const struct run *run, const struct source *source)
{
    const char *type = allocation_metric_sample_type(METRIC_LEAKED_BYTES);
    uint32_t position;
    if (source->is_stored)
        return NULL; /* a store sums the profiles of its runs */
    if (has_type(source, type, &position))
        return source->profile;
    ARRAY_EACH (other, run->sources)
        if (strcmp(source->name, RECORD_FILE_NAME) == 0 &&
            strcmp((*other)->name, HEAP_FILE_NAME) == 0 && has_type(*other, type, &position) &&
            slice_equal(path_directory(slice_of(source->path)),
                        path_directory(slice_of((*other)->path))))
            return (*other)->profile;
    return NULL;
}

struct candidate {
    uint64_t key; /* the complement of its value, so that the largest sorts first */
    const struct profile *profile;
    uint32_t stack;
};

typedef ARRAY(struct candidate) candidate_array;

static enum status add_candidates(struct arena *arena, const struct profile *profile, uint32_t type,
                                  candidate_array *candidates)
{
    int64_t *sums;
    TRY(ARENA_NEW(arena, sums, profile->stacks.count));
    for (uint32_t i = 0; i < profile->samples.count; i++)
        TRY(add_exactly(&sums[profile->samples.items[i].stack], profile_values(profile, i)[type]));
    for (uint32_t stack = 0; stack < profile->stacks.count; stack++)
        if (sums[stack] > 0)
            TRY(ARRAY_PUSH(arena, *candidates,
                           (struct candidate){~(uint64_t)sums[stack], profile, stack}));
    return STATUS_OK;
}

static enum status add_frames(struct arena *arena, const struct profile *profile,
                              const struct location *location, struct holder *holder)
{
    for (uint32_t id = location->frame; id != 0; id = profile->frames.items[id].caller) {
        const struct frame *frame = &profile->frames.items[id];
        const struct function *function = &profile->functions.items[frame->function];
        TRY(ARRAY_PUSH(arena, holder->frames,
                       (struct holder_frame){profile_text(profile, function->name),
                                             profile_text(profile, function->file), frame->line}));
    }
    if (location->frame != 0)
        return STATUS_OK;
    const char *name = profile_text(profile, location->symbol).data;
    struct stripped_label storage;
    if (stripped_label(profile, location, &storage).length > 0)
        TRY(arena_format(arena, &name, "%s", storage.text));
    else if (location->symbol == 0)
        TRY(arena_format(arena, &name, "%.*s:?",
                         SLICE_FORMAT(profile_object_name(profile, location))));
    return ARRAY_PUSH(arena, holder->frames, (struct holder_frame){slice_of(name)});
}

static enum status add_holder(struct arena *arena, const struct candidate *candidate,
                              struct holders *holders)
{
    const struct profile *profile = candidate->profile;
    struct holder holder = {.value = (int64_t)~candidate->key};
    if (holders->stacks.count == HOLDERS_MAX) {
        holders->other_count++;
        return add_exactly(&holders->other_value, holder.value);
    }
    for (uint32_t id = candidate->stack; id != 0; id = profile->stacks.items[id].parent)
        TRY(add_frames(arena, profile,
                       &profile->locations.items[profile->stacks.items[id].location], &holder));
    return ARRAY_PUSH(arena, holders->stacks, holder);
}

enum status holders_find(struct arena *arena, const struct run *run, enum allocation_metric metric,
                         struct holders *holders)
{
    SCRATCH_ARENA(scratch);
    candidate_array candidates = {0};
    uint32_t type;
    *holders = (struct holders){.metric = metric};
    ARRAY_EACH (source, run->sources)
        if (!(*source)->is_stored &&
            has_type(*source, allocation_metric_sample_type(metric), &type))
            TRY(add_candidates(&scratch, (*source)->profile, type, &candidates));
    TRY(ARRAY_SORT_BY_KEY(&scratch, candidates));
    ARRAY_EACH (candidate, candidates)
        TRY(add_holder(arena, candidate, holders));
    return STATUS_OK;
}
