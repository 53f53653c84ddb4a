/* Finds the language runtimes in the processes of a recording, and has each name its own frames.
 *
 * Three kinds of thread share it. The scout finds runtimes and keeps up with them (scout.h). The
 * onlookers take snapshots (onlooker.h). The main thread weaves what they found into each stack as
 * that is unwound. */
#pragma once

#include "read/perf/session.h"
#include "record/runtime/runtime.h"
#include "record/streams.h"

/* Needs runtimes_init(), and must not move. */
struct runtimes {
    struct perf_runtimes hooks; /* for a perf session */
    bool sets_flags;

    pthread_mutex_t lock; /* of the next group, and held only for a moment */
    struct arena arena;
    ARRAY(struct instance *) instances;
    struct map instance_by_key; /* the latest, by process and runtime */
    struct map snapshot_by_sample;

    struct scout *scout;
    ARRAY(struct snapshot_tools *) tools; /* by CPU plus one; they hold the snapshots */
};

void runtimes_init(struct runtimes *runtimes, bool sets_flags);
/* Removes the files that the runtimes wrote because of profctl. */
void runtimes_deinit(struct runtimes *runtimes);

/* Appends NAME=VALUE for each runtime that needs options, keeping those that the user has there. */
enum status runtimes_environment(struct arena *arena, text_array *environment);

/* For the sample of a blocked thread, which counts only if that does not run meanwhile. */
enum status runtimes_snapshot_waiting(struct runtimes *runtimes,
                                      const struct sampled_thread *thread);

/* After the last run, before the session is finished. */
enum status runtimes_finish(struct runtimes *runtimes);
/* Says what is missing. */
void runtimes_report(const struct runtimes *runtimes, const char *directory,
                     struct diagnostics *diagnostics);

/* For the scout and the onlookers. */

static inline void release_mutex(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

/* Holds a mutex to the end of the scope. */
#define HOLD(mutex)                                                                                \
    __attribute__((unused)) SCOPED(release_mutex) pthread_mutex_t *held =                          \
        (pthread_mutex_lock(mutex), (mutex))

enum status runtimes_add(struct runtimes *runtimes, const struct instance *like,
                         struct instance **added);
/* The instance of the thread's process that takes snapshots and is ready to, or null. */
const struct instance *runtimes_find_snapshotter(struct runtimes *runtimes, pid_t pid);
enum status runtimes_keep_snapshot(struct runtimes *runtimes, const struct sampled_thread *thread,
                                   const void *snapshot);
/* Each is made once. A negative `cpu` gives those for waiting threads. */
enum status runtimes_tools(struct runtimes *runtimes, int cpu, struct snapshot_tools **tools);
