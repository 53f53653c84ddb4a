/* Annotated source, and annotated machine code. */
#include <inttypes.h>

#include "base/path.h"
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

static void put_title(const struct view *view, struct slice name, struct slice place, int64_t flat,
                      int64_t cum)
{
    struct output *output = view->output;
    output_char(output, '\n');
    output_printable(output, name);
    output_text(output, place.length > 0 ? " in " : "");
    output_printable(output, place);
    output_format(output, "\n%10s %10s\n", "flat", "cum");
    put_cell(view, flat);
    put_cell(view, cum);
    output_format(output, "%.2f%% of the total\n", view_percent(cum, view->totals.total));
}

static void put_function_text(const struct view *view, const struct listed_function *function)
{
    struct output *output = view->output;
    put_title(view, function->name, function->file, function->flat, function->cum);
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

/* Each run of instructions from one source line stands under that line. */
static void put_instructions_text(const struct view *view,
                                  const struct disassembled_function *function)
{
    struct output *output = view->output;
    const struct listed_instruction *previous = &(struct listed_instruction){0};
    put_title(view, function->entity.label, function->entity.object, function->flat, function->cum);
    ARRAY_EACH (instruction, function->instructions) {
        if (instruction->line != previous->line ||
            !slice_equal(instruction->file, previous->file)) {
            output_format(output, "%22s", "");
            output_printable(output, instruction->line ? path_base(instruction->file) : SLICE("?"));
            if (instruction->line != 0)
                output_format(output, ":%d%s", instruction->line,
                              instruction->source.length ? "  " : "");
            put_source(output, slice_trim(instruction->source));
            output_char(output, '\n');
        }
        previous = instruction;
        put_cell(view, instruction->flat);
        put_cell(view, instruction->cum);
        output_format(output, "  0x%" PRIx64 "  ", instruction->address);
        output_printable(output, instruction->text);
        output_char(output, '\n');
    }
}

static void put_instructions_json(struct json_writer *json,
                                  const struct disassembled_function *function)
{
    view_open_entity(json, &function->entity);
    json_put_signed(json, "flat", function->flat);
    json_put_signed(json, "cum", function->cum);
    json_open(json, "instructions", '[');
    ARRAY_EACH (instruction, function->instructions) {
        json_open(json, NULL, '{');
        json_put_address(json, "address", instruction->address);
        json_put_string(json, "text", instruction->text);
        json_put_signed(json, "flat", instruction->flat);
        json_put_signed(json, "cum", instruction->cum);
        json_put_nonempty(json, "file", instruction->file);
        if (instruction->line != 0)
            json_put_signed(json, "line", instruction->line);
        if (instruction->source.data)
            json_put_string(json, "source", instruction->source);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void view_write_disassembly(const struct view *view, const disassembly *functions)
{
    if (!view->is_json) {
        view_put_heading(view, 0);
        ARRAY_EACH (function, *functions)
            put_instructions_text(view, function);
        return;
    }
    struct json_writer json = view_begin_json(view);
    json_open(&json, "functions", '[');
    ARRAY_EACH (function, *functions)
        put_instructions_json(&json, function);
    json_close(&json, ']');
    json_end(&json);
}
