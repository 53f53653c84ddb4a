/* The one printer of tables: aligned columns for a terminal, or Markdown. A grid keeps its cells in
 * an arena until it is written, so that it can measure them. Users' text is escaped then. */
#pragma once

#include "base/array.h"
#include "io/output.h"

/* Set `arena` and `alignment`, and zero the rest. The first row is the header. */
struct grid {
    struct arena *arena;
    const char *alignment; /* for each column, 'l' or 'r' */
    ARRAY(struct slice) cells;
};

/* Adds the next cell. */
enum status grid_add(struct grid *grid, struct slice text);
/* Adds what the memory output `cell` holds, and empties it. */
enum status grid_take(struct grid *grid, struct output *cell);
/* Adds the rest of a row, with tabs between the cells. The last may hold tabs itself. */
enum status grid_format(struct grid *grid, const char *format, ...) PRINTF_LIKE(2);
/* Adds one cell for each column. */
enum status grid_add_row(struct grid *grid, const char *const *texts);
void grid_write(struct output *output, const struct grid *grid, bool is_markdown);

/* How many of `count` rows are within `limit`, where 0 is no limit. */
static inline uint32_t rows_within(uint32_t count, uint64_t limit)
{
    return limit > 0 && limit < count ? (uint32_t)limit : count;
}
