/* Puts events in order of time in bounded memory; those of one time keep their order. A recorder
 * empties one CPU's buffer after another, so most events that are late are only a little late.
 * Each level of effort copes with more, and costs more. */
#pragma once

#include "model/events_stream.h"

enum order_effort {
    ORDER_AS_GIVEN,
    ORDER_NEAR, /* holds back 16,000 events */
    ORDER_FAR,  /* holds back 130,000 */
    ORDER_ANY,  /* beyond 260,000 events, merges sorted runs from a scratch file */
};

typedef enum status event_producer(void *context, const struct event_visitor *visitor);

/* Runs `produce`, and hands its events on. If one comes too late, this raises `*effort` and fails
 * as a void pass. */
enum status events_order(event_producer *produce, void *context,
                         const struct event_visitor *visitor, enum order_effort *effort,
                         bool *is_void);
