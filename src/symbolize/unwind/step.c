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

static bool is_signal_frame(const struct machine *machine, uint64_t stack_pointer, uint64_t frame,
                            const uint64_t record[2])
{
    uint64_t x29, x30;
    return machine->architecture == &architecture_aarch64 &&
           frame - stack_pointer >= AARCH64_SIGNAL_FRAME_MIN_BYTES &&
           machine_load(machine, stack_pointer + AARCH64_SIGNAL_X29_AT, &x29) &&
           machine_load(machine, stack_pointer + AARCH64_SIGNAL_X29_AT + 8, &x30) &&
           x29 == record[0] && x30 == record[1];
}

static enum step leave_signal_frame(struct machine *machine, uint64_t stack_pointer)
{
    uint64_t saved = stack_pointer + AARCH64_SIGNAL_REGISTERS_AT, value;
    for (unsigned number = 0; machine_load(machine, saved + 8ULL * number, &value); number++) {
        if (number == MACHINE_REGISTERS_MAX)
            return enter_caller(machine, value, false);
        machine_set(machine, number, value);
    }
    return STEP_COPY_ENDED;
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
    machine->is_stack_pointer_a_bound = false;
    if (is_signal_frame(machine, stack_pointer, frame, (uint64_t[]){caller_frame, pc}))
        return leave_signal_frame(machine, stack_pointer);
    /* On AArch64 the record may lie anywhere in its frame. */
    machine->is_stack_pointer_a_bound = architecture->has_link_register;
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

/* A rule that counts from the stack pointer gives that back, if it places the frame record. */
static bool mend_stack_pointer(struct machine *machine, const struct frame_rule *rule)
{
    const struct architecture *architecture = machine->architecture;
    machine->is_stack_pointer_a_bound = false;
    if (rule->frame_address.kind != RECOVER_REGISTER ||
        rule->frame_address.base != architecture->stack_pointer)
        return true;
    for (const struct recovery *how = rule->saved; how < rule->saved + rule->saved_count; how++) {
        uint64_t frame;
        if (how->target != architecture->frame_pointer || how->kind != RECOVER_AT_OFFSET ||
            !machine_get(machine, how->target, &frame))
            continue;
        machine_set(machine, architecture->stack_pointer,
                    frame - (uint64_t)how->offset - (uint64_t)rule->frame_address.offset);
        return true;
    }
    return false;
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
    if (machine->is_stack_pointer_a_bound && !mend_stack_pointer(machine, rule))
        return STEP_LOST;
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
