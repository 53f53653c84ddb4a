/* The two files that users write by hand: profctl.json and --cats. */
#pragma once

#include "base/array.h"

struct category_rule {
    const char *name;
    const char *pattern;
};

typedef ARRAY(struct category_rule) category_rule_array;

enum status categories_load(struct arena *arena, const char *path, category_rule_array *rules);

/* A switch, which may overrule the defaults either way. */
enum setting {
    SETTING_UNSET,
    SETTING_OFF,
    SETTING_ON,
};

/* A workload's settings, as the text of the flags that override them. */
struct workload {
    const char *name;
    text_array command;
    text_array build; /* a command that `compare --git` runs in each checkout; may be empty */
    const char *max_allocated_bytes; /* or null */
    enum setting requires_witness;
    text_array bounds;     /* "[GLOB:]METRIC=VALUE" */
    text_array thresholds; /* "[GLOB:]METRIC=PCT" */
    text_array skips;      /* globs */
    enum setting allows_empty_baseline;
};

struct catalog {
    const char *path; /* null when there is no catalog */
    ARRAY(struct workload) workloads;
    struct workload defaults; /* its name is null when there are none */
};

/* Reads `path`, or with null the profctl.json of the working directory or its nearest parent. */
enum status catalog_load(struct arena *arena, const char *path, struct catalog *catalog);
/* Null when there is no such workload. */
const struct workload *catalog_find(const struct catalog *catalog, const char *name);
/* The directory that its commands run in: absolute, or null for the working directory. */
enum status catalog_home(struct arena *arena, const struct catalog *catalog, const char **home);
/* The command that has a shell run `script`. */
enum status shell_command(struct arena *arena, const char *script, text_array *command);
/* The usage error for a workload that catalog_find() did not find. */
enum status catalog_fail_unknown(const struct catalog *catalog, const char *name);
