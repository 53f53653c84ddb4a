/* Flat and cumulative values for each name: the top table. */
#pragma once

#include "analyze/naming.h"
#include "read/config.h"

struct table_options {
    struct naming_options naming;
    uint32_t sample_type; /* a position */
    bool sorts_by_cum;
    /* How many leading rows must be in order; 0 for all. Of the others, those without a flat value
     * may be left out, unless objects are split. */
    uint64_t sorted_count;
};

struct table_row {
    struct entity entity;
    int64_t flat;
    int64_t cum;
    uint32_t appearance; /* the first sample that it is the leaf of */
    uint32_t entity_id;  /* in any naming of the profile with the same options */
    struct slice file;   /* these two only when grouped by line */
    int32_t line;
};

struct category {
    const char *name;
    int64_t value;
    uint32_t appearance;
};

/* Borrows from the profile. */
struct table {
    struct slice sample_type;
    struct slice unit;
    bool is_histogram; /* to be shown in a histogram's own text */
    int64_t total;
    int64_t unresolved;                /* the flat value of rows without a name */
    uint32_t row_count;                /* with those that were left out */
    ARRAY(struct table_row) rows;      /* largest first */
    ARRAY(struct category) categories; /* largest first */
};

enum status table_build(struct table *table, struct arena *arena, const struct profile *profile,
                        const struct table_options *options);
/* A name that the input gave is one row, though the kernel and libc may each have a `memcpy`. This
 * gives such a row the object that holds most of it, and yields `parts` with a row for each. */
enum status table_settle_objects(struct table *table, struct arena *arena,
                                 const struct profile *profile, struct table_options options,
                                 struct table *parts);
/* Sums the flat values of `parts` by the first rule that matches "object:name". `origin` names the
 * rules' file. */
enum status table_categorize(struct table *table, struct arena *arena, const struct table *parts,
                             const category_rule_array *rules, const char *origin);
