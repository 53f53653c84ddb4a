#include "symbolize/unwind/frame_table.h"

#include "base/map.h"
#include "base/sort.h"

struct frame_section {
    const struct elf_file *file; /* null once the section is indexed, and when there is none */
    const char *name;
    struct cfi_section cfi;
    ARRAY(struct cfi_entry) entries; /* by start */
};

struct frame_table {
    struct arena *arena;
    struct frame_section sections[3];
    ARRAY(const struct frame_rule *) rules;
    struct map rule_by_address;
};

enum status frame_table_open(struct arena *arena, const struct elf_file *file,
                             const struct elf_file *debug_file, struct frame_table **table)
{
    TRY(ARENA_NEW(arena, *table, 1));
    **table = (struct frame_table){arena,
                                   {{file, ".eh_frame", .cfi.is_eh_frame = true},
                                    {file, ".debug_frame"},
                                    {debug_file, ".debug_frame"}}};
    return STATUS_OK;
}

static enum status index_section(struct arena *arena, struct frame_section *section)
{
    const struct elf_file *file = section->file;
    GElf_Shdr header;
    section->file = NULL;
    if (!file || !elf_file_find_section(file, section->name, &header))
        return STATUS_OK;
    struct slice bytes;
    enum status status =
        elf_file_sections(file, &(struct section_request){section->name, &bytes}, 1, 1);
    if (status != STATUS_OK)
        return status == STATUS_INPUT ? STATUS_OK : status;
    section->cfi = (struct cfi_section){bytes, header.sh_addr, file->address_bytes,
                                        section->cfi.is_eh_frame, file->is_big_endian};
    struct cfi_entry entry;
    for (uint64_t offset = 0; cfi_next_entry(&section->cfi, &offset, &entry);)
        if (entry.limit > entry.start)
            TRY(ARRAY_PUSH(arena, section->entries, entry));
    return ARRAY_SORT_BY_KEY(arena, section->entries);
}

enum status frame_table_find(struct frame_table *table, uint64_t address,
                             const struct frame_rule **rule)
{
    uint64_t known;
    if (map_get(&table->rule_by_address, address, &known)) {
        *rule = table->rules.items[known];
        return STATUS_OK;
    }
    struct frame_rule found, *kept = NULL;
    for (size_t i = 0; i < COUNT_OF(table->sections) && !kept; i++) {
        struct frame_section *section = &table->sections[i];
        TRY(index_section(table->arena, section));
        size_t after = ARRAY_COUNT_UP_TO(section->entries, address);
        if (after == 0 || !cfi_read_rule(&section->cfi, section->entries.items[after - 1].offset,
                                         address, &found))
            continue;
        /* Most of `saved` is unused, and is not kept. */
        size_t used_bytes =
            offsetof(struct frame_rule, saved) + found.saved_count * sizeof *found.saved;
        if (!(kept = arena_allocate(table->arena, 1, used_bytes)))
            return STATUS_LIMIT;
        memcpy(kept, &found, used_bytes);
    }
    TRY(map_put(table->arena, &table->rule_by_address, address, table->rules.count));
    return ARRAY_PUSH(table->arena, table->rules, *rule = kept);
}

enum status frame_table_find_entry(struct frame_table *table, uint64_t address,
                                   struct cfi_entry *entry)
{
    *entry = (struct cfi_entry){0};
    for (size_t i = 0; i < COUNT_OF(table->sections) && entry->limit == 0; i++) {
        struct frame_section *section = &table->sections[i];
        TRY(index_section(table->arena, section));
        size_t after = ARRAY_COUNT_UP_TO(section->entries, address);
        if (after > 0 && address < section->entries.items[after - 1].limit)
            *entry = section->entries.items[after - 1];
    }
    return STATUS_OK;
}
