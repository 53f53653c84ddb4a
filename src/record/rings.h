/* The kernel's side of sampling. Each CPU has a ring of each kind, which an event of our own holds,
 * so the rings outlast any thread. Each followed thread has an event for each stream and CPU that
 * writes there, and whatever it starts inherits them. */
#pragma once

#include "base/map.h"
#include "record/streams.h"

struct ring {
    int descriptor, cpu;
    enum ring_kind kind;
    struct perf_event_mmap_page *control; /* the data follows its page */
    size_t mapped_bytes;
};

struct followed_event {
    int descriptor, cpu;
    enum stream stream;
};

/* A zeroed value is closed. */
struct rings {
    struct arena *arena;
    const struct stream_plan *streams;
    ARRAY(struct ring) rings;
    ARRAY(struct followed_event) events;
    struct map stream_by_id;
    int ready_descriptor; /* readable when a ring is filling */
};

typedef enum status ring_consumer(void *context, enum stream stream, struct slice record);

/* 0 when this user may open such an event on `process`, which is 0 for ours; else an errno value.
 */
int rings_try(const struct perf_event_attr *attr, pid_t process);
/* As large as the limit on locked memory allows. Needs rings_close() after a failure too. */
enum status rings_open(struct rings *rings, struct arena *arena,
                       const struct stream_plan streams[STREAM_COUNT]);
/* A thread that has gone is no failure. */
enum status rings_follow(struct rings *rings, pid_t thread);
/* STREAM_HANDOVERS is left for its reader to enable. */
void rings_set_enabled(const struct rings *rings, bool is_enabled);
/* Hands over each waiting record, which is valid during the call. */
enum status rings_drain(struct rings *rings, ring_consumer *consume, void *context);
/* Adds, for each stream, the records that found a ring full; none where the kernel does not say. */
void rings_count_lost(const struct rings *rings, uint64_t counts[STREAM_COUNT]);
void rings_close(struct rings *rings);
