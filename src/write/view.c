#include "write/view.h"

#include "base/utf8.h"
#include "symbolize/short_name.h"
#include "write/grid.h"

uint32_t view_row_count(const struct view *view, uint32_t count)
{
    return rows_within(count, view->limit);
}

double view_percent(int64_t value, int64_t whole)
{
    return whole != 0 && value != 0 ? 100.0 * (double)value / (double)whole : 0;
}

static struct quantity_text quantity(const struct view *view, int64_t value)
{
    return format_quantity((double)value, view->totals.unit);
}

void view_put_heading(const struct view *view, uint32_t count)
{
    struct output *output = view->output;
    const struct totals *totals = &view->totals;
    output_format(output, "%s ", quantity(view, totals->total).text);
    output_printable(output, totals->sample_type);
    if (totals->shown != totals->total)
        output_format(output, ", %s shown (%.2f%%)", quantity(view, totals->shown).text,
                      view_percent(totals->shown, totals->total));
    if (totals->hidden != 0)
        output_format(output, ", %s with every frame hidden", quantity(view, totals->hidden).text);
    if (view_row_count(view, count) < count)
        output_format(output, ", top %u of %u", view_row_count(view, count), count);
    output_char(output, '\n');
    if (totals->has_call_site)
        output_format(output, "call site: %s flat, %s cum; from anywhere: %s flat, %s cum\n",
                      quantity(view, totals->call_site.flat).text,
                      quantity(view, totals->call_site.total).text,
                      quantity(view, totals->call_site.location_flat).text,
                      quantity(view, totals->call_site.location_total).text);
}

void view_put_column_names(const struct view *view, const char *last)
{
    output_format(view->output, "%10s %7s %10s %7s  %s\n", "flat", "flat%", "cum", "cum%", last);
}

void view_put_share(const struct view *view, int64_t value, int64_t whole)
{
    output_format(view->output, "%10s %6.2f%% ", quantity(view, value).text,
                  view_percent(value, whole));
}

/* Around the function may stand an address, and a source file, whose folders go first. */
void view_put_label(const struct view *view, size_t used, const struct entity *entity)
{
    SCRATCH_ARENA(scratch);
    struct slice label = entity->label, function = entity->function;
    size_t width = view->columns - MIN(view->columns, used);
    if (view->columns > 0 && function.length > 0 && utf8_count(label) > width) {
        struct slice before = slice_between(label.data, function.data), folders, file;
        label = slice_skip(label, before.length + function.length);
        bool has_folders = slice_cut_last(label, '/', &folders, &file);
        struct slice mark = has_folders ? SLICE(" …/") : SLICE("");
        label = has_folders ? file : label;
        width -= MIN(width, before.length + utf8_count(mark) + utf8_count(label));
        if (fit_name(&scratch, function, width, &function) != STATUS_OK)
            function = entity->function;
        output_slice(view->output, before);
        output_printable(view->output, function);
        output_slice(view->output, mark);
    }
    output_printable(view->output, label);
    output_char(view->output, '\n');
}

void view_put_row(const struct view *view, int64_t flat, int64_t cum, const struct entity *entity)
{
    view_put_share(view, flat, view->totals.total);
    view_put_share(view, cum, view->totals.total);
    output_char(view->output, ' ');
    view_put_label(view, 2 * VIEW_SHARE_COLUMNS + 1, entity);
}

struct json_writer view_begin_json(const struct view *view)
{
    const struct totals *totals = &view->totals;
    struct json_writer json = json_begin(view->output);
    json_put_string(&json, "sample_type", totals->sample_type);
    json_put_string(&json, "unit", totals->unit);
    json_put_signed(&json, "total", totals->total);
    json_put_signed(&json, "shown", totals->shown);
    if (totals->hidden != 0)
        json_put_signed(&json, "hidden", totals->hidden);
    if (totals->has_call_site) {
        json_open(&json, "call_site", '{');
        json_put_signed(&json, "total", totals->call_site.total);
        json_put_signed(&json, "flat", totals->call_site.flat);
        json_put_signed(&json, "location_total", totals->call_site.location_total);
        json_put_signed(&json, "location_flat", totals->call_site.location_flat);
        json_close(&json, '}');
    }
    return json;
}

void view_open_entity(struct json_writer *json, const struct entity *entity)
{
    json_open(json, NULL, '{');
    json_put_string(json, "name", entity->name);
    json_put_string(json, "object", entity->object);
    if (entity->start != 0)
        json_put_address(json, "start", entity->start);
}
