/* Unit headers, and which unit describes which code. */
#include "symbolize/dwarf/unit.h"

enum status read_unit_header(const struct dwarf_file *file, uint64_t offset, struct unit *unit)
{
    *unit = (struct unit){.file = file, .offset = offset};
    struct cursor info = section_cursor(file, file->sections.info, offset);
    struct cursor body = take_length_prefixed(&info, &unit->offset_bytes);
    unit->end_offset = info.failed ? file->sections.info.length : cursor_offset(&info);
    unit->version = cursor_u16(&body);
    unit->type = unit->version >= 5 ? cursor_u8(&body) : DW_UT_compile;
    if (unit->version >= 5)
        unit->address_bytes = cursor_u8(&body);
    unit->abbreviations_offset = cursor_uint(&body, unit->offset_bytes);
    if (unit->version < 5)
        unit->address_bytes = cursor_u8(&body);
    if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
        unit->split_id = cursor_u64(&body);
    if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
        cursor_skip(&body, 8U + unit->offset_bytes);
    unit->entries_offset = cursor_offset(&body);
    if (unit->version < 2 || unit->version > 5 || unit->address_bytes - 1U > 7)
        return STATUS_INPUT;
    return damage_status(&body);
}

enum status read_unit_root(struct unit *unit)
{
    struct cursor cursor = unit_cursor(unit, unit->entries_offset);
    const struct abbreviation *abbreviation = take_abbreviation(unit, &cursor);
    if (abbreviation)
        read_entry(unit, abbreviation, &cursor, &unit->root);
    unit->addr_base = entry_value(&unit->root, FIELD_ADDR_BASE);
    unit->str_offsets_base = entry_value(&unit->root, FIELD_STR_OFFSETS_BASE);
    unit->rnglists_base = entry_value(&unit->root, FIELD_RNGLISTS_BASE);
    unit->base_address = attribute_address(unit, entry_attribute(&unit->root, FIELD_LOW_PC));
    if (entry_has(&unit->root, FIELD_DWO_ID))
        unit->split_id = entry_value(&unit->root, FIELD_DWO_ID);
    return damage_status(&cursor);
}

enum status open_unit(struct arena *arena, const struct dwarf_file *file, uint64_t offset,
                      struct unit *unit)
{
    TRY(read_unit_header(file, offset, unit));
    TRY(read_abbreviations(arena, unit, 0));
    return read_unit_root(unit);
}

/* The section is only a short cut, so what is wrong with it is passed over. */
enum status unit_lister_init(struct unit_lister *lister, struct arena *arena,
                             const struct dwarf_file *file, uint64_t info_bytes)
{
    *lister = (struct unit_lister){arena};
    struct cursor section = section_cursor(file, file->sections.aranges, 0);
    while (cursor_left(&section) > 0) {
        size_t start = cursor_offset(&section);
        uint8_t offset_bytes;
        struct range_set set = {.pairs = take_length_prefixed(&section, &offset_bytes)};
        uint16_t version = cursor_u16(&set.pairs);
        set.unit_offset = cursor_uint(&set.pairs, offset_bytes);
        set.address_bytes = cursor_u8(&set.pairs);
        if (version != 2 || cursor_u8(&set.pairs) != 0 ||
            (set.address_bytes != 4 && set.address_bytes != 8))
            continue;
        cursor_skip(&set.pairs, (start - cursor_offset(&set.pairs)) % (2UL * set.address_bytes));
        if (!set.pairs.failed && set.unit_offset < info_bytes)
            TRY(ARRAY_PUSH(arena, lister->sets, set));
    }
    return ARRAY_SORT_BY_KEY(arena, lister->sets);
}

static enum status add_set_ranges(struct arena *arena, struct range_set set, uint32_t id,
                                  span_array *spans)
{
    while (cursor_left(&set.pairs) > 0) {
        uint64_t start = cursor_uint(&set.pairs, set.address_bytes);
        uint64_t end = start + cursor_uint(&set.pairs, set.address_bytes);
        if (start < end && !is_dead_address(set.address_bytes, start))
            TRY(ARRAY_PUSH(arena, *spans, (struct span){start, end, id}));
    }
    return STATUS_OK;
}

static enum status add_root_ranges(struct unit_lister *lister, struct unit *unit, uint32_t id,
                                   span_array *spans)
{
    if (unit->type == DW_UT_type || unit->type == DW_UT_partial)
        return STATUS_OK;
    struct cursor cursor = unit_cursor(unit, unit->entries_offset);
    unit->abbreviations = lister->abbreviations;
    enum status status = read_abbreviations(lister->arena, unit, cursor_uleb(&cursor));
    lister->abbreviations = unit->abbreviations;
    TRY(status);
    TRY(read_unit_root(unit));
    return add_entry_ranges(lister->arena, unit, &unit->root, id, spans);
}

enum status unit_lister_add(struct unit_lister *lister, uint64_t offset, struct unit *unit,
                            uint32_t id, span_array *spans)
{
    uint32_t first_set = lister->next_set;
    while (lister->next_set < lister->sets.count &&
           lister->sets.items[lister->next_set].unit_offset == offset)
        TRY(add_set_ranges(lister->arena, lister->sets.items[lister->next_set++], id, spans));
    if (!unit)
        return STATUS_INPUT;
    return lister->next_set == first_set ? add_root_ranges(lister, unit, id, spans) : STATUS_OK;
}

enum status list_units(struct arena *arena, struct dwarf_file *file, span_array *spans,
                       index_array *damaged)
{
    struct unit_lister lister = {0};
    if (spans)
        TRY(unit_lister_init(&lister, arena, file, file->sections.info.length));
    for (uint64_t offset = 0; offset < file->sections.info.length;) {
        struct unit unit;
        enum status status = read_unit_header(file, offset, &unit);
        uint32_t position = file->unit_offsets.count;
        TRY(ARRAY_PUSH(arena, file->unit_offsets, offset));
        if (spans)
            status = unit_lister_add(&lister, offset, status == STATUS_OK ? &unit : NULL, ~position,
                                     spans);
        if (status != STATUS_INPUT)
            TRY(status);
        else if (damaged)
            TRY(ARRAY_PUSH(arena, *damaged, position));
        /* A damaged length must not hide the units after it. */
        offset = unit.end_offset;
        const struct range_set *next =
            lister.next_set < lister.sets.count ? &lister.sets.items[lister.next_set] : NULL;
        if (next && (status != STATUS_OK || next->unit_offset < offset))
            offset = next->unit_offset;
        else if (status != STATUS_OK && unit.version == 0)
            break;
    }
    return STATUS_OK;
}
