#include "analyze/breakdown.h"

#include "base/map.h"
#include "base/sort.h"
#include "model/samples.h"

static int compare_stack_sums(const void *a_sum, const void *b_sum)
{
    const struct stack_sum *a = a_sum, *b = b_sum;
    int order = ORDER(llabs(b->value), llabs(a->value));
    order = order ? order : ORDER(a->node, b->node);
    return order ? order : ORDER(a->labels, b->labels);
}

enum status stack_sums_build(struct stack_sums *sums, struct arena *arena,
                             const struct profile *profile, const struct table_options *options)
{
    *sums = (struct stack_sums){0};
    struct index index = {0};
    int64_t bound;
    TRY(profile_sum_magnitudes(profile, options->sample_type, &bound));
    TRY(call_tree_build(&sums->tree, arena, profile, &options->naming));
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        struct stack_sum key = {sums->tree.node_of_stack[sample->stack], sample->labels, 0};
        uint32_t id;
        TRY(INTERN(arena, &index, sums->stacks, &key, offsetof(struct stack_sum, value), &id));
        sums->stacks.items[id].value += profile_values(profile, i)[options->sample_type];
    }
    ARRAY_SORT(sums->stacks, compare_stack_sums);
    while (sums->stacks.count > 0 && sums->stacks.items[sums->stacks.count - 1].value == 0)
        sums->stacks.count--;
    return STATUS_OK;
}

/* Where a label is counted. */
struct tag_place {
    struct label label; /* without its successor; it identifies the place */
    uint32_t tag, value;
};

struct tag_counter {
    struct arena *arena;
    const struct profile *profile;
    tag_array *tags;
    struct map tag_of_key;
    ARRAY(struct tag_place) places;
    struct index index;
};

static enum status find_place(struct tag_counter *counter, const struct label *label,
                              struct tag_place **place)
{
    struct tag_place key = {.label = *label};
    uint32_t id, known_count = counter->places.count;
    TRY(INTERN(counter->arena, &counter->index, counter->places, &key, offsetof(struct label, next),
               &id));
    *place = &counter->places.items[id];
    if (id < known_count)
        return STATUS_OK;
    uint64_t position;
    if (!map_get(&counter->tag_of_key, label->key, &position)) {
        position = counter->tags->count;
        TRY(map_put(counter->arena, &counter->tag_of_key, label->key, position));
        TRY(ARRAY_PUSH(counter->arena, *counter->tags,
                       (struct tag){.key = profile_text(counter->profile, label->key)}));
    }
    struct tag *tag = &counter->tags->items[position];
    (*place)->tag = (uint32_t)position;
    (*place)->value = tag->values.count;
    return ARRAY_PUSH(counter->arena, tag->values, (struct tag_value){.label = label});
}

static int compare_tag_values(const void *a_value, const void *b_value)
{
    const struct tag_value *a = a_value, *b = b_value;
    int order = ORDER(llabs(b->value), llabs(a->value));
    return order ? order : ORDER(a->label, b->label);
}

enum status tags_build(tag_array *tags, struct arena *arena, const struct profile *profile,
                       uint32_t sample_type)
{
    struct tag_counter counter = {.arena = arena, .profile = profile, .tags = tags};
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        int64_t value = profile_values(profile, i)[sample_type];
        uint32_t id = value != 0 ? profile->samples.items[i].labels : 0;
        for (; id != 0; id = profile->labels.items[id].next) {
            struct tag_place *place;
            TRY(find_place(&counter, &profile->labels.items[id], &place));
            struct tag *tag = &tags->items[place->tag];
            struct tag_value *counted = &tag->values.items[place->value];
            tag->total += tag->last_sample == i + 1 ? 0 : value;
            counted->value += counted->last_sample == i + 1 ? 0 : value;
            tag->last_sample = counted->last_sample = i + 1;
        }
    }
    ARRAY_SORT(*tags, compare_leading_slices);
    ARRAY_EACH (tag, *tags)
        ARRAY_SORT(tag->values, compare_tag_values);
    return STATUS_OK;
}
