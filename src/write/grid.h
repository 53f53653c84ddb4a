/* A small table of text, written with aligned columns or as Markdown. */
#pragma once

#include "base/array.h"
#include "io/output.h"

/* Set `arena` and `alignment`, and zero the rest. The first row is the header. */
struct grid {
    struct arena *arena;
    const char *alignment; /* for each column, 'l' or 'r' */
    ARRAY(struct slice) cells;
};

/* Adds the next cell. Its text is escaped when it is written. */
enum status grid_add(struct grid *grid, struct slice text);
/* Adds what the memory output `cell` holds, and empties it. */
enum status grid_take(struct grid *grid, struct output *cell);
/* Adds one cell for each column. */
enum status grid_add_row(struct grid *grid, const char *const *texts);
void grid_write(struct output *output, const struct grid *grid, bool is_markdown);
