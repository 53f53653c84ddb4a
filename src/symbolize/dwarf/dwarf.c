/* Decides which units to index, and when to ask for the sections. */
#include "symbolize/dwarf/reader.h"

enum {
    /* Of a batch that others may follow. Past it, whole indexes cost little more. */
    PARTIAL_ADDRESSES_MAX = 10000
};

static enum status add_slots(struct dwarf *dwarf, const index_array *damaged)
{
    ARRAY_EACH (offset, dwarf->main.unit_offsets)
        TRY(ARRAY_PUSH(dwarf->arena, dwarf->units, (struct unit_slot){.offset = *offset}));
    ARRAY_EACH (position, *damaged)
        dwarf->units.items[*position].state = UNIT_DAMAGED;
    return spans_flatten(dwarf->arena, &dwarf->unit_spans);
}

static enum status adopt_files(struct dwarf *dwarf, const struct dwarf_files *files)
{
    dwarf->is_loaded = true;
    dwarf->main.sections = files->main;
    dwarf->alternate.sections = files->alternate;
    dwarf->package = files->package;
    dwarf->packed_info_bytes = files->packed_info_bytes;
    if (files->alternate.info.length + files->alternate.str.length > 0)
        dwarf->main.alternate = &dwarf->alternate;
    return list_units(dwarf->arena, &dwarf->alternate, NULL, NULL);
}

static enum status load_files(struct dwarf *dwarf)
{
    if (dwarf->is_loaded)
        return STATUS_OK;
    struct dwarf_files files = {0};
    TRY(dwarf->source.load(dwarf->source.context, &files));
    return adopt_files(dwarf, &files);
}

/* Afterwards all of .debug_info is at hand, and its units are known. */
static enum status load_info(struct dwarf *dwarf)
{
    if (dwarf->has_info)
        return STATUS_OK;
    TRY(load_files(dwarf));
    if (dwarf->packed_info_bytes > 0)
        TRY(dwarf->source.load_info(dwarf->source.context, &dwarf->main.sections.info));
    dwarf->has_info = true;
    ARRAY_EACH (slot, dwarf->units)
        TRY(ARRAY_PUSH(dwarf->arena, dwarf->main.unit_offsets, slot->offset));
    if (dwarf->units.count > 0)
        return STATUS_OK;
    index_array damaged = {0};
    TRY(list_units(dwarf->arena, &dwarf->main, &dwarf->unit_spans, &damaged));
    return add_slots(dwarf, &damaged);
}

static enum status know_units(struct dwarf *dwarf)
{
    return dwarf->units.count > 0 ? STATUS_OK : load_info(dwarf);
}

enum status dwarf_open(struct arena *arena, const struct dwarf_sections *sections,
                       struct dwarf **dwarf)
{
    TRY(ARENA_NEW(arena, *dwarf, 1));
    (*dwarf)->arena = arena;
    TRY(adopt_files(*dwarf, &(struct dwarf_files){.main = *sections}));
    return load_info(*dwarf);
}

enum status dwarf_open_source(struct arena *arena, const struct dwarf_source *source,
                              struct slice saved, struct dwarf **dwarf)
{
    TRY(ARENA_NEW(arena, *dwarf, 1));
    **dwarf = (struct dwarf){.arena = arena, .source = *source};
    return restore_units(*dwarf, saved);
}

/* Whether the unit has yet to be indexed. */
static bool want_unit(struct unit_slot *slot)
{
    if (slot && slot->state == UNIT_SAVED)
        verify_saved_unit(slot);
    if (!slot || slot->state != UNIT_UNREAD)
        return false;
    slot->state = UNIT_WANTED;
    return true;
}

static struct unit_slot *find_unit(const struct dwarf *dwarf, uint64_t address)
{
    uint32_t id;
    bool is_found = spans_find(&dwarf->unit_spans, address, &id) && ~id < dwarf->units.count;
    return is_found ? &dwarf->units.items[~id] : NULL;
}

static enum status index_wanted(struct dwarf *dwarf, const address_array *asked)
{
    enum status status = load_info(dwarf);
    if (status == STATUS_OK)
        status = index_wanted_units(dwarf, asked);
    ARRAY_EACH (slot, dwarf->units)
        slot->state = slot->state == UNIT_WANTED ? UNIT_UNREAD : slot->state;
    return status;
}

static void drop_partial_index(struct unit_slot *slot)
{
    if (slot && slot->is_partial)
        *slot = (struct unit_slot){.offset = slot->offset};
}

static enum status index_partly(struct dwarf *dwarf, const address_array *sorted, bool is_last)
{
    SCRATCH_ARENA(scratch);
    address_array *asked;
    TRY(load_files(dwarf));
    if (is_last && dwarf->packed_info_bytes > 0 && !dwarf->has_info) {
        enum status status = index_passing_units(dwarf, sorted);
        if (status == STATUS_OK)
            return STATUS_OK;
        dwarf->units.count = dwarf->unit_spans.count = 0;
        TRY(status == STATUS_INPUT ? STATUS_OK : status);
    }
    TRY(know_units(dwarf));
    TRY(asked_share_out(&scratch, dwarf, sorted, &asked));
    for (uint32_t i = 0; i < dwarf->units.count; i++)
        if (asked[i].count > 0)
            want_unit(&dwarf->units.items[i]);
    return index_wanted(dwarf, asked);
}

static enum status prepare_partly(struct dwarf *dwarf, const uint64_t *addresses, size_t count,
                                  bool is_last)
{
    SCRATCH_ARENA(scratch);
    struct asked_batch batch;
    TRY(asked_sort(&scratch, addresses, count, &batch));
    TRY(index_partly(dwarf, &batch.distinct, is_last));
    return asked_note_rows(&scratch, dwarf, &batch);
}

enum status dwarf_prepare(struct dwarf *dwarf, const uint64_t *addresses, size_t count,
                          bool is_last)
{
    if (count == 0)
        return STATUS_OK;
    bool is_first = !dwarf->was_prepared;
    dwarf->was_prepared = true;
    if (is_first && !dwarf->source.is_saved && (is_last || count <= PARTIAL_ADDRESSES_MAX))
        return prepare_partly(dwarf, addresses, count, is_last);
    TRY(know_units(dwarf));
    bool wants_any = false;
    for (size_t i = 0; i < count; i++) {
        struct unit_slot *slot = find_unit(dwarf, addresses[i]);
        drop_partial_index(slot);
        wants_any |= want_unit(slot);
    }
    return wants_any ? index_wanted(dwarf, NULL) : STATUS_OK;
}

enum status dwarf_prepare_all(struct dwarf *dwarf)
{
    TRY(know_units(dwarf));
    bool wants_any = false;
    ARRAY_EACH (span, dwarf->unit_spans)
        if (~span->id < dwarf->units.count)
            wants_any |= want_unit(&dwarf->units.items[~span->id]);
    return wants_any ? index_wanted(dwarf, NULL) : STATUS_OK;
}

static inline enum status start_query(struct dwarf *dwarf, struct unit_slot *slot, uint64_t address,
                                      struct index_query *query)
{
    if (want_unit(slot))
        TRY(index_wanted(dwarf, NULL));
    bool has_index = slot && slot->state != UNIT_DAMAGED;
    *query = (struct index_query){address, has_index ? (const void *)slot->index.data : NULL};
    return STATUS_OK;
}

static enum status search_rows(struct dwarf *dwarf, const uint64_t *addresses, size_t count,
                               struct index_query *queries)
{
    struct unit_slot *slots[DWARF_EXPECTED_MAX];
    bool is_partial[DWARF_EXPECTED_MAX];
    TRY(know_units(dwarf));
    for (size_t i = 0; i < count; i++)
        slots[i] = find_unit(dwarf, addresses[i]);
    for (size_t i = 0; i < count; i++) {
        TRY(start_query(dwarf, slots[i], addresses[i], &queries[i]));
        is_partial[i] = slots[i] && slots[i]->is_partial;
    }
    index_find_rows(queries, count);
    for (size_t i = 0; i < count; i++) {
        if (!is_partial[i] || queries[i].is_exact)
            continue;
        drop_partial_index(slots[i]);
        TRY(start_query(dwarf, slots[i], addresses[i], &queries[i]));
        index_find_rows(&queries[i], 1);
    }
    return STATUS_OK;
}

enum status dwarf_expect(struct dwarf *dwarf, const uint64_t *addresses, size_t count)
{
    dwarf->next_expected = dwarf->expected_count = 0;
    count = MIN(count, DWARF_EXPECTED_MAX);
    if (!asked_recall_rows(dwarf, addresses, count, dwarf->expected))
        TRY(search_rows(dwarf, addresses, count, dwarf->expected));
    if (count > 1)
        index_fetch_frames(dwarf->expected, count);
    dwarf->expected_count = count;
    return STATUS_OK;
}

enum status dwarf_find_frames(struct dwarf *dwarf, uint64_t address, source_frame_array *frames)
{
    frames->count = 0;
    dwarf->details = (struct dwarf_details){0};
    if (dwarf->next_expected == dwarf->expected_count ||
        dwarf->expected[dwarf->next_expected].address != address)
        TRY(dwarf_expect(dwarf, &address, 1));
    return index_add_frames(dwarf->arena, &dwarf->expected[dwarf->next_expected++], frames,
                            &dwarf->details);
}

static bool is_path_of(const struct line_table *table, uint32_t position, struct slice path)
{
    struct slice parts[3];
    line_table_path(table, position, parts);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!slice_equal(slice_head(path, parts[i].length), parts[i]))
            return false;
        path = slice_skip(path, parts[i].length);
        if (parts[i].length > 0)
            slice_take(&path, "/");
    }
    return path.length == 0;
}

/* Indexes leave checksums out, since few lookups want one. */
enum status dwarf_find_checksum(struct dwarf *dwarf, uint64_t address, struct slice file,
                                struct slice *checksum)
{
    SCRATCH_ARENA(scratch);
    struct unit unit;
    struct line_table table = {0};
    *checksum = SLICE("");
    TRY(load_info(dwarf));
    const struct unit_slot *slot = find_unit(dwarf, address);
    enum status status =
        slot ? open_unit(&scratch, &dwarf->main, slot->offset, &unit) : STATUS_INPUT;
    if (status == STATUS_OK)
        status = read_line_table(&scratch, &scratch, &unit, NULL, &table);
    for (uint32_t i = 0; status == STATUS_OK && i < table.files.count; i++)
        if (table.files.items[i].md5 && is_path_of(&table, i, file))
            *checksum = (struct slice){table.files.items[i].md5, MD5_BYTES};
    return status == STATUS_INPUT ? STATUS_OK : status;
}

const struct dwarf_details *dwarf_details(const struct dwarf *dwarf)
{
    return &dwarf->details;
}

uint32_t dwarf_damaged_units(const struct dwarf *dwarf)
{
    uint32_t count = 0;
    ARRAY_EACH (slot, dwarf->units)
        count += slot->state == UNIT_DAMAGED;
    return count;
}

enum status dwarf_trouble(struct dwarf *dwarf, struct dwarf_trouble *trouble)
{
    *trouble = (struct dwarf_trouble){0};
    ARRAY_EACH (slot, dwarf->units) {
        if (slot->state == UNIT_DAMAGED && trouble->damaged_units++ == 0)
            trouble->first_damaged_offset = slot->offset;
        if (slot->state == UNIT_LACKS_SPLIT && trouble->missing_splits++ == 0) {
            SCRATCH_ARENA(scratch);
            struct unit unit;
            TRY(open_unit(&scratch, &dwarf->main, slot->offset, &unit));
            trouble->first_missing_split = entry_string(&unit, &unit.root, FIELD_DWO_NAME);
        }
    }
    return STATUS_OK;
}
