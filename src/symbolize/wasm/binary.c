#include "symbolize/wasm/binary.h"

#include "symbolize/wasm/symbols.h"

enum status wasm_load_binary(struct binary *binary, struct slice bytes)
{
    struct arena *arena = &binary->arena;
    struct wasm_module module;
    struct wasm_symbols symbols;
    TRY(wasm_module_parse(arena, binary->path, bytes, &module));
    TRY(wasm_symbols_open(&symbols, arena, &module));
    wasm_symbols_warn(&symbols, binary->options->diagnostics);
    for (uint32_t i = module.imported_functions; i < module.functions.count; i++) {
        const struct wasm_function *function = &module.functions.items[i];
        struct symbol symbol = {.start = function->address,
                                .end = function->address + function->body.length,
                                .is_sized = true};
        TRY(wasm_copy_function_name(&symbols, i, &symbol.name));
        TRY(ARRAY_PUSH(arena, binary->symbols.all, symbol));
    }
    TRY(symbols_finish(arena, &binary->symbols));
    return wasm_open_dwarf(arena, &module, &binary->dwarf);
}
