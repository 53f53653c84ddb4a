/* Merging stores, and removing and labelling runs. */
#include "base/time.h"
#include "store/identity.h"
#include "store/writer.h"

/* Moves the blocks of `other` that `store` lacks into it. They keep their own arenas. */
static enum status take_blocks(struct store *store, struct store *other, struct map *listed)
{
    ARRAY_EACH (gone, other->manifest.tombstones)
        if (!gone->is_expired)
            TRY(ARRAY_PUSH(&store->arena, store->manifest.tombstones, *gone));
    ARRAY_EACH (block, other->blocks) {
        bool is_hashed = !block->listing.is_numbered && !other->manifest.is_union;
        if (is_hashed && map_get(listed, block->listing.number, &(uint64_t){0}))
            continue;
        if (is_hashed)
            TRY(map_put(&store->arena, listed, block->listing.number, 1));
        block->is_foreign = true;
        TRY(arena_format(&block->arena, &block->path, "%s", block->path));
        TRY(ARRAY_PUSH(&store->arena, store->blocks, *block));
        *block = (struct block){.descriptor = -1};
    }
    return STATUS_OK;
}

static enum status take_store(struct store *store, const char *path, struct map *listed)
{
    SCOPED(store_close) struct store other = {0};
    TRY(store_open(&other, path));
    TRY(store_load(&other, NULL));
    TRY(store_identify(&other, NULL));
    return take_blocks(store, &other, listed);
}

enum {
    WAS_OURS = 1,
    STAYS_OURS = 2,
    COMES_IN = 4,
    IS_RELABELLED = 8,
    HAS_RIVAL = 16, /* another store has another addition of its key */
};

static enum status count_changes(struct store *store, struct merging *merging)
{
    struct map fates = {0}, additions = {0}; /* by id; the time of the first one seen */
    ARRAY(uint64_t) ids = {0};
    ARRAY_EACH (block, store->blocks) {
        ARRAY_EACH (entry, block->entries) {
            uint64_t fate = 0;
            if (!map_get(&fates, entry->origin.id, &fate))
                TRY(ARRAY_PUSH(&store->arena, ids, entry->origin.id));
            uint64_t added_ns;
            if (!map_get(&additions, entry->origin.id, &added_ns))
                TRY(map_put(&store->arena, &additions, entry->origin.id, entry->origin.added_ns));
            else if (block->is_foreign && entry->origin.key.length > 0 &&
                     added_ns != entry->origin.added_ns)
                fate |= HAS_RIVAL;
            fate |= block->is_foreign ? 0 : WAS_OURS;
            if (!entry->is_gone)
                fate |= block->is_foreign ? COMES_IN : STAYS_OURS;
            fate |= entry->is_relabelled && !entry->is_gone ? IS_RELABELLED : 0;
            TRY(map_put(&store->arena, &fates, entry->origin.id, fate));
        }
    }
    ARRAY_EACH (id, ids) {
        uint64_t fate = 0;
        map_get(&fates, *id, &fate);
        merging->total += (fate & (STAYS_OURS | COMES_IN)) != 0;
        bool is_replaced = fate & WAS_OURS && !(fate & STAYS_OURS);
        merging->superseded += fate & HAS_RIVAL && fate & (STAYS_OURS | COMES_IN) && !is_replaced;
        if (fate & STAYS_OURS)
            merging->relabelled += (fate & IS_RELABELLED) != 0;
        else if (fate & COMES_IN)
            *(fate & WAS_OURS ? &merging->replaced : &merging->added) += 1;
        else
            *(fate & WAS_OURS ? &merging->removed : &merging->refused) += 1;
    }
    return STATUS_OK;
}

static enum status merge(struct writer *writer, const text_array *others, struct merging *merging)
{
    /* A mistyped operand must not leave a new, empty store behind. */
    ARRAY_EACH (path, *others)
        TRY(manifest_read(&writer->arena, *path, &(struct manifest){0}));
    TRY(writer_begin(writer, true));
    SCOPED(store_close) struct store store = {0};
    struct map listed = {0};
    TRY(writer_load(writer, &store));
    ARRAY_EACH (block, store.blocks)
        TRY(map_put(&store.arena, &listed, block->listing.number, 1));
    ARRAY_EACH (path, *others)
        TRY(take_store(&store, *path, &listed));
    TRY(store_reconcile(&store));
    TRY(count_changes(&store, merging));
    TRY(writer_adopt(writer, &store));
    TRY(writer_commit(writer));
    if (merging->added > 0)
        writer_tidy(writer);
    return STATUS_OK;
}

enum status store_merge(const char *path, const text_array *others, struct diagnostics *diagnostics,
                        struct merging *merging)
{
    struct writer writer = {path, diagnostics, .lock = -1};
    *merging = (struct merging){0};
    return writer_finish(&writer, merge(&writer, others, merging));
}

static bool has_id(const struct entry *entry, const char *id)
{
    return (*id && slice_is(entry->origin.key, id)) ||
           strcmp(run_id_text(entry->origin.id).text, id) == 0;
}

static enum status require_id(const struct store *store, const char *id)
{
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            if (has_id(entry, id))
                return STATUS_OK;
    /* So that a removal can be retried. */
    uint64_t keyed = run_id_of(hash_bytes(id, strlen(id)), 0);
    ARRAY_EACH (gone, store->manifest.tombstones)
        if (gone->id == keyed || strcmp(run_id_text(gone->id).text, id) == 0)
            return STATUS_OK;
    return FAIL(STATUS_INPUT, "%s: no run has the id or key '%s'; see `profctl db list`",
                store->path, id);
}

/* KEY!=VALUE with a mistyped key holds for every run. */
static enum status require_label(const struct store *store, struct slice key)
{
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            if (entry_label(entry, key))
                return STATUS_OK;
    return FAIL(STATUS_INPUT,
                "%s: no run has the label '%.*s', so that condition excludes none; see `profctl db "
                "list`",
                store->path, SLICE_FORMAT(key));
}

/* Yields every entry of the runs that the edit selects. */
static enum status select_runs(struct store *store, const struct edit *edit, place_array *places)
{
    struct map chosen = {0};
    ARRAY_EACH (id, edit->ids)
        TRY(require_id(store, *id));
    ARRAY_EACH (condition, edit->selection->conditions)
        if (condition->is_negated && edit->labels.count == 0 && store->blocks.count > 0)
            TRY(require_label(store, condition->key));
    TRY(store_select(store, edit->selection, SELECT_ENTRIES));
    TRY(store_selected(store, places));
    ARRAY_EACH (place, *places) {
        bool is_named = edit->ids.count == 0;
        ARRAY_EACH (id, edit->ids)
            is_named |= has_id(place->entry, *id);
        if (is_named)
            TRY(map_put(&store->arena, &chosen, place->entry->origin.id, 1));
    }
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            entry->is_selected =
                !entry->is_gone && map_get(&chosen, entry->origin.id, &(uint64_t){0});
    return store_selected_by_run(store, places);
}

static bool has_label(const struct entry *entry, struct text_pair label)
{
    const struct slice *value = entry_label(entry, label.key);
    return value && slice_equal(*value, label.value);
}

static enum status edit_entry(struct store *store, const struct edit *edit,
                              const struct entry_place *place, uint64_t now_ns)
{
    struct entry *entry = place->entry;
    /* An edit outranks the one before it, even when that machine's clock was ahead. */
    ARRAY_EACH (label, edit->labels)
        if (!has_label(entry, *label))
            TRY(entry_edit_label(&store->blocks.items[place->block], entry, *label,
                                 MAX(now_ns, entry_label_edited_ns(entry, label->key) + 1)));
    if (edit->labels.count > 0)
        return STATUS_OK;
    entry->is_gone = true;
    return ARRAY_PUSH(&store->arena, store->manifest.tombstones,
                      (struct tombstone){entry->origin.id, entry->time_ns});
}

static enum status apply(struct store *store, struct edit *edit)
{
    place_array places;
    uint64_t now_ns = (uint64_t)time_now_ns();
    TRY(select_runs(store, edit, &places));
    for (uint32_t first = 0, end; first < places.count; first = end) {
        end = run_end(&places, first);
        bool changes = edit->labels.count == 0;
        ARRAY_EACH (label, edit->labels)
            changes |= !has_label(places.items[first].entry, *label);
        edit->selected++;
        edit->changed += changes;
        if (changes)
            TRY(edit->report(edit->context, places.items[first].entry));
        for (uint32_t i = first; i < end; i++)
            TRY(edit_entry(store, edit, &places.items[i], now_ns));
    }
    return STATUS_OK;
}

static enum status edit_store(struct writer *writer, struct edit *edit)
{
    SCOPED(store_close) struct store store = {0};
    if (edit->is_dry) {
        TRY(store_open(&store, writer->path));
        TRY(store_load(&store, NULL));
        TRY(store_identify(&store, NULL));
        return apply(&store, edit);
    }
    TRY(writer_begin(writer, false));
    TRY(writer_load(writer, &store));
    TRY(apply(&store, edit));
    if (edit->changed == 0)
        return STATUS_OK;
    TRY(writer_adopt(writer, &store));
    return writer_commit(writer);
}

enum status store_edit(const char *path, struct edit *edit, struct diagnostics *diagnostics)
{
    struct writer writer = {path, diagnostics, .lock = -1};
    return writer_finish(&writer, edit_store(&writer, edit));
}
