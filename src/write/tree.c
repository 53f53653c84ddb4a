/* The views of calls: the whole tree, and one function's neighbors. */
#include "write/view.h"

enum {
    /* Deeper frames show their depth as a number, so that lines stay short. */
    INDENTED_DEPTH_MAX = 100
};

/* Moves to the next node that has values, and enters it. False at the end. */
static bool next_shown(struct tree_walk *walk)
{
    while (tree_walk_next(walk)) {
        tree_walk_enter(walk);
        /* Children whose values cancel out still show; the largest is first. */
        if (walk->values.cum != 0 || walk->values.flat != 0 || tree_walk_first_child_cum(walk) != 0)
            return true;
        tree_walk_leave(walk);
    }
    return false;
}

static void put_tree_text(const struct view *view, struct tree_walk *walk)
{
    view_put_heading(view, 0);
    view_put_column_names(view, "call tree");
    if (walk->values.flat != 0)
        view_put_row(view, walk->values.flat, walk->values.flat, walk->entity);
    while (next_shown(walk)) {
        view_put_share(view, walk->values.flat, view->totals.total);
        view_put_share(view, walk->values.cum, view->totals.total);
        uint32_t indent = 2 * (MIN(walk->depth, INDENTED_DEPTH_MAX) - 1);
        output_format(view->output, " %*s", (int)indent, "");
        if (walk->depth > INDENTED_DEPTH_MAX)
            output_format(view->output, "[%u] ", walk->depth);
        view_put_label(view, 2 * VIEW_SHARE_COLUMNS + 1 + indent, walk->entity);
    }
}

static void open_node(struct json_writer *json, const struct entity *entity,
                      struct node_values values)
{
    view_open_entity(json, entity);
    json_put_signed(json, "flat", values.flat);
    json_put_signed(json, "cum", values.cum);
    json_open(json, "children", '[');
}

static void close_nodes(struct json_writer *json, uint32_t count)
{
    for (; count > 0; count--) {
        json_close(json, ']');
        json_close(json, '}');
    }
}

static void put_tree_json(const struct view *view, struct tree_walk *walk)
{
    struct json_writer json = view_begin_json(view);
    uint32_t open_count = walk->values.flat != 0;
    json_open(&json, "tree", '[');
    if (open_count > 0) /* the samples without a stack, named as location 0 is */
        open_node(&json, walk->entity, (struct node_values){walk->values.flat, walk->values.flat});
    while (next_shown(walk)) {
        close_nodes(&json, open_count + 1 - walk->depth);
        open_node(&json, walk->entity, walk->values);
        open_count = walk->depth;
    }
    close_nodes(&json, open_count);
    json_close(&json, ']');
    json_end(&json);
}

void view_write_tree(const struct view *view, struct tree_walk *walk)
{
    tree_walk_start(walk, WALK_LARGEST_FIRST);
    (view->is_json ? put_tree_json : put_tree_text)(view, walk);
}

static void put_neighbors_text(const struct view *view, const struct peeked *function,
                               const neighbor_array *neighbors, const char *relation)
{
    ARRAY_EACH (neighbor, *neighbors) {
        output_format(view->output, "%19s", "");
        view_put_share(view, neighbor->value, function->row->cum);
        output_format(view->output, "   %s ", relation);
        view_put_label(view, 2 * VIEW_SHARE_COLUMNS + 4 + strlen(relation), neighbor->entity);
    }
}

static void put_peek_text(const struct view *view, const peeked_array *functions)
{
    view_put_heading(view, functions->count);
    view_put_column_names(view, "name");
    for (uint32_t i = 0; i < view_row_count(view, functions->count); i++) {
        const struct peeked *function = &functions->items[i];
        output_text(view->output, i > 0 ? "\n" : "");
        put_neighbors_text(view, function, &function->callers, "from ");
        view_put_row(view, function->row->flat, function->row->cum, &function->row->entity);
        put_neighbors_text(view, function, &function->callees, "calls");
    }
}

static void put_neighbors_json(struct json_writer *json, const char *key,
                               const neighbor_array *neighbors)
{
    json_open(json, key, '[');
    ARRAY_EACH (neighbor, *neighbors) {
        view_open_entity(json, neighbor->entity);
        json_put_signed(json, "value", neighbor->value);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_peek_json(const struct view *view, const peeked_array *functions)
{
    struct json_writer json = view_begin_json(view);
    json_open(&json, "functions", '[');
    for (uint32_t i = 0; i < view_row_count(view, functions->count); i++) {
        const struct peeked *function = &functions->items[i];
        view_open_entity(&json, &function->row->entity);
        json_put_signed(&json, "flat", function->row->flat);
        json_put_signed(&json, "cum", function->row->cum);
        put_neighbors_json(&json, "callers", &function->callers);
        put_neighbors_json(&json, "callees", &function->callees);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
}

void view_write_peek(const struct view *view, const peeked_array *functions)
{
    (view->is_json ? put_peek_json : put_peek_text)(view, functions);
}
