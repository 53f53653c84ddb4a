/* The DWARF expressions that frame information uses for PLT stubs, signal frames and functions
 * that realign their stack. */
#pragma once

#include "symbolize/unwind/machine.h"

/* `pushed` is on the stack at the start, unless it is null. False when the expression is damaged,
 * or needs a register or memory that was not recorded. */
bool expression_evaluate(struct slice expression, const struct machine *machine,
                         const uint64_t *pushed, uint64_t *result);
