/* What a trace says: who ran, who waited, and what their calls cost. */
#pragma once

#include "base/map.h"
#include "model/events.h"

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
    const struct event *entered;      /* the call that has not returned */
    const struct event *switched_out; /* null while it runs */
};

/* Percentiles are by nearest rank, so each is a latency that occurred. */
struct latencies {
    uint64_t errors, total_ns;
    ARRAY(uint64_t) sorted_ns;
};

uint64_t latency_at(const struct latencies *latencies, unsigned percent);

struct descriptor_traffic {
    int64_t fd;
    uint64_t tgid;
    uint64_t reads, read_bytes, writes, written_bytes;
};

/* A time that a thread spent off the CPU. */
struct wait {
    uint32_t process, pid;
    uint64_t start_ns, end_ns; /* after the trace's first event */
};

enum {
    IO_URING_OPCODE_UNKNOWN = 256
};

struct event_summary {
    const struct trace *trace;
    uint64_t duration_ns;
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
    ARRAY(struct wait) waits;
    uint64_t unfinished_waits; /* switches out whose end is not in the trace */
};

/* The trace must be sorted. The summary borrows from it. */
enum status events_summarize(struct event_summary *summary, struct arena *arena,
                             const struct trace *trace);

/* Fills `processes`, `tree` and `threads`, and maps each pid to its thread's position. */
enum status events_find_processes(struct event_summary *summary, struct arena *arena,
                                  struct map *thread_positions);

/* "READV", or null for an opcode that is newer than we are. */
const char *io_uring_opcode_name(unsigned opcode);
