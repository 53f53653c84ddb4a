/* Finds where a series of runs moved to a new level and stayed there. docs/history.md gives the
 * method. It takes time in proportion to n log n, and the same series gives the same steps. */
#pragma once

#include "base/array.h"

enum {
    STEP_LEAST_RUNS = 4 /* a shorter series has no steps */
};

struct step {
    uint32_t position;    /* of the first value of the new level */
    double before, after; /* the medians of the two levels */
};

typedef ARRAY(struct step) step_array;

/* `values` are finite, oldest first. Appends the steps in order, to an array in `arena`. */
enum status steps_find(struct arena *arena, const double_array *values, step_array *steps);

/* As a fraction of the level before; not finite when that is zero. */
static inline double step_change(const struct step *step)
{
    return (step->after - step->before) / (step->before < 0 ? -step->before : step->before);
}
