/* Annotated source. */
#include <inttypes.h>

#include "write/view.h"

static void put_cell(const struct view *view, int64_t value)
{
    output_format(view->output, "%10s ",
                  value != 0 ? format_quantity((double)value, view->totals.unit).text : ".");
}

/* Tabs are the one control character that belongs in source. */
static void put_source(struct output *output, struct slice text)
{
    for (struct slice part; text.length > 0;) {
        bool has_tab = slice_cut(text, '\t', &part, &text);
        output_printable(output, part);
        if (!has_tab)
            break;
        output_text(output, "    ");
    }
}

static void put_function_text(const struct view *view, const struct listed_function *function)
{
    struct output *output = view->output;
    output_char(output, '\n');
    output_printable(output, function->name);
    output_text(output, function->file.length > 0 ? " in " : "");
    output_printable(output, function->file);
    output_format(output, "\n%10s %10s\n", "flat", "cum");
    put_cell(view, function->flat);
    put_cell(view, function->cum);
    output_format(output, "%.2f%% of the total\n", view_percent(function->cum, view->totals.total));
    uint64_t previous = 0;
    ARRAY_EACH (line, function->lines) {
        if (function->has_source && previous != 0 && line->number > previous + 1)
            output_format(output, "%28s\n", "...");
        previous = line->number;
        put_cell(view, line->flat);
        put_cell(view, line->cum);
        if (line->number == 0)
            output_text(output, "     ?");
        else
            output_format(output, "%6" PRIu64 "%s", line->number, line->text.length ? "  " : "");
        put_source(output, line->text);
        output_char(output, '\n');
    }
}

static void put_function_json(struct json_writer *json, const struct listed_function *function)
{
    view_open_entity(json, &(struct entity){.name = function->name, .object = function->object});
    json_put_string(json, "file", function->file);
    json_put_signed(json, "flat", function->flat);
    json_put_signed(json, "cum", function->cum);
    json_open(json, "lines", '[');
    ARRAY_EACH (line, function->lines) {
        json_open(json, NULL, '{');
        json_put_unsigned(json, "line", line->number);
        json_put_signed(json, "flat", line->flat);
        json_put_signed(json, "cum", line->cum);
        if (line->text.data)
            json_put_string(json, "source", line->text);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void view_write_listing(const struct view *view, const listing *functions)
{
    if (!view->is_json) {
        view_put_heading(view, 0);
        ARRAY_EACH (function, *functions)
            put_function_text(view, function);
        return;
    }
    struct json_writer json = view_begin_json(view);
    json_open(&json, "functions", '[');
    ARRAY_EACH (function, *functions)
        put_function_json(&json, function);
    json_close(&json, ']');
    json_end(&json);
}
