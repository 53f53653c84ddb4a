/* Attribute forms and entries. */
#include "symbolize/dwarf/unit.h"

struct cursor take_length_prefixed(struct cursor *cursor, uint8_t *offset_bytes)
{
    uint64_t length = cursor_u32(cursor);
    *offset_bytes = length == UINT32_MAX ? 8 : 4;
    return cursor_part(cursor, length == UINT32_MAX ? cursor_u64(cursor) : length);
}

/* One wide load and a mask are far cheaper than a copy whose length varies. */
static inline uint64_t take_integer(struct cursor *cursor, size_t bytes)
{
    uint64_t word;
    if (cursor->is_big_endian || cursor_left(cursor) < sizeof word)
        return cursor_uint(cursor, bytes);
    memcpy(&word, cursor->at, sizeof word);
    cursor->at += bytes;
    return word & UINT64_MAX >> (64 - 8 * bytes);
}

struct attribute read_attribute(const struct unit *unit, struct cursor *cursor, uint16_t form)
{
    while (form == DW_FORM_indirect)
        form = (uint16_t)cursor_uleb(cursor);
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
        cursor_skip(cursor, cursor_u8(cursor));
        break;
    case DW_FORM_block2:
        cursor_skip(cursor, cursor_u16(cursor));
        break;
    case DW_FORM_block4:
        cursor_skip(cursor, cursor_u32(cursor));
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
    default: /* an unknown form has no size, which fails the cursor */
        attribute.value = cursor_uint(cursor, form_integer_bytes(unit, form));
    }
    return attribute;
}

/* Reads attributes up to the first whose size varies, and yields their number. The cursor is
 * little-endian, and has eight bytes for each. */
static inline uint32_t read_plain_attributes(const struct attribute_spec *specs, uint32_t count,
                                             struct cursor *cursor, struct entry *entry)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX};
    const uint8_t *at = cursor->at;
    uint32_t i = 0;
    for (; i < count && !specs[i].is_variable; i++) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        at += specs[i].integer_bytes;
        entry->forms[specs[i].field] = specs[i].form;
        entry->values[specs[i].field] =
            (word & masks[specs[i].integer_bytes]) | (uint64_t)specs[i].constant;
    }
    cursor->at = at;
    return i;
}

void read_entry(const struct unit *unit, const struct abbreviation *abbreviation,
                struct cursor *cursor, struct entry *entry)
{
    entry->fields = abbreviation->fields;
    uint32_t i = 0;
    if (abbreviation->spec_count > 0 && !cursor->is_big_endian &&
        cursor_left(cursor) / sizeof(uint64_t) >= abbreviation->spec_count)
        i = read_plain_attributes(unit->abbreviations.specs.items + abbreviation->first_spec,
                                  abbreviation->spec_count, cursor, entry);
    for (; i < abbreviation->spec_count; i++) {
        struct attribute_spec spec = unit->abbreviations.specs.items[abbreviation->first_spec + i];
        struct attribute attribute = {spec.form, (uint64_t)spec.constant};
        if (spec.integer_bytes > 0)
            attribute.value = take_integer(cursor, spec.integer_bytes);
        else if (spec.form != DW_FORM_implicit_const)
            attribute = read_attribute(unit, cursor, spec.form);
        entry->forms[spec.field] = attribute.form;
        entry->values[spec.field] = attribute.value;
    }
}

void skip_entry(const struct unit *unit, const struct abbreviation *abbreviation,
                struct cursor *cursor)
{
    size_t pending_bytes = 0;
    for (uint32_t i = 0; i < abbreviation->spec_count; i++) {
        struct attribute_spec spec = unit->abbreviations.specs.items[abbreviation->first_spec + i];
        pending_bytes += spec.integer_bytes;
        if (spec.integer_bytes == 0) {
            cursor_skip(cursor, pending_bytes);
            pending_bytes = 0;
            read_attribute(unit, cursor, spec.form);
        }
    }
    cursor_skip(cursor, pending_bytes);
}

static uint64_t read_indexed(const struct unit *unit, struct slice section, uint64_t base,
                             uint64_t index, size_t bytes)
{
    struct cursor cursor = section_cursor(unit->file, section, base + index * bytes);
    return take_integer(&cursor, bytes);
}

struct slice attribute_string(const struct unit *unit, struct attribute attribute)
{
    const struct dwarf_file *file = unit->file;
    struct slice section = file->sections.str;
    switch (attribute.form) {
    case DW_FORM_strp:
        break;
    case DW_FORM_string:
        section = file->sections.info;
        break;
    case DW_FORM_line_strp:
        section = file->sections.line_str;
        break;
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        section = file->alternate ? file->alternate->sections.str : SLICE("");
        break;
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        if (unit->str_offsets_base + attribute.value * unit->offset_bytes >=
            file->sections.str_offsets.length)
            return SLICE("");
        attribute.value = read_indexed(unit, file->sections.str_offsets, unit->str_offsets_base,
                                       attribute.value, unit->offset_bytes);
        break;
    default:
        return SLICE("");
    }
    struct cursor cursor = section_cursor(file, section, attribute.value);
    return cursor_string(&cursor);
}

struct slice entry_string(const struct unit *unit, const struct entry *entry, enum field field)
{
    return attribute_string(unit, entry_attribute(entry, field));
}

uint64_t attribute_address(const struct unit *unit, struct attribute attribute)
{
    if (attribute.form == DW_FORM_addr || attribute.form == 0)
        return attribute.value;
    return read_indexed(unit, unit->file->sections.addr, unit->addr_base, attribute.value,
                        unit->address_bytes);
}
