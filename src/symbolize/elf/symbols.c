#include "symbolize/elf/symbols.h"

struct elf_symbol {
    uint64_t start;
    uint64_t end; /* for a symbol without a size, its section's end */
    const char *name;
    bool is_sized;
    uint8_t binding_rank;
};

static enum status add_symbol(struct arena *arena, struct elf_symbols *table, Elf *elf,
                              const GElf_Sym *symbol, const char *name)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    unsigned binding = GELF_ST_BIND(symbol->st_info);
    GElf_Shdr section;
    if (!name || !*name || *name == '$' ||
        (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return STATUS_OK;
    struct slice plain, version;
    if (slice_cut(slice_of(name), '@', &plain, &version))
        TRY(arena_copy(arena, plain, &plain));
    struct elf_symbol added = {
        .start = symbol->st_value,
        .end = symbol->st_size ? symbol->st_value + symbol->st_size
                               : section.sh_addr + section.sh_size,
        .name = plain.data,
        .is_sized = symbol->st_size > 0,
        .binding_rank = binding == STB_GLOBAL ? 2 : binding == STB_WEAK,
    };
    return added.end > added.start ? ARRAY_PUSH(arena, table->symbols, added) : STATUS_OK;
}

enum status elf_symbols_add(struct arena *arena, struct elf_symbols *table,
                            const struct elf_file *file)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            TRY(add_symbol(arena, table, file->elf, &symbol,
                           elf_strptr(file->elf, header.sh_link, symbol.st_name)));
    }
    return STATUS_OK;
}

/* Of several names for one address: sized, then global before weak before local, then the one
 * with fewer leading underscores, then the first in byte order. */
static bool is_better(const struct elf_symbol *a, const struct elf_symbol *b)
{
    if (a->is_sized != b->is_sized)
        return a->is_sized;
    if (a->binding_rank != b->binding_rank)
        return a->binding_rank > b->binding_rank;
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    return strcmp(a->name, b->name) < 0;
}

enum status elf_symbols_finish(struct arena *arena, struct elf_symbols *table)
{
    TRY(ARRAY_SORT_BY_KEY(arena, table->symbols));
    const struct elf_symbol *symbols = table->symbols.items;
    uint64_t sized_until = 0;
    for (uint32_t next = 0; next < table->symbols.count;) {
        uint32_t best = next;
        for (; next < table->symbols.count && symbols[next].start == symbols[best].start; next++)
            best = is_better(&symbols[next], &symbols[best]) ? next : best;
        struct span span = {symbols[best].start, symbols[best].end, best};
        if (symbols[best].is_sized)
            sized_until = MAX(sized_until, span.end);
        else if (span.start < sized_until)
            continue; /* a label inside a function */
        else if (next < table->symbols.count)
            span.end = MIN(span.end, symbols[next].start);
        TRY(ARRAY_PUSH(arena, table->spans, span));
    }
    return spans_flatten(arena, &table->spans);
}

const char *elf_symbols_find(const struct elf_symbols *table, uint64_t address, uint64_t *start)
{
    uint32_t id;
    if (!spans_find(&table->spans, address, &id))
        return NULL;
    *start = table->symbols.items[id].start;
    return table->symbols.items[id].name;
}
