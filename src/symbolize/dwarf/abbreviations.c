/* Abbreviation tables, digested so that most entries are skipped by one addition. */
#include "symbolize/dwarf/unit.h"

static inline size_t integer_bytes(const struct unit *unit, uint16_t form)
{
    enum {
        ADDRESS = 9,
        OFFSET
    };
    static const uint8_t sizes[] = {
        [DW_FORM_data1] = 1,
        [DW_FORM_ref1] = 1,
        [DW_FORM_flag] = 1,
        [DW_FORM_strx1] = 1,
        [DW_FORM_addrx1] = 1,
        [DW_FORM_data2] = 2,
        [DW_FORM_ref2] = 2,
        [DW_FORM_strx2] = 2,
        [DW_FORM_addrx2] = 2,
        [DW_FORM_strx3] = 3,
        [DW_FORM_addrx3] = 3,
        [DW_FORM_data4] = 4,
        [DW_FORM_ref4] = 4,
        [DW_FORM_ref_sup4] = 4,
        [DW_FORM_strx4] = 4,
        [DW_FORM_addrx4] = 4,
        [DW_FORM_data8] = 8,
        [DW_FORM_ref8] = 8,
        [DW_FORM_ref_sup8] = 8,
        [DW_FORM_ref_sig8] = 8,
        [DW_FORM_addr] = ADDRESS,
        [DW_FORM_ref_addr] = OFFSET,
        [DW_FORM_strp] = OFFSET,
        [DW_FORM_line_strp] = OFFSET,
        [DW_FORM_sec_offset] = OFFSET,
        [DW_FORM_strp_sup] = OFFSET,
    };
    if (form >= COUNT_OF(sizes))
        return form == DW_FORM_GNU_ref_alt || form == DW_FORM_GNU_strp_alt ? unit->offset_bytes : 0;
    if (sizes[form] == ADDRESS || (form == DW_FORM_ref_addr && unit->version == 2))
        return unit->address_bytes;
    return sizes[form] == OFFSET ? unit->offset_bytes : sizes[form];
}

size_t form_integer_bytes(const struct unit *unit, uint16_t form)
{
    return integer_bytes(unit, form);
}

static uint8_t field_for(uint64_t attribute)
{
    static const uint8_t standard[] = {
        [DW_AT_name] = FIELD_NAME,
        [DW_AT_linkage_name] = FIELD_LINKAGE_NAME,
        [DW_AT_abstract_origin] = FIELD_ORIGIN,
        [DW_AT_specification] = FIELD_ORIGIN,
        [DW_AT_sibling] = FIELD_SIBLING,
        [DW_AT_low_pc] = FIELD_LOW_PC,
        [DW_AT_high_pc] = FIELD_HIGH_PC,
        [DW_AT_ranges] = FIELD_RANGES,
        [DW_AT_decl_line] = FIELD_DECL_LINE,
        [DW_AT_call_file] = FIELD_CALL_FILE,
        [DW_AT_call_line] = FIELD_CALL_LINE,
        [DW_AT_call_column] = FIELD_CALL_COLUMN,
        [DW_AT_language] = FIELD_LANGUAGE,
        [DW_AT_stmt_list] = FIELD_STMT_LIST,
        [DW_AT_comp_dir] = FIELD_COMP_DIR,
        [DW_AT_addr_base] = FIELD_ADDR_BASE,
        [DW_AT_str_offsets_base] = FIELD_STR_OFFSETS_BASE,
        [DW_AT_rnglists_base] = FIELD_RNGLISTS_BASE,
        [DW_AT_dwo_name] = FIELD_DWO_NAME,
        [DW_AT_type] = FIELD_TYPE,
        [DW_AT_byte_size] = FIELD_BYTE_SIZE,
        [DW_AT_data_member_location] = FIELD_MEMBER_OFFSET,
        [DW_AT_location] = FIELD_LOCATION,
    };
    switch (attribute) {
    case DW_AT_MIPS_linkage_name:
        return FIELD_LINKAGE_NAME;
    case DW_AT_GNU_addr_base:
        return FIELD_ADDR_BASE;
    case DW_AT_GNU_ranges_base:
        return FIELD_GNU_RANGES_BASE;
    case DW_AT_GNU_dwo_name:
        return FIELD_DWO_NAME;
    case DW_AT_GNU_dwo_id:
        return FIELD_DWO_ID;
    default:
        return attribute < COUNT_OF(standard) ? standard[attribute] : FIELD_IGNORED;
    }
}

static enum status read_specs(struct arena *arena, struct unit *unit, struct cursor *cursor,
                              struct abbreviation *abbreviation)
{
    bool is_fixed = true;
    for (;;) {
        struct attribute_spec spec = {.field = field_for(cursor_uleb(cursor))};
        spec.form = (uint16_t)cursor_uleb(cursor);
        if (spec.form == 0)
            break;
        if (spec.form == DW_FORM_implicit_const)
            spec.constant = (int32_t)cursor_sleb(cursor);
        spec.integer_bytes = (uint8_t)integer_bytes(unit, spec.form);
        bool is_empty = spec.form == DW_FORM_implicit_const || spec.form == DW_FORM_flag_present;
        /* Without these, the work on an entry is bounded by its size. */
        if (is_empty && (spec.field == FIELD_IGNORED || abbreviation->fields >> spec.field & 1))
            continue;
        spec.is_variable = !is_empty && spec.integer_bytes == 0;
        is_fixed &= !spec.is_variable;
        abbreviation->entry_bytes += spec.integer_bytes;
        abbreviation->fields |= 1U << spec.field;
        abbreviation->spec_count++;
        TRY(ARRAY_PUSH(arena, unit->abbreviations.specs, spec));
    }
    if (!is_fixed)
        abbreviation->entry_bytes = VARIABLE_BYTES;
    return STATUS_OK;
}

enum status read_abbreviations(struct arena *arena, struct unit *unit, uint64_t last_code)
{
    struct abbreviations *table = &unit->abbreviations;
    struct cursor cursor =
        section_cursor(unit->file, unit->file->sections.abbrev, unit->abbreviations_offset);
    table->by_code.count = table->specs.count = 0;
    for (uint64_t code; cursor_left(&cursor) > 0 && (code = cursor_uleb(&cursor)) != 0;) {
        struct abbreviation added = {.code = code, .first_spec = table->specs.count};
        added.tag = (uint16_t)cursor_uleb(&cursor);
        added.has_children = cursor_u8(&cursor) != 0;
        TRY(read_specs(arena, unit, &cursor, &added));
        TRY(ARRAY_PUSH(arena, table->by_code, added));
        if (code == last_code)
            break;
    }
    TRY(damage_status(&cursor));
    return ARRAY_SORT_BY_KEY(arena, table->by_code);
}
