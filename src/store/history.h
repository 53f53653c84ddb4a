/* One benchmark, allocation metric or function, over a store's selected runs. */
#pragma once

#include "store/store.h"

enum history_kind {
    HISTORY_BENCHMARK,
    HISTORY_ALLOCATIONS,
    HISTORY_FUNCTION,
};

/* Each is empty for its default. */
struct history_query {
    struct slice name;
    struct slice package;
    struct slice metric;      /* given, the name is a benchmark's */
    struct slice sample_type; /* given, the name is a function's */
    bool is_cumulative;       /* given, likewise */
    bool splits_inlines;      /* given, likewise */
};

struct history_point {
    const struct entry *entry;
    struct number value; /* a benchmark's median; a function's flat or cumulative value */
    struct slice error;  /* why the benchmark failed; then there is no value */
    double low, high;    /* of a benchmark's samples */
    uint32_t sample_count;
    bool is_step;             /* the first run of a new level */
    double before, after;     /* the two levels of a step */
    int64_t flat, cum, total; /* of a function, and of its whole profile */
};

/* Lives as long as the store. */
struct history {
    enum history_kind kind;
    struct slice name, metric, unit;
    bool is_cumulative, is_higher_better;
    ARRAY(struct history_point) points; /* oldest first; never none */
};

/* A name that nothing has is STATUS_INPUT. */
enum status store_history(struct store *store, const struct history_query *query,
                          struct damage *damage, struct history *history);
