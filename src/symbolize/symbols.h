/* Names of code by address, from any container's symbol tables. */
#pragma once

#include "symbolize/spans.h"

enum symbol_binding {
    BINDING_LOCAL,
    BINDING_WEAK,
    BINDING_GLOBAL,
};

struct symbol {
    uint64_t start;
    uint64_t end;     /* without a size, the furthest that it may reach */
    const char *name; /* mangled, and borrowed */
    bool is_sized;
    bool is_retired; /* a version kept for old programs, such as cfree beside free */
    enum symbol_binding binding;
};

/* A zeroed value is empty. Append to `all`, then finish. */
struct symbols {
    ARRAY(struct symbol) all;
    span_array spans;
};

enum status symbols_finish(struct arena *arena, struct symbols *table);
/* Null for none: an address past a symbol's size belongs to no one. */
const struct symbol *symbols_find(const struct symbols *table, uint64_t address);
const struct symbol *symbols_find_named(const struct symbols *table, struct slice name);
