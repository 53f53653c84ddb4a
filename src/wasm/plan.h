/* What the rewriter does to each function of a guest, and what the results will mean.
 *
 * A calling-context tree (host/tree.js) lies at the start of the guest's memory, and everything of
 * the guest's own is moved up past it. A node stands for a function in one context, and has a slot
 * for each place in it that calls. A caller leaves the address of its slot at a fixed place; the
 * callee trades that for its own node. */
#pragma once

#include "codec/wasm/instruction.h"
#include "symbolize/wasm/python.h"
#include "wasm/allocators.h"

/* As in host/tree.js. */
enum {
    TREE_ROOT = 64,
    TREE_NODE_HEADER_BYTES = 64,
    TREE_SLOT_BYTES = 4,
    TREE_PAGES = 8192,
    /* The last page stays out, so that the last address is always out of bounds. */
    GUEST_PAGES_MAX = 65535 - TREE_PAGES,
};

/* Nodes for what is no function of the module count on from the last one that is. */
enum pseudo_function {
    PSEUDO_ROOT,
    PSEUDO_CALLER,  /* what a Python function did itself, at the slot's instruction */
    PSEUDO_BUILTIN, /* its calls of built-ins there */
    PSEUDO_FIRST_CODE,
};

enum guest_language {
    GUEST_NATIVE, /* C, Rust, and whatever else keeps its calls on WebAssembly's stack */
    GUEST_GO,
    GUEST_PYTHON,
};

enum function_role {
    ROLE_NONE,
    ROLE_GO_DISPATCH,  /* the loop that starts and resumes goroutines */
    ROLE_GO_MORESTACK, /* grows the stack, after which its caller starts again */
    ROLE_GO_OUTERMOST, /* a walk up the stack ends here */
    ROLE_GO_ALLOCATOR,
    ROLE_PYTHON_EVALUATE,
    ROLE_PYTHON_CALL,       /* how the interpreter calls a built-in */
    ROLE_PYTHON_SPECIALIZE, /* would let it do so in ways that are not counted */
    ROLE_PYTHON_FREE_CODE,
    ROLE_COUNT,
};

struct planned_function {
    enum function_role role;
    const struct allocator *allocator; /* or null */
    bool has_node;                     /* it looks up its node on entry */
    bool needs_slot;                   /* a call to it says where it comes from */
    /* A wrapper takes its place. Its code, or an import's wrapper, follows the module's own. */
    bool is_wrapped;
    uint32_t added_position;
    uint32_t slot_count;
    uint32_t first_site; /* in `sites` */
};

struct measures {
    bool cpu, memory, inuse;
};

struct plan {
    const struct wasm_module *module;
    struct wasm_symbols *symbols;
    struct measures measures; /* of those asked for, the ones that this guest allows */
    enum guest_language language;
    struct python_layout python;
    struct wasm_limits pages; /* of its first memory, as it declares them */
    struct planned_function *functions;
    uint32_t wrapped_count;
    index_array sites; /* for a native guest, the address of each slot's call */
};

enum status plan_guest(struct arena *arena, struct wasm_symbols *symbols, struct measures measures,
                       struct diagnostics *diagnostics, struct plan *plan);

/* Steps through a function's instructions. */
struct body_walk {
    const struct plan *plan;
    uint32_t function;
    struct cursor cursor;
    uint32_t local_count; /* with the parameters */
    struct wasm_instruction instruction;
    bool has_slot; /* the instruction is a call that says where it comes from */
    uint32_t slot;
};

enum status body_walk_begin(struct body_walk *walk, const struct plan *plan, uint32_t function);
enum status body_walk_step(struct body_walk *walk);
/* Whether the instruction is where CPython picks the code for a bytecode. */
bool body_walk_is_at_bytecode(const struct body_walk *walk);

static inline bool body_walk_is_done(const struct body_walk *walk)
{
    return cursor_left(&walk->cursor) == 0;
}

/* Go's code addresses are this plus the position of the function, over 16 bits of block number. */
enum {
    GO_FIRST_FUNCTION = 0x1000
};
