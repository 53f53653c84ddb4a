/* What the parts of the rewriter share: the numbers of the things that it adds to a module. */
#pragma once

#include "wasm/plan.h"

/* Imported after the guest's own imports, from "profctl". host/guest.js says what each does. */
enum hook {
    HOOK_ENTER,
    HOOK_RESUME,
    HOOK_ALLOCATED,
    HOOK_FREED,
    HOOK_GO_DISPATCH,
    HOOK_GO_RETRY,
    HOOK_PYTHON_SWITCH,
    HOOK_PYTHON_FORGET,
    HOOK_COUNT,
};

enum added_global {
    GLOBAL_SLOT, /* of the call that is being made */
    GLOBAL_IS_ALLOCATING,
    GLOBAL_PYTHON_FRAME, /* the last one that the host was told of */
    GLOBAL_PYTHON_BIAS,  /* plus twice the address of one of its instructions: that one's slot */
    GLOBAL_COUNT,
};

enum {
    GO_STACK_POINTER = 0, /* a global */
    ROOT_SLOT = TREE_ROOT + TREE_NODE_HEADER_BYTES,
};

struct emitter {
    const struct plan *plan;
    struct output *output;
};

/* The new index of what was added for a wrapped function. */
static inline uint32_t added_function(const struct plan *plan, uint32_t function)
{
    return plan->module->functions.count + HOOK_COUNT + plan->functions[function].added_position;
}

/* The new index of what a reference to `function` now means. */
static inline uint32_t moved_function(const struct plan *plan, uint32_t function)
{
    if (function >= plan->module->imported_functions)
        return function + HOOK_COUNT;
    return plan->functions[function].is_wrapped ? added_function(plan, function) : function;
}

static inline void emit_hook(const struct emitter *emitter, enum hook hook)
{
    wasm_put_indexed(emitter->output, WASM_CALL, emitter->plan->module->imported_functions + hook);
}

static inline void emit_global(const struct emitter *emitter, enum wasm_opcode opcode,
                               enum added_global global)
{
    wasm_put_indexed(emitter->output, opcode, emitter->plan->module->global_count + global);
}

/* Leaves the node of `function`, under the current slot, on the stack. */
static inline void emit_enter(const struct emitter *emitter, uint32_t function)
{
    emit_global(emitter, WASM_GLOBAL_GET, GLOBAL_SLOT);
    wasm_put_i32(emitter->output, function);
    emit_hook(emitter, HOOK_ENTER);
}

/* Copies an instruction, with the new index of any function that it names. */
void emit_instruction(const struct emitter *emitter, const struct wasm_instruction *instruction);
/* Each of these writes a body, without its length. */
enum status emit_body(const struct emitter *emitter, uint32_t function);
void emit_wrapper(const struct emitter *emitter, uint32_t function);
/* The last function of a Python guest. It sets the slot from the interpreter's state. */
void emit_python_locator(const struct emitter *emitter);

/* Calls the locator. */
void emit_python_locate(const struct emitter *emitter);
/* What runs before each bytecode. */
void emit_python_step(const struct emitter *emitter);
/* Has time count toward the current slot from here on. */
void emit_python_resume(const struct emitter *emitter);
