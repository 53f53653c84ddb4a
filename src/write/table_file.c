/* The tables of `report` and `diff` as files: CSV (RFC 4180) with raw numbers, and JSON. */
#include <math.h>

#include "analyze/diff.h"
#include "base/utf8.h"
#include "write/grid.h"
#include "write/view.h"
#include "write/writer.h"

/* Text is always quoted. A spreadsheet runs a cell that starts with one of these signs, quoted or
 * not, so an apostrophe goes first. */
static void put_text(struct output *output, struct slice text)
{
    struct slice start = slice_trim_start(text);
    output_text(output, start.length > 0 && memchr("=+-@", start.data[0], 4) ? "\"'" : "\"");
    for (bool has_quote = true; has_quote;) {
        struct slice part;
        has_quote = slice_cut(text, '"', &part, &text);
        output_printable(output, part);
        output_text(output, has_quote ? "\"\"" : "\",");
    }
}

/* What does not apply is an empty cell. */
static void put_real(struct output *output, double value)
{
    if (isfinite(value))
        output_format(output, "%.15g", value);
    output_char(output, ',');
}

static void put_integer(struct output *output, int64_t value)
{
    output_signed(output, value);
    output_char(output, ',');
}

static void put_report(struct output *output, const struct view *view, const struct table *table)
{
    output_text(output, "name,object,sample_type,unit,flat,flat_percent,cum,cum_percent\r\n");
    for (uint32_t i = 0; i < view_row_count(view, table->rows.count); i++) {
        const struct table_row *row = &table->rows.items[i];
        put_text(output, row->entity.name);
        put_text(output, row->entity.object);
        put_text(output, view->totals.sample_type);
        put_text(output, view->totals.unit);
        put_integer(output, row->flat);
        output_format(output, "%.4f,", view_percent(row->flat, view->totals.total));
        put_integer(output, row->cum);
        output_format(output, "%.4f\r\n", view_percent(row->cum, view->totals.total));
    }
}

static void put_subject(struct output *output, const char *kind, struct slice package,
                        struct slice name, struct slice metric, struct slice unit)
{
    output_format(output, "%s,", kind);
    put_text(output, package);
    put_text(output, name);
    put_text(output, metric);
    put_text(output, unit);
}

static void put_diff(struct output *output, const struct diff *diff)
{
    const struct profile_diff *profiles = &diff->profiles;
    output_text(output,
                "kind,package,name,metric,unit,base,new,delta,change_percent,p,error,verdict\r\n");
    ARRAY_EACH (row, diff->comparisons) {
        put_subject(output, "benchmark", row->package, row->name, row->metric, row->unit);
        put_real(output, row->base.median);
        put_real(output, row->run.median);
        put_real(output, row->run.median - row->base.median);
        put_real(output, 100 * row->change);
        put_real(output, row->p);
        put_text(output, row->error);
        output_format(output, "%s\r\n", verdict_name(row->verdict));
    }
    for (uint32_t i = 0; i < rows_within(profiles->functions.count, diff->function_limit); i++) {
        const struct function_change *row = &profiles->functions.items[i];
        put_subject(output, "function", SLICE(""), row->name, profiles->sample_type,
                    profiles->unit);
        put_integer(output, row->base);
        put_integer(output, row->run);
        put_integer(output, row->delta);
        put_real(output,
                 row->base != 0 ? 100 * (double)row->delta / fabs((double)row->base) : (double)NAN);
        output_text(output, ",,\r\n");
    }
}

enum status csv_write(struct writing *writing)
{
    if (writing->diff)
        put_diff(writing->output, writing->diff);
    else
        put_report(writing->output, writing->table_view, writing->table);
    return STATUS_OK;
}

enum status json_table_write(struct writing *writing)
{
    struct view view = *writing->table_view;
    view.output = writing->output;
    view.is_json = true;
    view_write_table(&view, writing->table);
    return STATUS_OK;
}
