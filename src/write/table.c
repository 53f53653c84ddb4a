#include "write/table.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "codec/json_write.h"

enum {
    HISTOGRAM_NAME_BYTES = 160
};

static double percent(const struct table *table, int64_t value)
{
    return table->total != 0 ? 100.0 * (double)value / (double)table->total : 0;
}

static uint32_t rows_shown(const struct table *table, uint64_t row_limit)
{
    return row_limit > 0 && row_limit < table->rows.count ? (uint32_t)row_limit : table->rows.count;
}

/* "object:name", cut to `limit` bytes. */
static void put_qualified(struct output *output, const struct entity *entity, size_t limit)
{
    output_printable(output, utf8_head(entity->object, limit));
    if (entity->object.length >= limit)
        return;
    output_char(output, ':');
    output_printable(output, utf8_head(entity->name, limit - entity->object.length - 1));
}

static void put_histogram(struct output *output, const struct table *table, uint32_t count)
{
    output_format(output, "%" PRId64 " samples\n", table->total);
    for (uint32_t i = 0; i < count; i++) {
        const struct table_row *row = &table->rows.items[i];
        output_format(output, "%6.2f%% %8" PRId64 " ", percent(table, row->flat), row->flat);
        put_qualified(output, &row->entity, HISTOGRAM_NAME_BYTES);
        output_char(output, '\n');
    }
}

static void put_value(struct output *output, const struct table *table, int64_t value)
{
    output_format(output, "%10s %6.2f%% ", format_quantity((double)value, table->unit).text,
                  percent(table, value));
}

static void put_columns(struct output *output, const struct table *table, uint32_t count)
{
    output_format(output, "%s ", format_quantity((double)table->total, table->unit).text);
    output_printable(output, table->sample_type);
    if (count < table->rows.count)
        output_format(output, ", top %u of %u", count, table->rows.count);
    output_format(output, "\n%10s %7s %10s %7s  name\n", "flat", "flat%", "cum", "cum%");
    for (uint32_t i = 0; i < count; i++) {
        const struct table_row *row = &table->rows.items[i];
        put_value(output, table, row->flat);
        put_value(output, table, row->cum);
        output_char(output, ' ');
        if (row->entity.is_unresolved)
            put_qualified(output, &row->entity, SIZE_MAX);
        else
            output_printable(output, row->entity.name);
        output_char(output, '\n');
    }
}

void table_write_text(struct output *output, const struct table *table, uint64_t row_limit)
{
    (table->is_histogram ? put_histogram : put_columns)(output, table,
                                                        rows_shown(table, row_limit));
    if (table->categories.count > 0)
        output_char(output, '\n');
    ARRAY_EACH (category, table->categories) {
        output_format(output, "%6.2f%% ", percent(table, category->value));
        output_printable(output, slice_of(category->name));
        output_char(output, '\n');
    }
}

void table_write_json(struct output *output, const struct table *table, uint64_t row_limit)
{
    struct json_writer json = {.output = output};
    json_open(&json, NULL, '{');
    json_put_string(&json, "sample_type", table->sample_type);
    json_put_string(&json, "unit", table->unit);
    json_put_signed(&json, "total", table->total);
    json_put_signed(&json, "shown", table->shown);
    json_put_signed(&json, "unresolved", table->unresolved);
    json_open(&json, "rows", '[');
    for (uint32_t i = 0; i < rows_shown(table, row_limit); i++) {
        const struct table_row *row = &table->rows.items[i];
        json_open(&json, NULL, '{');
        json_put_string(&json, "name", row->entity.name);
        json_put_string(&json, "object", row->entity.object);
        json_put_signed(&json, "flat", row->flat);
        json_put_signed(&json, "cum", row->cum);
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
    json_close(&json, '}');
    output_char(output, '\n');
}
