#include "cli/grid.h"

enum {
    GRID_COLUMNS_MAX = 16,
    GAP = 2
};

void grid_init(struct grid *grid, struct arena *arena, const char *alignments,
               const char *const *headings)
{
    grid->alignments = alignments;
    output_init_memory(&grid->cells, arena);
    for (size_t i = 0; alignments[i]; i++)
        output_text(grid_cell(grid), headings[i]);
}

struct output *grid_cell(struct grid *grid)
{
    output_char(&grid->cells, '\0');
    return &grid->cells;
}

static size_t character_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

enum status grid_write(struct grid *grid, struct output *output)
{
    struct slice text;
    TRY(output_contents(&grid->cells, &text));
    const char *end = text.data + text.length;
    size_t count = strlen(grid->alignments), widths[GRID_COLUMNS_MAX] = {0}, column = 0;
    for (const char *cell = text.data + 1; cell <= end; cell += strlen(cell) + 1) {
        widths[column] = MAX(widths[column], character_count(cell));
        column = column + 1 < count ? column + 1 : 0;
    }
    size_t blanks = 0; /* owed before the next text, so that no line ends in them */
    for (const char *cell = text.data + 1; cell <= end; cell += strlen(cell) + 1) {
        size_t padding = widths[column] - character_count(cell);
        bool is_right = grid->alignments[column] == 'r';
        for (blanks += is_right ? padding : 0; blanks > 0 && *cell; blanks--)
            output_char(output, ' ');
        output_text(output, cell);
        blanks += GAP + (is_right ? 0 : padding);
        if (++column == count) {
            output_char(output, '\n');
            column = blanks = 0;
        }
    }
    return STATUS_OK;
}
