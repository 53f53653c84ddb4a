#include "wasm/allocators.h"

#define NONE NO_PARAMETER
/* The four functions of an allocator in the manner of C's. */
#define FAMILY(malloc, calloc, realloc, free)                                                      \
    {malloc, 1, 0, NONE, NONE, NONE}, {calloc, 2, 1, 0, NONE, NONE},                               \
        {realloc, 2, 1, NONE, 0, NONE},                                                            \
    {                                                                                              \
        free, 1, NONE, NONE, 0, NONE                                                               \
    }
#define RUST_FAMILY(prefix)                                                                        \
    {prefix "alloc", 2, 0, NONE, NONE, NONE}, {prefix "alloc_zeroed", 2, 0, NONE, NONE, NONE},     \
        {prefix "realloc", 4, 3, NONE, 0, NONE},                                                   \
    {                                                                                              \
        prefix "dealloc", 3, NONE, NONE, 0, NONE                                                   \
    }

static const struct allocator allocators[] = {
    FAMILY("malloc", "calloc", "realloc", "free"),
    /* What is left of wasi-libc's when an optimizer has inlined the above. */
    FAMILY("dlmalloc", "dlcalloc", "dlrealloc", "dlfree"),
    FAMILY("PyMem_RawMalloc", "PyMem_RawCalloc", "PyMem_RawRealloc", "PyMem_RawFree"),
    FAMILY("PyMem_Malloc", "PyMem_Calloc", "PyMem_Realloc", "PyMem_Free"),
    FAMILY("PyObject_Malloc", "PyObject_Calloc", "PyObject_Realloc", "PyObject_Free"),
    RUST_FAMILY("__rust_"),
    RUST_FAMILY("__rdl_"),
    RUST_FAMILY("__rg_"),
    /* TinyGo's, with as many of its parameters as the optimizer left. */
    {"runtime.alloc", 1, 0, NONE, NONE, NONE, .is_collected = true},
    {"runtime.alloc", 2, 0, NONE, NONE, NONE, .is_collected = true},
    {"runtime.alloc", 3, 0, NONE, NONE, NONE, .is_collected = true},
    {"aligned_alloc", 2, 1, NONE, NONE, NONE},
    {"posix_memalign", 3, 2, NONE, NONE, 0},
};

/* Recent Rust puts its allocator in a crate, __rustc, which the linker may have demangled. */
static bool has_name(struct slice name, const char *wanted)
{
    return slice_ends_with(name, wanted) &&
           (name.length == strlen(wanted) || (wanted[0] == '_' && slice_contains(name, "__rustc")));
}

const struct allocator *allocator_find(const struct wasm_module *module, uint32_t function)
{
    struct slice name = module->functions.items[function].name;
    for (const struct allocator *each = allocators; each < allocators + COUNT_OF(allocators);
         each++)
        if (has_name(name, each->name) &&
            wasm_has_i32_signature(module, function, each->parameters, each->size != NONE))
            return each;
    return NULL;
}
