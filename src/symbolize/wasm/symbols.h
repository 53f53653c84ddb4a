/* Names for the code of a WebAssembly module: from DWARF, Go's own table, or the name section. An
 * address counts from the start of the code section's payload, as it does in DWARF. */
#pragma once

#include "base/diagnostics.h"
#include "codec/wasm/module.h"
#include "symbolize/dwarf/dwarf.h"
#include "symbolize/go/table.h"

struct wasm_symbols {
    struct arena *arena;
    const struct wasm_module *module;
    struct dwarf *dwarf; /* null until it is needed */
    bool is_go;
    struct go_table go;
    source_frame_array frames; /* of the last lookup: innermost first, demangled, never empty */
};

/* Borrows `arena` and `module`. */
enum status wasm_symbols_open(struct wasm_symbols *symbols, struct arena *arena,
                              const struct wasm_module *module);
/* Warns of damage that was met on the way. */
void wasm_symbols_warn(const struct wasm_symbols *symbols, struct diagnostics *diagnostics);

/* Both borrow the module's bytes. */
struct dwarf_sections wasm_dwarf_sections(const struct wasm_module *module);
enum status wasm_open_dwarf(struct arena *arena, const struct wasm_module *module,
                            struct dwarf **dwarf);

/* As stored; may be empty. */
struct slice wasm_function_name(const struct wasm_symbols *symbols, uint32_t function);
/* The same, or else "wasm-function[INDEX]", as engines say. */
enum status wasm_copy_function_name(const struct wasm_symbols *symbols, uint32_t function,
                                    const char **name);
/* False when the function is not in Go's table. */
bool wasm_go_function(const struct wasm_symbols *symbols, uint32_t function,
                      struct go_function *found);

/* Each of these replaces `symbols->frames`. */
enum status wasm_frames_at_address(struct wasm_symbols *symbols, uint32_t function,
                                   uint64_t address);
/* Go numbers the blocks of each function, and its table knows only those numbers. */
enum status wasm_frames_at_go_block(struct wasm_symbols *symbols, uint32_t function,
                                    uint32_t block);
/* The function alone, at its first line. */
enum status wasm_frames_at_entry(struct wasm_symbols *symbols, uint32_t function);
