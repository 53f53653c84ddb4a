/* Units, their trees of functions and inlined calls, and the frames at an address. */
#include "symbolize/dwarf/unit.h"

enum {
    ORIGIN_HOPS_MAX = 16
};

static enum status read_unit_header(struct dwarf *dwarf, struct cursor *body, struct unit *unit)
{
    unit->version = cursor_u16(body);
    uint8_t type = unit->version >= 5 ? cursor_u8(body) : DW_UT_compile;
    if (unit->version >= 5)
        unit->address_bytes = cursor_u8(body);
    uint64_t abbreviation_offset = cursor_uint(body, unit->offset_bytes);
    if (unit->version < 5)
        unit->address_bytes = cursor_u8(body);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        cursor_skip(body, 8);
    if (type == DW_UT_type || type == DW_UT_split_type)
        cursor_skip(body, 8U + unit->offset_bytes);
    if (unit->version < 2 || unit->version > 5 || unit->address_bytes - 1U > 7)
        return STATUS_INPUT;
    unit->entries_offset = cursor_offset(body);
    TRY(load_abbreviations(dwarf, abbreviation_offset, &unit->abbreviations));
    read_entry(unit, body, &unit->root);
    TRY(damage_status(body));
    unit->base_address = attribute_address(dwarf, unit, unit->root.low_pc);
    /* Where units overlap, as after code folding, the first wins. */
    return add_entry_ranges(dwarf, unit, &unit->root, ~dwarf->units.count, &dwarf->unit_spans);
}

/* Damage spoils one unit; any other failure ends the work. */
static enum status absorb_damage(struct dwarf *dwarf, struct unit *unit, enum status status)
{
    if (status != STATUS_INPUT)
        return status;
    unit->state = UNIT_DAMAGED;
    dwarf->damaged_units++;
    return STATUS_OK;
}

enum status dwarf_open(struct arena *arena, const struct dwarf_sections *sections,
                       struct dwarf **dwarf)
{
    struct dwarf *opened;
    TRY(ARENA_NEW(arena, opened, 1));
    *opened = (struct dwarf){.arena = arena, .sections = *sections};
    struct cursor info = section_cursor(opened, sections->info, 0);
    while (cursor_left(&info) > 0) {
        struct unit unit = {.offset = cursor_offset(&info)};
        struct cursor body = take_length_prefixed(&info, &unit.offset_bytes);
        unit.end_offset = cursor_offset(&info);
        TRY(absorb_damage(opened, &unit, read_unit_header(opened, &body, &unit)));
        TRY(ARRAY_PUSH(arena, opened->units, unit));
    }
    *dwarf = opened;
    return spans_flatten(arena, &opened->unit_spans);
}

/* Scopes are numbered as they are met, so an inlined call outranks its callers in the spans. */
static enum status read_scopes(const struct dwarf *dwarf, struct unit *unit)
{
    struct cursor cursor = unit_cursor(dwarf, unit, unit->entries_offset);
    index_array outer = {0};
    for (uint32_t current = 0; cursor_left(&cursor) > 0;) {
        struct scope scope = {.entry_offset = cursor_offset(&cursor)};
        struct entry entry;
        read_entry(unit, &cursor, &entry);
        if (entry.tag == 0 && outer.count > 0)
            current = outer.items[--outer.count];
        if (entry.has_children)
            TRY(ARRAY_PUSH(dwarf->arena, outer, current));
        if (entry.tag != DW_TAG_subprogram && entry.tag != DW_TAG_inlined_subroutine)
            continue;
        uint32_t known_spans = unit->scope_spans.count;
        if (entry.tag == DW_TAG_subprogram || current != 0)
            TRY(add_entry_ranges(dwarf, unit, &entry, unit->scopes.count, &unit->scope_spans));
        bool is_live = unit->scope_spans.count > known_spans;
        scope.caller = entry.tag == DW_TAG_subprogram ? 0 : current;
        scope.call_file = (uint32_t)entry.call_file.value;
        scope.call_line = (int32_t)entry.call_line.value;
        scope.call_column = (int32_t)entry.call_column.value;
        if (is_live)
            TRY(ARRAY_PUSH(dwarf->arena, unit->scopes, scope));
        if (entry.has_children && (is_live || entry.tag == DW_TAG_subprogram))
            current = is_live ? unit->scopes.count : 0;
    }
    TRY(damage_status(&cursor));
    TRY(spans_flatten(dwarf->arena, &unit->scope_spans));
    return read_line_table(dwarf, unit);
}

/* Names live on the entry, or on the one that it is an instance of, perhaps in another unit. */
static void name_frame(const struct dwarf *dwarf, const struct unit *unit, uint64_t offset,
                       struct source_frame *frame)
{
    for (int hop = 0; hop < ORIGIN_HOPS_MAX && unit->state != UNIT_DAMAGED; hop++) {
        struct cursor cursor = unit_cursor(dwarf, unit, offset);
        struct entry entry;
        read_entry(unit, &cursor, &entry);
        if (frame->function.length == 0)
            frame->function = attribute_string(dwarf, unit, entry.name);
        if (frame->linkage_name.length == 0)
            frame->linkage_name = attribute_string(dwarf, unit, entry.linkage_name);
        if (frame->start_line == 0)
            frame->start_line = (int32_t)entry.decl_line.value;
        if (entry.origin.form < DW_FORM_ref_addr || entry.origin.form > DW_FORM_ref_udata)
            return;
        offset = entry.origin.value + (entry.origin.form == DW_FORM_ref_addr ? 0 : unit->offset);
        unit = &dwarf->units.items[ARRAY_COUNT_UP_TO(dwarf->units, offset) - 1];
    }
}

static struct source_frame frame_at(const struct unit *unit, uint32_t file, int32_t line,
                                    int32_t column)
{
    return (struct source_frame){.file =
                                     file < unit->files.count ? unit->files.items[file] : SLICE(""),
                                 .line = line,
                                 .column = column};
}

enum status dwarf_find_frames(struct dwarf *dwarf, uint64_t address, source_frame_array *frames)
{
    frames->count = 0;
    uint32_t id;
    if (!spans_find(&dwarf->unit_spans, address, &id))
        return STATUS_OK;
    struct unit *unit = &dwarf->units.items[~id];
    if (unit->state == UNIT_UNREAD) {
        unit->state = UNIT_READ;
        TRY(absorb_damage(dwarf, unit, read_scopes(dwarf, unit)));
    }
    if (unit->state == UNIT_DAMAGED)
        return STATUS_OK;
    const struct line_row *row = find_line_row(unit, address);
    struct source_frame frame =
        row ? frame_at(unit, row->file, row->line, row->column) : (struct source_frame){0};
    if (!spans_find(&unit->scope_spans, address, &id))
        return row ? ARRAY_PUSH(dwarf->arena, *frames, frame) : STATUS_OK;
    for (id++; id != 0;) {
        const struct scope *scope = &unit->scopes.items[id - 1];
        name_frame(dwarf, unit, scope->entry_offset, &frame);
        TRY(ARRAY_PUSH(dwarf->arena, *frames, frame));
        frame = frame_at(unit, scope->call_file, scope->call_line, scope->call_column);
        id = scope->caller;
    }
    return STATUS_OK;
}

uint32_t dwarf_damaged_units(const struct dwarf *dwarf)
{
    return dwarf->damaged_units;
}
