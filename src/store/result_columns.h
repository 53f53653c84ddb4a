/* The stored numbers of the benchmark sections, which their encoder and decoder share. */
#pragma once

#include "store/results.h"

enum {
    TILE_SERIES = 32,
    TILE_ENTRIES = 64,
};

/* A row for each series. In version 1, one for each result, with the last two columns too. */
enum {
    SERIES_FLAGS = 1,
    SERIES_PACKAGE = 2,
    SERIES_NAME = 3,
    SERIES_METRIC = 4,
    SERIES_UNIT = 5,
    SERIES_ERROR = 6,
    OLD_SAMPLE_COUNT = 7,
    OLD_SAMPLES = 8,
};

enum {
    SERIES_IS_HIGHER_BETTER = 1
};

enum {
    MEDIAN_ENTRY = 1,
    MEDIAN_SERIES = 2,
    MEDIAN_POSITION = 3,
    MEDIAN_COUNT = 4,
    MEDIAN_VALUE = 5,
    MEDIAN_RANGE = 6,
};

enum {
    TIMING_VALUE = 1
};

/* Each distinct series once. A zeroed value is empty. */
struct series_table {
    ARRAY(const struct benchmark *) series;
    struct index index;
};

/* Yields the position of the series that equals `like`, which is the count when there is none. */
uint32_t series_table_find(const struct series_table *table, const struct benchmark *like);
/* `series` is borrowed. */
enum status series_table_add(struct arena *arena, struct series_table *table,
                             const struct benchmark *series);
/* Fills the median and the range from the samples. */
void result_row_summarize(struct result_row *row);
