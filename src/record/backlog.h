/* Keeps the rings empty while the main thread is busy. Reading one large binary's frame information
 * can take longer than a ring takes to fill, so a thread moves the records to memory meanwhile.
 * That thread is also the place for whatever must be read from a process while it is still true. */
#pragma once

#include <pthread.h>

#include "record/rings.h"

struct backlog;

/* Work that cannot wait for the unwinder. Both steps run under the backlog's lock, mostly on its
 * threads, so they must be quick and must keep to memory of their own. Either may be null. */
struct lookout {
    void *context;
    /* Each record as it leaves its ring. Those of different CPUs are not in time order. */
    void (*see)(void *context, enum stream stream, struct slice record);
    /* After the rings were emptied. Returns when to be called again at the latest, or UINT64_MAX.
     */
    uint64_t (*look)(void *context, struct backlog *backlog, uint64_t now_ns);
};

/* Set `rings`, add the lookouts, and zero the rest. */
struct backlog {
    struct rings *rings;
    ARRAY(struct lookout) lookouts;
    /* Threads that were attached to may have inherited our events already, and so report twice. */
    bool drops_doubles;

    struct arena arena;
    struct map reporters;
    char *bytes, *spare_bytes; /* one fills while the main thread reads the other */
    size_t used_bytes, capacity_bytes;
    pthread_mutex_t lock; /* of all but `spare_bytes`, and of the rings */
    pthread_t thread, standbys[6];
    size_t standby_count;
    bool is_running;
    _Atomic bool is_ready; /* it is time for backlog_take() */
    int ready_descriptor, stop_descriptor;
};

typedef enum status backlog_consumer(void *context, struct slice record);

/* For rings that are open. Where no thread can be had, backlog_take() reads the rings alone. */
enum status backlog_start(struct backlog *backlog);
/* Readable when it is time for backlog_take(). */
int backlog_descriptor(const struct backlog *backlog);
/* For a lookout: adds a sample of its own making. False when there is no room. It gets its time
 * after the lookouts have seen it, so a thread that had not run by then stood still for them too.
 */
bool backlog_add(struct backlog *backlog, struct slice record);
/* Hands over every record so far, as stream_copy_record() gives it. */
enum status backlog_take(struct backlog *backlog, backlog_consumer *consume, void *context);
/* Call this before the rings are closed. */
void backlog_stop(struct backlog *backlog);
void backlog_deinit(struct backlog *backlog);
