/* The page for a profile. Its data is described in html/flame.d.ts. */
#include "model/samples.h"
#include "write/html/about.h"
#include "write/html/excerpts.h"
#include "write/html/rows.h"
#include "write/page.h"
#include "write/timeline/timeline.h"

extern const char flame_html[], flame_css[], flame_names_js[], flame_model_js[], flame_samples_js[],
    flame_frames_js[], flame_palette_js[], flame_graph_js[], flame_table_js[], flame_details_js[],
    flame_filters_js[], flame_words_js[], flame_address_js[], flame_js[];

/* What a browser draws within two seconds. Past these, times get coarser and nodes are folded. */
enum {
    NODES_MAX = 1200 * 1000,
    PLAIN_BYTES_MAX = 40 * 1000 * 1000,
    PACKED_BYTES_MAX = 9 * 1000 * 1000,
    KEPT_NODES_MIN = 1000,
    TICKS_MAX = 10 * 1000 * 1000,
    COARSE_TICKS_MAX = 10000,
    TICKS_MIN = 100,
};

struct document {
    struct writing *writing;
    const struct flame *flame;
    const struct profile *whole; /* before the filters of stacks; null without any */
    struct site_tree tree;
    struct strings excerpts;
    struct page_clock clock;
    int64_t span_ns;
    bool has_one_start;
    uint32_t kept_nodes;
};

static enum status put_type(const struct document *document, struct arena *arena,
                            const struct rows *rows, const struct rows *whole, uint32_t position,
                            struct json_writer *json)
{
    static const char *const dimensions[] = {
        [DIMENSION_NONE] = "count", [DIMENSION_BYTES] = "bytes", [DIMENSION_TIME] = "time"};
    const struct flame *flame = document->flame;
    struct value_type type = flame->profile->sample_types.items[position];
    struct slice name = profile_text(flame->profile, type.type);
    uint64_t scale;
    uint32_t whole_position;
    enum dimension dimension = unit_lookup(profile_text(flame->profile, type.unit), &scale);
    json_open(json, NULL, '{');
    json_put_string(json, "name", name);
    json_put_string(json, "unit", profile_text(flame->profile, type.unit));
    json_put_text(json, "dimension", dimensions[dimension]);
    json_put_unsigned(json, "scale", scale);
    const struct profile *stated = document->whole ? document->whole : flame->profile;
    if (stated->is_histogram && !flame->has_base && slice_is(name, "samples"))
        json_put_signed(json, "declared", stated->declared_total);
    for (uint32_t side = 0; side <= flame->has_base; side++) {
        json_open(json, side ? "base" : "rows", '{');
        TRY(rows_put(rows, position + side * flame->type_count, json));
        TRY(site_tree_put_exact(&document->tree, arena, position + side * flame->type_count, json));
        json_close(json, '}');
    }
    if (document->whole && profile_find_sample_type(document->whole, name, &whole_position)) {
        json_open(json, "whole", '{');
        TRY(rows_put(whole, whole_position, json));
        json_close(json, '}');
    }
    json_close(json, '}');
    return STATUS_OK;
}

static enum status put_document(struct document *document, struct arena *arena,
                                struct json_writer *json)
{
    const struct flame *flame = document->flame;
    struct label_table labels = {0};
    struct rows rows, whole = {0};
    json_open(json, NULL, '{');
    TRY(about_put(document->writing, arena, json));
    if (document->writing->page.embeds_source)
        excerpts_put(&document->excerpts, json);
    json_put_unsigned(json, "shownType", flame->sample_type);
    json_put_signed(json, "tick", document->clock.tick_ns);
    json_put_bool(json, "hasOneStart", document->has_one_start);
    TRY(site_tree_put(&document->tree, arena, document->kept_nodes, json));
    TRY(rows_build(&rows, arena, flame->profile, &document->tree, document->clock, &labels));
    if (document->whole)
        TRY(rows_build(&whole, arena, document->whole, NULL, document->clock, &labels));
    label_table_put(&labels, json);
    json_open(json, "types", '[');
    for (uint32_t position = 0; position < flame->type_count; position++)
        TRY(put_type(document, arena, &rows, &whole, position, json));
    json_close(json, ']');
    if (!flame->has_base && (document->clock.tick_ns > 0 || flame->profile->heap_curve.count > 0))
        TRY(timeline_put(document->writing, document->clock.start_ns, arena, json));
    json_close(json, '}');
    return STATUS_OK;
}

/* First only the times get coarser; then the times and the tree, since the rows are at most their
 * product. False when there is no detail left to give up. */
static bool give_up_detail(struct document *document)
{
    int64_t *tick_ns = &document->clock.tick_ns, finer_ns = *tick_ns;
    uint32_t more_nodes = document->kept_nodes;
    while (*tick_ns > 0 && document->span_ns / *tick_ns >= COARSE_TICKS_MAX)
        *tick_ns *= 10;
    if (*tick_ns != finer_ns)
        return true;
    if (*tick_ns > 0 && document->span_ns / *tick_ns >= 2L * TICKS_MIN)
        *tick_ns *= 2;
    if (document->kept_nodes >= 2 * KEPT_NODES_MIN)
        document->kept_nodes /= 2;
    return *tick_ns != finer_ns || document->kept_nodes != more_nodes;
}

/* Two recordings have no clock in common, so a comparison gets no times. */
static void choose_tick(struct document *document)
{
    int64_t first = INT64_MAX, last = -1;
    ARRAY_EACH (sample, document->flame->profile->samples) {
        if (sample->time_ns == SAMPLE_UNTIMED)
            continue;
        first = MIN(first, MAX(sample->time_ns, 0));
        last = MAX(last, MAX(sample->time_ns, 0));
    }
    if (last < 0 || document->flame->has_base)
        return;
    document->span_ns = last - first;
    document->clock.tick_ns = 1;
    while (document->span_ns / document->clock.tick_ns > TICKS_MAX ||
           last / document->clock.tick_ns > 1L << 50)
        document->clock.tick_ns *= 10;
}

static enum status put_flame_data(void *context, struct json_writer *json)
{
    struct document *document = context;
    for (;;) {
        SCRATCH_ARENA(scratch);
        struct output memory;
        struct slice data;
        output_init_memory(&memory, &scratch);
        TRY(put_document(document, &scratch, &(struct json_writer){.output = &memory}));
        TRY(output_contents(&memory, &data));
        if (data.length > PLAIN_BYTES_MAX && give_up_detail(document))
            continue;
        TRY(page_pack(&scratch, &data));
        if (data.length > PACKED_BYTES_MAX && give_up_detail(document))
            continue;
        output_slice(json->output, data);
        return STATUS_OK;
    }
}

static const char *const scripts[] = {
    flame_model_js,   flame_names_js,   flame_samples_js, flame_frames_js,
    flame_palette_js, flame_graph_js,   flame_words_js,   flame_table_js,
    flame_details_js, flame_filters_js, flame_address_js, timeline_lanes_js,
    timeline_rows_js, timeline_js,      flame_js,         NULL};

static enum status draw(struct writing *writing, const struct flame *flame,
                        const struct profile *whole)
{
    struct document document = {writing, flame, whole};
    struct slice title;
    TRY(flame_title(writing, &title));
    TRY(site_tree_build(&document.tree, writing->scratch, flame));
    if (writing->page.embeds_source)
        TRY(excerpts_find(&document.excerpts, writing));
    uint32_t count = document.tree.calls.nodes.count;
    document.kept_nodes = count <= NODES_MAX ? count : NODES_MAX / 2;
    document.has_one_start = about_find_start(writing, &document.clock.start_ns);
    choose_tick(&document);
    struct panel panel = {"flame", "Profile", flame_html, .scripts = scripts,
                          .put_data = put_flame_data};
    TRY(arena_format(writing->scratch, &panel.style, "%s%s", flame_css, timeline_css));
    return page_write(writing->output, writing->scratch, title, &panel, &document);
}

enum status html_write(struct writing *writing)
{
    /* As in the text, shares are of the samples that the filters of stacks began with. */
    SCRATCH_ANSWER(whole);
    if (writing->run && writing->query && !filter_is_empty(&writing->query->filter) &&
        !writing->base_profile) {
        struct query query = *writing->query;
        query.diagnostics = NULL;
        TRY(query_select(&query, writing->run, &whole));
    }
    SCOPED(profile_deinit) struct profile paired = {0};
    struct flame flame;
    TRY(flame_build(writing, &paired, &flame));
    return draw(writing, &flame, whole.profile);
}
