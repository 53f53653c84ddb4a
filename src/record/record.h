/* Runs programs, or attaches to running ones, and fills their run directories. A recording owns all
 * that is gathered of one program. See capture.h for the parts that do the work. */
#pragma once

#include <sys/types.h>

#include "analyze/suppressions.h"
#include "formats/artifact.h"
#include "model/events.h"
#include "read/record.h"
#include "write/trace.h"

typedef ARRAY(pid_t) pid_array;

struct record_options {
    bool wants_cpu, wants_wall, wants_allocations, wants_events, wants_syscalls;
    bool overwrites;
    bool omits_runtime_flags;    /* leaves the options of Node.js and the JVM as they are */
    bool waits_for_all;          /* a run lasts until the processes that it left have ended too */
    bool uses_ptrace;            /* rather than tracepoints; set too when those are denied */
    uint64_t duration_ns;        /* of each run, at most; 0 for no limit */
    uint64_t warmup_count;       /* runs that come first, and are not kept */
    uint64_t output_limit_bytes; /* of stdout.txt and of stderr.txt; 0 for the default */
    int echo_descriptors[2];     /* get a copy of those two as they grow; 0 for none */
    bool uses_timer; /* rather than perf_event_open; set too when that turns out to be denied */
    uint64_t run_count;
    uint64_t frequency_hz;
    uint32_t stack_bytes;      /* copied for each sample */
    bool is_stack_size_chosen; /* by the user, and so it holds for page faults too */
    struct suppressions suppressions;
    struct read_options read;
};

/* A process that was still running when the command had ended. */
struct survivor {
    pid_t id;
    char name[16];
};

/* What one run of a program came to. */
struct execution {
    int wait_status;
    bool was_ended_on_time; /* by --duration, which is no failure */
    ARRAY(struct survivor) survivors;
    uint64_t metrics[PROCESS_METRIC_COUNT];
    uint64_t end_ns; /* of a command, on the monotonic clock: where its PROCESS_TIME ends */
    struct allocation_totals allocations;
};

/* The kernel's own count of the CPU time that the sampled processes used, over all runs. */
struct cpu_use {
    uint64_t total_ns, kernel_ns;
};

/* One program and its run directory. Set the first four fields and zero the rest. */
struct recording {
    const char *directory;
    text_array command;
    const char *working_directory; /* absolute, or null for ours */
    pid_array attached;            /* running processes, in place of a command */

    const char *program_path;
    listed_file_array files;          /* for record.jsonl */
    ARRAY(struct artifact) leftovers; /* the first of `files`, as they were before the run */
    uint64_t start_ns;                /* of the first run, on the monotonic clock */
    uint64_t run_count;
    struct execution last_run;
    uint64_t sample_count, lost_samples;
    struct trace_facts facts;
    uint64_t event_count;
    uint64_t wall_running_ns, wall_waiting_ns;
    struct cpu_use cpu_use;
    uint32_t started_captures, failed_captures; /* a bit for each line of their table */
    enum status failure;                        /* of the first capture that failed */
    char failure_text[MESSAGE_BYTES];
    bool has_told_of_survivors;
    bool is_saved; /* all that could be written was, so the directory can be read */
    struct symbolize_options symbolize; /* the options', and where the target's binaries are */

    struct arena arena;
    struct profile cpu;        /* of all runs; it holds the events' stacks too */
    struct profile heap;       /* of the last run */
    struct trace_spool *spool; /* null without --events */
    struct sampler *sampler;   /* null without perf_event_open */
    struct runtimes *runtimes;
    struct wall *wall;
    struct calls *calls;
    struct commands *commands;
    struct held_files *held_files;
};

/* Runs each program `run_count` times, in rounds of random order, until one fails or a signal asks
 * to stop. Then writes what each has gathered. `*exit_code` is the failed program's, else 0. A
 * capture that fails does not lose the others: they are saved, and then its failure is returned.
 * Each recording needs recording_deinit() always. */
enum status record_all(struct record_options *options, struct recording *recordings, size_t count,
                       int *exit_code);
void recording_deinit(struct recording *recording);

/* A trace that cannot take the event has failed on its own, and its caller goes on. */
enum status recording_put_event(struct recording *recording, const struct event *event);

static inline bool is_attached(const struct recording *recording)
{
    return recording->attached.count > 0;
}

static inline bool is_sampled(const struct record_options *options)
{
    return options->wants_cpu || options->wants_wall || options->wants_events;
}

static inline bool is_timed(const struct record_options *options)
{
    return options->uses_timer && is_sampled(options);
}

static inline bool needs_preload(const struct record_options *options)
{
    return options->wants_allocations || is_timed(options);
}
