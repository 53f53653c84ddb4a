/* Whole stacks, and labels. */
#include "model/samples.h"
#include "write/structured.h"
#include "write/view.h"

static void put_label_text(struct output *output, const struct profile *profile,
                           const struct label *label)
{
    struct label_digits digits;
    output_printable(output, label_value(profile, label, &digits));
    output_text(output, label->unit != 0 ? " " : "");
    output_printable(output, profile_text(profile, label->unit));
}

static void put_label_json(struct json_writer *json, const char *key, const struct profile *profile,
                           const struct label *label)
{
    if (label->text != 0)
        json_put_string(json, key, profile_text(profile, label->text));
    else
        json_put_signed(json, key, label->number);
}

static void put_stack_text(const struct view *view, const struct profile *profile,
                           const struct call_tree *tree, const struct stack_sum *stack)
{
    struct output *output = view->output;
    output_char(output, '\n');
    view_put_share(view, stack->value, view->totals.total);
    uint32_t node = stack->node;
    do {
        output_format(output, "%*s", node == stack->node ? 1 : 20, "");
        view_put_label(view, VIEW_SHARE_COLUMNS + 1, call_tree_entity(tree, node));
    } while ((node = tree->nodes.items[node].parent) != 0);
    for (uint32_t id = stack->labels; id != 0; id = profile->labels.items[id].next) {
        output_format(output, "%20s[", "");
        output_printable(output, profile_text(profile, profile->labels.items[id].key));
        output_char(output, '=');
        put_label_text(output, profile, &profile->labels.items[id]);
        output_text(output, "]\n");
    }
}

static void put_stack_json(struct json_writer *json, const struct profile *profile,
                           const struct call_tree *tree, const struct stack_sum *stack)
{
    json_open(json, NULL, '{');
    json_put_signed(json, "value", stack->value);
    labels_put_json(json, profile, stack->labels, put_label_json);
    json_open(json, "stack", '[');
    for (uint32_t node = stack->node; node != 0; node = tree->nodes.items[node].parent)
        json_put_string(json, NULL, call_tree_entity(tree, node)->label);
    json_close(json, ']');
    json_close(json, '}');
}

void view_write_stacks(const struct view *view, const struct profile *profile,
                       const struct stack_sums *sums)
{
    uint32_t count = view_row_count(view, sums->stacks.count);
    if (!view->is_json) {
        view_put_heading(view, sums->stacks.count);
        for (uint32_t i = 0; i < count; i++)
            put_stack_text(view, profile, &sums->tree, &sums->stacks.items[i]);
        return;
    }
    struct json_writer json = view_begin_json(view);
    json_open(&json, "traces", '[');
    for (uint32_t i = 0; i < count; i++)
        put_stack_json(&json, profile, &sums->tree, &sums->stacks.items[i]);
    json_close(&json, ']');
    json_end(&json);
}

static void put_tag_text(const struct view *view, const struct profile *profile,
                         const struct tag *tag)
{
    uint32_t count = view_row_count(view, tag->values.count);
    output_char(view->output, '\n');
    view_put_share(view, tag->total, view->totals.total);
    output_char(view->output, ' ');
    output_printable(view->output, tag->key);
    if (count < tag->values.count)
        output_format(view->output, ", top %u of %u", count, tag->values.count);
    output_char(view->output, '\n');
    for (uint32_t i = 0; i < count; i++) {
        view_put_share(view, tag->values.items[i].value, view->totals.total);
        output_text(view->output, "   ");
        put_label_text(view->output, profile, tag->values.items[i].label);
        output_char(view->output, '\n');
    }
}

static void put_tag_json(const struct view *view, struct json_writer *json,
                         const struct profile *profile, const struct tag *tag)
{
    json_open(json, NULL, '{');
    json_put_string(json, "key", tag->key);
    json_put_signed(json, "total", tag->total);
    json_open(json, "values", '[');
    for (uint32_t i = 0; i < view_row_count(view, tag->values.count); i++) {
        const struct tag_value *counted = &tag->values.items[i];
        json_open(json, NULL, '{');
        put_label_json(json, "label", profile, counted->label);
        json_put_nonempty(json, "unit", profile_text(profile, counted->label->unit));
        json_put_signed(json, "value", counted->value);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void view_write_tags(const struct view *view, const struct profile *profile, const tag_array *tags)
{
    if (!view->is_json) {
        view_put_heading(view, 0);
        output_text(view->output, tags->count == 0 ? "no labels\n" : "");
        ARRAY_EACH (tag, *tags)
            put_tag_text(view, profile, tag);
        return;
    }
    struct json_writer json = view_begin_json(view);
    json_open(&json, "tags", '[');
    ARRAY_EACH (tag, *tags)
        put_tag_json(view, &json, profile, tag);
    json_close(&json, ']');
    json_end(&json);
}
