#include "symbolize/unwind/frame_table.h"

#include <libdwarf/libdwarf.h>

#include "base/map.h"

enum {
    COLUMNS = 128 /* libdwarf refuses an entry that names a register beyond its table */
};

/* libdwarf sees an object with this one section, so it never touches the rest of the file. */
struct frame_section {
    const struct elf_file *file;
    const char *name;
    bool is_tried;
    struct slice bytes;
    uint64_t address;
    Dwarf_Obj_Access_Interface object;
    Dwarf_Debug debug;
    Dwarf_Cie *commons;
    Dwarf_Fde *entries; /* null when the section is absent or unreadable */
    Dwarf_Signed common_count, entry_count;
};

enum {
    EH_FRAME,
    DEBUG_FRAME,
    SEPARATE_DEBUG_FRAME,
    SECTION_COUNT
};

struct frame_table {
    struct arena *arena;
    struct frame_section sections[SECTION_COUNT];
    ARRAY(const struct frame_rule *) rules;
    struct map rule_by_address;
};

static int describe_section(void *object, Dwarf_Half index, Dwarf_Obj_Access_Section *description,
                            int *error)
{
    const struct frame_section *section = object;
    *error = 0;
    *description = index == 0 ? (Dwarf_Obj_Access_Section){.name = ""}
                              : (Dwarf_Obj_Access_Section){.addr = section->address,
                                                           .type = SHT_PROGBITS,
                                                           .size = section->bytes.length,
                                                           .name = section->name};
    return DW_DLV_OK;
}

static Dwarf_Endianness byte_order(void *object)
{
    return ((struct frame_section *)object)->file->is_big_endian ? DW_OBJECT_MSB : DW_OBJECT_LSB;
}

static Dwarf_Small word_bytes(void *object)
{
    return ((struct frame_section *)object)->file->address_bytes;
}

static Dwarf_Unsigned section_count(void *object)
{
    (void)object;
    return 2;
}

static int load_section(void *object, Dwarf_Half index, Dwarf_Small **bytes, int *error)
{
    *error = 0;
    *bytes = (Dwarf_Small *)((struct frame_section *)object)->bytes.data;
    return index == 1 ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

static bool succeeded(Dwarf_Debug debug, int result, Dwarf_Error *error)
{
    if (result == DW_DLV_ERROR)
        dwarf_dealloc_error(debug, *error);
    return result == DW_DLV_OK;
}

static void parse_section(struct frame_section *section, bool is_eh_frame)
{
    static const Dwarf_Obj_Access_Methods methods = {describe_section, byte_order,    word_bytes,
                                                     word_bytes,       section_count, load_section};
    section->is_tried = true;
    section->bytes = elf_file_section(section->file, section->name);
    GElf_Shdr header;
    if (elf_file_find_section(section->file, section->name, &header))
        section->address = header.sh_addr;
    section->object = (Dwarf_Obj_Access_Interface){section, &methods};
    Dwarf_Error error = NULL;
    if (section->bytes.length == 0 ||
        !succeeded(NULL, dwarf_object_init(&section->object, NULL, NULL, &section->debug, &error),
                   &error))
        return;
    dwarf_set_frame_rule_table_size(section->debug, COLUMNS);
    dwarf_set_frame_rule_initial_value(section->debug, DW_FRAME_SAME_VAL);
    dwarf_set_frame_cfa_value(section->debug, DW_FRAME_CFA_COL3);
    int result = (is_eh_frame ? dwarf_get_fde_list_eh : dwarf_get_fde_list)(
        section->debug, &section->commons, &section->common_count, &section->entries,
        &section->entry_count, &error);
    if (!succeeded(section->debug, result, &error))
        section->entries = NULL;
}

enum status frame_table_open(struct arena *arena, const struct elf_file *file,
                             const struct elf_file *debug_file, struct frame_table **table)
{
    TRY(ARENA_NEW(arena, *table, 1));
    (*table)->arena = arena;
    (*table)->sections[EH_FRAME] = (struct frame_section){file, ".eh_frame"};
    (*table)->sections[DEBUG_FRAME] = (struct frame_section){file, ".debug_frame"};
    (*table)->sections[SEPARATE_DEBUG_FRAME] = (struct frame_section){debug_file, ".debug_frame"};
    return STATUS_OK;
}

void frame_table_close(struct frame_table *table)
{
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        struct frame_section *section = &table->sections[i];
        Dwarf_Error error = NULL;
        if (section->entries)
            dwarf_fde_cie_list_dealloc(section->debug, section->commons, section->common_count,
                                       section->entries, section->entry_count);
        if (section->debug)
            dwarf_object_finish(section->debug, &error);
        *section = (struct frame_section){0};
    }
}

/* libdwarf does not check that an expression ends inside the section. */
static struct slice expression_of(const struct frame_section *section,
                                  const Dwarf_Regtable_Entry3 *column)
{
    size_t offset = (uintptr_t)column->dw_block_ptr - (uintptr_t)section->bytes.data;
    return slice_head(slice_skip(section->bytes, offset), column->dw_offset_or_block_len);
}

static struct recovery recovery_of(const struct frame_section *section,
                                   const Dwarf_Regtable_Entry3 *column, uint16_t target)
{
    struct recovery how = {.target = target, .offset = (int64_t)column->dw_offset_or_block_len};
    if (column->dw_value_type == DW_EXPR_VAL_OFFSET) {
        how.kind = RECOVER_OFFSET;
    } else if (column->dw_value_type != DW_EXPR_OFFSET) {
        bool is_address = column->dw_value_type == DW_EXPR_EXPRESSION;
        how.kind = is_address ? RECOVER_AT_EXPRESSION : RECOVER_EXPRESSION;
        how.expression = expression_of(section, column);
    } else if (column->dw_offset_relevant) {
        how.kind = RECOVER_AT_OFFSET;
    } else if (column->dw_regnum != DW_FRAME_UNDEFINED_VAL) {
        how.kind = RECOVER_REGISTER;
        how.base = column->dw_regnum == DW_FRAME_SAME_VAL ? target : column->dw_regnum;
        how.offset = 0;
    }
    return how;
}

static struct recovery frame_address_of(const struct frame_section *section,
                                        const Dwarf_Regtable_Entry3 *column)
{
    if (column->dw_value_type != DW_EXPR_OFFSET)
        return (struct recovery){RECOVER_EXPRESSION, .expression = expression_of(section, column)};
    return (struct recovery){RECOVER_REGISTER, .base = column->dw_regnum,
                             .offset = (int64_t)column->dw_offset_or_block_len};
}

struct row {
    Dwarf_Regtable3 table;
    Dwarf_Regtable_Entry3 columns[COLUMNS];
    Dwarf_Half return_column;
    char *augmentation;
};

static bool read_row(const struct frame_section *section, uint64_t address, struct row *row)
{
    Dwarf_Debug debug = section->debug;
    Dwarf_Error error = NULL;
    Dwarf_Fde entry;
    Dwarf_Cie common;
    Dwarf_Addr low, high;
    Dwarf_Unsigned length;
    row->table = (Dwarf_Regtable3){.rt3_reg_table_size = COLUMNS, .rt3_rules = row->columns};
    return section->entries &&
           succeeded(debug,
                     dwarf_get_fde_at_pc(section->entries, address, &entry, &low, &high, &error),
                     &error) &&
           succeeded(debug, dwarf_get_cie_of_fde(entry, &common, &error), &error) &&
           succeeded(debug,
                     dwarf_get_cie_info(common, &length, NULL, &row->augmentation, NULL, NULL,
                                        &row->return_column, NULL, NULL, &error),
                     &error) &&
           succeeded(debug,
                     dwarf_get_fde_info_for_all_regs3(entry, address, &row->table, &low, &error),
                     &error) &&
           row->return_column < COLUMNS;
}

static enum status make_rule(struct arena *arena, const struct frame_section *section,
                             const struct row *row, const struct frame_rule **made)
{
    struct recovery saved[MACHINE_REGISTERS_MAX];
    uint32_t count = 0;
    for (unsigned number = 0; number < MACHINE_REGISTERS_MAX; number++) {
        saved[count] = recovery_of(section, &row->columns[number], (uint16_t)number);
        count += saved[count].kind != RECOVER_REGISTER || saved[count].base != number;
    }
    struct frame_rule *rule = arena_allocate(arena, 1, sizeof *rule + count * sizeof *saved);
    if (!rule)
        return STATUS_LIMIT;
    rule->frame_address = frame_address_of(section, &row->table.rt3_cfa_rule);
    rule->return_address =
        recovery_of(section, &row->columns[row->return_column], row->return_column);
    rule->is_signal_frame = slice_contains(slice_of(row->augmentation), "S");
    rule->saved_count = count;
    memcpy(rule->saved, saved, count * sizeof *saved);
    *made = rule;
    return STATUS_OK;
}

enum status frame_table_find(struct frame_table *table, uint64_t address,
                             const struct frame_rule **rule)
{
    uint64_t known;
    if (map_get(&table->rule_by_address, address, &known)) {
        *rule = table->rules.items[known];
        return STATUS_OK;
    }
    *rule = NULL;
    for (size_t i = 0; i < SECTION_COUNT && !*rule; i++) {
        struct frame_section *section = &table->sections[i];
        struct row row;
        if (section->file && !section->is_tried)
            parse_section(section, i == EH_FRAME);
        if (read_row(section, address, &row))
            TRY(make_rule(table->arena, section, &row, rule));
    }
    TRY(map_put(table->arena, &table->rule_by_address, address, table->rules.count));
    return ARRAY_PUSH(table->arena, table->rules, *rule);
}
