/* Decides which units to index, and when to ask for the sections. */
#include <pthread.h>

#include "base/parallel.h"
#include "symbolize/dwarf/reader.h"
#include "symbolize/slab.h"

enum {
    MANY_UNITS = 64,
    PARTIAL_ADDRESSES_MAX = 10000,
    INDEX_STEP_BYTES = 4 * HUGE_PAGE_BYTES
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
    if (files->alternate.info.length + files->alternate.str.length > 0)
        dwarf->main.alternate = &dwarf->alternate;
    TRY(list_units(dwarf->arena, &dwarf->alternate, NULL, NULL));
    ARRAY_EACH (slot, dwarf->units)
        TRY(ARRAY_PUSH(dwarf->arena, dwarf->main.unit_offsets, slot->offset));
    if (dwarf->units.count > 0)
        return STATUS_OK;
    index_array damaged = {0};
    TRY(list_units(dwarf->arena, &dwarf->main, &dwarf->unit_spans, &damaged));
    return add_slots(dwarf, &damaged);
}

static enum status load_files(struct dwarf *dwarf)
{
    if (dwarf->is_loaded)
        return STATUS_OK;
    struct dwarf_files files = {0};
    TRY(dwarf->source.load(dwarf->source.context, &files));
    return adopt_files(dwarf, &files);
}

enum status dwarf_open(struct arena *arena, const struct dwarf_sections *sections,
                       struct dwarf **dwarf)
{
    TRY(ARENA_NEW(arena, *dwarf, 1));
    (*dwarf)->arena = arena;
    return adopt_files(*dwarf, &(struct dwarf_files){.main = *sections});
}

enum status dwarf_open_source(struct arena *arena, const struct dwarf_source *source,
                              struct slice saved, struct dwarf **dwarf)
{
    TRY(ARENA_NEW(arena, *dwarf, 1));
    **dwarf = (struct dwarf){.arena = arena, .source = *source};
    TRY(restore_units(*dwarf, saved));
    return (*dwarf)->units.count > 0 ? STATUS_OK : load_files(*dwarf);
}

struct worker {
    struct indexer indexer;
    struct index_draft draft;
    struct abbreviations abbreviations; /* in the draft's tables */
};

struct batch {
    struct dwarf *dwarf;
    index_array units;
    bool is_partial;
    pthread_mutex_t arena_lock;
    struct slab indexes;
    struct worker workers[THREADS_MAX];
};

static enum status open_own_unit(struct worker *worker, const struct dwarf_file *file,
                                 uint64_t offset, struct unit *unit)
{
    TRY(read_unit_header(file, offset, unit));
    unit->abbreviations = worker->abbreviations;
    enum status status = read_abbreviations(&worker->draft.tables, unit, 0);
    worker->abbreviations = unit->abbreviations;
    return status == STATUS_OK ? read_unit_root(unit) : status;
}

static enum status index_unit(struct batch *batch, struct worker *worker, struct unit_slot *slot)
{
    struct dwarf *dwarf = batch->dwarf;
    struct index_draft *draft = &worker->draft;
    struct unit unit, split;
    TRY(open_own_unit(worker, &dwarf->main, slot->offset, &unit));
    bool is_skeleton = entry_has(&unit.root, FIELD_DWO_NAME), has_split = false;
    if (is_skeleton)
        TRY(open_split_unit(draft->arena, &dwarf->source, &dwarf->package, &unit, &split,
                            &has_split));
    /* What a split unit refers to lives only as long as the draft. */
    struct indexer own = {0};
    draft->asked = batch->is_partial ? &dwarf->asked : NULL;
    draft->indexer = has_split ? &own : &worker->indexer;
    enum status status = index_draft_unit(draft, &unit, has_split ? &split : &unit);
    arena_deinit(&own.arena);
    draft->indexer = NULL;
    TRY(status);
    struct index_header header = index_draft_header(draft);
    pthread_mutex_lock(&batch->arena_lock);
    char *bytes = slab_take(&batch->indexes, index_bytes(&header));
    pthread_mutex_unlock(&batch->arena_lock);
    if (!bytes)
        return STATUS_LIMIT;
    index_write(draft, bytes);
    slot->index = (struct slice){bytes, index_bytes(&header)};
    slot->is_partial = batch->is_partial;
    slot->state = is_skeleton && !has_split ? UNIT_LACKS_SPLIT : UNIT_INDEXED;
    return STATUS_OK;
}

/* Damage spoils one unit; any other failure ends the work. */
static enum status index_job(void *context, size_t job, unsigned worker)
{
    struct batch *batch = context;
    struct unit_slot *slot = &batch->dwarf->units.items[batch->units.items[job]];
    struct arena scratch = {0};
    batch->workers[worker].draft.arena = &scratch;
    enum status status = index_unit(batch, &batch->workers[worker], slot);
    batch->workers[worker].draft.arena = NULL;
    arena_deinit(&scratch);
    if (status != STATUS_INPUT)
        return status;
    slot->state = UNIT_DAMAGED;
    return STATUS_OK;
}

static enum status index_wanted_units(struct dwarf *dwarf, bool is_partial)
{
    struct batch batch = {
        .dwarf = dwarf, .is_partial = is_partial, .arena_lock = PTHREAD_MUTEX_INITIALIZER};
    enum status status = load_files(dwarf);
    for (uint32_t i = 0; i < dwarf->units.count; i++) {
        if (dwarf->units.items[i].state != UNIT_WANTED)
            continue;
        dwarf->units.items[i].state = UNIT_UNREAD;
        if (status == STATUS_OK)
            status = ARRAY_PUSH(&batch.workers[0].indexer.arena, batch.units, i);
    }
    batch.indexes = (struct slab){
        dwarf->arena, batch.units.count >= MANY_UNITS && !is_partial ? INDEX_STEP_BYTES : 0};
    if (status == STATUS_OK)
        status = parallel_for(dwarf->source.threads, batch.units.count, index_job, &batch);
    for (size_t i = 0; i < THREADS_MAX; i++) {
        arena_deinit(&batch.workers[i].indexer.arena);
        arena_deinit(&batch.workers[i].draft.tables);
    }
    return status;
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

/* The same for the unit that holds `address`, whose partial index may not answer for it. */
static bool want_unit_for(const struct dwarf *dwarf, struct unit_slot *slot, uint64_t address)
{
    if (slot && slot->is_partial && !has_address_in(&dwarf->asked, address, address))
        *slot = (struct unit_slot){.offset = slot->offset};
    return want_unit(slot);
}

enum status dwarf_prepare(struct dwarf *dwarf, const uint64_t *addresses, size_t count)
{
    bool wants_any = false;
    for (size_t i = 0; i < count; i++)
        wants_any |= want_unit_for(dwarf, find_unit(dwarf, addresses[i]), addresses[i]);
    if (!wants_any)
        return STATUS_OK;
    if (dwarf->source.is_saved || dwarf->asked.count > 0 || count > PARTIAL_ADDRESSES_MAX)
        return index_wanted_units(dwarf, false);
    for (size_t i = 0; i < count; i++)
        TRY(ARRAY_PUSH(dwarf->arena, dwarf->asked, addresses[i]));
    TRY(ARRAY_SORT_BY_KEY(dwarf->arena, dwarf->asked));
    return index_wanted_units(dwarf, true);
}

enum status dwarf_prepare_all(struct dwarf *dwarf)
{
    bool wants_any = false;
    ARRAY_EACH (span, dwarf->unit_spans)
        if (~span->id < dwarf->units.count)
            wants_any |= want_unit(&dwarf->units.items[~span->id]);
    return wants_any ? index_wanted_units(dwarf, false) : STATUS_OK;
}

enum status dwarf_expect(struct dwarf *dwarf, const uint64_t *addresses, size_t count)
{
    dwarf->next_expected = dwarf->expected_count = 0;
    count = MIN(count, DWARF_EXPECTED_MAX);
    for (size_t i = 0; i < count; i++) {
        struct unit_slot *slot = find_unit(dwarf, addresses[i]);
        if (want_unit_for(dwarf, slot, addresses[i]))
            TRY(index_wanted_units(dwarf, false));
        bool has_index = slot && slot->state != UNIT_DAMAGED;
        dwarf->expected[i] =
            (struct index_query){addresses[i], has_index ? (const void *)slot->index.data : NULL};
    }
    index_find_rows(dwarf->expected, dwarf->expected_count = count);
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
    TRY(load_files(dwarf));
    const struct unit_slot *slot = find_unit(dwarf, address);
    enum status status =
        slot ? open_unit(&scratch, &dwarf->main, slot->offset, &unit) : STATUS_INPUT;
    if (status == STATUS_OK)
        status = read_line_table(&scratch, &scratch, &unit, &table);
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
            struct unit unit;
            TRY(open_unit(dwarf->arena, &dwarf->main, slot->offset, &unit));
            trouble->first_missing_split = entry_string(&unit, &unit.root, FIELD_DWO_NAME);
        }
    }
    return STATUS_OK;
}
