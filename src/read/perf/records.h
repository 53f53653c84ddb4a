/* The layout of the kernel's records, which depends on the attributes of their event. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"

enum {
    RECORD_HEADER_BYTES = sizeof(struct perf_event_header)
};

/* What a record lacks is 0, or for `cpu` UINT32_MAX. Slices borrow from the record. */
struct perf_sample {
    uint64_t ip, time_ns, address, period;
    uint32_t pid, tid, cpu;
    uint16_t misc;
    struct slice counters; /* PERF_SAMPLE_READ: a value, and maybe more, for each group member */
    struct slice callchain;
    struct slice raw;
    struct slice calls; /* `--call-graph lbr`: a `perf_branch_entry` for each, innermost first */
    uint64_t registers_abi;
    struct slice registers;
    struct slice stack;
};

/* `record` is at least a header long. */
static inline struct perf_event_header record_header(struct slice record)
{
    struct perf_event_header header;
    memcpy(&header, record.data, sizeof header);
    return header;
}

static inline struct cursor record_body(struct slice record)
{
    return cursor_over(slice_skip(record, RECORD_HEADER_BYTES));
}

/* The body of a fork or an exit. */
struct task_change {
    uint32_t pid, parent_pid, tid, parent_tid;
};

static inline struct task_change record_task_change(struct slice record)
{
    struct task_change change = {0};
    struct slice body = slice_head(slice_skip(record, RECORD_HEADER_BYTES), sizeof change);
    memcpy(&change, body.data, body.length);
    return change;
}

/* Text in a field that is padded with zeros. */
static inline struct slice padded_text(struct slice field)
{
    return slice_head(field, field.length ? strnlen(field.data, field.length) : 0);
}

/* The id of the record's event, which every event keeps in the same place; 0 without one. */
uint64_t record_event_id(const struct perf_event_attr *attr, struct slice record);
/* 0 without one. */
uint64_t record_time_ns(const struct perf_event_attr *attr, struct slice record);
/* False when the record is too short for its fields. */
bool record_parse_sample(const struct perf_event_attr *attr, struct slice record,
                         struct perf_sample *sample);
/* The thread, time and cpu that `sample_id_all` puts after every other record. */
struct perf_sample record_parse_trailer(const struct perf_event_attr *attr, struct slice record);
/* Takes the next of a sample's `counters`. False at the end. */
bool record_take_counter(const struct perf_event_attr *attr, struct slice *counters,
                         uint64_t *value, uint64_t *id);
