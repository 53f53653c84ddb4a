#include "symbolize/unwind/step.h"

#include "symbolize/unwind/expression.h"

const struct architecture architecture_x86_64 = {8, 7, 6, 16, false, UINT64_MAX};
const struct architecture architecture_i386 = {4, 4, 5, 8, false, UINT32_MAX};
const struct architecture architecture_aarch64 = {8, 31, 29, 30, true, UINT64_MAX >> 16};

enum {
    FRAME_BYTES_MAX = 1 << 20 /* a frame pointer further up than this is some other value */
};

static inline bool recover(const struct machine *machine, const struct recovery *how,
                           const uint64_t *frame_address, uint64_t *value)
{
    switch (how->kind) {
    case RECOVER_REGISTER:
        if (!machine_get(machine, how->base, value))
            return false;
        *value += (uint64_t)how->offset;
        return true;
    case RECOVER_OFFSET:
    case RECOVER_AT_OFFSET:
        if (!frame_address)
            return false;
        *value = *frame_address + (uint64_t)how->offset;
        return how->kind == RECOVER_OFFSET || machine_load(machine, *value, value);
    case RECOVER_EXPRESSION:
    case RECOVER_AT_EXPRESSION:
        return expression_evaluate(how->expression, machine, frame_address, value) &&
               (how->kind == RECOVER_EXPRESSION || machine_load(machine, *value, value));
    default:
        return false;
    }
}

static enum step enter_caller(struct machine *machine, uint64_t pc, bool is_return_address)
{
    machine->pc = pc & machine->architecture->code_mask;
    machine->is_return_address = is_return_address;
    return machine->pc == 0 ? STEP_OUTERMOST : STEP_CALLER;
}

static enum step follow_frame_pointer(struct machine *machine, uint64_t stack_pointer)
{
    const struct architecture *architecture = machine->architecture;
    uint64_t frame, caller_frame, pc;
    if (!machine_get(machine, architecture->frame_pointer, &frame))
        return STEP_LOST;
    if (frame == 0)
        return STEP_OUTERMOST;
    if (frame - stack_pointer > FRAME_BYTES_MAX)
        return STEP_LOST;
    if (!machine_load(machine, frame, &caller_frame) ||
        !machine_load(machine, frame + architecture->word_bytes, &pc))
        return STEP_COPY_ENDED;
    machine->known = 0;
    machine_set(machine, architecture->frame_pointer, caller_frame);
    machine_set(machine, architecture->stack_pointer, frame + 2ULL * architecture->word_bytes);
    return enter_caller(machine, pc, true);
}

/* An epilogue's rules still point at slots that were popped, and so lie below the copy. Their
 * registers have the caller's values again. */
static bool was_popped(const struct recovery *how, uint64_t frame_address, uint64_t stack_pointer)
{
    return how->kind == RECOVER_AT_OFFSET && frame_address + (uint64_t)how->offset < stack_pointer;
}

static void restore_registers(struct machine *machine, const struct frame_rule *rule,
                              uint64_t frame_address, uint64_t stack_pointer)
{
    uint64_t values[MACHINE_REGISTERS_MAX];
    uint32_t found = 0;
    for (uint32_t i = 0; i < rule->saved_count; i++)
        found |= (uint32_t)recover(machine, &rule->saved[i], &frame_address, &values[i]) << i;
    machine_set(machine, machine->architecture->stack_pointer, frame_address);
    for (uint32_t i = 0; i < rule->saved_count; i++)
        if (found >> i & 1)
            machine_set(machine, rule->saved[i].target, values[i]);
        else if (!was_popped(&rule->saved[i], frame_address, stack_pointer))
            machine->known &= ~(1U << rule->saved[i].target);
}

enum step unwind_step(struct machine *machine, const struct frame_rule *rule)
{
    uint64_t stack_pointer, frame_address, pc;
    if (!machine_get(machine, machine->architecture->stack_pointer, &stack_pointer))
        return STEP_LOST;
    if (!rule)
        return follow_frame_pointer(machine, stack_pointer);
    if (rule->return_address.kind == RECOVER_NOTHING)
        return STEP_OUTERMOST;
    if (!recover(machine, &rule->frame_address, NULL, &frame_address))
        return rule->is_signal_frame ? STEP_COPY_ENDED : STEP_LOST;
    if (!recover(machine, &rule->return_address, &frame_address, &pc))
        return rule->return_address.kind == RECOVER_REGISTER ? STEP_LOST : STEP_COPY_ENDED;
    /* Only an interrupted function can have no frame, and only a handler another stack. */
    if (!rule->is_signal_frame && frame_address < stack_pointer + machine->is_return_address)
        return STEP_LOST;
    restore_registers(machine, rule, frame_address, stack_pointer);
    return enter_caller(machine, pc, !rule->is_signal_frame);
}
