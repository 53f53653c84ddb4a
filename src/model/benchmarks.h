/* What benchmark harnesses measure: one series of samples for each benchmark and metric. */
#pragma once

#include "base/index.h"

/* Text is owned by the table's arena, and followed by a zero byte. */
struct benchmark {
    struct slice package; /* Go only */
    struct slice name;
    struct slice metric; /* empty for a failed benchmark */
    struct slice unit;
    struct slice error; /* why it failed */
    bool is_higher_better;
    double_array samples;
    /* For a console's figures: how far they may lie from those of the same run's result file. */
    double slack;
};

/* A zeroed value is empty. Series keep their order of first appearance. */
struct benchmarks {
    ARRAY(struct benchmark) series;
    struct index index;
};

/* A series without samples, whose unit and direction follow from the metric's name. */
struct benchmark benchmark_like(struct slice name, struct slice metric);
/* The series with `like`'s package, name and metric, or null. */
struct benchmark *benchmarks_find(const struct benchmarks *benchmarks,
                                  const struct benchmark *like);
/* Appends `sample` to the series named by `like`, made from a copy of it when it is new. */
enum status benchmarks_add_sample(struct arena *arena, struct benchmarks *benchmarks,
                                  const struct benchmark *like, double sample);
enum status benchmarks_add_failure(struct arena *arena, struct benchmarks *benchmarks,
                                   struct slice package, struct slice name, struct slice error);
/* Appends all the samples of `series`, or its failure. */
enum status benchmarks_add_series(struct arena *arena, struct benchmarks *benchmarks,
                                  const struct benchmark *series);
