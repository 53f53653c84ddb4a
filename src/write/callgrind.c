/* Callgrind's format, for KCachegrind and callgrind_annotate: each sample type is an event, and
 * each function has the cost of its lines and of its calls. As in Callgrind, a function that is
 * already on the stack is NAME'2, so that the inclusive cost of NAME counts each sample once. */
#include <inttypes.h>

#include "analyze/tree.h"
#include "base/sort.h"
#include "model/samples.h"
#include "write/writer.h"

/* A function's place is twice its position, plus 1 for NAME'2. */
#define NO_CALLEE UINT32_MAX

struct named_function {
    struct slice name, file;
    uint32_t active_count; /* on the path that is being walked */
};

/* The cost of one line: its own, or that of its calls to one callee. */
struct cost {
    uint32_t place, line, callee;
    uint32_t values; /* a position in `values`, which has one for each type from there */
};

struct graph {
    struct writing *writing;
    struct call_tree tree;
    struct strings keys; /* of functions; an id is a position */
    ARRAY(struct named_function) functions;
    uint32_t *function_of_entity;
    struct node_values **sums; /* by type */
    struct index cost_index;
    ARRAY(struct cost) costs;
    ARRAY(int64_t) values;
    bool *is_spelled; /* by place */
};

static enum status find_functions(struct graph *graph)
{
    const struct profile *profile = graph->writing->profile;
    struct arena *scratch = graph->writing->scratch;
    TRY(ARRAY_PUSH(scratch, graph->functions, (struct named_function){SLICE("?"), SLICE("")}));
    TRY(ARENA_NEW(scratch, graph->function_of_entity, graph->tree.naming.entities.count));
    uint32_t *id = graph->function_of_entity;
    ARRAY_EACH (entity, graph->tree.naming.entities) {
        const struct function *function =
            &profile->functions.items[profile->frames.items[entity->frame].function];
        struct named_function added = {function->name ? profile_text(profile, function->name)
                                                      : entity->label,
                                       profile_text(profile, function->file)};
        const char *key;
        TRY(arena_format(scratch, &key, "%s\n%.*s", added.file.data, SLICE_FORMAT(added.name)));
        TRY(strings_intern(scratch, &graph->keys, slice_of(key), id));
        if (*id++ == graph->functions.count)
            TRY(ARRAY_PUSH(scratch, graph->functions, added));
    }
    return STATUS_OK;
}

static uint32_t line_of(const struct graph *graph, uint32_t node)
{
    uint32_t frame = node != 0 ? call_tree_entity(&graph->tree, node)->frame : 0;
    return (uint32_t)MAX(graph->writing->profile->frames.items[frame].line, 0);
}

/* Adds the node's flat values to a line's own cost, or its cumulative ones to a call's. */
static enum status add_cost(struct graph *graph, struct cost cost, uint32_t node)
{
    struct arena *scratch = graph->writing->scratch;
    uint32_t id, type_count = graph->writing->profile->sample_types.count;
    for (uint32_t type = 0; type < type_count; type++) {
        struct node_values sum = graph->sums[type][node];
        int64_t value = cost.callee == NO_CALLEE ? sum.flat : sum.cum;
        if (value < 0)
            return FAIL(STATUS_INPUT, "Callgrind's format cannot hold the negative values of this "
                                      "profile; write .html or .pb.gz");
        if (value == 0)
            continue;
        cost.values = graph->values.count;
        TRY(INTERN(scratch, &graph->cost_index, graph->costs, &cost, offsetof(struct cost, values),
                   &id));
        while (graph->values.count < (uint64_t)graph->costs.count * type_count)
            TRY(ARRAY_PUSH(scratch, graph->values, 0));
        TRY(add_exactly(&graph->values.items[graph->costs.items[id].values + type], value));
    }
    return STATUS_OK;
}

static enum status sum_costs(struct graph *graph)
{
    struct arena *scratch = graph->writing->scratch;
    index_array path = {0}; /* of places */
    TRY(add_cost(graph, (struct cost){.callee = NO_CALLEE}, 0));
    for (uint32_t node = 0; (node = call_tree_next(&graph->tree, node, true)) != 0;) {
        const struct call_node *call = &graph->tree.nodes.items[node];
        while (path.count >= call->depth)
            graph->functions.items[path.items[--path.count] / 2].active_count--;
        uint32_t function = graph->function_of_entity[call->entity];
        uint32_t place = 2 * function + (graph->functions.items[function].active_count++ > 0);
        if (path.count > 0)
            TRY(add_cost(
                graph,
                (struct cost){path.items[path.count - 1], line_of(graph, call->parent), place},
                node));
        TRY(add_cost(graph, (struct cost){place, line_of(graph, node), NO_CALLEE}, node));
        TRY(ARRAY_PUSH(scratch, path, place));
    }
    return STATUS_OK;
}

static int compare_costs(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;
    return a->place != b->place ? ORDER(a->place, b->place)
           : a->line != b->line ? ORDER(a->line, b->line)
                                : ORDER(a->values, b->values);
}

/* Names are spelled once, and numbers stand for them after that. */
static void put_place(struct graph *graph, const char *file_key, const char *function_key,
                      uint32_t place)
{
    struct output *output = graph->writing->output;
    const struct named_function *function = &graph->functions.items[place / 2];
    bool is_new = !graph->is_spelled[place];
    graph->is_spelled[place] = true;
    output_format(output, "%s=(%" PRIu32 ")%s", file_key, place + 1, is_new ? " " : "");
    if (is_new)
        output_printable(output, function->file.length > 0 ? function->file : SLICE("???"));
    output_format(output, "\n%s=(%" PRIu32 ")%s", function_key, place + 1, is_new ? " " : "");
    if (is_new)
        output_printable(output, function->name);
    output_text(output, is_new && place % 2 == 1 ? "'2\n" : "\n");
}

/* Viewers open on the first event, so the chosen type leads. */
static uint32_t type_at(const struct writing *writing, uint32_t position)
{
    uint32_t chosen = writing->view.sample_type;
    return position == 0 ? chosen : position - (position <= chosen);
}

/* An event's name is one word. */
static void put_event_name(const struct writing *writing, uint32_t position)
{
    const struct profile *profile = writing->profile;
    struct slice name =
        profile_text(profile, profile->sample_types.items[type_at(writing, position)].type);
    name = name.length > 0 ? name : SLICE("value");
    for (size_t i = 0; i < name.length; i++)
        output_char(writing->output,
                    name.data[i] > ' ' && name.data[i] < 0x7f && !strchr(":=", name.data[i])
                        ? name.data[i]
                        : '_');
}

static enum status put_header(const struct writing *writing)
{
    const struct profile *profile = writing->profile;
    struct output *output = writing->output;
    output_text(output, "# callgrind format\nversion: 1\ncreator: profctl\n"
                        "desc: Calls: not counted, so each is given as 1\npositions: line\n");
    for (uint32_t i = 0; i < profile->sample_types.count; i++) {
        output_text(output, "desc: Unit of ");
        put_event_name(writing, i);
        output_text(output, ": ");
        output_printable(
            output, profile_text(profile, profile->sample_types.items[type_at(writing, i)].unit));
        output_char(output, '\n');
    }
    output_text(output, "events:");
    for (uint32_t i = 0; i < profile->sample_types.count; i++) {
        output_char(output, ' ');
        put_event_name(writing, i);
    }
    output_text(output, "\nsummary:");
    for (uint32_t i = 0; i < profile->sample_types.count; i++) {
        int64_t total;
        TRY(profile_sum_magnitudes(profile, type_at(writing, i), &total));
        output_format(output, " %" PRId64, total);
    }
    output_char(output, '\n');
    return STATUS_OK;
}

static void put_costs(struct graph *graph)
{
    const struct writing *writing = graph->writing;
    ARRAY_EACH (cost, graph->costs) {
        if (cost == graph->costs.items || cost[-1].place != cost->place) {
            output_char(writing->output, '\n');
            put_place(graph, "fl", "fn", cost->place);
        }
        if (cost->callee != NO_CALLEE) {
            put_place(graph, "cfi", "cfn", cost->callee);
            output_text(writing->output, "calls=1 0\n");
        }
        output_unsigned(writing->output, cost->line);
        for (uint32_t i = 0; i < writing->profile->sample_types.count; i++) {
            output_char(writing->output, ' ');
            output_signed(writing->output, graph->values.items[cost->values + type_at(writing, i)]);
        }
        output_char(writing->output, '\n');
    }
}

enum status callgrind_write(struct writing *writing)
{
    const struct profile *profile = writing->profile;
    struct arena *scratch = writing->scratch;
    struct graph graph = {writing};
    struct naming_options naming = writing->view.naming;
    naming.grouping = BY_LINE;
    if (profile->sample_types.count == 0)
        return FAIL(STATUS_INPUT, "the profile has no values to write as callgrind");
    TRY(call_tree_build(&graph.tree, scratch, profile, &naming));
    TRY(call_tree_order(&graph.tree, scratch));
    TRY(ARENA_NEW(scratch, graph.sums, profile->sample_types.count));
    for (uint32_t type = 0; type < profile->sample_types.count; type++)
        TRY(call_tree_sum(&graph.tree, scratch, profile, type, &graph.sums[type]));
    TRY(find_functions(&graph));
    TRY(sum_costs(&graph));
    ARRAY_SORT(graph.costs, compare_costs);
    TRY(ARENA_NEW(scratch, graph.is_spelled, 2 * (size_t)graph.functions.count));
    TRY(put_header(writing));
    put_costs(&graph);
    return STATUS_OK;
}
