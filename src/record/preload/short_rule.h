/* The running program's call-frame information, reduced to one word for each pc. The general
 * unwinder follows every register, which would cost more than the rest of a malloc; a short rule
 * follows only the stack and frame pointers. */
#pragma once

#include <stdint.h>

enum frame_kind {
    FRAME_UNKNOWN, /* try the frame pointer */
    FRAME_OUTERMOST,
    FRAME_BY_STACK,  /* the caller's stack pointer is ours plus `base_offset` */
    FRAME_BY_FRAME,  /* it is our frame pointer plus `base_offset` */
    FRAME_REALIGNED, /* it is stored at that address */
    FRAME_SIGNAL,    /* the stack holds a ucontext_t */
};

/* One word, so that it can be cached without a lock. */
struct short_rule {
    int32_t base_offset;
    /* In words from the caller's stack pointer; 0 while the value is still in its register. */
#ifdef __x86_64__
    int16_t frame_slot;
    int8_t return_slot;
    uint8_t kind;
#else /* where both may lie at the bottom of a large frame */
    int32_t frame_slot : 14, return_slot : 15;
    uint32_t kind : 3;
#endif
};

struct short_rule short_rule_find(uint64_t pc);
