/* What is asked of perf_event_open, and the layout of the samples that come back. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "record/record.h"

/* A stream's id in the records is its number plus one, whatever the run and the CPU. */
enum stream {
    STREAM_CPU, /* it carries the mappings, names, forks and switches too */
    STREAM_FAULTS,
    STREAM_SWITCHES, /* only their stacks; needs the right to see the kernel */
    STREAM_CALLS,    /* not the kernel's: made by stream_sample_stopped() */
    STREAM_COUNT,
};

struct record_buffer {
    uint64_t words[(UINT16_MAX + 1) / 8];
};

/* 0 when this user may sample here, else an errno value. */
int streams_probe(void);
/* Fills all of `streams`, and returns how many of them to open. */
uint32_t streams_choose(const struct record_options *options,
                        struct perf_event_attr streams[STREAM_COUNT]);
/* A copy of the kernel's record with the stream's id, and without the unused end of its stack. */
struct slice stream_copy_record(const struct perf_event_attr *attr, enum stream stream,
                                struct slice record, struct record_buffer *copy);
/* A sample of a thread that ptrace holds stopped. It sets the event's time, once that work is done.
 */
struct slice stream_sample_stopped(struct event *event, uint32_t stack_bytes,
                                   struct record_buffer *buffer);
