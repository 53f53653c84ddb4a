#include "symbolize/elf/symbols.h"

#include <errno.h>

#include "io/shortage.h"

enum {
    VERSION_HIDDEN = 0x8000
};

static enum status add_symbol(struct arena *arena, struct symbols *table,
                              const struct elf_file *file, const GElf_Sym *symbol, size_t names,
                              bool is_hidden_version)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    unsigned binding = GELF_ST_BIND(symbol->st_info);
    GElf_Shdr section;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        !gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return STATUS_OK;
    /* Arm and RISC-V mark kinds of instructions with "$" names, and Thumb code with bit 0. */
    const char *name = elf_strptr(file->elf, names, symbol->st_name);
    if (!name || !*name || *name == '$')
        return STATUS_OK;
    uint64_t start = file->machine == EM_ARM ? symbol->st_value & ~1UL : symbol->st_value;
    const char *version = strchr(name, '@');
    struct slice plain = {name};
    if (version && strcmp(version, "@plt") != 0)
        TRY(arena_copy(arena, slice_between(name, version), &plain));
    struct symbol added = {
        .start = start,
        .end = symbol->st_size ? start + symbol->st_size : section.sh_addr + section.sh_size,
        .name = plain.data,
        .is_sized = symbol->st_size > 0,
        .is_retired = is_hidden_version || (plain.data != name && version[1] != '@'),
        .binding = binding == STB_LOCAL  ? BINDING_LOCAL
                   : binding == STB_WEAK ? BINDING_WEAK
                                         : BINDING_GLOBAL,
    };
    return added.end > added.start ? ARRAY_PUSH(arena, table->all, added) : STATUS_OK;
}

/* The version of each dynamic symbol, or null. A full table has them in its names. */
static Elf_Data *find_versions(const struct elf_file *file)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_versym)
            return elf_getdata(section, NULL);
    return NULL;
}

enum status elf_add_symbols(struct arena *arena, struct symbols *table, const struct elf_file *file)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        errno = 0;
        Elf_Data *data = elf_getdata(section, NULL);
        Elf_Data *versions = header.sh_type == SHT_DYNSYM ? find_versions(file) : NULL;
        if (!(data && versions) && errno == ENOMEM)
            return fail_for_memory("libelf");
        GElf_Sym symbol;
        GElf_Versym version;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            TRY(add_symbol(arena, table, file, &symbol, header.sh_link,
                           gelf_getversym(versions, i, &version) && (version & VERSION_HIDDEN)));
    }
    return STATUS_OK;
}
