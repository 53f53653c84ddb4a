#include "symbolize/unwind/expression.h"

#include <libdwarf/dwarf.h>

#include "base/cursor.h"

enum {
    VALUES_MAX = 32,
    STEPS_MAX = 256, /* a branch can go backwards */
};

/* Any failure marks `code`. */
struct evaluation {
    struct cursor code;
    const struct machine *machine;
    uint64_t values[VALUES_MAX];
    size_t count;
};

static void push(struct evaluation *state, uint64_t value)
{
    if (state->count < VALUES_MAX)
        state->values[state->count++] = value;
    else
        cursor_fail(&state->code);
}

static uint64_t peek(struct evaluation *state, size_t depth)
{
    if (depth < state->count)
        return state->values[state->count - 1 - depth];
    cursor_fail(&state->code);
    return 0;
}

static uint64_t pop(struct evaluation *state)
{
    uint64_t value = peek(state, 0);
    state->count -= state->count > 0;
    return value;
}

static void push_register(struct evaluation *state, uint64_t number)
{
    const struct architecture *architecture = state->machine->architecture;
    uint64_t value = state->machine->pc;
    bool is_pc = number == architecture->return_address && !architecture->has_link_register;
    if (!is_pc && !machine_get(state->machine, number, &value))
        cursor_fail(&state->code);
    push(state, value + (uint64_t)cursor_sleb(&state->code));
}

/* The fixed-size constants come in pairs, unsigned then signed, of 1, 2, 4 and 8 bytes. */
static void push_constant(struct evaluation *state, unsigned rank)
{
    unsigned bytes = 1U << rank / 2;
    uint64_t sign = rank % 2 ? 1ULL << (8 * bytes - 1) : 0;
    push(state, (cursor_uint(&state->code, bytes) ^ sign) - sign);
}

static uint64_t combine(struct evaluation *state, uint8_t operation, uint64_t a, uint64_t b)
{
    switch (operation) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)a >> MIN(b, 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    default:
        cursor_fail(&state->code);
        return 0;
    }
}

static void branch(struct evaluation *state, bool is_taken)
{
    int64_t distance = (int16_t)cursor_u16(&state->code);
    if (is_taken)
        cursor_seek(&state->code, cursor_offset(&state->code) + (uint64_t)distance);
}

/* False when the operation is not one with a single operand, or one that moves values. */
static bool run_simple(struct evaluation *state, uint8_t operation)
{
    struct cursor *code = &state->code;
    uint64_t value = 0;
    if (operation == DW_OP_deref) {
        if (!machine_load(state->machine, pop(state), &value))
            cursor_fail(code);
        push(state, value);
    } else if (operation == DW_OP_plus_uconst) {
        value = pop(state);
        push(state, value + cursor_uleb(code));
    } else if (operation == DW_OP_neg || operation == DW_OP_not) {
        push(state, ~pop(state) + (operation == DW_OP_neg));
    } else if (operation == DW_OP_dup || operation == DW_OP_over) {
        push(state, peek(state, operation == DW_OP_over));
    } else if (operation == DW_OP_pick) {
        push(state, peek(state, cursor_u8(code)));
    } else if (operation == DW_OP_drop) {
        pop(state);
    } else if (operation == DW_OP_swap) {
        value = pop(state);
        uint64_t below = pop(state);
        push(state, value);
        push(state, below);
    } else if (operation == DW_OP_skip || operation == DW_OP_bra) {
        branch(state, operation == DW_OP_skip || pop(state) != 0);
    } else {
        return operation == DW_OP_nop;
    }
    return true;
}

static void run_operation(struct evaluation *state)
{
    struct cursor *code = &state->code;
    uint8_t operation = cursor_u8(code);
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
        push(state, operation - (unsigned)DW_OP_lit0);
    } else if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
        push_register(state, operation - (unsigned)DW_OP_breg0);
    } else if (operation == DW_OP_bregx) {
        push_register(state, cursor_uleb(code));
    } else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
        push_constant(state, operation - (unsigned)DW_OP_const1u);
    } else if (operation == DW_OP_constu || operation == DW_OP_consts) {
        push(state, operation == DW_OP_constu ? cursor_uleb(code) : (uint64_t)cursor_sleb(code));
    } else if (!run_simple(state, operation)) {
        uint64_t b = pop(state);
        uint64_t a = pop(state);
        push(state, combine(state, operation, a, b));
    }
}

bool expression_evaluate(struct slice expression, const struct machine *machine,
                         const uint64_t *pushed, uint64_t *result)
{
    struct evaluation state = {.code = cursor_over(expression), .machine = machine};
    if (pushed)
        push(&state, *pushed);
    for (unsigned step = 0; step < STEPS_MAX && cursor_left(&state.code) > 0; step++)
        run_operation(&state);
    *result = pop(&state);
    return !state.code.failed && cursor_left(&state.code) == 0;
}
