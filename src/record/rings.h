/* The kernel's side of sampling: perf events that follow a process tree, each with a ring on each
 * CPU. A stream has rings of its own, so a flood of page faults costs no CPU sample or mapping. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/array.h"

/* A zeroed value is closed. */
struct rings {
    ARRAY(struct ring) rings;
    int ready_descriptor; /* readable when a ring is filling */
};

typedef enum status ring_consumer(void *context, uint32_t stream, struct slice record);

/* 0 when this user may open such an event, else an errno value. */
int rings_try(const struct perf_event_attr *attr);
/* As large as the limit on locked memory allows. Needs rings_close() after a failure too. */
enum status rings_open(struct rings *rings, struct arena *arena,
                       const struct perf_event_attr *streams, uint32_t stream_count, pid_t child);
/* Hands over each waiting record, which is valid during the call. */
enum status rings_drain(struct rings *rings, ring_consumer *consume, void *context);
/* The records that found a ring full; 0 where the kernel does not say. */
uint64_t rings_lost_count(const struct rings *rings, uint32_t stream);
void rings_close(struct rings *rings);
