/* Opens and closes a binary, whatever holds it. */
#include "symbolize/binary.h"

#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>

#include "codec/wasm/module.h"
#include "symbolize/kallsyms.h"
#include "symbolize/search.h"
#include "symbolize/wasm/binary.h"

static enum status find_debug_file(struct binary *binary)
{
    if (binary->file.type == ET_REL)
        return FAIL(STATUS_INPUT, "%s: is an object file, whose code has no addresses yet; link it",
                    binary->path);
    if (has_debug_info(&binary->file))
        return STATUS_OK;
    return search_debug_file(
        (struct file_search){&binary->arena, binary->options, &binary->debug_file}, &binary->file);
}

static enum status load_file(struct binary *binary)
{
    struct mapped_file mapped;
    TRY(mapped_open(&mapped, binary->path));
    enum status status =
        wasm_has_magic(mapped.bytes)
            ? wasm_load_binary(binary, mapped.bytes)
            : elf_file_open_bytes(&binary->file, &binary->arena, binary->path, mapped.bytes);
    binary->file.mapped = mapped;
    if (status != STATUS_OK || !binary->file.elf)
        return status;
    return find_debug_file(binary);
}

static enum status load_vdso(struct binary *binary)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands the address over as a number */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return FAIL(STATUS_INPUT, "[vdso]: this kernel maps none");
    struct slice image = {(const char *)header,
                          header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
    TRY(elf_file_open_bytes(&binary->file, &binary->arena, binary->path, image));
    return find_debug_file(binary);
}

static enum status load_kernel(struct binary *binary)
{
    return kallsyms_load(&binary->arena, binary->path, binary->options->diagnostics,
                         &binary->symbols);
}

static enum status open_with(enum status (*load)(struct binary *), struct binary *binary,
                             const struct symbolize_options *options, const char *path)
{
    *binary = (struct binary){.options = options};
    enum status status = arena_format(&binary->arena, &binary->path, "%s", path);
    if (status == STATUS_OK)
        status = load(binary);
    if (status != STATUS_OK)
        binary_close(binary);
    return status;
}

enum status binary_open(struct binary *binary, const struct symbolize_options *options,
                        const char *path)
{
    return open_with(load_file, binary, options, path);
}

enum status binary_open_vdso(struct binary *binary, const struct symbolize_options *options)
{
    return open_with(load_vdso, binary, options, "[vdso]");
}

enum status binary_open_kernel(struct binary *binary, const struct symbolize_options *options)
{
    return open_with(load_kernel, binary, options, options->kallsyms);
}

static enum status warn_of_trouble(struct binary *binary)
{
    struct dwarf_trouble trouble;
    TRY(dwarf_trouble(binary->dwarf, &trouble));
    struct diagnostics *diagnostics = binary->options->diagnostics;
    if (trouble.damaged_units > 0 && !binary->has_warned_of_damage &&
        !binary->debug_info.is_unreadable)
        warning(diagnostics,
                "%s: byte %" PRIu64 " of .debug_info: the unit there is damaged (%u in all); "
                "its code has symbol names only",
                binary->debug_file.elf ? binary->debug_file.path : binary->path,
                trouble.first_damaged_offset, trouble.damaged_units);
    if (trouble.missing_splits > 0 && !binary->has_warned_of_splits)
        warning(diagnostics,
                "%s: %s is missing or of another build (%u in all), so inlined frames are lost; "
                "give it, or a .dwp, with --debug-dir DIR",
                binary->path, trouble.first_missing_split.data, trouble.missing_splits);
    binary->has_warned_of_damage |= trouble.damaged_units > 0;
    binary->has_warned_of_splits |= trouble.missing_splits > 0;
    return STATUS_OK;
}

enum status binary_check(struct binary *binary)
{
    TRY(mapped_check(&binary->file.mapped));
    TRY(mapped_check(&binary->debug_file.mapped));
    TRY(debug_info_check(&binary->debug_info));
    return binary->dwarf ? warn_of_trouble(binary) : STATUS_OK;
}

void binary_close(struct binary *binary)
{
    /* Saving may fail quietly, and must not replace the words of a failure being passed up. */
    char failure[MESSAGE_BYTES];
    memcpy(failure, failure_message(), strlen(failure_message()) + 1);
    debug_info_save(&binary->debug_info, binary->lookup_count);
    failure_set("%s", failure);
    debug_info_close(&binary->debug_info);
    elf_file_close(&binary->file);
    elf_file_close(&binary->debug_file);
    elf_file_close(&binary->debug_data);
    arena_deinit(&binary->arena);
}
