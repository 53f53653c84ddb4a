/* Runs programs and fills their run directories. */
#pragma once

#include "formats/artifact.h"
#include "model/events.h"
#include "read/record.h"
#include "write/trace.h"

#define STDOUT_FILE_NAME "stdout.txt"
#define STDERR_FILE_NAME "stderr.txt"
#define CPU_FILE_NAME "cpu.pb.gz"
#define HEAP_FILE_NAME "heap.pb.gz"
#define EVENTS_FILE_NAME "events.parquet"

struct record_options {
    bool wants_cpu, wants_allocations, wants_events, wants_syscalls;
    bool overwrites;
    bool uses_timer; /* rather than perf_event_open; set too when that turns out to be denied */
    uint64_t run_count;
    uint64_t frequency_hz;
    uint32_t stack_bytes;      /* copied for each sample */
    bool is_stack_size_chosen; /* by the user, and so it holds for page faults too */
    struct read_options read;
};

/* What one run of a program came to. */
struct execution {
    int wait_status;
    uint64_t metrics[PROCESS_METRIC_COUNT];
    struct allocation_totals allocations;
};

/* One program and its run directory. Set the first three fields and zero the rest. */
struct recording {
    const char *directory;
    text_array command;
    const char *working_directory; /* absolute, or null for ours */

    const char *program_path;
    listed_file_array files;          /* for record.jsonl */
    ARRAY(struct artifact) leftovers; /* the first of `files`, as they were before the run */
    uint64_t start_ns;                /* of the first run, on the monotonic clock */
    uint64_t run_count;
    struct execution last_run;
    uint64_t sample_count, lost_samples;
    struct trace_facts facts;
    uint64_t event_count;

    struct arena arena;
    struct profile cpu;        /* of all runs; it holds the events' stacks too */
    struct profile heap;       /* of the last run */
    struct trace_spool *spool; /* null without --events */
    struct sampler *sampler;   /* null without perf_event_open */
};

/* Runs each program `run_count` times, in rounds of random order, until one fails or a signal asks
 * to stop. Then writes what each has gathered. `*exit_code` is the failed program's, else 0. Each
 * recording needs recording_deinit() always. */
enum status record_all(struct record_options *options, struct recording *recordings, size_t count,
                       int *exit_code);
void recording_deinit(struct recording *recording);

static inline enum status recording_put_event(struct recording *recording,
                                              const struct event *event)
{
    struct event_sink spool = trace_spool_sink(recording->spool);
    recording->event_count++;
    return event_sink_put(&spool, event);
}

static inline bool is_sampled(const struct record_options *options)
{
    return options->wants_cpu || options->wants_events;
}

static inline bool is_timed(const struct record_options *options)
{
    return options->uses_timer && is_sampled(options);
}

static inline bool needs_preload(const struct record_options *options)
{
    return options->wants_allocations || is_timed(options);
}
