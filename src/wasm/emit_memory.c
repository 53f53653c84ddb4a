/* Moves the guest's use of its memory up by GUEST_BASE, without its addresses changing. An address
 * plus an offset never wraps around, so the guest cannot reach the tree, and whatever was out of
 * bounds still traps. */
#include "wasm/emit.h"

bool uses_guest_memory(const struct wasm_instruction *instruction)
{
    bool is_first = instruction->operand == 0, is_second = instruction->second == 0;
    if (instruction->offset.length > 0)
        return is_second;
    if (instruction->opcode != WASM_PREFIX_BULK)
        return is_first &&
               (instruction->opcode == WASM_MEMORY_SIZE || instruction->opcode == WASM_MEMORY_GROW);
    return instruction->code == WASM_MEMORY_INIT ? is_second
           : instruction->code == WASM_MEMORY_COPY
               ? is_first || is_second
               : instruction->code == WASM_MEMORY_FILL && is_first;
}

/* As moved_address(), when it runs. */
static void emit_operand(const struct emitter *emitter, enum added_local local, bool is_address)
{
    struct output *output = emitter->output;
    emit_local(emitter, WASM_LOCAL_GET, local);
    if (!is_address)
        return;
    wasm_put_i32(output, GUEST_BASE);
    wasm_put(output, WASM_I32_ADD);
    wasm_put_i32(output, UINT32_MAX);
    emit_local(emitter, WASM_LOCAL_GET, local);
    wasm_put_i32(output, UINT32_MAX - GUEST_BASE);
    wasm_put(output, WASM_I32_LT_U);
    wasm_put(output, WASM_SELECT);
}

/* Each takes a destination, a source or a value, and a length. */
static void emit_bulk(const struct emitter *emitter, const struct wasm_instruction *instruction)
{
    bool is_copy = instruction->code == WASM_MEMORY_COPY;
    emit_local(emitter, WASM_LOCAL_SET, LOCAL_THIRD);
    emit_local(emitter, WASM_LOCAL_SET, LOCAL_SECOND);
    emit_local(emitter, WASM_LOCAL_SET, LOCAL_FIRST);
    emit_operand(emitter, LOCAL_FIRST, !is_copy || instruction->operand == 0);
    emit_operand(emitter, LOCAL_SECOND, is_copy && instruction->second == 0);
    emit_operand(emitter, LOCAL_THIRD, false);
    output_slice(emitter->output, instruction->bytes);
}

static bool is_wait(const struct wasm_instruction *instruction)
{
    return instruction->opcode == WASM_PREFIX_ATOMIC &&
           (instruction->code == WASM_WAIT_32 || instruction->code == WASM_WAIT_64);
}

void emit_relocated(const struct emitter *emitter, const struct wasm_instruction *instruction)
{
    struct output *output = emitter->output;
    struct slice bytes = instruction->bytes, offset = instruction->offset;
    /* Waiting traps on a memory that is not shared. The guest's is shared only for the sampler. */
    if (is_wait(instruction) && !emitter->plan->pages.is_shared)
        wasm_put(output, WASM_UNREACHABLE);
    if (offset.length > 0) {
        output_slice(output, slice_between(bytes.data, offset.data));
        varint_put(output, moved_address((uint32_t)instruction->operand));
        output_slice(output, slice_between(offset.data + offset.length, bytes.data + bytes.length));
    } else if (instruction->opcode == WASM_MEMORY_SIZE) {
        output_slice(output, bytes);
        wasm_put_i32(output, TREE_PAGES);
        wasm_put(output, WASM_I32_SUB);
    } else if (instruction->opcode == WASM_MEMORY_GROW) {
        emit_hook(emitter, HOOK_GROW);
    } else {
        emit_bulk(emitter, instruction);
    }
}
