/* PLT stubs have no symbols. Each jumps through a slot, and the slot's relocation names it. */
#include <errno.h>

#include "base/map.h"
#include "io/shortage.h"
#include "symbolize/elf/symbols.h"

struct plt {
    struct arena *arena;
    struct symbols *table;
    const struct elf_file *file;
    text_array names;     /* of the relocated slots; those of the lazy stubs first, in order */
    uint32_t lazy_count;  /* how many those are */
    struct map positions; /* in `names`, by the slot's address */
};

static bool read_relocation(Elf_Data *data, bool has_addend, int position, GElf_Rela *relocation)
{
    if (has_addend)
        return gelf_getrela(data, position, relocation);
    GElf_Rel plain;
    if (!gelf_getrel(data, position, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static enum status add_slots(struct plt *plt, const char *section, bool is_lazy,
                             const struct symbols *known)
{
    Elf *elf = plt->file->elf;
    GElf_Shdr header, symbols_header = {0};
    if (!elf_file_find_section(plt->file, section, &header))
        return STATUS_OK;
    errno = 0;
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)header.sh_offset, header.sh_size,
                                          header.sh_type == SHT_RELA ? ELF_T_RELA : ELF_T_REL);
    gelf_getshdr(elf_getscn(elf, header.sh_link), &symbols_header);
    Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
    if (!(data && symbols) && errno == ENOMEM)
        return fail_for_memory("libelf");
    GElf_Rela relocation;
    for (int i = 0; read_relocation(data, header.sh_type == SHT_RELA, i, &relocation); i++) {
        GElf_Sym symbol;
        const char *name = NULL;
        const struct symbol *resolver;
        int position = (int)GELF_R_SYM(relocation.r_info);
        if (position > 0 && gelf_getsym(symbols, position, &symbol))
            name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
        else if ((is_lazy || GELF_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE) &&
                 (resolver = symbols_find(known, (uint64_t)relocation.r_addend)))
            name = resolver->name;
        if (!name && !is_lazy)
            continue;
        TRY(map_put(plt->arena, &plt->positions, relocation.r_offset, plt->names.count));
        TRY(ARRAY_PUSH(plt->arena, plt->names, name));
        plt->lazy_count += is_lazy;
    }
    return STATUS_OK;
}

static enum status add_stub(struct plt *plt, uint64_t start, uint64_t end, uint64_t position)
{
    if (position >= plt->names.count || !plt->names.items[position])
        return STATUS_OK;
    struct symbol stub = {start, end, .is_sized = true};
    TRY(arena_format(plt->arena, &stub.name, "%s@plt", plt->names.items[position]));
    return ARRAY_PUSH(plt->arena, plt->table->all, stub);
}

static uint64_t slot_position(const struct plt *plt, uint64_t slot)
{
    uint64_t position;
    return map_get(&plt->positions, slot, &position) ? position : UINT64_MAX;
}

/* [endbr] [bnd] jmp *slot; or, for the lazy half of a stub that is in two: endbr; push number. */
static uint64_t decode_x86(const struct plt *plt, uint64_t address, struct slice stub)
{
    bool is_wide = plt->file->machine == EM_X86_64;
    struct slice rest = slice_skip(stub, slice_starts_with(stub, "\xf3\x0f\x1e") ? 4 : 0);
    slice_take(&rest, "\xf2");
    bool is_push = slice_take(&rest, "\x68"), is_in_table = slice_take(&rest, "\xff\xa3");
    if (!is_push && !is_in_table && !slice_take(&rest, "\xff\x25"))
        return UINT64_MAX;
    struct cursor code = cursor_over(rest);
    uint64_t operand = (uint64_t)(int32_t)cursor_u32(&code);
    if (is_push)
        return is_wide ? operand : operand / sizeof(Elf32_Rel);
    if (is_wide)
        return slot_position(plt, address + stub.length - cursor_left(&code) + operand);
    GElf_Shdr table = {0};
    if (is_in_table && !elf_file_find_section(plt->file, ".got.plt", &table))
        elf_file_find_section(plt->file, ".got", &table);
    return slot_position(plt, (uint32_t)(table.sh_addr + operand));
}

static enum status add_x86_stubs(struct plt *plt, const GElf_Shdr *section, bool is_short)
{
    struct slice code = elf_file_stored_bytes(plt->file, section);
    /* A stub that is never lazy is a jump and a two-byte nop. */
    size_t stub_bytes = !slice_starts_with(code, "\xf3") &&
                                (is_short || slice_starts_with(slice_skip(code, 6), "\x66\x90"))
                            ? 8
                            : 16;
    for (size_t at = 0; at + stub_bytes <= code.length; at += stub_bytes) {
        uint64_t start = section->sh_addr + at;
        TRY(add_stub(plt, start, start + stub_bytes,
                     decode_x86(plt, start, (struct slice){code.data + at, stub_bytes})));
    }
    return STATUS_OK;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; … br x17 */
static enum status add_aarch64_stubs(struct plt *plt, const GElf_Shdr *section)
{
    struct cursor code = cursor_over(elf_file_stored_bytes(plt->file, section));
    uint64_t start = 0, slot = 0;
    for (uint32_t previous = 0; cursor_left(&code) >= 4;) {
        uint64_t address = section->sh_addr + cursor_offset(&code);
        uint32_t word = cursor_u32(&code);
        if ((word & 0x9f00001f) == 0x90000010) {
            uint64_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);
            start = address - (previous == 0xd503245f ? 4 : 0);
            slot = (address & ~0xfffUL) + (((pages ^ 0x100000) - 0x100000) << 12);
        } else if ((word & 0xffc003ff) == 0xf9400211) {
            slot += (word >> 10 & 0xfff) * 8UL;
        } else if (word == 0xd61f0220) {
            TRY(add_stub(plt, start, address + 4, slot_position(plt, slot)));
        }
        previous = word;
    }
    return STATUS_OK;
}

/* Elsewhere stubs follow a header in the order of their relocations. */
static enum status add_ordered_stubs(struct plt *plt, const GElf_Shdr *section)
{
    static const struct {
        uint16_t machine, header_bytes, stub_bytes;
    } layouts[] = {{EM_ARM, 20, 12}, {EM_ARM, 32, 16}, {EM_RISCV, 32, 16}, {EM_S390, 32, 32}};
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        uint64_t start = section->sh_addr + layouts[i].header_bytes, bytes = layouts[i].stub_bytes;
        if (layouts[i].machine != plt->file->machine ||
            section->sh_size != layouts[i].header_bytes + plt->lazy_count * bytes)
            continue;
        for (uint32_t stub = 0; stub < plt->lazy_count; stub++, start += bytes)
            TRY(add_stub(plt, start, start + bytes, stub));
    }
    return STATUS_OK;
}

enum status elf_add_plt_symbols(struct arena *arena, struct symbols *table,
                                const struct elf_file *file, const struct symbols *known)
{
    static const char *const relocations[] = {".rela.plt", ".rel.plt", ".rela.dyn", ".rel.dyn"};
    static const char *const sections[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    struct plt plt = {.arena = arena, .table = table, .file = file};
    for (size_t i = 0; i < COUNT_OF(relocations); i++)
        TRY(add_slots(&plt, relocations[i], i < 2, known));
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        GElf_Shdr section;
        if (!elf_file_find_section(file, sections[i], &section))
            continue;
        if (file->machine == EM_X86_64 || file->machine == EM_386)
            TRY(add_x86_stubs(&plt, &section, i == 1));
        else if (file->machine == EM_AARCH64)
            TRY(add_aarch64_stubs(&plt, &section));
        else if (i == 0)
            TRY(add_ordered_stubs(&plt, &section));
    }
    return STATUS_OK;
}
