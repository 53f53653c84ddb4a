/* What happens when a process exits: its threads are stopped, and a copy of it is forked. The copy
 * searches memory for the blocks that nothing points to, and then lets the C and C++ libraries free
 * their own buffers. Whatever goes wrong there, the program itself ends as it would have. */
#pragma once

#include <sys/types.h>

#include "record/preload/preload.h"

/* Where a thread keeps pointers. */
struct thread_roots {
    uint64_t stack;   /* the lowest address in use */
    uint64_t control; /* pthread_self(), which lies beside its thread-local variables */
    bool is_first;    /* the thread that the process began with */
    struct ledger_range registers; /* empty when they are on the stack */
};

struct stopped_thread {
    struct thread_roots roots;
    pid_t id;
    bool was_seen_still; /* before the latest look for new threads */
    _Atomic enum {
        THREAD_RUNNING,
        THREAD_SIGNALLED,
        THREAD_STOPPED,
        THREAD_GONE
    } state;
};

/* Stops every other thread outside the library. False when one would not stop. */
bool threads_stop(const struct stopped_thread **threads, size_t *count);
/* They go on a second later, should the process still be there. */
void threads_release(void);

/* Adds each unreachable block to its site. False when memory or /proc is lacking. */
bool find_lost_blocks(const struct thread_roots *own, const struct stopped_thread *threads,
                      size_t thread_count);

/* False in the child of a vfork, and when nothing is counted. */
bool heap_is_of_this_process(void);
/* False after a fork that ran no handlers. */
bool heap_knows_every_block(void);
/* Nothing is counted from here on. */
void heap_stop(void);
/* The rest is for the copy, which has one thread. With null, this only counts. */
size_t heap_copy_blocks(struct block *copies);
void heap_remove_alone(void *address);
size_t mappings_list(const struct block **items);
