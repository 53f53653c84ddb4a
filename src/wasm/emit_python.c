/* CPython 3.11 calls from one Python function to another without leaving its loop. So the guest
 * compares the current frame with the last one before each bytecode, and tells the host only when
 * they differ. A node has a slot for each instruction of its code. */
#include "wasm/emit.h"

static void emit_load_field(const struct emitter *emitter, enum python_field field)
{
    emit_guest_access(emitter, WASM_I32_LOAD, emitter->plan->python.fields[field]);
}

/* Null while the interpreter's lock is released. */
static void emit_thread(const struct emitter *emitter)
{
    const uint32_t *fields = emitter->plan->python.fields;
    wasm_put_i32(emitter->output, fields[PYTHON_RUNTIME] + fields[PYTHON_RUNTIME_GIL_STATE]);
    emit_load_field(emitter, PYTHON_GIL_STATE_THREAD);
}

static void emit_current_frame(const struct emitter *emitter)
{
    emit_thread(emitter);
    emit_load_field(emitter, PYTHON_THREAD_C_FRAME);
    emit_load_field(emitter, PYTHON_C_FRAME_CURRENT);
}

static void emit_if_frame_changed(const struct emitter *emitter)
{
    emit_current_frame(emitter);
    emit_global(emitter, WASM_GLOBAL_GET, GLOBAL_PYTHON_FRAME);
    wasm_put(emitter->output, WASM_I32_NE);
    emit_rare_if(emitter);
}

static void emit_instruction_slot(const struct emitter *emitter)
{
    emit_global(emitter, WASM_GLOBAL_GET, GLOBAL_PYTHON_FRAME);
    emit_load_field(emitter, PYTHON_FRAME_INSTRUCTION);
    wasm_put_i32(emitter->output, TREE_SLOT_BYTES / sizeof(uint16_t));
    wasm_put(emitter->output, WASM_I32_MUL);
    emit_global(emitter, WASM_GLOBAL_GET, GLOBAL_PYTHON_BIAS);
    wasm_put(emitter->output, WASM_I32_ADD);
}

/* An odd address tells the sampler that this is a slot, not a node. */
static void emit_resume_at_slot(const struct emitter *emitter)
{
    wasm_put_i32(emitter->output, 1);
    wasm_put(emitter->output, WASM_I32_ADD);
    emit_local(emitter, WASM_LOCAL_SET, LOCAL_FIRST);
    emit_resume(emitter, LOCAL_FIRST);
}

void emit_python_locator(const struct emitter *emitter)
{
    struct output *output = emitter->output;
    output_bytes(output, (char[]){1, LOCAL_COUNT, WASM_TYPE_I32}, 3);
    emit_thread(emitter);
    wasm_put_if(output);
    emit_if_frame_changed(emitter);
    emit_current_frame(emitter);
    emit_global(emitter, WASM_GLOBAL_SET, GLOBAL_PYTHON_FRAME);
    emit_global(emitter, WASM_GLOBAL_GET, GLOBAL_PYTHON_FRAME);
    emit_hook(emitter, HOOK_PYTHON_SWITCH);
    emit_global(emitter, WASM_GLOBAL_SET, GLOBAL_PYTHON_BIAS);
    wasm_put(output, WASM_END);
    wasm_put(output, WASM_END);

    emit_instruction_slot(emitter);
    wasm_put_i32(output, ROOT_SLOT);
    emit_global(emitter, WASM_GLOBAL_GET, GLOBAL_PYTHON_FRAME);
    wasm_put(output, WASM_SELECT);
    emit_set_slot(emitter);
    wasm_put(output, WASM_END);
}

void emit_python_locate(const struct emitter *emitter)
{
    wasm_put_indexed(emitter->output, WASM_CALL, search_function(emitter->plan) + 1);
}

void emit_python_step(const struct emitter *emitter)
{
    emit_if_frame_changed(emitter);
    emit_python_locate(emitter);
    wasm_put(emitter->output, WASM_END);
    if (!emitter->plan->measures.cpu)
        return;
    emit_instruction_slot(emitter);
    emit_resume_at_slot(emitter);
}

void emit_python_resume(const struct emitter *emitter)
{
    if (!emitter->plan->measures.cpu)
        return;
    emit_get_slot(emitter);
    emit_resume_at_slot(emitter);
}
