#include "symbolize/binary.h"

#include "io/file.h"
#include "symbolize/demangle.h"

static enum status try_debug_directory(struct binary *binary, const char *root,
                                       const char *directory)
{
    struct slice id = binary->file.build_id;
    if (binary->debug_file.elf || id.length <= 2)
        return STATUS_OK;
    const char *path;
    TRY(arena_format(&binary->arena, &path, "%s%s/.build-id/%.2s/%s.debug", root, directory,
                     id.data, id.data + 2));
    if (file_exists(path) &&
        elf_file_open(&binary->debug_file, &binary->arena, path) == STATUS_OK &&
        !slice_equal(binary->debug_file.build_id, id))
        elf_file_close(&binary->debug_file);
    return STATUS_OK;
}

static enum status load(struct binary *binary, const char *path)
{
    const struct symbolize_options *options = binary->options;
    TRY(arena_format(&binary->arena, &path, "%s", path));
    TRY(elf_file_open(&binary->file, &binary->arena, path));
    ARRAY_EACH (directory, options->debug_directories)
        TRY(try_debug_directory(binary, "", *directory));
    TRY(try_debug_directory(binary, options->sysroot ? options->sysroot : "", "/usr/lib/debug"));
    TRY(elf_symbols_add(&binary->arena, &binary->symbols, &binary->file));
    if (binary->debug_file.elf)
        TRY(elf_symbols_add(&binary->arena, &binary->symbols, &binary->debug_file));
    return elf_symbols_finish(&binary->arena, &binary->symbols);
}

enum status binary_open(struct binary *binary, const struct symbolize_options *options,
                        const char *path)
{
    *binary = (struct binary){.options = options};
    enum status status = load(binary, path);
    if (status != STATUS_OK)
        binary_close(binary);
    return status;
}

void binary_close(struct binary *binary)
{
    if (binary->dwarf && dwarf_damaged_units(binary->dwarf) > 0)
        warning(binary->options->diagnostics,
                "%s: %u units of debug information are damaged; their code has symbol names only",
                binary->file.path, dwarf_damaged_units(binary->dwarf));
    elf_file_close(&binary->file);
    elf_file_close(&binary->debug_file);
    arena_deinit(&binary->arena);
}

static enum status open_dwarf(struct binary *binary)
{
    const struct elf_file *file = binary->debug_file.elf ? &binary->debug_file : &binary->file;
    struct dwarf_sections sections = {
        .info = elf_file_section(file, ".debug_info"),
        .abbrev = elf_file_section(file, ".debug_abbrev"),
        .str = elf_file_section(file, ".debug_str"),
        .line_str = elf_file_section(file, ".debug_line_str"),
        .line = elf_file_section(file, ".debug_line"),
        .ranges = elf_file_section(file, ".debug_ranges"),
        .rnglists = elf_file_section(file, ".debug_rnglists"),
        .addr = elf_file_section(file, ".debug_addr"),
        .str_offsets = elf_file_section(file, ".debug_str_offsets"),
        .is_big_endian = file->is_big_endian,
    };
    return dwarf_open(&binary->arena, &sections, &binary->dwarf);
}

enum status binary_resolve(struct binary *binary, uint64_t address, struct resolution *resolution)
{
    *resolution = (struct resolution){0};
    struct slice mangled =
        slice_of(elf_symbols_find(&binary->symbols, address, &resolution->symbol_address));
    TRY(demangle(&binary->arena, mangled, &resolution->symbol));
    source_frame_array *frames = &binary->frames;
    frames->count = 0;
    if (!binary->options->skips_frames || mangled.length == 0) {
        if (!binary->dwarf)
            TRY(open_dwarf(binary));
        TRY(dwarf_find_frames(binary->dwarf, address, frames));
    }
    ARRAY_EACH (frame, *frames)
        if (frame->linkage_name.length > 0)
            TRY(demangle(&binary->arena, frame->linkage_name, &frame->function));
    if (frames->count == 0)
        TRY(ARRAY_PUSH(&binary->arena, *frames, (struct source_frame){0}));
    struct source_frame *outermost = &frames->items[frames->count - 1];
    if (outermost->function.length == 0) {
        outermost->function = resolution->symbol;
        outermost->linkage_name = mangled;
    }
    if (resolution->symbol.length == 0)
        resolution->symbol = outermost->function;
    resolution->frames = frames->items;
    resolution->frame_count = resolution->symbol.length > 0 ? frames->count : 0;
    return STATUS_OK;
}
