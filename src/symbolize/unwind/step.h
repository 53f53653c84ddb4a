/* The unwinder: one step from a frame to its caller, by a rule of call-frame information or by the
 * frame pointer. It works on a copy of the stack, and allocates nothing. */
#pragma once

#include "symbolize/unwind/machine.h"

/* How to find a value. The frame address is DWARF's CFA: the stack pointer before the call. */
struct recovery {
    enum recovery_kind {
        RECOVER_NOTHING,
        RECOVER_REGISTER,      /* `base` plus `offset` */
        RECOVER_OFFSET,        /* the frame address plus `offset` */
        RECOVER_AT_OFFSET,     /* the word that is stored there */
        RECOVER_EXPRESSION,    /* the value of `expression` */
        RECOVER_AT_EXPRESSION, /* the word that is stored there */
    } kind;
    uint16_t target; /* the register that gets the value */
    uint16_t base;
    int64_t offset;
    struct slice expression;
};

/* One row of call-frame information. Registers that are not listed keep their values. */
struct frame_rule {
    struct recovery frame_address;
    struct recovery return_address; /* nothing in a thread's outermost frame */
    bool is_signal_frame;
    uint32_t saved_count;
    struct recovery saved[MACHINE_REGISTERS_MAX];
};

enum step {
    STEP_CALLER,     /* the machine is now the caller's */
    STEP_OUTERMOST,  /* there is no caller */
    STEP_COPY_ENDED, /* the caller lies beyond the copy of the stack */
    STEP_LOST,       /* the caller cannot be found */
};

/* Without a rule, as in JIT code, it follows the frame pointer. */
enum step unwind_step(struct machine *machine, const struct frame_rule *rule);
