/* Asks a binary's sources of names in turn: DWARF, Go's table, symbols, PLT stubs. */
#include "symbolize/binary.h"

#include "symbolize/unwind/frame_table.h"

/* True the first time, for an ELF file. */
static bool is_unread(const struct binary *binary, bool *has_read)
{
    bool is_first = !*has_read && binary->file.elf;
    *has_read = true;
    return is_first;
}

static enum status add_debug_data(struct binary *binary)
{
    struct slice image;
    TRY(elf_file_debug_data(&binary->file, &image));
    if (image.length == 0)
        return STATUS_OK;
    TRY(elf_file_open_bytes(&binary->debug_data, &binary->arena, binary->path, image));
    return elf_add_symbols(&binary->arena, &binary->symbols, &binary->debug_data);
}

static enum status read_symbols(struct binary *binary)
{
    if (!is_unread(binary, &binary->has_read_symbols))
        return STATUS_OK;
    TRY(elf_add_symbols(&binary->arena, &binary->symbols, &binary->file));
    enum status status = binary->debug_file.elf ? elf_add_symbols(&binary->arena, &binary->symbols,
                                                                  &binary->debug_file)
                                                : add_debug_data(binary);
    if (status == STATUS_INPUT)
        warning(binary->options->diagnostics, "%s; the names in .gnu_debugdata are lost",
                failure_message());
    else
        TRY(status);
    return symbols_finish(&binary->arena, &binary->symbols);
}

static enum status find_symbol(struct binary *binary, uint64_t address,
                               const struct symbol **symbol)
{
    TRY(read_symbols(binary));
    if ((*symbol = symbols_find(&binary->symbols, address)))
        return STATUS_OK;
    if (is_unread(binary, &binary->has_read_stubs)) {
        TRY(elf_add_plt_symbols(&binary->arena, &binary->stubs, &binary->file, &binary->symbols));
        TRY(symbols_finish(&binary->arena, &binary->stubs));
    }
    *symbol = symbols_find(&binary->stubs, address);
    return STATUS_OK;
}

enum status binary_find_named(struct binary *binary, struct slice name,
                              const struct symbol **symbol)
{
    TRY(read_symbols(binary));
    *symbol = symbols_find_named(&binary->symbols, name);
    return STATUS_OK;
}

static enum status read_dwarf(struct binary *binary)
{
    if (!is_unread(binary, &binary->has_read_dwarf))
        return STATUS_OK;
    const struct elf_file *file = binary->debug_file.elf ? &binary->debug_file : &binary->file;
    if (has_debug_info(file))
        TRY(debug_info_open(&binary->debug_info, binary->options, &binary->file, file));
    binary->dwarf = binary->debug_info.dwarf;
    return STATUS_OK;
}

static void read_go_table(struct binary *binary)
{
    if (is_unread(binary, &binary->has_read_go_table) && elf_is_go_program(&binary->file) &&
        !elf_find_go_table(&binary->file, &binary->go_table, &binary->go_text_start) &&
        !binary->dwarf)
        warning(binary->options->diagnostics,
                "%s: its Go function table is damaged, or older than Go 1.18; give a binary that "
                "is not stripped",
                binary->path);
}

static enum status find_go_frames(struct binary *binary, uint64_t address, uint64_t *entry)
{
    read_go_table(binary);
    struct go_function function;
    uint64_t offset = address - binary->go_text_start;
    if (binary->go_table.function_count == 0 ||
        !go_find_function(&binary->go_table, offset, &function))
        return STATUS_OK;
    *entry = binary->go_text_start + function.entry;
    return go_find_frames(&binary->arena, &binary->go_table, &function, offset - function.entry,
                          &binary->frames);
}

static enum status readable_name(struct binary *binary, struct slice mangled, struct slice *name)
{
    *name = mangled;
    return binary->options->keeps_mangled
               ? STATUS_OK
               : demangle_once(&binary->arena, &binary->demangler, mangled, name);
}

/* With DWARF, `foo.cold` is part of `foo`, even where its symbol is the better name. */
static enum status name_by_symbol(struct binary *binary, const struct symbol *symbol,
                                  struct source_frame *frame)
{
    struct slice name = slice_of(symbol->name), plain, suffix;
    bool is_rust = slice_starts_with(name, "_ZN") && slice_contains(name, "17h");
    if (frame->function.length > 0 && !is_rust && slice_cut(name, '.', &plain, &suffix)) {
        uint32_t id;
        TRY(strings_intern(&binary->arena, &binary->trimmed_names, plain, &id));
        name = strings_text(&binary->trimmed_names, id);
    }
    frame->linkage_name = name;
    return readable_name(binary, name, &frame->function);
}

static enum status find_frames(struct binary *binary, uint64_t address, bool uses_debug_info,
                               struct resolution *resolution)
{
    source_frame_array *frames = &binary->frames;
    struct dwarf_details details = {0};
    frames->count = 0;
    if (uses_debug_info) {
        binary->lookup_count++;
        TRY(read_dwarf(binary));
        if (binary->dwarf) {
            TRY(dwarf_find_frames(binary->dwarf, address, frames));
            details = *dwarf_details(binary->dwarf);
        }
        if (frames->count == 0)
            TRY(find_go_frames(binary, address, &resolution->symbol_address));
    }
    ARRAY_EACH (frame, *frames)
        if (frame->linkage_name.length > 0)
            TRY(readable_name(binary, frame->linkage_name, &frame->function));
    const struct symbol *symbol = NULL;
    if (frames->count == 0 || details.prefers_symbol ||
        frames->items[frames->count - 1].function.length == 0)
        TRY(find_symbol(binary, address, &symbol));
    if (symbol && frames->count == 0)
        TRY(ARRAY_PUSH(&binary->arena, *frames, (struct source_frame){0}));
    if (symbol)
        TRY(name_by_symbol(binary, symbol, &frames->items[frames->count - 1]));
    resolution->frames = frames->items;
    resolution->frame_count = frames->count;
    resolution->discriminator = details.discriminator;
    return STATUS_OK;
}

enum status binary_find_frames(struct binary *binary, uint64_t address,
                               struct resolution *resolution)
{
    *resolution = (struct resolution){0};
    return find_frames(binary, address, true, resolution);
}

/* Stripping leaves the call-frame information, which has an entry for each function. */
static enum status find_frame_entry(struct binary *binary, uint64_t address,
                                    struct cfi_entry *entry)
{
    *entry = (struct cfi_entry){0};
    if (!binary->file.elf)
        return STATUS_OK;
    if (!binary->frame_table)
        TRY(frame_table_open(&binary->arena, &binary->file,
                             binary->debug_file.elf ? &binary->debug_file : NULL,
                             &binary->frame_table));
    return frame_table_find_entry(binary->frame_table, address, entry);
}

enum status binary_find_extent(struct binary *binary, uint64_t address, uint64_t *start,
                               uint64_t *limit)
{
    const struct symbol *symbol;
    struct cfi_entry entry;
    struct go_function function;
    TRY(find_symbol(binary, address, &symbol));
    read_go_table(binary);
    if (symbol)
        entry = (struct cfi_entry){symbol->start, symbol->end};
    else if (binary->go_table.function_count > 0 &&
             go_find_function(&binary->go_table, address - binary->go_text_start, &function))
        entry = (struct cfi_entry){binary->go_text_start + function.entry,
                                   binary->go_text_start + function.end};
    else
        TRY(find_frame_entry(binary, address, &entry));
    /* A symbol without a size ends where the next one starts. */
    size_t after = ARRAY_COUNT_UP_TO(binary->symbols.all, address);
    if (symbol && !symbol->is_sized && after < binary->symbols.all.count)
        entry.limit = MIN(entry.limit, binary->symbols.all.items[after].start);
    *start = entry.start;
    *limit = entry.limit;
    return STATUS_OK;
}

enum status binary_find_checksum(struct binary *binary, uint64_t address, struct slice file,
                                 struct slice *checksum)
{
    *checksum = SLICE("");
    TRY(read_dwarf(binary));
    return binary->dwarf ? dwarf_find_checksum(binary->dwarf, address, file, checksum) : STATUS_OK;
}

enum status binary_resolve(struct binary *binary, uint64_t address, struct resolution *resolution)
{
    *resolution = (struct resolution){.symbol = SLICE("")};
    const struct symbol *symbol;
    TRY(find_symbol(binary, address, &symbol));
    TRY(find_frames(binary, address, !binary->options->skips_frames || !symbol, resolution));
    if (symbol) {
        resolution->symbol_address = symbol->start;
        TRY(readable_name(binary, slice_of(symbol->name), &resolution->symbol));
    } else if (resolution->frame_count > 0) {
        resolution->symbol = resolution->frames[resolution->frame_count - 1].function;
    }
    if (resolution->symbol.length == 0) {
        struct cfi_entry entry;
        TRY(find_frame_entry(binary, address, &entry));
        resolution->frame_count = 0;
        resolution->symbol_address = entry.start;
    }
    ARRAY_EACH (frame, binary->frames)
        frame->function = frame->function.length > 0 ? frame->function : SLICE("?");
    return STATUS_OK;
}

enum status binary_prepare(struct binary *binary, const uint64_t *addresses, size_t count,
                           bool is_last)
{
    if (binary->options->skips_frames || count == 0)
        return STATUS_OK;
    TRY(read_dwarf(binary));
    return binary->dwarf ? dwarf_prepare(binary->dwarf, addresses, count, is_last) : STATUS_OK;
}

enum unresolved binary_reason(const struct binary *binary, uint64_t address)
{
    return binary->file.elf && !elf_file_has_code_at(&binary->file, address) ? UNRESOLVED_NO_SEGMENT
                                                                             : UNRESOLVED_NO_SYMBOL;
}
