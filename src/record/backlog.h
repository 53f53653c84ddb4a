/* Keeps the rings empty while the main thread is busy. Reading one large binary's frame information
 * can take longer than a ring takes to fill, so a thread moves the records to memory meanwhile. */
#pragma once

#include <pthread.h>

#include "record/rings.h"
#include "record/streams.h"

/* Set the first two fields and zero the rest. */
struct backlog {
    struct rings *rings;
    const struct perf_event_attr *streams;

    char *bytes;
    size_t used_bytes, capacity_bytes;
    pthread_mutex_t lock; /* of the bytes and the rings */
    pthread_t thread;
    bool is_running;
    int ready_descriptor, stop_descriptor;
    struct record_buffer buffer;
};

typedef enum status backlog_consumer(void *context, struct slice record);

/* For rings that are open. Where no thread can be had, backlog_take() reads the rings alone. */
enum status backlog_start(struct backlog *backlog, struct arena *arena);
/* Readable when it is time for backlog_take(). */
int backlog_descriptor(const struct backlog *backlog);
/* Hands over every record so far, as stream_copy_record() gives it. `consume` should be quick. */
enum status backlog_take(struct backlog *backlog, backlog_consumer *consume, void *context);
/* Call this before the rings are closed. */
void backlog_stop(struct backlog *backlog);
