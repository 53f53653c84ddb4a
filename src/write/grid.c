#include "write/grid.h"

#include "base/utf8.h"
#include "codec/markdown.h"

enum {
    COLUMNS_MAX = 12,
    WIDTH_MAX = 60, /* a longer cell pushes only its own row out of line */
};

enum status grid_add(struct grid *grid, struct slice text)
{
    TRY(arena_copy(grid->arena, text, &text));
    return ARRAY_PUSH(grid->arena, grid->cells, text);
}

enum status grid_take(struct grid *grid, struct output *cell)
{
    struct slice text;
    TRY(output_contents(cell, &text));
    cell->length = 0;
    return grid_add(grid, text);
}

enum status grid_format(struct grid *grid, const char *format, ...)
{
    const char *text;
    va_list arguments;
    va_start(arguments, format);
    enum status status = arena_format_list(grid->arena, &text, format, arguments);
    va_end(arguments);
    TRY(status);
    struct slice rest = slice_of(text), cell;
    while ((grid->cells.count + 1) % strlen(grid->alignment) != 0 &&
           slice_cut(rest, '\t', &cell, &rest))
        TRY(grid_add(grid, cell));
    return grid_add(grid, rest);
}

enum status grid_add_row(struct grid *grid, const char *const *texts)
{
    for (size_t column = 0; grid->alignment[column]; column++)
        TRY(grid_add(grid, slice_of(texts[column])));
    return STATUS_OK;
}

static void write_aligned(struct output *output, const struct grid *grid, size_t column_count)
{
    size_t widths[COLUMNS_MAX] = {0}, owed = 0;
    for (size_t i = 0; i < grid->cells.count; i++)
        widths[i % column_count] =
            MAX(widths[i % column_count], MIN(utf8_count(grid->cells.items[i]), WIDTH_MAX));
    for (size_t i = 0; i < grid->cells.count; i++) {
        struct slice cell = grid->cells.items[i];
        size_t column = i % column_count;
        size_t padding = widths[column] - MIN(widths[column], utf8_count(cell));
        bool is_right = grid->alignment[column] == 'r';
        owed += is_right ? padding : 0;
        for (; cell.length > 0 && owed > 0; owed--)
            output_char(output, ' ');
        output_printable(output, cell);
        owed += (is_right ? 0 : padding) + (widths[column] > 0 ? 2 : 0);
        if (column + 1 == column_count) {
            output_char(output, '\n');
            owed = 0;
        }
    }
}

static void write_markdown(struct output *output, const struct grid *grid, size_t column_count)
{
    for (size_t i = 0; i < grid->cells.count; i++) {
        output_text(output, "| ");
        markdown_put_text(output, grid->cells.items[i]);
        output_text(output, (i + 1) % column_count ? " " : " |\n");
        if (i + 1 != column_count)
            continue;
        for (size_t column = 0; column < column_count; column++)
            output_text(output, grid->alignment[column] == 'r' ? "| ---: " : "| --- ");
        output_text(output, "|\n");
    }
}

void grid_write(struct output *output, const struct grid *grid, bool is_markdown)
{
    size_t column_count = strlen(grid->alignment);
    if (column_count > 0)
        (is_markdown ? write_markdown : write_aligned)(output, grid, column_count);
}
