/* The structure of a WebAssembly module: sections, signatures, functions, names and data. All of it
 * borrows from the module's bytes. Instructions are left to codec/wasm/instruction.h. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"

enum wasm_section_id {
    WASM_SECTION_CUSTOM,
    WASM_SECTION_TYPE,
    WASM_SECTION_IMPORT,
    WASM_SECTION_FUNCTION,
    WASM_SECTION_TABLE,
    WASM_SECTION_MEMORY,
    WASM_SECTION_GLOBAL,
    WASM_SECTION_EXPORT,
    WASM_SECTION_START,
    WASM_SECTION_ELEMENT,
    WASM_SECTION_CODE,
    WASM_SECTION_DATA,
    WASM_SECTION_DATA_COUNT,
    WASM_SECTION_TAG,
    WASM_SECTION_COUNT,
};

enum wasm_kind {
    WASM_KIND_FUNCTION,
    WASM_KIND_TABLE,
    WASM_KIND_MEMORY,
    WASM_KIND_GLOBAL,
    WASM_KIND_TAG,
};

enum {
    WASM_HEADER_BYTES = 8,
    WASM_PAGE_BYTES = 65536,
    WASM_TYPE_I32 = 0x7f,
    WASM_TYPE_FUNCTION = 0x60,
    WASM_TYPE_NONE = 0x40,
};

/* A byte for each value. */
struct wasm_signature {
    struct slice parameters, results;
};

struct wasm_import {
    struct slice module, name;
    enum wasm_kind kind;
};

struct wasm_export {
    struct slice name;
    enum wasm_kind kind;
    uint32_t index;
};

struct wasm_function {
    uint64_t address;  /* of `body`, from the start of the code section, as DWARF counts */
    struct slice body; /* locals, then instructions; empty for an import */
    struct slice name; /* from the name section, else as imported or exported; may be empty */
    uint32_t signature;
};

/* Data that is placed in the first memory at a constant address. */
struct wasm_segment {
    uint32_t address;
    struct slice bytes;
};

/* Of a memory, in pages. */
struct wasm_limits {
    uint32_t initial, maximum; /* UINT32_MAX for no maximum */
    bool is_shared;
};

struct wasm_custom_section {
    struct slice name, bytes;
};

struct wasm_module {
    const char *path;
    struct slice bytes;
    struct slice sections[WASM_SECTION_COUNT]; /* `data` is null when absent */
    ARRAY(struct wasm_custom_section) custom_sections;
    ARRAY(struct wasm_signature) signatures;
    ARRAY(struct wasm_import) imports;
    ARRAY(struct wasm_export) exports;
    ARRAY(struct wasm_function) functions; /* the imported ones first */
    ARRAY(struct wasm_segment) segments;
    uint32_t imported_functions;
    uint32_t global_count;
    bool has_damaged_names;
};

static inline bool wasm_has_magic(struct slice bytes)
{
    return slice_equal(slice_head(bytes, 4), SLICE("\0asm"));
}

/* What it does not understand it refuses by name. */
enum status wasm_module_parse(struct arena *arena, const char *path, struct slice bytes,
                              struct wasm_module *module);
/* A cursor over `part` of the module, whose offsets count from the start of the file. */
struct cursor wasm_cursor(const struct wasm_module *module, struct slice part);
/* Empty when absent. */
struct slice wasm_custom_section(const struct wasm_module *module, const char *name);
bool wasm_has_export(const struct wasm_module *module, const char *name, enum wasm_kind kind);
/* Whether the function takes and returns so many i32 values, and nothing else. */
bool wasm_has_i32_signature(const struct wasm_module *module, uint32_t function, size_t parameters,
                            size_t results);

static inline const struct wasm_signature *wasm_signature_of(const struct wasm_module *module,
                                                             uint32_t function)
{
    return &module->signatures.items[module->functions.items[function].signature];
}

static inline uint32_t wasm_take_index(struct cursor *cursor)
{
    uint64_t value = cursor_uleb(cursor);
    if (value > UINT32_MAX)
        cursor_fail(cursor);
    return (uint32_t)value;
}

/* The length of a vector, which cannot exceed the bytes that are left. */
static inline uint32_t wasm_take_count(struct cursor *cursor)
{
    uint32_t count = wasm_take_index(cursor);
    if (count > cursor_left(cursor))
        cursor_fail(cursor);
    return cursor->failed ? 0 : count;
}

static inline struct slice wasm_take_bytes(struct cursor *cursor)
{
    return cursor_bytes(cursor, wasm_take_count(cursor));
}

enum status wasm_take_limits(const struct wasm_module *module, struct cursor *cursor,
                             struct wasm_limits *limits);
enum status wasm_take_value_type(const struct wasm_module *module, struct cursor *cursor);
/* Fails with "PATH: byte N: FEATURE is not supported". */
enum status wasm_refuse(const struct wasm_module *module, const struct cursor *cursor,
                        const char *feature);
