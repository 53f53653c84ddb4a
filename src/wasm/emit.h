/* What the parts of the rewriter share: the numbers of the things that it adds to a module. */
#pragma once

#include "wasm/plan.h"

/* Imported after the guest's own imports, from "profctl". host/guest.js says what each does. */
enum hook {
    HOOK_FIND,
    HOOK_GROW,
    HOOK_ALLOCATED,
    HOOK_FREED,
    HOOK_GO_DISPATCH,
    HOOK_GO_RETRY,
    HOOK_PYTHON_SWITCH,
    HOOK_PYTHON_FORGET,
    HOOK_COUNT,
};

enum added_global {
    GLOBAL_IS_ALLOCATING,
    GLOBAL_PYTHON_FRAME, /* the last one that the host was told of */
    GLOBAL_PYTHON_BIAS,  /* plus twice the address of one of its instructions: that one's slot */
    GLOBAL_COUNT,
};

/* Each function gets these after its own locals. All are i32. */
enum added_local {
    LOCAL_NODE,
    LOCAL_FIRST, /* the rest hold values for a few instructions */
    LOCAL_SECOND,
    LOCAL_THIRD,
    LOCAL_COUNT,
};

enum {
    GUEST_BASE = TREE_PAGES * WASM_PAGE_BYTES, /* where the guest's address 0 lies */
    GO_STACK_POINTER = 0,                      /* a global */
    ROOT_SLOT = TREE_ROOT + TREE_NODE_HEADER_BYTES,
};

/* Tells the engine which branches are rare, so that it keeps their cost off the usual path. */
struct hints {
    struct output all, body; /* of the functions so far, and of the one being written */
    uint32_t function_count, body_count;
    size_t body_start; /* in the emitter's output */
};

struct emitter {
    const struct plan *plan;
    struct output *output;
    struct hints *hints;
    index_array *constants; /* the first value of each of the guest's globals */
    uint32_t own_locals;    /* of the function being written, with its parameters */
};

/* The new index of what was added for a wrapped function. */
static inline uint32_t added_function(const struct plan *plan, uint32_t function)
{
    return plan->module->functions.count + HOOK_COUNT + plan->functions[function].added_position;
}

/* After those come the search for a node, and then a Python guest's locator. */
static inline uint32_t search_function(const struct plan *plan)
{
    return plan->module->functions.count + HOOK_COUNT + plan->wrapped_count;
}

/* The new index of what a reference to `function` now means. */
static inline uint32_t moved_function(const struct plan *plan, uint32_t function)
{
    if (function >= plan->module->imported_functions)
        return function + HOOK_COUNT;
    return plan->functions[function].is_wrapped ? added_function(plan, function) : function;
}

/* Where an address of the guest's lies; out of bounds if there is no room for it. */
static inline uint32_t moved_address(uint32_t address)
{
    return address < UINT32_MAX - GUEST_BASE ? address + GUEST_BASE : UINT32_MAX;
}

/* Starts an `if` that is seldom taken. */
static inline void emit_rare_if(const struct emitter *emitter)
{
    struct hints *hints = emitter->hints;
    varint_put(&hints->body, emitter->output->length - hints->body_start);
    output_bytes(&hints->body, (char[]){1, false}, 2);
    hints->body_count++;
    wasm_put_if(emitter->output);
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

static inline void emit_local(const struct emitter *emitter, enum wasm_opcode opcode,
                              enum added_local local)
{
    wasm_put_indexed(emitter->output, opcode, emitter->own_locals + local);
}

/* A load or store of the guest's address on the stack, plus `offset`. */
static inline void emit_guest_access(const struct emitter *emitter, enum wasm_opcode opcode,
                                     uint32_t offset)
{
    wasm_put_access(emitter->output, opcode, moved_address(offset));
}

/* emit_tree.c. The slot of the call that is being made. Setting it takes the stack's top, through
 * LOCAL_FIRST. */
void emit_get_slot(const struct emitter *emitter);
void emit_set_slot(const struct emitter *emitter);
/* Puts the node of `function`, under the current slot, in `node`. For a CPU profile it counts a
 * call, and has time count toward the node. */
void emit_enter(const struct emitter *emitter, uint32_t function, enum added_local node);
/* Has time count toward the node in that local. */
void emit_resume(const struct emitter *emitter, enum added_local node);
/* Counts an allocation of LOCAL_FIRST bytes by `function`, under the current slot. */
void emit_count_allocation(const struct emitter *emitter, uint32_t function);
/* The body of search_function(). */
void emit_search(const struct emitter *emitter);

/* emit_memory.c. Whether the instruction uses the first memory, and so needs emit_relocated(). */
bool uses_guest_memory(const struct wasm_instruction *instruction);
void emit_relocated(const struct emitter *emitter, const struct wasm_instruction *instruction);

/* emit_body.c. Copies an instruction, with the new index of any function that it names. */
void emit_instruction(const struct emitter *emitter, const struct wasm_instruction *instruction);
/* Each of these writes a body, without its length. */
enum status emit_body(struct emitter *emitter, uint32_t function);
void emit_wrapper(struct emitter *emitter, uint32_t function);
/* The last function of a Python guest. It sets the slot from the interpreter's state. */
void emit_python_locator(const struct emitter *emitter);

/* Calls the locator. */
void emit_python_locate(const struct emitter *emitter);
/* What runs before each bytecode. */
void emit_python_step(const struct emitter *emitter);
/* Has time count toward the current slot from here on. */
void emit_python_resume(const struct emitter *emitter);
