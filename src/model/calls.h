/* The system calls that a trace holds: their numbers on each machine, and what their arguments
 * mean.
 */
#pragma once

#include "model/events.h"

enum {
    CALL_ARGUMENTS = 6
};

/* Whether a call returns how many bytes it moved through its descriptor, and which way. */
enum call_flow {
    FLOW_NONE,
    FLOW_IN,
    FLOW_OUT,
};

/* The other machine is AArch64. */
uint32_t traced_call_number(enum traced_call call, bool is_x86_64);
/* CALL_COUNT for a call that is not traced. */
enum traced_call traced_call_find(uint64_t number, bool is_x86_64);
enum call_flow traced_call_flow(enum traced_call call);
/* Fills the columns of a call's entry. */
void event_set_arguments(struct event *event, enum traced_call call,
                         const uint64_t arguments[CALL_ARGUMENTS]);
