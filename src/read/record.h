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

bool record_detect(const struct probe *probe);
/* Each run is one sample of each benchmark. The allocation metrics are medians. */
enum status record_read(struct reading *reading);
