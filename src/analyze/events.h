/* What a trace says: who ran, who waited, and what their calls cost. */
#pragma once

#include "analyze/percentiles.h"
#include "base/map.h"
#include "model/events_stream.h"

#define NO_PROCESS UINT32_MAX

struct type_count {
    struct slice name;
    uint64_t count;
};

/* Of the calls that succeeded. A mapping laid over another counts again, so `peak_bytes`, the
 * highest that mapped - unmapped + heap growth reached, is an upper bound. */
struct mapped_memory {
    uint64_t mapped_bytes, unmapped_bytes;
    int64_t heap_growth_bytes, peak_bytes;
    uint64_t page_faults;
};

/* From a switch out to the next switch in, or the thread's next event. */
struct off_cpu {
    uint64_t switches;
    uint64_t total_ns;
    uint64_t blocked_ns, preempted_ns; /* the rest has no recorded state */
};

struct traced_process {
    uint32_t tgid;
    uint32_t parent; /* a position among the processes, or NO_PROCESS */
    uint32_t depth;
    uint32_t thread_count;
    struct slice name;
    uint64_t first_ns, last_ns; /* after the trace's first event */
    uint64_t event_count, cpu_samples, off_cpu_ns;
    bool has_exit_code;
    int32_t exit_code;
    struct mapped_memory memory;
    uint64_t heap_end;
};

struct traced_thread {
    uint32_t pid;
    uint32_t process; /* a position */
    struct slice name;
    struct off_cpu off_cpu;
};

struct latencies {
    uint64_t errors, total_ns;
    struct percentiles ns;
};

struct descriptor_traffic {
    int64_t fd;
    uint64_t tgid;
    uint64_t reads, read_bytes, writes, written_bytes;
};

/* A time that a thread spent off the CPU. */
struct wait {
    uint32_t pid, process;
    uint64_t start_ns, end_ns; /* after the trace's first event */
};

enum {
    IO_URING_OPCODE_UNKNOWN = 256
};

struct event_summary {
    struct arena arena;
    const struct trace *trace;
    uint64_t event_count, duration_ns;
    ARRAY(struct type_count) types;         /* the most frequent first */
    ARRAY(struct traced_process) processes; /* by first appearance */
    index_array tree;                       /* positions, each parent before its children */
    struct map process_positions;           /* by tgid */
    ARRAY(struct traced_thread) threads;    /* the longest off the CPU first */
    struct latencies calls[CALL_COUNT];
    uint64_t unpaired_events; /* a call's enter without its exit, or the reverse */
    struct latencies io_uring[IO_URING_OPCODE_UNKNOWN + 1];
    ARRAY(struct descriptor_traffic) descriptors; /* the busiest first */
    struct mapped_memory memory;
    struct off_cpu off_cpu;
    ARRAY(struct wait) waits;  /* only when asked for */
    uint64_t unfinished_waits; /* switches out whose end is not in the trace */
};

/* Visits the trace once. The summary borrows from its profile, and needs event_summary_deinit()
 * after a failure too. */
enum status events_summarize(struct event_summary *summary, const struct trace *trace,
                             bool keeps_waits);
void event_summary_deinit(struct event_summary *summary);
#define SCRATCH_EVENT_SUMMARY(name) SCOPED(event_summary_deinit) struct event_summary name = {0}

/* "READV", or null for an opcode that is newer than we are. */
const char *io_uring_opcode_name(unsigned opcode);
