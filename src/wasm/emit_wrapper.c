/* The functions that stand in for allocators, imports and parts of a language's runtime. */
#include "wasm/emit.h"

/* Around the call of an allocator. */
#define LOCAL_SLOT LOCAL_SECOND
#define LOCAL_RESULT LOCAL_THIRD

static uint32_t parameter_count(const struct emitter *emitter, uint32_t function)
{
    return (uint32_t)wasm_signature_of(emitter->plan->module, function)->parameters.length;
}

static void emit_original_call(const struct emitter *emitter, uint32_t function)
{
    const struct plan *plan = emitter->plan;
    for (uint32_t i = 0; i < parameter_count(emitter, function); i++)
        wasm_put_indexed(emitter->output, WASM_LOCAL_GET, i);
    bool is_import = function < plan->module->imported_functions;
    wasm_put_indexed(emitter->output, WASM_CALL,
                     is_import ? function : added_function(plan, function));
}

static void emit_parameter_or_zero(struct output *output, int8_t position)
{
    if (position == NO_PARAMETER)
        wasm_put_i32(output, 0);
    else
        wasm_put_indexed(output, WASM_LOCAL_GET, (uint32_t)position);
}

static void emit_set_allocating(const struct emitter *emitter, bool is_allocating)
{
    wasm_put_i32(emitter->output, is_allocating);
    emit_global(emitter, WASM_GLOBAL_SET, GLOBAL_IS_ALLOCATING);
}

/* Reports a call that succeeded, whose result is on the stack and stays there. */
static void emit_allocated(const struct emitter *emitter, uint32_t function)
{
    const struct plan *plan = emitter->plan;
    const struct allocator *allocator = plan->functions[function].allocator;
    struct output *output = emitter->output;
    uint32_t owner =
        plan->language == GUEST_PYTHON ? plan->module->functions.count + PSEUDO_CALLER : function;
    emit_local(emitter, WASM_LOCAL_TEE, LOCAL_RESULT);
    emit_local(emitter, WASM_LOCAL_GET, LOCAL_RESULT);
    if (allocator->destination != NO_PARAMETER)
        wasm_put(output, WASM_I32_EQZ);
    wasm_put_if(output);
    emit_local(emitter, WASM_LOCAL_GET, LOCAL_SLOT);
    emit_set_slot(emitter);
    emit_parameter_or_zero(output, allocator->size);
    if (allocator->count != NO_PARAMETER) {
        emit_parameter_or_zero(output, allocator->count);
        wasm_put(output, WASM_I32_MUL);
    }
    emit_local(emitter, WASM_LOCAL_SET, LOCAL_FIRST);
    emit_count_allocation(emitter, owner);
    if (plan->measures.inuse) {
        emit_local(emitter, WASM_LOCAL_GET, LOCAL_NODE);
        emit_local(emitter, WASM_LOCAL_GET, LOCAL_FIRST);
        if (allocator->destination != NO_PARAMETER) {
            emit_parameter_or_zero(output, allocator->destination);
            emit_guest_access(emitter, WASM_I32_LOAD, 0);
        } else {
            emit_local(emitter, WASM_LOCAL_GET, LOCAL_RESULT);
        }
        emit_parameter_or_zero(output, allocator->released);
        emit_hook(emitter, HOOK_ALLOCATED);
    }
    wasm_put(output, WASM_END);
}

/* When one allocator calls another, only the outer one reports. */
static void emit_allocator(const struct emitter *emitter, uint32_t function)
{
    const struct allocator *allocator = emitter->plan->functions[function].allocator;
    struct output *output = emitter->output;
    emit_global(emitter, WASM_GLOBAL_GET, GLOBAL_IS_ALLOCATING);
    wasm_put_if(output);
    emit_original_call(emitter, function);
    wasm_put(output, WASM_RETURN);
    wasm_put(output, WASM_END);

    emit_set_allocating(emitter, true);
    if (allocator->size == NO_PARAMETER) {
        emit_parameter_or_zero(output, allocator->released);
        emit_hook(emitter, HOOK_FREED);
        emit_original_call(emitter, function);
    } else {
        if (emitter->plan->language == GUEST_PYTHON)
            emit_python_locate(emitter);
        emit_get_slot(emitter);
        emit_local(emitter, WASM_LOCAL_SET, LOCAL_SLOT);
        emit_original_call(emitter, function);
        emit_allocated(emitter, function);
    }
    emit_set_allocating(emitter, false);
}

/* mallocgc may be suspended half-way, so it reports on entry. Its parameter is the block to resume
 * at, and the size lies above the return address. A size of 0 allocates nothing. */
static void emit_go_allocator(const struct emitter *emitter, uint32_t function)
{
    struct output *output = emitter->output;
    wasm_put_i32(output, 0);
    wasm_put_indexed(output, WASM_GLOBAL_GET, GO_STACK_POINTER);
    emit_guest_access(emitter, WASM_I32_LOAD, sizeof(uint64_t));
    wasm_put_indexed(output, WASM_LOCAL_GET, 0);
    wasm_put(output, WASM_SELECT);
    emit_local(emitter, WASM_LOCAL_TEE, LOCAL_FIRST);
    wasm_put_if(output);
    emit_count_allocation(emitter, function);
    wasm_put(output, WASM_END);
    emit_original_call(emitter, function);
}

/* An import has a node of its own, by which the sampler knows that the guest is waiting. */
static void emit_import(const struct emitter *emitter, uint32_t function)
{
    bool is_python = emitter->plan->language == GUEST_PYTHON;
    if (is_python)
        emit_python_locate(emitter);
    emit_enter(emitter, function, LOCAL_NODE);
    emit_original_call(emitter, function);
    if (is_python)
        emit_python_resume(emitter);
}

/* Declines, as CPython does for a call that it cannot specialize: it sets the instruction's
 * countdown to the next attempt, and returns 0. */
static void emit_python_specializer(const struct emitter *emitter)
{
    enum {
        INSTRUCTION_PARAMETER = 1,
        COUNTER_OFFSET = 2,
        LONGEST_COUNTDOWN = 0xfffc
    };
    wasm_put_indexed(emitter->output, WASM_LOCAL_GET, INSTRUCTION_PARAMETER);
    wasm_put_i32(emitter->output, LONGEST_COUNTDOWN);
    emit_guest_access(emitter, WASM_I32_STORE16, COUNTER_OFFSET);
    wasm_put_i32(emitter->output, 0);
}

void emit_wrapper(struct emitter *emitter, uint32_t function)
{
    const struct planned_function *planned = &emitter->plan->functions[function];
    emitter->own_locals = parameter_count(emitter, function);
    output_bytes(emitter->output, (char[]){1, LOCAL_COUNT, WASM_TYPE_I32}, 3);
    if (planned->allocator) {
        emit_allocator(emitter, function);
    } else if (planned->role == ROLE_GO_ALLOCATOR) {
        emit_go_allocator(emitter, function);
    } else if (planned->role == ROLE_PYTHON_EVALUATE) {
        /* C may run one function after another, each with its frame at the same address. */
        emit_python_locate(emitter);
        emit_original_call(emitter, function);
        emit_python_locate(emitter);
        emit_python_resume(emitter);
    } else if (planned->role == ROLE_PYTHON_SPECIALIZE) {
        emit_python_specializer(emitter);
    } else if (planned->role == ROLE_PYTHON_FREE_CODE) {
        wasm_put_indexed(emitter->output, WASM_LOCAL_GET, 0);
        emit_hook(emitter, HOOK_PYTHON_FORGET);
        emit_original_call(emitter, function);
    } else {
        emit_import(emitter, function);
    }
    wasm_put(emitter->output, WASM_END);
}
