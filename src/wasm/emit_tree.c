/* The code that keeps the tree. It is written out in place: a call to the host, or even to another
 * module, would cost more than most functions do. */
#include "wasm/emit.h"

/* As in host/tree.js. */
enum {
    AT_CURRENT = 4,
    AT_SLOT = 16,
    AT_ONE = 24,
    NODE_FUNCTION = 0,
    NODE_CALLS = 24,
    NODE_OBJECTS = 32,
    NODE_SPACE = 40,
    CACHE_BITS = 16,
    CACHE_ENTRY_BYTES = 16,
    CACHE_SLOT = GUEST_BASE - (CACHE_ENTRY_BYTES << CACHE_BITS),
    CACHE_FUNCTION = CACHE_SLOT + 4,
    CACHE_NODE = CACHE_SLOT + 8,
};
#define CACHE_MULTIPLIER 0x9e3779b1U

void emit_get_slot(const struct emitter *emitter)
{
    wasm_put_i32(emitter->output, 0);
    wasm_put_access(emitter->output, WASM_I32_LOAD, AT_SLOT);
}

void emit_set_slot(const struct emitter *emitter)
{
    emit_local(emitter, WASM_LOCAL_SET, LOCAL_FIRST);
    wasm_put_i32(emitter->output, 0);
    emit_local(emitter, WASM_LOCAL_GET, LOCAL_FIRST);
    wasm_put_access(emitter->output, WASM_I32_STORE, AT_SLOT);
}

/* The slot's first child, unless that is another function's. */
static void emit_find(const struct emitter *emitter, uint32_t function, enum added_local node)
{
    struct output *output = emitter->output;
    emit_get_slot(emitter);
    wasm_put_access(output, WASM_I32_LOAD, 0);
    emit_local(emitter, WASM_LOCAL_TEE, node);
    wasm_put_access(output, WASM_I32_LOAD, NODE_FUNCTION);
    wasm_put_i32(output, function);
    wasm_put(output, WASM_I32_NE);
    emit_rare_if(emitter);
    emit_get_slot(emitter);
    wasm_put_i32(output, function);
    wasm_put_indexed(output, WASM_CALL, search_function(emitter->plan));
    emit_local(emitter, WASM_LOCAL_SET, node);
    wasm_put(output, WASM_END);
}

/* Adds the bytes in LOCAL_FIRST to NODE_SPACE, and 1 to any other counter. */
static void emit_count(const struct emitter *emitter, enum added_local node, uint32_t counter)
{
    struct output *output = emitter->output;
    emit_local(emitter, WASM_LOCAL_GET, node);
    emit_local(emitter, WASM_LOCAL_GET, node);
    wasm_put_access(output, WASM_F64_LOAD, counter);
    if (counter == NODE_SPACE) {
        emit_local(emitter, WASM_LOCAL_GET, LOCAL_FIRST);
        wasm_put(output, WASM_F64_CONVERT_I32_U);
    } else { /* V8 takes three instructions to make the constant */
        wasm_put_i32(output, 0);
        wasm_put_access(output, WASM_F64_LOAD, AT_ONE);
    }
    wasm_put(output, WASM_F64_ADD);
    wasm_put_access(output, WASM_F64_STORE, counter);
}

void emit_resume(const struct emitter *emitter, enum added_local node)
{
    wasm_put_i32(emitter->output, 0);
    emit_local(emitter, WASM_LOCAL_GET, node);
    wasm_put_access(emitter->output, WASM_I32_STORE, AT_CURRENT);
}

void emit_enter(const struct emitter *emitter, uint32_t function, enum added_local node)
{
    emit_find(emitter, function, node);
    if (!emitter->plan->measures.cpu)
        return;
    emit_count(emitter, node, NODE_CALLS);
    emit_resume(emitter, node);
}

void emit_count_allocation(const struct emitter *emitter, uint32_t function)
{
    emit_find(emitter, function, LOCAL_NODE);
    emit_count(emitter, LOCAL_NODE, NODE_OBJECTS);
    emit_count(emitter, LOCAL_NODE, NODE_SPACE);
}

static void emit_with_constant(struct output *output, enum wasm_opcode operation, uint32_t value)
{
    wasm_put_i32(output, value);
    wasm_put(output, operation);
}

/* Looks in the cache of later children, as Tree.find() does, before it asks the host. */
void emit_search(const struct emitter *emitter)
{
    enum {
        SLOT,
        FUNCTION,
        ENTRY
    };
    struct output *output = emitter->output;
    output_bytes(output, (char[]){1, 1, WASM_TYPE_I32}, 3); /* one local */
    wasm_put_indexed(output, WASM_LOCAL_GET, FUNCTION);
    emit_with_constant(output, WASM_I32_MUL, CACHE_MULTIPLIER);
    wasm_put_indexed(output, WASM_LOCAL_GET, SLOT);
    wasm_put(output, WASM_I32_ADD);
    emit_with_constant(output, WASM_I32_MUL, CACHE_MULTIPLIER);
    emit_with_constant(output, WASM_I32_SHR_U, 32 - CACHE_BITS);
    emit_with_constant(output, WASM_I32_MUL, CACHE_ENTRY_BYTES);
    wasm_put_indexed(output, WASM_LOCAL_SET, ENTRY);
    for (uint32_t key = SLOT; key <= FUNCTION; key++) {
        wasm_put_indexed(output, WASM_LOCAL_GET, ENTRY);
        wasm_put_access(output, WASM_I32_LOAD, key == SLOT ? CACHE_SLOT : CACHE_FUNCTION);
        wasm_put_indexed(output, WASM_LOCAL_GET, key);
        wasm_put(output, WASM_I32_NE);
    }
    wasm_put(output, WASM_I32_OR);
    wasm_put_indexed(output, WASM_IF, WASM_TYPE_I32);
    wasm_put_indexed(output, WASM_LOCAL_GET, SLOT);
    wasm_put_indexed(output, WASM_LOCAL_GET, FUNCTION);
    emit_hook(emitter, HOOK_FIND);
    wasm_put(output, WASM_ELSE);
    wasm_put_indexed(output, WASM_LOCAL_GET, ENTRY);
    wasm_put_access(output, WASM_I32_LOAD, CACHE_NODE);
    wasm_put(output, WASM_END);
    wasm_put(output, WASM_END);
}
