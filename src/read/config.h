/* The two files that users write by hand: profctl.json and --cats. */
#pragma once

#include "base/array.h"

struct category_rule {
    const char *name;
    const char *pattern;
};

typedef ARRAY(struct category_rule) category_rule_array;

enum status categories_load(struct arena *arena, const char *path, category_rule_array *rules);

/* A workload's settings, as the text of the flags that override them. */
struct workload {
    const char *name;
    text_array command;
    const char *max_allocated_bytes; /* or null */
    bool requires_witness;
    text_array bounds;     /* "[GLOB:]METRIC=VALUE" */
    text_array thresholds; /* "METRIC=PCT" */
};

struct catalog {
    const char *path; /* null when there is no catalog */
    ARRAY(struct workload) workloads;
};

/* Reads `path`, or with null the profctl.json of the working directory or its nearest parent. */
enum status catalog_load(struct arena *arena, const char *path, struct catalog *catalog);
/* Null when there is no such workload. */
const struct workload *catalog_find(const struct catalog *catalog, const char *name);
/* The usage error for a workload that catalog_find() did not find. */
enum status catalog_fail_unknown(const struct catalog *catalog, const char *name);
