#include "write/flame.h"

#include "base/time.h"
#include "model/merge.h"

static enum status build(struct writing *writing, struct profile *paired, struct flame *flame)
{
    const struct profile *profile = writing->profile;
    struct naming_options naming = writing->view.naming;
    if (profile->sample_types.count == 0)
        return FAIL(STATUS_INPUT, "the input holds no sample type to draw");
    *flame = (struct flame){.profile = profile,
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
        naming.joins_homonyms = true;
    }
    TRY(call_tree_build(&flame->tree, writing->scratch, flame->profile, &naming));
    return call_tree_order(&flame->tree, writing->scratch, NULL);
}

enum status flame_draw(struct writing *writing,
                       enum status (*draw)(struct writing *, const struct flame *, void *context),
                       void *context)
{
    SCOPED(profile_deinit) struct profile paired = {0};
    struct flame flame;
    TRY(build(writing, &paired, &flame));
    return draw(writing, &flame, context);
}

struct slice flame_title(const struct writing *writing)
{
    if (writing->run && writing->run->sources.count == 1 && !writing->base_profile)
        return slice_of(writing->run->sources.items[0]->name);
    return slice_of(writing->workload ? writing->workload : "profile");
}

static enum status put_flat_values(struct writing *writing, const struct flame *flame,
                                   uint32_t position, struct json_writer *json, const char *key)
{
    struct node_values *values;
    TRY(call_tree_sum(&flame->tree, writing->scratch, flame->profile, position, &values));
    json_open(json, key, '[');
    uint32_t node = 0;
    do
        json_put_signed(json, NULL, values[node].flat);
    while ((node = call_tree_next(&flame->tree, node, true)) != 0);
    json_close(json, ']');
    arena_release(writing->scratch, values, flame->tree.nodes.count * sizeof *values);
    return STATUS_OK;
}

static enum status put_type(struct writing *writing, const struct flame *flame, uint32_t position,
                            struct json_writer *json)
{
    static const char *const dimensions[] = {
        [DIMENSION_NONE] = "count", [DIMENSION_BYTES] = "bytes", [DIMENSION_TIME] = "time"};
    struct value_type type = flame->profile->sample_types.items[position];
    uint64_t scale;
    enum dimension dimension = unit_lookup(profile_text(flame->profile, type.unit), &scale);
    json_open(json, NULL, '{');
    json_put_string(json, "name", profile_text(flame->profile, type.type));
    json_put_text(json, "dimension", dimensions[dimension]);
    json_put_unsigned(json, "scale", scale);
    TRY(put_flat_values(writing, flame, position, json, "flat"));
    if (flame->has_base)
        TRY(put_flat_values(writing, flame, flame->type_count + position, json, "base"));
    json_close(json, '}');
    return STATUS_OK;
}

/* "nodes" is a depth and a function for each node, in depth-first order. Only functions in the
 * tree are written, each as its name, object and file. */
static enum status put_tree(struct writing *writing, const struct flame *flame,
                            struct json_writer *json)
{
    const struct call_tree *tree = &flame->tree;
    const struct profile *profile = flame->profile;
    index_array used = {0};
    uint32_t *numbers; /* by entity, from 1 */
    TRY(ARENA_NEW(writing->scratch, numbers, tree->naming.entities.count));
    json_open(json, "nodes", '[');
    for (uint32_t node = 0; (node = call_tree_next(tree, node, true)) != 0;) {
        uint32_t entity = tree->nodes.items[node].entity;
        if (numbers[entity] == 0) {
            TRY(ARRAY_PUSH(writing->scratch, used, entity));
            numbers[entity] = used.count;
        }
        json_put_unsigned(json, NULL, tree->nodes.items[node].depth);
        json_put_unsigned(json, NULL, numbers[entity]);
    }
    json_close(json, ']');
    json_open(json, "functions", '[');
    ARRAY_EACH (id, used) {
        const struct entity *entity = &tree->naming.entities.items[*id];
        uint32_t function = profile->frames.items[entity->frame].function;
        bool has_file = writing->view.naming.grouping == BY_FUNCTION;
        json_open(json, NULL, '[');
        json_put_string(json, NULL, entity->label);
        json_put_string(json, NULL, slice_is(entity->object, "?") ? SLICE("") : entity->object);
        json_put_string(
            json, NULL,
            profile_text(profile, has_file ? profile->functions.items[function].file : 0));
        json_close(json, ']');
    }
    json_close(json, ']');
    return STATUS_OK;
}

static enum status put_document(struct writing *writing, const struct flame *flame, void *json)
{
    json_open(json, NULL, '{');
    if (writing->profile->time_ns != 0)
        json_put_text(json, "time",
                      time_format(writing->profile->time_ns -
                                  writing->profile->time_ns % NANOSECONDS_PER_SECOND)
                          .text);
    json_put_signed(json, "duration", writing->profile->duration_ns);
    json_put_unsigned(json, "shownType", flame->sample_type);
    TRY(put_tree(writing, flame, json));
    json_open(json, "types", '[');
    for (uint32_t position = 0; position < flame->type_count; position++)
        TRY(put_type(writing, flame, position, json));
    json_close(json, ']');
    json_close(json, '}');
    return STATUS_OK;
}

enum status flame_put_json(struct writing *writing, struct json_writer *json)
{
    return flame_draw(writing, put_document, json);
}
