/* Finds Go's pclntab without symbols, through the runtime's module data that points at it. */
#include "symbolize/elf/symbols.h"

bool elf_is_go_program(const struct elf_file *file)
{
    return elf_file_find_section(file, ".go.buildinfo", NULL) ||
           elf_file_find_section(file, ".gopclntab", NULL);
}

/* A linker may leave the pointers of a relocatable program in its relocations alone. */
static struct cursor relocations_of(const struct elf_file *file)
{
    return elf_cursor(file, elf_file_section(file, ".rela.dyn"));
}

static uint64_t take_relocation(const struct elf_file *file, struct cursor *relocations,
                                uint64_t *target)
{
    uint64_t place = cursor_uint(relocations, file->address_bytes);
    cursor_skip(relocations, file->address_bytes);
    *target = cursor_uint(relocations, file->address_bytes);
    return place;
}

static uint64_t module_field(const struct elf_file *file, uint64_t module, size_t position)
{
    uint64_t place = module + position * file->address_bytes, target;
    struct cursor stored = elf_cursor(file, elf_file_bytes_at(file, place));
    uint64_t value = cursor_uint(&stored, file->address_bytes);
    for (struct cursor all = relocations_of(file); value == 0 && cursor_left(&all) > 0;)
        if (take_relocation(file, &all, &target) == place)
            value = target;
    return value;
}

struct search {
    const struct elf_file *file;
    struct go_table table;
    uint64_t table_address;
    uint64_t text_start;
    unsigned tries_left; /* each may read every relocation */
};

static bool try_module(struct search *search, uint64_t module)
{
    const struct elf_file *file = search->file;
    const char *start = elf_file_bytes_at(file, search->table_address).data;
    if (search->tries_left == 0)
        return false;
    search->tries_left--;
    if (module_field(file, module, 1) - search->table_address !=
        (uint64_t)(search->table.names.data - start))
        return false;
    search->text_start = module_field(file, module, GO_MODULE_TEXT);
    search->table.function_data = elf_file_bytes_at(
        file, module_field(file, module, go_module_function_data(&search->table)));
    return true;
}

static bool find_module(struct search *search)
{
    static const char *const homes[] = {".go.module", ".noptrdata", ".data"};
    const struct elf_file *file = search->file;
    GElf_Shdr section;
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        if (!elf_file_find_section(file, homes[i], &section))
            continue;
        struct cursor data = elf_cursor(file, elf_file_stored_bytes(file, &section));
        for (uint64_t at = section.sh_addr; cursor_left(&data) > 0; at += file->address_bytes)
            if (cursor_uint(&data, file->address_bytes) == search->table_address &&
                try_module(search, at))
                return true;
    }
    for (struct cursor all = relocations_of(file); cursor_left(&all) > 0;) {
        uint64_t target, place = take_relocation(file, &all, &target);
        if (target == search->table_address && try_module(search, place))
            return true;
    }
    return false;
}

/* An external linker merges the table into a larger section, so each is searched. */
bool elf_find_go_table(const struct elf_file *file, struct go_table *table, uint64_t *text_start)
{
    static const char *const homes[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    struct search search = {.file = file, .tries_left = 16};
    unsigned tables_left = 16;
    GElf_Shdr section;
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        if (!elf_file_find_section(file, homes[i], &section))
            continue;
        struct slice bytes = slice_head(elf_file_bytes_at(file, section.sh_addr), section.sh_size);
        for (size_t at = 0; at < bytes.length && tables_left > 0; at += 4) {
            search.table_address = section.sh_addr + at;
            if (!go_table_open(&search.table, slice_skip(bytes, at)))
                continue;
            tables_left--;
            if (find_module(&search)) {
                *table = search.table;
                *text_start = search.text_start;
                return true;
            }
        }
    }
    return false;
}
