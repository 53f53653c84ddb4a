/* A text table whose columns are as wide as their widest cell. */
#pragma once

#include "io/output.h"

struct grid {
    struct output cells; /* each after a zero byte */
    const char *alignments;
};

/* `alignments` has 'l' or 'r' for each of the `headings`, at most 16. */
void grid_init(struct grid *grid, struct arena *arena, const char *alignments,
               const char *const *headings);
/* Starts the next cell, row by row. What is written to the result must be printable. */
struct output *grid_cell(struct grid *grid);
enum status grid_write(struct grid *grid, struct output *output);
