/* The address ranges of an entry: a low and high pc, or a list in either of two encodings. */
#include "symbolize/dwarf/unit.h"

struct collector {
    struct arena *arena;
    const struct unit *unit;
    uint32_t id;
    span_array *spans;
};

static enum status add_range(const struct collector *to, uint64_t start, uint64_t end)
{
    if (start >= end || is_dead_address(to->unit->address_bytes, start))
        return STATUS_OK;
    return ARRAY_PUSH(to->arena, *to->spans, (struct span){start, end, to->id});
}

static enum status add_pairs(const struct collector *to, uint64_t offset)
{
    const struct unit *unit = to->unit;
    struct cursor cursor =
        section_cursor(unit->file, unit->file->sections.ranges, unit->ranges_base + offset);
    uint64_t base = unit->base_address;
    bool is_dead = false;
    for (;;) {
        uint64_t start = cursor_uint(&cursor, unit->address_bytes);
        uint64_t end = cursor_uint(&cursor, unit->address_bytes);
        if (start == 0 && end == 0)
            return damage_status(&cursor);
        if (start == UINT64_MAX >> (64 - 8 * unit->address_bytes))
            is_dead = is_dead_address(unit->address_bytes, base = end) && base != 0;
        else if (!is_dead)
            TRY(add_range(to, base + start, base + end));
    }
}

static uint64_t take_address(const struct unit *unit, struct cursor *cursor, bool is_indexed)
{
    if (!is_indexed)
        return cursor_uint(cursor, unit->address_bytes);
    return attribute_address(unit, (struct attribute){DW_FORM_addrx, cursor_uleb(cursor)});
}

static enum status add_list(const struct collector *to, struct attribute list)
{
    const struct unit *unit = to->unit;
    struct cursor cursor = section_cursor(unit->file, unit->file->sections.rnglists, 0);
    if (list.form == DW_FORM_rnglistx) {
        cursor_seek(&cursor, unit->rnglists_base + list.value * unit->offset_bytes);
        list.value = unit->rnglists_base + cursor_uint(&cursor, unit->offset_bytes);
    }
    cursor_seek(&cursor, list.value);
    uint64_t base = unit->base_address;
    bool is_dead = base != 0 && is_dead_address(unit->address_bytes, base);
    for (uint8_t kind; (kind = cursor_u8(&cursor)) != DW_RLE_end_of_list;) {
        bool is_indexed = kind <= DW_RLE_startx_length;
        if (kind > DW_RLE_start_length)
            return STATUS_INPUT;
        uint64_t start = kind == DW_RLE_offset_pair ? cursor_uleb(&cursor)
                                                    : take_address(unit, &cursor, is_indexed);
        if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            is_dead = is_dead_address(unit->address_bytes, base = start);
        } else if (kind == DW_RLE_offset_pair) {
            uint64_t end = cursor_uleb(&cursor);
            TRY(is_dead ? STATUS_OK : add_range(to, base + start, base + end));
        } else if (kind == DW_RLE_start_length || kind == DW_RLE_startx_length) {
            TRY(add_range(to, start, start + cursor_uleb(&cursor)));
        } else {
            TRY(add_range(to, start, take_address(unit, &cursor, is_indexed)));
        }
    }
    return damage_status(&cursor);
}

static bool is_address_form(uint16_t form)
{
    return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

enum status add_entry_ranges(struct arena *arena, const struct unit *unit,
                             const struct entry *entry, uint32_t id, span_array *spans)
{
    struct collector to = {arena, unit, id, spans};
    if (entry_has(entry, FIELD_RANGES))
        return unit->version >= 5 ? add_list(&to, entry_attribute(entry, FIELD_RANGES))
                                  : add_pairs(&to, entry_value(entry, FIELD_RANGES));
    if (!entry_has(entry, FIELD_LOW_PC) || !entry_has(entry, FIELD_HIGH_PC))
        return STATUS_OK;
    uint64_t start = attribute_address(unit, entry_attribute(entry, FIELD_LOW_PC));
    struct attribute high = entry_attribute(entry, FIELD_HIGH_PC);
    return add_range(&to, start,
                     is_address_form(high.form) ? attribute_address(unit, high)
                                                : start + high.value);
}
