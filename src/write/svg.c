/* A flame graph as a picture. It holds no script, so it shows wherever an image does. Coordinates
 * are written from whole hundredths, which no locale can change. */
#include <math.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "codec/markup.h"
#include "write/flame.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADING_HEIGHT = 40,
    ROW_HEIGHT = 17,
    /* In hundredths of a pixel. */
    NARROWEST_BOX = 10,
    CHARACTER_WIDTH = 665,
    TEXT_PADDING = 300,
};

struct picture {
    struct output *output;
    const struct call_tree *tree;
    struct slice unit;
    struct node_values *values, *base_values; /* the latter may be null */
    /* By node. Widths sum magnitudes, so that negative values take room too. */
    uint64_t *widths, *starts;
    uint32_t depth;
};

static unsigned to_hundredths(const struct picture *picture, uint64_t value)
{
    return (unsigned)((double)value / (double)MAX(picture->widths[0], 1) * (WIDTH - 2 * MARGIN) *
                      100);
}

static bool is_drawn(const struct picture *picture, uint32_t node)
{
    return to_hundredths(picture, picture->widths[node]) >= NARROWEST_BOX;
}

static void lay_out(struct picture *picture)
{
    const struct call_node *nodes = picture->tree->nodes.items;
    for (uint32_t node = picture->tree->nodes.count; node-- > 0;) {
        picture->widths[node] += (uint64_t)llabs(picture->values[node].flat);
        if (node > 0)
            picture->widths[nodes[node].parent] += picture->widths[node];
    }
    for (uint32_t node = 0; node < picture->tree->nodes.count; node++) {
        uint64_t start = picture->starts[node];
        for (uint32_t child = nodes[node].first_child; child; child = nodes[child].next_sibling) {
            picture->starts[child] = start;
            start += picture->widths[child];
        }
        if (is_drawn(picture, node))
            picture->depth = MAX(picture->depth, nodes[node].depth);
    }
}

/* Warm, and the same for a name everywhere; or red for more than the baseline and blue for less. */
static void put_colour(const struct picture *picture, uint32_t node, struct slice name)
{
    if (!picture->base_values) {
        uint64_t hash = hash_bytes(name.data, name.length);
        output_format(picture->output, "#%02x%02x%02x", 240 + (unsigned)(hash & 15),
                      135 + (unsigned)(hash >> 8 & 255) / 3, 85 + (unsigned)(hash >> 16 & 31));
        return;
    }
    double value = (double)picture->values[node].cum, base = (double)picture->base_values[node].cum;
    double change = fmin(fabs(value - base) / fmax(fmax(fabs(value), fabs(base)), 1), 1);
    unsigned strong = 225 + (unsigned)(25 * change), weak = 225 - (unsigned)(125 * sqrt(change));
    output_format(picture->output, "#%02x%02x%02x", value > base ? strong : weak,
                  value > base ? weak : (weak * 2 + strong) / 3, value > base ? weak : strong);
}

static void put_tooltip(const struct picture *picture, uint32_t node, struct slice name)
{
    int64_t value = picture->values[node].cum;
    double share = (double)picture->widths[node] / (double)MAX(picture->widths[0], 1);
    unsigned hundredths = (unsigned)lround(share * 10000);
    output_text(picture->output, "<title>");
    markup_put_text(picture->output, name);
    output_format(picture->output, " (%s, %u.%02u%%",
                  format_quantity((double)value, picture->unit).text, hundredths / 100,
                  hundredths % 100);
    if (picture->base_values)
        output_format(picture->output, "; was %s",
                      format_quantity((double)picture->base_values[node].cum, picture->unit).text);
    output_text(picture->output, ")</title>");
}

static void put_box(const struct picture *picture, uint32_t node)
{
    struct output *output = picture->output;
    struct slice name = node == 0 ? SLICE("all") : call_tree_entity(picture->tree, node)->label;
    unsigned x = MARGIN * 100 + to_hundredths(picture, picture->starts[node]);
    unsigned width = to_hundredths(picture, picture->widths[node]);
    unsigned y =
        HEADING_HEIGHT + (picture->depth - picture->tree->nodes.items[node].depth) * ROW_HEIGHT;
    output_text(output, "<g>");
    put_tooltip(picture, node, name);
    output_format(output, "<rect x=\"%u.%02u\" y=\"%u\" width=\"%u.%02u\" height=\"%d\" fill=\"",
                  x / 100, x % 100, y, width / 100, width % 100, ROW_HEIGHT - 1);
    put_colour(picture, node, name);
    output_text(output, "\" rx=\"2\"/>");
    size_t room = width > 2 * TEXT_PADDING ? (width - 2 * TEXT_PADDING) / CHARACTER_WIDTH : 0;
    if (room >= MIN(name.length, 3) && room > 0) {
        output_format(output, "<text x=\"%u\" y=\"%u\">", (x + TEXT_PADDING) / 100, y + 12);
        markup_put_text(output, name.length <= room ? name : utf8_head(name, room - 1));
        output_text(output, name.length <= room ? "</text>" : "\xe2\x80\xa6</text>");
    }
    output_text(output, "</g>\n");
}

static void put_heading(const struct picture *picture, struct slice title, struct slice type)
{
    struct output *output = picture->output;
    unsigned height = HEADING_HEIGHT + (picture->depth + 1) * ROW_HEIGHT + MARGIN;
    output_format(output,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
                  "viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11\">\n"
                  "<style>text{fill:#1c1917;pointer-events:none}g:hover rect{stroke:#1c1917}"
                  "</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                  "<text x=\"%d\" y=\"25\" font-size=\"15\" font-family=\"sans-serif\">",
                  WIDTH, height, WIDTH, height, MARGIN);
    markup_put_text(output, title);
    output_format(output, ": %s ",
                  format_quantity((double)picture->values[0].cum, picture->unit).text);
    markup_put_text(output, type);
    output_text(output, picture->base_values ? "; red grew, blue shrank</text>\n" : "</text>\n");
}

enum status svg_write(struct writing *writing)
{
    SCOPED(profile_deinit) struct profile paired = {0};
    struct output *output = writing->output;
    struct flame flame;
    struct call_tree built, *tree = &built;
    struct slice title;
    TRY(flame_build(writing, &paired, &flame));
    TRY(flame_title(writing, &title));
    TRY(call_tree_build(tree, writing->scratch, flame.profile, &flame.naming));
    TRY(call_tree_order(tree, writing->scratch));
    struct arena *arena = writing->scratch;
    struct value_type type = flame.profile->sample_types.items[flame.sample_type];
    struct picture picture = {
        .output = output, .tree = tree, .unit = profile_text(flame.profile, type.unit)};
    TRY(call_tree_sum(tree, arena, flame.profile, flame.sample_type, &picture.values));
    if (flame.has_base)
        TRY(call_tree_sum(tree, arena, flame.profile, flame.type_count + flame.sample_type,
                          &picture.base_values));
    TRY(ARENA_NEW(arena, picture.widths, tree->nodes.count));
    TRY(ARENA_NEW(arena, picture.starts, tree->nodes.count));
    lay_out(&picture);
    put_heading(&picture, title, profile_text(flame.profile, type.type));
    uint32_t node = 0;
    do {
        if (is_drawn(&picture, node))
            put_box(&picture, node);
    } while ((node = call_tree_next(tree, node, is_drawn(&picture, node))) != 0);
    output_text(output, "</svg>\n");
    return STATUS_OK;
}
