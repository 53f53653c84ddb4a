/* The top table. */
#include <inttypes.h>

#include "base/utf8.h"
#include "write/view.h"

enum {
    HISTOGRAM_NAME_BYTES = 160
};

/* "object:name", cut to `limit` bytes. */
static void put_qualified(struct output *output, const struct entity *entity, size_t limit)
{
    output_printable(output, utf8_head(entity->object, limit));
    if (entity->object.length >= limit)
        return;
    output_char(output, ':');
    output_printable(output, utf8_head(entity->name, limit - entity->object.length - 1));
}

static void put_histogram(const struct view *view, const struct table *table)
{
    struct output *output = view->output;
    output_format(output, "%" PRId64 " samples\n", view->totals.total);
    for (uint32_t i = 0; i < view_row_count(view, table->rows.count); i++) {
        const struct table_row *row = &table->rows.items[i];
        output_format(output, "%6.2f%% %8" PRId64 " ", view_percent(row->flat, view->totals.total),
                      row->flat);
        put_qualified(output, &row->entity, HISTOGRAM_NAME_BYTES);
        output_char(output, '\n');
    }
}

static void put_columns(const struct view *view, const struct table *table)
{
    view_put_heading(view, table->row_count);
    view_put_column_names(view, "name");
    for (uint32_t i = 0; i < view_row_count(view, table->rows.count); i++) {
        const struct table_row *row = &table->rows.items[i];
        view_put_row(view, row->flat, row->cum, &row->entity);
    }
}

static void put_text(const struct view *view, const struct table *table)
{
    (table->is_histogram ? put_histogram : put_columns)(view, table);
    if (table->categories.count > 0)
        output_char(view->output, '\n');
    ARRAY_EACH (category, table->categories) {
        output_format(view->output, "%6.2f%% ", view_percent(category->value, view->totals.total));
        output_printable(view->output, slice_of(category->name));
        output_char(view->output, '\n');
    }
}

static void put_json(const struct view *view, const struct table *table)
{
    struct json_writer json = view_begin_json(view);
    json_put_signed(&json, "unresolved", table->unresolved);
    json_open(&json, "rows", '[');
    for (uint32_t i = 0; i < view_row_count(view, table->rows.count); i++) {
        const struct table_row *row = &table->rows.items[i];
        view_open_entity(&json, &row->entity);
        json_put_signed(&json, "flat", row->flat);
        json_put_signed(&json, "cum", row->cum);
        json_put_nonempty(&json, "file", row->file);
        if (row->line != 0)
            json_put_signed(&json, "line", row->line);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_open(&json, "categories", '[');
    ARRAY_EACH (category, table->categories) {
        json_open(&json, NULL, '{');
        json_put_text(&json, "name", category->name);
        json_put_signed(&json, "value", category->value);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
}

void view_write_table(const struct view *view, const struct table *table)
{
    (view->is_json ? put_json : put_text)(view, table);
}
