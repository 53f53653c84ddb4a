/* Finds the runtimes in a recording's processes, and keeps up with them. The unwinder hears of a
 * process too late for that, since a short program would have ended, so the scout is a lookout. */
#pragma once

#include "record/backlog.h"
#include "record/runtime/onlooker.h"

/* Set `runtimes`, initialize `lock`, and zero the rest. */
struct scout {
    struct runtimes *runtimes;
    pthread_mutex_t lock;
    struct arena arena;
    enum status status; /* of the first failure, which ends its work */
    char failure[MESSAGE_BYTES];

    bool is_running; /* between scout_start() and scout_stop() */
    struct onlookers onlookers;
    const struct stream_plan *streams; /* null unless it is a lookout */
    uint64_t tick_count, previous_ns;
    pid_array suspects; /* to be looked at in the next tick */
    struct map listing_count_by_pid;
    ARRAY(struct instance *) living;
    ARRAY(struct runtime_binary) binaries;
    struct map binary_by_file;
};

struct lookout scout_lookout(struct scout *scout, const struct stream_plan *streams);
/* Before each run. `attached` are the processes that were there before it. */
enum status scout_start(struct scout *scout, pid_array attached);
/* In place of the lookout where there are no records: looks through profctl's descendants. */
enum status scout_search(struct scout *scout);
/* Before the rings are closed. Yields the first failure of the scout or of an onlooker. */
enum status scout_stop(struct scout *scout);
