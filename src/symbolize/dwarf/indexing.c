/* Indexes units: several at once from all of .debug_info, or each as it is decompressed. */
#include <pthread.h>

#include "base/parallel.h"
#include "symbolize/dwarf/reader.h"
#include "symbolize/slab.h"

enum {
    MANY_UNITS = 64,
    INDEX_STEP_BYTES = 4 * HUGE_PAGE_BYTES,
    LENGTH_MAX_BYTES = 12 /* of the field that starts a unit */
};

struct worker {
    struct indexer indexer;
    struct index_draft draft;
    struct abbreviations abbreviations; /* in the draft's tables */
};

struct batch {
    struct dwarf *dwarf;
    index_array units;
    const address_array *asked; /* by unit, for partial indexes; else null */
    pthread_mutex_t arena_lock;
    struct slab indexes;
    struct worker workers[THREADS_MAX];
};

static void batch_deinit(struct batch *batch)
{
    for (size_t i = 0; i < THREADS_MAX; i++) {
        arena_deinit(&batch->workers[i].indexer.arena);
        arena_deinit(&batch->workers[i].draft.tables);
    }
}

static enum status open_own_unit(struct worker *worker, const struct dwarf_file *file,
                                 uint64_t offset, struct unit *unit)
{
    TRY(read_unit_header(file, offset, unit));
    unit->abbreviations = worker->abbreviations;
    enum status status = read_abbreviations(&worker->draft.tables, unit, 0);
    worker->abbreviations = unit->abbreviations;
    return status == STATUS_OK ? read_unit_root(unit) : status;
}

static enum status index_unit(struct batch *batch, struct worker *worker, struct reference start,
                              const address_array *asked, struct unit_slot *slot)
{
    SCRATCH_ARENA(scratch);
    struct dwarf *dwarf = batch->dwarf;
    struct index_draft *draft = &worker->draft;
    struct unit unit, split;
    TRY(open_own_unit(worker, start.file, start.offset, &unit));
    bool is_skeleton = entry_has(&unit.root, FIELD_DWO_NAME), has_split = false;
    if (is_skeleton)
        TRY(open_split_unit(&scratch, &dwarf->source, &dwarf->package, &unit, &split, &has_split));
    /* What a split unit refers to lives only as long as the draft. */
    struct indexer own = {0};
    draft->arena = &scratch;
    draft->asked = asked;
    draft->indexer = has_split ? &own : &worker->indexer;
    enum status status = index_draft_unit(draft, &unit, has_split ? &split : &unit);
    arena_deinit(&own.arena);
    draft->arena = NULL;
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
    slot->is_partial = asked != NULL;
    slot->state = is_skeleton && !has_split ? UNIT_LACKS_SPLIT : UNIT_INDEXED;
    return STATUS_OK;
}

/* Damage spoils one unit; any other failure ends the work. */
static enum status index_job(void *context, size_t job, unsigned worker)
{
    struct batch *batch = context;
    uint32_t position = batch->units.items[job];
    struct unit_slot *slot = &batch->dwarf->units.items[position];
    enum status status = index_unit(batch, &batch->workers[worker],
                                    (struct reference){&batch->dwarf->main, slot->offset},
                                    batch->asked ? &batch->asked[position] : NULL, slot);
    if (status != STATUS_INPUT)
        return status;
    slot->state = UNIT_DAMAGED;
    return STATUS_OK;
}

enum status index_wanted_units(struct dwarf *dwarf, const address_array *asked)
{
    SCRATCH_ARENA(scratch);
    struct batch batch = {.dwarf = dwarf, .asked = asked, .arena_lock = PTHREAD_MUTEX_INITIALIZER};
    for (uint32_t i = 0; i < dwarf->units.count; i++)
        if (dwarf->units.items[i].state == UNIT_WANTED)
            TRY(ARRAY_PUSH(&scratch, batch.units, i));
    batch.indexes = (struct slab){dwarf->arena,
                                  batch.units.count >= MANY_UNITS && !asked ? INDEX_STEP_BYTES : 0};
    enum status status = parallel_for(dwarf->source.threads, batch.units.count, index_job, &batch);
    batch_deinit(&batch);
    return status;
}

/* One pass over a compressed .debug_info. */
struct passage {
    struct batch batch;
    struct arena *scratch;
    struct unit_lister lister;
    struct dwarf_file window; /* whose .debug_info is the unit in hand */
    ARRAY(char) bytes;
    const address_array *asked;
    bool *is_taken; /* for each of `asked`: an earlier unit holds it */
    address_array own;
};

static enum status read_next_unit(struct passage *passage, uint64_t left_bytes, struct unit *unit)
{
    const struct dwarf_source *source = &passage->batch.dwarf->source;
    TRY(ARRAY_RESERVE(passage->scratch, passage->bytes, LENGTH_MAX_BYTES));
    TRY(source->read_info(source->context, passage->bytes.items, LENGTH_MAX_BYTES));
    struct cursor head =
        section_cursor(&passage->window, (struct slice){passage->bytes.items, LENGTH_MAX_BYTES}, 0);
    uint64_t length = cursor_u32(&head);
    length = length == UINT32_MAX ? cursor_u64(&head) : length;
    if (length > INT32_MAX || (length += cursor_offset(&head)) > left_bytes ||
        length < LENGTH_MAX_BYTES)
        return STATUS_INPUT;
    TRY(ARRAY_RESERVE(passage->scratch, passage->bytes, length));
    TRY(source->read_info(source->context, passage->bytes.items + LENGTH_MAX_BYTES,
                          length - LENGTH_MAX_BYTES));
    passage->window.sections.info = (struct slice){passage->bytes.items, length};
    return read_unit_header(&passage->window, 0, unit);
}

static enum status take_own_addresses(struct passage *passage, uint32_t first_span)
{
    const span_array *spans = &passage->batch.dwarf->unit_spans;
    const address_array *asked = passage->asked;
    passage->own.count = 0;
    for (uint32_t span = first_span; span < spans->count; span++) {
        for (size_t i = ARRAY_COUNT_UP_TO(*asked, spans->items[span].end - 1);
             i-- > 0 && asked->items[i] >= spans->items[span].start;) {
            if (!passage->is_taken[i])
                TRY(ARRAY_PUSH(passage->scratch, passage->own, asked->items[i]));
            passage->is_taken[i] = true;
        }
    }
    SCRATCH_ARENA(scratch);
    return ARRAY_SORT_BY_KEY(&scratch, passage->own);
}

static enum status pass_units(struct passage *passage)
{
    struct dwarf *dwarf = passage->batch.dwarf;
    uint64_t info_bytes = dwarf->packed_info_bytes;
    span_array *spans = &dwarf->unit_spans;
    TRY(ARENA_NEW(passage->scratch, passage->is_taken, passage->asked->count));
    TRY(unit_lister_init(&passage->lister, dwarf->arena, &dwarf->main, info_bytes));
    for (uint64_t offset = 0; offset < info_bytes; offset += passage->window.sections.info.length) {
        struct unit unit;
        struct unit_slot slot = {.offset = offset};
        uint32_t first_span = spans->count;
        TRY(read_next_unit(passage, info_bytes - offset, &unit));
        TRY(unit_lister_add(&passage->lister, offset, &unit, ~dwarf->units.count, spans));
        TRY(take_own_addresses(passage, first_span));
        if (passage->own.count > 0)
            TRY(index_unit(&passage->batch, &passage->batch.workers[0],
                           (struct reference){&passage->window, 0}, &passage->own, &slot));
        if (slot.state == UNIT_LACKS_SPLIT)
            return STATUS_INPUT;
        TRY(ARRAY_PUSH(dwarf->arena, dwarf->units, slot));
    }
    if (passage->lister.next_set < passage->lister.sets.count)
        return STATUS_INPUT;
    return spans_flatten(dwarf->arena, spans);
}

enum status index_passing_units(struct dwarf *dwarf, const address_array *asked)
{
    SCRATCH_ARENA(scratch);
    struct passage passage = {
        .batch = {dwarf, .arena_lock = PTHREAD_MUTEX_INITIALIZER, .indexes = {dwarf->arena}},
        .scratch = &scratch,
        .window = {dwarf->main.sections, .is_window = true},
        .asked = asked,
    };
    enum status status = pass_units(&passage);
    batch_deinit(&passage.batch);
    return status;
}
