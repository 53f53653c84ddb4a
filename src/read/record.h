/* record.jsonl: what `profctl record` measured, one line for each run of the program. */
#pragma once

#include "read/reader.h"

#define RECORD_SCHEMA "profctl.record/v1"
/* The benchmark that stands for the whole process. */
#define PROCESS_BENCHMARK "process"

enum process_metric {
    PROCESS_TIME,
    PROCESS_CPU_TIME,
    PROCESS_PEAK_MEMORY,
    PROCESS_METRIC_COUNT,
};

extern const struct process_metric_name {
    const char *key; /* in the file */
    const char *metric;
    const char *unit;
} process_metric_names[PROCESS_METRIC_COUNT];

/* An item of "files": a file of the run directory, and its role. */
struct listed_file {
    const char *name;
    enum role role;
    const char *repeats; /* the file that counts in place of a repeated one */
    uint64_t hash;       /* of an outdated one, which counts again once it is rewritten */
};

typedef ARRAY(struct listed_file) listed_file_array;

extern const char *const role_names[];

/* What the record.jsonl in `directory` lists, which is nothing when it is absent or damaged. */
enum status record_read_files(struct arena *arena, const char *directory, listed_file_array *files);

bool record_detect(const struct probe *probe);
/* Each run is one sample of each benchmark. The allocation metrics are medians. */
enum status record_read(struct reading *reading);
