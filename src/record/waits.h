/* Takes the stacks of blocked threads, as a lookout of the sampler. The kernel's switch records say
 * which threads have blocked; /proc gives their call, stack pointer and pc, and their stack is
 * copied from outside. Nothing stops or signals them, so no call of theirs is interrupted. A thread
 * that stays blocked is looked at once. */
#pragma once

#include "record/backlog.h"

/* Set the first two fields and zero the rest. It must not move. */
struct waits {
    uint64_t period_ns;
    uint32_t stack_bytes;

    struct arena arena;
    ARRAY(struct switched_thread) switched; /* since the last look */
    struct map position_by_thread;
    uint64_t next_ns;
    uint64_t busy_count;    /* of CPU samples since any thread last blocked */
    uint64_t refusal_count; /* of threads that we may not look into */
    struct record_buffer buffer;
};

struct lookout waits_lookout(struct waits *waits);
/* For a thread that may have blocked before the records began. Only before the lookouts start. */
enum status waits_add(struct waits *waits, pid_t process_id, pid_t thread_id);
/* From "NUMBER ARGUMENTS... SP PC" or "-1 SP PC" in /proc/ID/syscall. False for "running". */
bool waits_parse_call(struct slice text, struct blocked_thread *thread);
void waits_deinit(struct waits *waits);
