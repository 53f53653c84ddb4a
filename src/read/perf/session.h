/* Turns the kernel's perf records into a profile, trace events, or both. The records may come from
 * a perf.data file or straight from perf_event_open's rings:
 *
 *     open, add each event, then { feed what each ring holds; end the round }..., finish, close
 *
 * Records are put in time order, and only the last two rounds are held. Stacks that were copied
 * (PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER) are unwound as they pass. JIT code is named by
 * perf_session_finish(); all other locations are left to symbolize_profile(). */
#pragma once

#include <linux/perf_event.h>

#include "model/events.h"
#include "symbolize/binary.h"

struct perf_runtimes;
struct perf_sample;
struct tasks;
struct thread;
struct tracepoint;

/* A sample with its stack. It is valid during the call. */
struct heard_sample {
    uint32_t event; /* its position */
    const struct perf_sample *sample;
    struct thread *thread;
    uint32_t stack, kernel_depth, labels;
};

/* Hears, in time order, each sample, and each other record once the tasks have taken it in. */
struct perf_listener {
    void *context;
    enum status (*hear_sample)(void *context, const struct heard_sample *heard);
    enum status (*hear_record)(void *context, struct slice record,
                               const struct perf_sample *trailer);
};

/* All that it points at is borrowed until perf_session_close(). */
struct perf_session_options {
    /* Without sample types. It gets `samples` and one type for each event, weighted by period; a
     * lone clock event is `cpu`. The events' stacks and names go here too. */
    struct profile *profile;
    const struct event_sink *events; /* or null */
    /* Takes bad records and warnings. Perf maps are sought beside its `path`, then in /tmp. */
    struct damage *damage;
    const struct symbolize_options *symbolize;
    const char *perfmap_path; /* stands for every process's perf map; or null */
    int64_t recorded_ns;      /* since 1970, to notice a binary that is newer; 0 when unknown */
    /* The first events keep times; of the rest, equal samples may be summed. */
    uint32_t timed_event_count;
    /* The caller records: the profile gets the first event alone, and the caller words its own
     * advice from the summary. */
    bool is_live;
    const struct perf_listener *listener; /* or null */
    const struct perf_runtimes *runtimes; /* or null */
    uint32_t first_private_event; /* it and the later ones are no trace events; 0 for none */
};

struct perf_summary {
    uint64_t samples;
    uint64_t lost_records;        /* the kernel's count */
    uint64_t throttle_count;      /* of the times that the kernel paused sampling */
    uint64_t first_time_ns;       /* of the first sample, on the records' clock */
    uint64_t sample_frequency_hz; /* of the CPU event; 0 when it has no fixed rate */
    uint64_t copied_stacks;
    uint64_t short_stacks;     /* were deeper than the copy */
    uint64_t lost_stacks;      /* met code that could not be unwound */
    uint64_t foreign_stacks;   /* of the lost ones, those with registers that we do not know */
    uint64_t deferred_stacks;  /* have only their kernel frames */
    struct slice machine_name; /* lasts until the session is closed */
};

struct perf_session;

/* Needs perf_session_close() after a failure too. */
enum status perf_session_open(const struct perf_session_options *options,
                              struct perf_session **opened);
void perf_session_close(struct perf_session *session);

/* `name` may be empty. `ids` are the event's PERF_EVENT_IOC_ID values, as 64-bit words; a lone
 * event needs none, and several need PERF_SAMPLE_IDENTIFIER, or PERF_SAMPLE_ID and one layout.
 *
 * What becomes a trace event: the CPU event's samples, the page-faults event (with
 * PERF_SAMPLE_ADDR), `context_switch` records (with the stack of a context-switches event of period
 * 1, if there is one), `task` records, and tracepoints. */
enum status perf_session_add_event(struct perf_session *session, const struct perf_event_attr *attr,
                                   struct slice name, struct slice ids);

/* One whole record, header included; it is copied. `offset` is its place in messages. */
enum status perf_session_feed(struct perf_session *session, struct slice record, uint64_t offset);
/* Says that every ring was drained once since the last call. */
enum status perf_session_end_round(struct perf_session *session);
/* Fills the profile's samples. Unless `is_live`, warns of records that were lost. */
enum status perf_session_finish(struct perf_session *session, struct perf_summary *summary);

/* The `sample_regs_user` that unwinding needs on this machine; 0 when it cannot unwind here. */
uint64_t perf_session_register_mask(void);

/* The format of a tracepoint that is, or will be, among the events. It is borrowed. */
enum status perf_session_add_tracepoint(struct perf_session *session,
                                        struct tracepoint *tracepoint);
/* For what no record tells: the threads and mappings that were there before the first. */
struct tasks *perf_session_tasks(struct perf_session *session);

/* What only a file has to say. */

/* Names the event that was added in that position, or the one that has `id`. */
enum status perf_session_name_event(struct perf_session *session, uint32_t position,
                                    struct slice name);
enum status perf_session_name_event_by_id(struct perf_session *session, uint64_t id,
                                          struct slice name);
/* As `uname -m` prints it. The default is this machine's. */
enum status perf_session_set_architecture(struct perf_session *session, struct slice name);
enum status perf_session_add_build_id(struct perf_session *session, struct slice path,
                                      struct slice bytes);
/* perf's tracing data, which holds the tracepoints' formats. */
enum status perf_session_add_tracing_data(struct perf_session *session, struct slice data,
                                          uint64_t offset);
