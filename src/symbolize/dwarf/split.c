/* Split DWARF: a skeleton unit keeps addresses and lines, and a .dwo or .dwp the entries. */
#include "symbolize/dwarf/unit.h"

/* The columns of a package's index that we read. GNU's version 2 has no range lists. */
enum {
    COLUMN_INFO = 1,
    COLUMN_ABBREV = 3,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_RNGLISTS = 8,
    COLUMNS_MAX = 16
};

static uint64_t integer_at(struct cursor table, uint64_t position, size_t bytes)
{
    cursor_skip(&table, position * bytes);
    return cursor_uint(&table, bytes);
}

/* Narrows a package's sections to one unit's share of each. */
static bool narrow_to_unit(struct dwarf_file *file, uint64_t id, uint16_t version)
{
    struct dwarf_sections *sections = &file->sections;
    struct cursor index = section_cursor(file, sections->cu_index, 4);
    uint64_t columns = cursor_u32(&index), units = cursor_u32(&index), slots = cursor_u32(&index);
    struct cursor ids = cursor_part(&index, 8 * slots), rows = cursor_part(&index, 4 * slots);
    if (index.failed || columns > COLUMNS_MAX)
        return false;
    uint64_t row = 0;
    for (uint64_t i = 0, slot = id; i < slots && row == 0; i++, slot += id >> 32 | 1)
        if (integer_at(ids, slot & (slots - 1), 8) == id)
            row = integer_at(rows, slot & (slots - 1), 4);
    if (row == 0 || row > units)
        return false;
    for (uint64_t i = 0; i < columns; i++) {
        uint64_t column = integer_at(index, i, 4);
        struct slice *section = column == COLUMN_INFO                       ? &sections->info
                                : column == COLUMN_ABBREV                   ? &sections->abbrev
                                : column == COLUMN_STR_OFFSETS              ? &sections->str_offsets
                                : column == COLUMN_RNGLISTS && version >= 5 ? &sections->rnglists
                                                                            : NULL;
        if (section)
            *section = slice_head(slice_skip(*section, integer_at(index, row * columns + i, 4)),
                                  integer_at(index, (units + row) * columns + i, 4));
    }
    return true;
}

static void inherit(struct unit *split, const struct unit *skeleton)
{
    uint64_t length_bytes = split->offset_bytes == 8 ? 12 : 4;
    split->base_address = skeleton->base_address;
    split->addr_base = skeleton->addr_base;
    split->ranges_base = entry_value(&skeleton->root, FIELD_GNU_RANGES_BASE);
    /* Each table starts after its section's one header. */
    split->str_offsets_base = split->version >= 5 ? length_bytes + 4 : 0;
    split->rnglists_base = length_bytes + 8;
}

enum status open_split_unit(struct arena *arena, const struct dwarf_source *source,
                            const struct dwarf_sections *package, const struct unit *skeleton,
                            struct unit *split, bool *is_found)
{
    *is_found = false;
    struct dwarf_file *file;
    TRY(ARENA_NEW(arena, file, 1));
    file->sections = *package;
    if (!narrow_to_unit(file, skeleton->split_id, skeleton->version)) {
        if (!source->load_split)
            return STATUS_OK;
        enum status status = source->load_split(
            source->context, arena, entry_string(skeleton, &skeleton->root, FIELD_COMP_DIR),
            entry_string(skeleton, &skeleton->root, FIELD_DWO_NAME), &file->sections);
        if (status != STATUS_OK)
            return status == STATUS_INPUT ? STATUS_OK : status;
    }
    file->sections.addr = skeleton->file->sections.addr;
    file->sections.ranges = skeleton->file->sections.ranges;
    TRY(list_units(arena, file, NULL, NULL));
    ARRAY_EACH (offset, file->unit_offsets) {
        TRY(read_unit_header(file, *offset, split));
        if (split->type == DW_UT_split_type)
            continue;
        TRY(open_unit(arena, file, *offset, split));
        /* Another id means another build, whose entries would be wrong. */
        if ((*is_found = split->split_id == skeleton->split_id)) {
            inherit(split, skeleton);
            break;
        }
    }
    return STATUS_OK;
}
