#include "symbolize/wasm/symbols.h"

#include "symbolize/demangle.h"

enum {
    GO_POINTER_BYTES = 8,
    GO_DATA_MAX_BYTES = 1 << 30,
};

/* Go's linker leaves runs of zeros out of its segments, so its tables are whole only in memory. */
static enum status lay_out_memory(struct arena *arena, const struct wasm_module *module,
                                  struct slice *memory)
{
    uint64_t end = 0;
    ARRAY_EACH (segment, module->segments)
        end = MAX(end, segment->address + segment->bytes.length);
    *memory = (struct slice){0};
    if (end == 0 || end > GO_DATA_MAX_BYTES)
        return STATUS_OK;
    char *bytes;
    TRY(ARENA_NEW(arena, bytes, end + GO_MODULE_POINTERS * GO_POINTER_BYTES));
    ARRAY_EACH (segment, module->segments)
        memcpy(bytes + segment->address, segment->bytes.data, segment->bytes.length);
    *memory = (struct slice){bytes, end + GO_MODULE_POINTERS * GO_POINTER_BYTES};
    return STATUS_OK;
}

/* The runtime's module data starts with the addresses of the table and of its names. */
static bool attach_go_module_data(struct go_table *table, struct slice memory, const char *header)
{
    uint64_t start[] = {(uint64_t)(header - memory.data),
                        (uint64_t)(table->names.data - memory.data)};
    const char *found = memmem(memory.data, memory.length, start, sizeof start);
    if (!found)
        return false;
    struct cursor data = cursor_over(slice_skip(memory, (size_t)(found - memory.data)));
    cursor_skip(&data, go_module_function_data(table) * GO_POINTER_BYTES);
    table->function_data = slice_skip(memory, cursor_u64(&data));
    return true;
}

static enum status find_go_table(struct wasm_symbols *symbols)
{
    static const struct slice magic = {"\xf1\xff\xff\xff\0\0\x01\x08", 8};
    const struct wasm_module *module = symbols->module;
    struct slice data = module->sections[WASM_SECTION_DATA], memory;
    if (!data.data || !memmem(data.data, data.length, magic.data, magic.length))
        return STATUS_OK;
    TRY(lay_out_memory(symbols->arena, module, &memory));
    for (struct slice rest = memory; rest.length > 0 && !symbols->is_go;) {
        const char *header = memmem(rest.data, rest.length, magic.data, magic.length);
        if (!header)
            break;
        rest = slice_skip(rest, (size_t)(header - rest.data));
        symbols->is_go =
            go_table_open(&symbols->go, rest) &&
            symbols->go.function_count == module->functions.count - module->imported_functions &&
            attach_go_module_data(&symbols->go, memory, header);
        rest = slice_skip(rest, magic.length);
    }
    return STATUS_OK;
}

enum status wasm_symbols_open(struct wasm_symbols *symbols, struct arena *arena,
                              const struct wasm_module *module)
{
    *symbols = (struct wasm_symbols){.arena = arena, .module = module};
    return find_go_table(symbols);
}

void wasm_symbols_warn(const struct wasm_symbols *symbols, struct diagnostics *diagnostics)
{
    const char *path = symbols->module->path;
    if (symbols->module->has_damaged_names)
        warning(diagnostics, "%s: the name section is damaged; some functions have no name", path);
    if (symbols->dwarf && dwarf_damaged_units(symbols->dwarf) > 0)
        warning(diagnostics,
                "%s: %u units of debug information are damaged; their code has names only", path,
                dwarf_damaged_units(symbols->dwarf));
}

bool wasm_go_function(const struct wasm_symbols *symbols, uint32_t function,
                      struct go_function *found)
{
    uint32_t imported = symbols->module->imported_functions;
    return symbols->is_go && function >= imported &&
           go_function_at(&symbols->go, function - imported, found);
}

struct slice wasm_function_name(const struct wasm_symbols *symbols, uint32_t function)
{
    struct go_function found;
    return wasm_go_function(symbols, function, &found)
               ? found.name
               : symbols->module->functions.items[function].name;
}

enum status wasm_copy_function_name(const struct wasm_symbols *symbols, uint32_t function,
                                    const char **name)
{
    struct slice stored = wasm_function_name(symbols, function);
    return stored.length > 0
               ? arena_format(symbols->arena, name, "%.*s", (int)stored.length, stored.data)
               : arena_format(symbols->arena, name, "wasm-function[%u]", function);
}

/* Gives the outermost frame the module's name for the function when it has none, and demangles. */
static enum status finish_frames(struct wasm_symbols *symbols, uint32_t function)
{
    source_frame_array *frames = &symbols->frames;
    if (frames->count == 0)
        TRY(ARRAY_PUSH(symbols->arena, *frames, (struct source_frame){0}));
    struct source_frame *outermost = &frames->items[frames->count - 1];
    if (outermost->function.length == 0 && outermost->linkage_name.length == 0) {
        const char *name;
        TRY(wasm_copy_function_name(symbols, function, &name));
        outermost->linkage_name = slice_of(name);
    }
    ARRAY_EACH (frame, *frames) {
        struct slice name = frame->linkage_name;
        if (name.length > 0)
            TRY(demangle(symbols->arena, frame->linkage_name, &name));
        /* A C function keeps its name in the source: main, not __main_argc_argv. */
        if (frame->function.length == 0 || !slice_equal(name, frame->linkage_name))
            frame->function = name;
    }
    return STATUS_OK;
}

struct dwarf_sections wasm_dwarf_sections(const struct wasm_module *module)
{
    return (struct dwarf_sections){
        .info = wasm_custom_section(module, ".debug_info"),
        .abbrev = wasm_custom_section(module, ".debug_abbrev"),
        .str = wasm_custom_section(module, ".debug_str"),
        .line_str = wasm_custom_section(module, ".debug_line_str"),
        .line = wasm_custom_section(module, ".debug_line"),
        .ranges = wasm_custom_section(module, ".debug_ranges"),
        .rnglists = wasm_custom_section(module, ".debug_rnglists"),
        .addr = wasm_custom_section(module, ".debug_addr"),
        .str_offsets = wasm_custom_section(module, ".debug_str_offsets"),
    };
}

enum status wasm_open_dwarf(struct arena *arena, const struct wasm_module *module,
                            struct dwarf **dwarf)
{
    struct dwarf_sections sections = wasm_dwarf_sections(module);
    return dwarf_open(arena, &sections, dwarf);
}

enum status wasm_frames_at_address(struct wasm_symbols *symbols, uint32_t function,
                                   uint64_t address)
{
    symbols->frames.count = 0;
    if (function >= symbols->module->imported_functions) {
        if (!symbols->dwarf)
            TRY(wasm_open_dwarf(symbols->arena, symbols->module, &symbols->dwarf));
        TRY(dwarf_find_frames(symbols->dwarf, address, &symbols->frames));
    }
    return finish_frames(symbols, function);
}

enum status wasm_frames_at_go_block(struct wasm_symbols *symbols, uint32_t function, uint32_t block)
{
    struct go_function found;
    symbols->frames.count = 0;
    if (wasm_go_function(symbols, function, &found))
        TRY(go_find_frames(symbols->arena, &symbols->go, &found, block, &symbols->frames));
    return finish_frames(symbols, function);
}

enum status wasm_frames_at_entry(struct wasm_symbols *symbols, uint32_t function)
{
    if (symbols->is_go)
        TRY(wasm_frames_at_go_block(symbols, function, 0));
    else
        TRY(wasm_frames_at_address(symbols, function,
                                   symbols->module->functions.items[function].address));
    source_frame_array *frames = &symbols->frames;
    frames->items[0] = frames->items[frames->count - 1];
    frames->count = 1;
    return STATUS_OK;
}
