/* The allocators of C, Rust, TinyGo and CPython, known by name and signature. */
#pragma once

#include "symbolize/wasm/symbols.h"

enum {
    NO_PARAMETER = -1
};

/* Each position is that of a parameter, or NO_PARAMETER. One without a size only frees. */
struct allocator {
    const char *name;
    uint8_t parameters;
    int8_t size;
    int8_t count;       /* multiplies the size */
    int8_t released;    /* the block that is given back */
    int8_t destination; /* where the new block's address goes, when the result is an error code */
    bool is_collected;  /* no call marks the end of its blocks */
};

/* Null when the function is none. */
const struct allocator *allocator_find(const struct wasm_module *module, uint32_t function);
