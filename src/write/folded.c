/* Folded stacks: "main;run;parse 12", in the order of their names. */
#include "write/writer.h"

#include "analyze/tree.h"

/* The format has no escapes, so a ';' in a name becomes ':'. Readers skip a line that starts with
 * '#', so there it is written as a control character would be. */
static void put_name(struct output *output, struct slice name, bool starts_line)
{
    if (!starts_line)
        output_char(output, ';');
    else if (slice_take(&name, "#"))
        output_text(output, "\\x23");
    for (bool has_more = true; has_more;) {
        struct slice part;
        has_more = slice_cut(name, ';', &part, &name);
        output_printable(output, part);
        output_text(output, has_more ? ":" : "");
    }
}

static void put_line(struct output *output, struct slice stack, int64_t value)
{
    if (value == 0)
        return;
    output_slice(output, stack);
    output_char(output, ' ');
    output_signed(output, value);
    output_char(output, '\n');
}

enum status folded_write(struct writing *writing)
{
    struct call_tree tree;
    struct node_values *values;
    struct naming_options naming = writing->view.naming;
    naming.joins_homonyms = true;
    if (writing->profile->sample_types.count == 0)
        return STATUS_OK;
    TRY(call_tree_build(&tree, writing->scratch, writing->profile, &naming));
    TRY(call_tree_sum(&tree, writing->scratch, writing->profile, writing->view.sample_type,
                      &values));
    TRY(call_tree_order(&tree, writing->scratch));
    struct output path;
    size_t *lengths; /* of the path, by depth */
    output_init_memory(&path, writing->scratch);
    TRY(ARENA_NEW(writing->scratch, lengths, tree.nodes.count));
    put_line(writing->output, call_tree_entity(&tree, 0)->label, values[0].flat);
    for (uint32_t node = 0; (node = call_tree_next(&tree, node, true)) != 0;) {
        uint32_t depth = tree.nodes.items[node].depth;
        struct slice stack;
        path.length = lengths[depth - 1];
        put_name(&path, call_tree_entity(&tree, node)->label, depth == 1);
        TRY(output_contents(&path, &stack));
        lengths[depth] = stack.length;
        put_line(writing->output, stack, values[node].flat);
    }
    return STATUS_OK;
}
