/* Abbreviations, attribute forms and entries. */
#include "symbolize/dwarf/unit.h"

struct cursor take_length_prefixed(struct cursor *cursor, uint8_t *offset_bytes)
{
    uint64_t length = cursor_u32(cursor);
    *offset_bytes = length == UINT32_MAX ? 8 : 4;
    return cursor_part(cursor, length == UINT32_MAX ? cursor_u64(cursor) : length);
}

static enum status parse_abbreviations(struct arena *arena, struct cursor *cursor,
                                       struct abbreviations *table)
{
    for (uint64_t code; (code = cursor_uleb(cursor)) != 0;) {
        struct abbreviation added = {.code = code, .first_spec = table->specs.count};
        added.tag = (uint16_t)cursor_uleb(cursor);
        added.has_children = cursor_u8(cursor) != 0;
        for (;; added.spec_count++) {
            struct attribute_spec spec = {.name = (uint16_t)cursor_uleb(cursor)};
            spec.form = (uint16_t)cursor_uleb(cursor);
            if (spec.form == 0)
                break;
            if (spec.form == DW_FORM_implicit_const)
                spec.constant = cursor_sleb(cursor);
            TRY(ARRAY_PUSH(arena, table->specs, spec));
        }
        TRY(ARRAY_PUSH(arena, table->by_code, added));
    }
    TRY(damage_status(cursor));
    return ARRAY_SORT_BY_KEY(arena, table->by_code);
}

enum status load_abbreviations(struct dwarf *dwarf, uint64_t offset,
                               const struct abbreviations **table)
{
    uint64_t known;
    if (!map_get(&dwarf->abbreviation_offsets, offset, &known)) {
        struct abbreviations *parsed;
        struct cursor cursor = section_cursor(dwarf, dwarf->sections.abbrev, offset);
        TRY(ARENA_NEW(dwarf->arena, parsed, 1));
        TRY(parse_abbreviations(dwarf->arena, &cursor, parsed));
        known = dwarf->abbreviation_tables.count;
        TRY(ARRAY_PUSH(dwarf->arena, dwarf->abbreviation_tables, parsed));
        TRY(map_put(dwarf->arena, &dwarf->abbreviation_offsets, offset, known));
    }
    *table = dwarf->abbreviation_tables.items[known];
    return STATUS_OK;
}

/* The size of a form that is a plain integer, or 0. */
static size_t integer_bytes(const struct unit *unit, uint16_t form)
{
    switch (form) {
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_addr:
        return unit->address_bytes;
    case DW_FORM_ref_addr:
        return unit->version == 2 ? unit->address_bytes : unit->offset_bytes;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return unit->offset_bytes;
    default:
        return 0;
    }
}

struct attribute read_attribute(const struct unit *unit, struct cursor *cursor, uint16_t form)
{
    while (form == DW_FORM_indirect)
        form = (uint16_t)cursor_uleb(cursor);
    size_t bytes = integer_bytes(unit, form);
    if (bytes > 0)
        return (struct attribute){form, cursor_uint(cursor, bytes)};
    struct attribute attribute = {form, cursor_offset(cursor)};
    switch (form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        attribute.value = cursor_uleb(cursor);
        break;
    case DW_FORM_sdata:
        attribute.value = (uint64_t)cursor_sleb(cursor);
        break;
    case DW_FORM_string:
        cursor_string(cursor);
        break;
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
        cursor_skip(cursor, cursor_uint(cursor, form == DW_FORM_block1   ? 1
                                                : form == DW_FORM_block2 ? 2
                                                                         : 4));
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_skip(cursor, cursor_uleb(cursor));
        break;
    case DW_FORM_data16:
        cursor_skip(cursor, 16);
        break;
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        break;
    default:
        cursor_fail(cursor);
    }
    return attribute;
}

static struct attribute *field_for(struct entry *entry, uint16_t name)
{
    switch (name) {
    case DW_AT_name:
        return &entry->name;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return &entry->linkage_name;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return &entry->origin;
    case DW_AT_low_pc:
        return &entry->low_pc;
    case DW_AT_high_pc:
        return &entry->high_pc;
    case DW_AT_ranges:
        return &entry->ranges;
    case DW_AT_decl_line:
        return &entry->decl_line;
    case DW_AT_call_file:
        return &entry->call_file;
    case DW_AT_call_line:
        return &entry->call_line;
    case DW_AT_call_column:
        return &entry->call_column;
    case DW_AT_stmt_list:
        return &entry->stmt_list;
    case DW_AT_comp_dir:
        return &entry->comp_dir;
    case DW_AT_addr_base:
        return &entry->addr_base;
    case DW_AT_str_offsets_base:
        return &entry->str_offsets_base;
    case DW_AT_rnglists_base:
        return &entry->rnglists_base;
    default:
        return NULL;
    }
}

void read_entry(const struct unit *unit, struct cursor *cursor, struct entry *entry)
{
    *entry = (struct entry){0};
    uint64_t code = cursor_uleb(cursor);
    if (code == 0)
        return;
    const struct abbreviations *table = unit->abbreviations;
    size_t after = ARRAY_COUNT_UP_TO(table->by_code, code);
    if (after == 0 || table->by_code.items[after - 1].code != code) {
        cursor_fail(cursor);
        return;
    }
    const struct abbreviation *abbreviation = &table->by_code.items[after - 1];
    entry->tag = abbreviation->tag;
    entry->has_children = abbreviation->has_children;
    for (uint32_t i = 0; i < abbreviation->spec_count; i++) {
        const struct attribute_spec *spec = &table->specs.items[abbreviation->first_spec + i];
        struct attribute attribute = read_attribute(unit, cursor, spec->form);
        if (spec->form == DW_FORM_implicit_const)
            attribute.value = (uint64_t)spec->constant;
        struct attribute *field = field_for(entry, spec->name);
        if (field)
            *field = attribute;
    }
}

struct cursor unit_cursor(const struct dwarf *dwarf, const struct unit *unit, uint64_t offset)
{
    return section_cursor(dwarf, slice_head(dwarf->sections.info, unit->end_offset), offset);
}

static uint64_t read_indexed(const struct dwarf *dwarf, struct slice section, uint64_t base,
                             uint64_t index, size_t bytes)
{
    struct cursor cursor = section_cursor(dwarf, section, base + index * bytes);
    return cursor_uint(&cursor, bytes);
}

struct slice attribute_string(const struct dwarf *dwarf, const struct unit *unit,
                              struct attribute attribute)
{
    const struct dwarf_sections *sections = &dwarf->sections;
    struct slice section = sections->str;
    switch (attribute.form) {
    case DW_FORM_strp:
        break;
    case DW_FORM_string:
        section = sections->info;
        break;
    case DW_FORM_line_strp:
        section = sections->line_str;
        break;
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
        attribute.value =
            read_indexed(dwarf, sections->str_offsets, unit->root.str_offsets_base.value,
                         attribute.value, unit->offset_bytes);
        break;
    default:
        return SLICE("");
    }
    struct cursor cursor = section_cursor(dwarf, section, attribute.value);
    return cursor_string(&cursor);
}

uint64_t attribute_address(const struct dwarf *dwarf, const struct unit *unit,
                           struct attribute attribute)
{
    if (attribute.form == DW_FORM_addr || attribute.form == 0)
        return attribute.value;
    return read_indexed(dwarf, dwarf->sections.addr, unit->root.addr_base.value, attribute.value,
                        unit->address_bytes);
}
