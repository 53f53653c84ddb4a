#include "write/html/sites.h"

#include <math.h>

#include "base/sort.h"
#include "model/samples.h"
#include "symbolize/short_name.h"

/* In the page, number 0 is the root, and number 1 what is folded. */
enum {
    FOLDED_NUMBER = 1,
    FIRST_NUMBER = 2
};

/* A location that counts as one function is at its outermost frame's line. */
static enum status add_sites(struct site_tree *tree, struct arena *arena, struct index *index,
                             uint32_t location)
{
    const struct profile *profile = tree->profile;
    const struct frame *frames = profile->frames.items;
    struct naming *naming = &tree->calls.naming;
    uint32_t first = naming->first[location], end = naming->first[location + 1];
    uint32_t frame = tree->has_files ? profile->locations.items[location].frame : 0;
    while (end - first == 1 && frames[frame].caller != 0)
        frame = frames[frame].caller;
    for (uint32_t i = first, id; i < end; i++, frame = frames[frame].caller) {
        struct site site = {tree->functions.ids.items[i],
                            profile->functions.items[frames[frame].function].file,
                            MAX(frames[frame].line, 0)};
        TRY(INTERN(arena, index, tree->sites, &site, sizeof site, &id));
        if (id == naming->entities.count)
            TRY(ARRAY_PUSH(arena, naming->entities, tree->functions.entities.items[site.function]));
        naming->entities.items[id].symbol_address = id; /* so that no two are equal in order */
        TRY(ARRAY_PUSH(arena, naming->ids, id));
    }
    return STATUS_OK;
}

enum status site_tree_build(struct site_tree *tree, struct arena *arena, const struct flame *flame)
{
    struct index index = {0};
    *tree = (struct site_tree){flame->profile, .has_files = flame->naming.grouping == BY_FUNCTION};
    TRY(naming_init(&tree->functions, arena, flame->profile, &flame->naming));
    tree->calls.naming.first = tree->functions.first;
    for (uint32_t location = 0; location < flame->profile->locations.count; location++)
        TRY(add_sites(tree, arena, &index, location));
    TRY(call_tree_grow(&tree->calls, arena, flame->profile));
    return call_tree_order(&tree->calls, arena);
}

static uint32_t function_of(const struct site_tree *tree, uint32_t node)
{
    return tree->sites.items[tree->calls.nodes.items[node].entity].function;
}

/* A node's weight is its share of each sample type, summed, so that no type is left without nodes.
 */
static enum status weigh_nodes(const struct site_tree *tree, struct arena *arena, double **weights)
{
    const struct profile *profile = tree->profile;
    TRY(ARENA_NEW(arena, *weights, tree->calls.nodes.count));
    for (uint32_t type = 0; type < profile->sample_types.count; type++) {
        int64_t total;
        TRY(profile_sum_magnitudes(profile, type, &total));
        for (uint32_t i = 0; total > 0 && i < profile->samples.count; i++)
            (*weights)[tree->calls.node_of_stack[profile->samples.items[i].stack]] +=
                fabs((double)profile_values(profile, i)[type]) / (double)total;
    }
    for (uint32_t node = tree->calls.nodes.count; node-- > 1;)
        (*weights)[tree->calls.nodes.items[node].parent] += (*weights)[node];
    return STATUS_OK;
}

static enum status find_outermost(struct site_tree *tree, struct arena *arena)
{
    const struct call_node *nodes = tree->calls.nodes.items;
    uint32_t *path, *latest; /* by depth; by function, its latest outermost node */
    TRY(ARENA_NEW(arena, path, tree->calls.nodes.count));
    TRY(ARENA_NEW(arena, latest, tree->functions.entities.count));
    TRY(ARENA_NEW(arena, tree->is_outermost, tree->calls.nodes.count));
    for (uint32_t node = 0; (node = call_tree_next(&tree->calls, node, true)) != 0;) {
        uint32_t *known = &latest[function_of(tree, node)], depth = nodes[*known].depth;
        path[nodes[node].depth] = node;
        tree->is_outermost[node] =
            *known == 0 || depth >= nodes[node].depth || path[depth] != *known;
        *known = tree->is_outermost[node] ? node : *known;
    }
    return STATUS_OK;
}

struct layout {
    bool *is_folded, *has_folded; /* by node */
    bool *is_heavy;               /* by function: listed even if all its nodes are folded */
    uint32_t *site_numbers, *function_numbers; /* 0 until used */
    index_array depths, sites;                 /* in the order of the page */
};

/* The sort is stable and a parent comes first, so a kept node's parent is kept. */
static enum status fold(struct site_tree *tree, struct arena *arena, uint32_t kept_count,
                        struct layout *layout)
{
    struct {
        uint64_t key;
        uint32_t node;
    } * order;
    uint32_t count = tree->calls.nodes.count;
    double *weights, *function_weights;
    TRY(weigh_nodes(tree, arena, &weights));
    TRY(find_outermost(tree, arena));
    TRY(ARENA_NEW(arena, order, count));
    TRY(ARENA_NEW(arena, function_weights, tree->functions.entities.count));
    for (uint32_t node = 0; node < count; node++) {
        order[node].key = ~(uint64_t)(weights[node] * 0x1p40);
        order[node].node = node;
        if (tree->is_outermost[node])
            function_weights[function_of(tree, node)] += weights[node];
    }
    TRY(sort_by_key(arena, order, count, sizeof *order));
    for (uint32_t i = kept_count; i < count; i++) {
        layout->is_folded[order[i].node] = true;
        layout->has_folded[tree->calls.nodes.items[order[i].node].parent] = true;
    }
    for (uint32_t id = 0; id < tree->functions.entities.count; id++)
        layout->is_heavy[id] = function_weights[id] * kept_count >= 10 * weights[0];
    return STATUS_OK;
}

/* Gives `id` the next number if it has none. */
static enum status enumerate(struct arena *arena, index_array *used, uint32_t *numbers, uint32_t id)
{
    if (numbers[id] != 0)
        return STATUS_OK;
    numbers[id] = FIRST_NUMBER + used->count;
    return ARRAY_PUSH(arena, *used, id);
}

/* Nodes are in depth-first order. What is folded below a node comes right after it. */
static enum status put_nodes(struct site_tree *tree, struct arena *arena, struct layout *layout,
                             struct json_writer *json)
{
    const struct call_node *nodes = tree->calls.nodes.items;
    index_array *depths = &layout->depths;
    uint32_t node = 0;
    json_open(json, "nodeSites", '[');
    do {
        if (layout->is_folded[node])
            continue;
        if (node != 0)
            TRY(enumerate(arena, &layout->sites, layout->site_numbers, nodes[node].entity));
        tree->positions[node] = depths->count;
        json_put_unsigned(json, NULL, node != 0 ? layout->site_numbers[nodes[node].entity] : 0);
        TRY(ARRAY_PUSH(arena, *depths, nodes[node].depth));
        if (layout->has_folded[node]) {
            json_put_unsigned(json, NULL, FOLDED_NUMBER);
            TRY(ARRAY_PUSH(arena, *depths, nodes[node].depth + 1));
        }
    } while ((node = call_tree_next(&tree->calls, node, !layout->is_folded[node])) != 0);
    json_close(json, ']');
    for (node = 1; node < tree->calls.nodes.count; node++)
        if (layout->is_folded[node])
            tree->positions[node] =
                tree->positions[nodes[node].parent] + !layout->is_folded[nodes[node].parent];
    json_open(json, "nodeClimbs", '[');
    for (uint32_t i = 0; i < depths->count; i++)
        json_put_unsigned(json, NULL, i > 0 ? depths->items[i - 1] + 1 - depths->items[i] : 0);
    json_close(json, ']');
    return STATUS_OK;
}

static enum status put_sites(struct site_tree *tree, struct arena *arena, struct layout *layout,
                             struct json_writer *json)
{
    struct strings files = {0};
    int64_t previous = 0;
    json_open(json, "sites", '[');
    ARRAY_EACH (id, layout->sites) {
        struct site site = tree->sites.items[*id];
        uint32_t file;
        TRY(enumerate(arena, &tree->listed, layout->function_numbers, site.function));
        TRY(strings_intern(arena, &files, profile_text(tree->profile, site.line ? site.file : 0),
                           &file));
        json_put_signed(json, NULL, layout->function_numbers[site.function] - previous);
        json_put_unsigned(json, NULL, file);
        json_put_signed(json, NULL, site.line);
        previous = layout->function_numbers[site.function];
    }
    json_close(json, ']');
    json_open(json, "files", '[');
    for (uint32_t id = 0; id < MAX(files.texts.count, 1); id++)
        json_put_string(json, NULL, strings_text(&files, id));
    json_close(json, ']');
    return STATUS_OK;
}

static void put_functions(const struct site_tree *tree, struct json_writer *json)
{
    const struct profile *profile = tree->profile;
    json_open(json, "functions", '[');
    ARRAY_EACH (id, tree->listed) {
        const struct entity *entity = &tree->functions.entities.items[*id];
        uint32_t function = profile->frames.items[entity->frame].function;
        json_open(json, NULL, '[');
        json_put_string(json, NULL, entity->label);
        json_put_string(json, NULL, slice_is(entity->object, "?") ? SLICE("") : entity->object);
        json_put_string(
            json, NULL,
            profile_text(profile, tree->has_files ? profile->functions.items[function].file : 0));
        json_close(json, ']');
    }
    json_close(json, ']');
}

static enum status put_short_names(const struct site_tree *tree, struct arena *arena,
                                   struct json_writer *json)
{
    json_open(json, "shortNames", '[');
    ARRAY_EACH (id, tree->listed) {
        const struct entity *entity = &tree->functions.entities.items[*id];
        struct slice name = entity->function, label = entity->label, shortened = name;
        const char *text = "";
        TRY(name.length > 0 ? short_name(arena, name, &shortened) : STATUS_OK);
        if (shortened.length < name.length)
            TRY(arena_format(
                arena, &text, "%.*s%.*s%.*s", SLICE_FORMAT(slice_between(label.data, name.data)),
                SLICE_FORMAT(shortened),
                SLICE_FORMAT(slice_between(name.data + name.length, label.data + label.length))));
        json_put_text(json, NULL, text);
    }
    json_close(json, ']');
    return STATUS_OK;
}

enum status site_tree_put(struct site_tree *tree, struct arena *arena, uint32_t kept_count,
                          struct json_writer *json)
{
    struct layout layout = {0};
    uint32_t count = tree->calls.nodes.count, function_count = tree->functions.entities.count;
    tree->listed = (index_array){0};
    TRY(ARENA_NEW(arena, tree->positions, count));
    TRY(ARENA_NEW(arena, layout.is_folded, count));
    TRY(ARENA_NEW(arena, layout.has_folded, count));
    TRY(ARENA_NEW(arena, layout.is_heavy, function_count));
    TRY(ARENA_NEW(arena, layout.function_numbers, function_count));
    TRY(ARENA_NEW(arena, layout.site_numbers, tree->sites.count));
    if (kept_count < count)
        TRY(fold(tree, arena, kept_count, &layout));
    json_put_unsigned(json, "foldedCount", count - kept_count);
    TRY(put_nodes(tree, arena, &layout, json));
    TRY(put_sites(tree, arena, &layout, json));
    for (uint32_t id = 0; id < function_count; id++)
        if (layout.is_heavy[id])
            TRY(enumerate(arena, &tree->listed, layout.function_numbers, id));
    put_functions(tree, json);
    return put_short_names(tree, arena, json);
}

enum status site_tree_put_exact(const struct site_tree *tree, struct arena *arena,
                                uint32_t sample_type, struct json_writer *json)
{
    struct node_values *values, *sums;
    if (!tree->is_outermost)
        return STATUS_OK;
    TRY(ARENA_NEW(arena, sums, tree->functions.entities.count));
    TRY(call_tree_sum(&tree->calls, arena, tree->profile, sample_type, &values));
    for (uint32_t node = 1; node < tree->calls.nodes.count; node++) {
        sums[function_of(tree, node)].flat += values[node].flat;
        sums[function_of(tree, node)].cum += tree->is_outermost[node] ? values[node].cum : 0;
    }
    arena_release(arena, values, tree->calls.nodes.count * sizeof *values);
    for (int is_cum = 0; is_cum <= 1; is_cum++) {
        json_open(json, is_cum ? "cum" : "flat", '[');
        ARRAY_EACH (id, tree->listed)
            json_put_signed(json, NULL, is_cum ? sums[*id].cum : sums[*id].flat);
        json_close(json, ']');
    }
    return STATUS_OK;
}
