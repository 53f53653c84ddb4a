/* Puts records in time order. Each CPU has a ring of its own, and a round drains them all once: so
 * when a round ends, nothing can still come that is older than the newest of the round before. */
#pragma once

#include "base/array.h"

struct queued_record {
    uint64_t time_ns;
    uint64_t offset; /* in the input, for messages */
    uint32_t position;
    uint16_t length;
    uint16_t buffer;
};

/* Set `arena`, `deliver` and `context`, and zero the rest. */
struct record_queue {
    struct arena *arena;
    enum status (*deliver)(void *context, struct slice record, uint64_t offset);
    void *context;
    ARRAY(struct queued_record) records;
    ARRAY(char) buffers[2]; /* this round's bytes, and the last round's */
    uint16_t current;
    uint64_t round_max_bytes;
    uint64_t newest_ns, settled_ns;
    uint64_t forced_ns;  /* all up to here went out early, since a round outgrew its buffer */
    uint64_t late_count; /* records that came after their turn for that reason */
};

/* Copies the record, which is shorter than 64 KiB. */
enum status record_queue_add(struct record_queue *queue, struct slice record, uint64_t time_ns,
                             uint64_t offset);
/* Twice in a row, it empties the queue. */
enum status record_queue_end_round(struct record_queue *queue);
