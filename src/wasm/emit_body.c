/* The guest's own code, with hooks at its entry and around its calls. */
#include "wasm/emit.h"

enum {
    SKID_INSTRUCTIONS_MAX = 16
};

void emit_instruction(const struct emitter *emitter, const struct wasm_instruction *instruction)
{
    if (wasm_names_function(instruction->opcode))
        wasm_put_indexed(emitter->output, instruction->opcode,
                         moved_function(emitter->plan, (uint32_t)instruction->operand));
    else
        output_slice(emitter->output, instruction->bytes);
}

static void emit_prologue(const struct emitter *emitter, const struct body_walk *walk)
{
    struct output *output = emitter->output;
    struct cursor locals = cursor_over(emitter->plan->module->functions.items[walk->function].body);
    varint_put(output, wasm_take_count(&locals) + 1);
    output_bytes(output, locals.at, (size_t)(walk->cursor.at - locals.at));
    output_bytes(output, (char[]){LOCAL_COUNT, WASM_TYPE_I32}, 2);
    if (emitter->plan->functions[walk->function].has_node)
        emit_enter(emitter, walk->function, LOCAL_NODE);
}

static void emit_runtime_hooks(const struct emitter *emitter, const struct body_walk *walk)
{
    const struct plan *plan = emitter->plan;
    const struct planned_function *caller = &plan->functions[walk->function];
    uint8_t opcode = walk->instruction.opcode;
    enum function_role callee =
        opcode == WASM_CALL ? plan->functions[walk->instruction.operand].role : ROLE_NONE;
    bool is_counted = plan->measures.cpu || caller->role == ROLE_GO_ALLOCATOR;
    if (caller->role == ROLE_GO_DISPATCH && opcode == WASM_CALL_INDIRECT) {
        wasm_put_indexed(emitter->output, WASM_GLOBAL_GET, GO_STACK_POINTER);
        emit_hook(emitter, HOOK_GO_DISPATCH);
        emit_set_slot(emitter);
    } else if (callee == ROLE_GO_MORESTACK && caller->has_node && is_counted && walk->slot == 0) {
        emit_local(emitter, WASM_LOCAL_GET, LOCAL_NODE);
        wasm_put_indexed(emitter->output, WASM_GLOBAL_GET, GO_STACK_POINTER);
        emit_hook(emitter, HOOK_GO_RETRY);
    } else if (callee == ROLE_PYTHON_CALL && caller->role == ROLE_PYTHON_EVALUATE && is_counted) {
        emit_python_locate(emitter);
        emit_enter(emitter, plan->module->functions.count + PSEUDO_BUILTIN, LOCAL_NODE);
        emit_python_resume(emitter);
    }
}

/* Whether only a few quick instructions lie between a call and the next call or the return. Both
 * tell the sampler anew where the guest is, so the hook after the first call can be spared. */
static bool leaves_at_once(struct body_walk walk)
{
    if (walk.plan->language != GUEST_NATIVE)
        return false;
    for (int i = 0; i < SKID_INSTRUCTIONS_MAX && !body_walk_is_done(&walk); i++) {
        if (body_walk_step(&walk) != STATUS_OK)
            return false;
        uint8_t opcode = walk.instruction.opcode;
        if (wasm_is_call(opcode) || opcode == WASM_RETURN)
            return true;
        if (opcode != WASM_END && !wasm_is_quick(opcode))
            return false;
    }
    return body_walk_is_done(&walk);
}

static void emit_call(const struct emitter *emitter, const struct body_walk *walk)
{
    struct output *output = emitter->output;
    emit_runtime_hooks(emitter, walk);
    if (walk->has_slot) {
        emit_local(emitter, WASM_LOCAL_GET, LOCAL_NODE);
        wasm_put_i32(output, TREE_NODE_HEADER_BYTES + walk->slot * TREE_SLOT_BYTES);
        wasm_put(output, WASM_I32_ADD);
        emit_set_slot(emitter);
    }
    emit_instruction(emitter, &walk->instruction);
    if (walk->has_slot && emitter->plan->measures.cpu && !leaves_at_once(*walk))
        emit_resume(emitter, LOCAL_NODE);
}

enum status emit_body(struct emitter *emitter, uint32_t function)
{
    struct body_walk walk;
    TRY(body_walk_begin(&walk, emitter->plan, function));
    emitter->own_locals = walk.local_count;
    emit_prologue(emitter, &walk);
    const uint8_t *copied = walk.cursor.at;
    while (!body_walk_is_done(&walk)) {
        TRY(body_walk_step(&walk));
        uint8_t opcode = walk.instruction.opcode;
        bool is_moved = uses_guest_memory(&walk.instruction);
        if (!is_moved && !wasm_is_call(opcode) && opcode != WASM_REF_FUNC &&
            !body_walk_is_at_bytecode(&walk))
            continue;
        output_slice(emitter->output,
                     slice_between((const char *)copied, walk.instruction.bytes.data));
        copied = walk.cursor.at;
        if (opcode == WASM_BR_TABLE)
            emit_python_step(emitter);
        if (is_moved)
            emit_relocated(emitter, &walk.instruction);
        else if (wasm_is_call(opcode))
            emit_call(emitter, &walk);
        else
            emit_instruction(emitter, &walk.instruction);
    }
    output_bytes(emitter->output, copied, (size_t)(walk.cursor.at - copied));
    return STATUS_OK;
}
