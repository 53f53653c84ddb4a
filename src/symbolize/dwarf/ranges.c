/* The address ranges of an entry: a low and high pc, or a list in either of two encodings. */
#include "symbolize/dwarf/unit.h"

struct collector {
    const struct dwarf *dwarf;
    const struct unit *unit;
    uint32_t id;
    span_array *spans;
};

static enum status add_range(const struct collector *to, uint64_t start, uint64_t end)
{
    if (start >= end || is_dead_address(to->unit, start))
        return STATUS_OK;
    return ARRAY_PUSH(to->dwarf->arena, *to->spans, (struct span){start, end, to->id});
}

static enum status add_pairs(const struct collector *to, uint64_t offset)
{
    const struct unit *unit = to->unit;
    struct cursor cursor = section_cursor(to->dwarf, to->dwarf->sections.ranges, offset);
    uint64_t base = unit->base_address;
    bool is_dead = false;
    for (;;) {
        uint64_t start = cursor_uint(&cursor, unit->address_bytes);
        uint64_t end = cursor_uint(&cursor, unit->address_bytes);
        if (start == 0 && end == 0)
            return damage_status(&cursor);
        if (start == UINT64_MAX >> (64 - 8 * unit->address_bytes))
            is_dead = is_dead_address(unit, base = end) && base != 0;
        else if (!is_dead)
            TRY(add_range(to, base + start, base + end));
    }
}

static uint64_t take_address(const struct collector *to, struct cursor *cursor, bool is_indexed)
{
    if (!is_indexed)
        return cursor_uint(cursor, to->unit->address_bytes);
    return attribute_address(to->dwarf, to->unit,
                             (struct attribute){DW_FORM_addrx, cursor_uleb(cursor)});
}

static enum status add_list(const struct collector *to, struct attribute list)
{
    const struct unit *unit = to->unit;
    struct cursor cursor = section_cursor(to->dwarf, to->dwarf->sections.rnglists, 0);
    if (list.form == DW_FORM_rnglistx) {
        uint64_t table = unit->root.rnglists_base.value;
        cursor_seek(&cursor, table + list.value * unit->offset_bytes);
        list.value = table + cursor_uint(&cursor, unit->offset_bytes);
    }
    cursor_seek(&cursor, list.value);
    uint64_t base = unit->base_address;
    bool is_dead = false;
    for (uint8_t kind; (kind = cursor_u8(&cursor)) != DW_RLE_end_of_list;) {
        bool is_indexed = kind <= DW_RLE_startx_length;
        if (kind > DW_RLE_start_length)
            return STATUS_INPUT;
        uint64_t start = kind == DW_RLE_offset_pair ? cursor_uleb(&cursor)
                                                    : take_address(to, &cursor, is_indexed);
        if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            is_dead = is_dead_address(unit, base = start);
        } else if (kind == DW_RLE_offset_pair) {
            uint64_t end = cursor_uleb(&cursor);
            TRY(is_dead ? STATUS_OK : add_range(to, base + start, base + end));
        } else if (kind == DW_RLE_start_length || kind == DW_RLE_startx_length) {
            TRY(add_range(to, start, start + cursor_uleb(&cursor)));
        } else {
            TRY(add_range(to, start, take_address(to, &cursor, is_indexed)));
        }
    }
    return damage_status(&cursor);
}

static bool is_address_form(uint16_t form)
{
    return form == DW_FORM_addr || form == DW_FORM_addrx ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

enum status add_entry_ranges(const struct dwarf *dwarf, const struct unit *unit,
                             const struct entry *entry, uint32_t id, span_array *spans)
{
    struct collector to = {dwarf, unit, id, spans};
    if (entry->ranges.form)
        return unit->version >= 5 ? add_list(&to, entry->ranges)
                                  : add_pairs(&to, entry->ranges.value);
    if (!entry->low_pc.form || !entry->high_pc.form)
        return STATUS_OK;
    uint64_t start = attribute_address(dwarf, unit, entry->low_pc);
    return add_range(&to, start,
                     is_address_form(entry->high_pc.form)
                         ? attribute_address(dwarf, unit, entry->high_pc)
                         : start + entry->high_pc.value);
}
