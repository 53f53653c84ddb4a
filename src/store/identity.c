#include "store/identity.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/sort.h"
#include "store/results.h"

uint64_t run_id_of(uint64_t seed, uint64_t part)
{
    return hash_bytes((const uint64_t[]){seed, part}, 2 * sizeof(uint64_t));
}

struct id_text run_id_text(uint64_t id)
{
    struct id_text result;
    snprintf(result.text, sizeof result.text, "%016" PRIx64, id);
    return result;
}

/* Ids are stored and shown, so nothing of how a digest is made can change. */
static void digest_bytes(uint64_t *digest, const void *bytes, size_t length)
{
    *digest = run_id_of(*digest, hash_bytes(bytes, length));
}

static void digest_text(uint64_t *digest, struct slice text)
{
    digest_bytes(digest, text.data, text.length);
}

static enum status digest_row(void *context, const struct result_row *row)
{
    (void)context;
    const struct benchmark *series = row->result.series;
    uint64_t *digest = &row->entry->origin.id;
    digest_text(digest, series->package);
    digest_text(digest, series->name);
    digest_text(digest, series->metric);
    digest_text(digest, series->error);
    digest_bytes(digest, row->result.samples, row->result.count * sizeof(double));
    return STATUS_OK;
}

static uint64_t digest_entry(const struct entry *entry)
{
    uint64_t digest = run_id_of(entry->origin.id, (uint64_t)entry->time_ns);
    digest = run_id_of(digest, entry->hash);
    digest = run_id_of(digest, (uint64_t)entry->profile.total);
    digest_bytes(&digest, &entry->witness.bytes.real, sizeof(double));
    for (enum allocation_metric metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++)
        if (allocation_metric_is_known(&entry->allocations, metric)) {
            digest_text(&digest, slice_of(allocation_metric_name(metric)));
            digest = run_id_of(digest, entry->allocations.values[metric]);
        }
    digest_text(&digest, entry->name);
    digest_text(&digest, entry->workload);
    ARRAY_EACH (label, entry->labels) {
        digest_text(&digest, label->key);
        digest_text(&digest, label->value);
    }
    return digest;
}

/* Yields how often `key` was counted before. */
static enum status count_key(struct arena *arena, struct map *counts, uint64_t key,
                             uint64_t *earlier)
{
    if (!map_get(counts, key, earlier))
        *earlier = 0;
    return map_put(arena, counts, key, *earlier + 1);
}

/* Equal runs are told apart by their rank, and runs of one time keep their order by it. */
static enum status name_runs(struct store *store, const place_array *places)
{
    struct map digests = {0}, times = {0};
    for (uint32_t first = 0, end; first < places->count; first = end) {
        uint64_t digest = 0, repeats, rank;
        end = run_end(places, first);
        for (uint32_t i = first; i < end; i++)
            digest += digest_entry(places->items[i].entry);
        TRY(count_key(&store->arena, &digests, digest, &repeats));
        TRY(count_key(&store->arena, &times, (uint64_t)places->items[first].entry->time_ns, &rank));
        for (uint32_t i = first; i < end; i++)
            places->items[i].entry->origin = (struct origin){run_id_of(digest, repeats), rank};
    }
    return STATUS_OK;
}

enum status store_identify(struct store *store, struct damage *damage)
{
    if (store->is_identified)
        return STATUS_OK;
    store->is_identified = true;
    place_array selected, places;
    TRY(store_selected(store, &selected));
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            entry->is_selected = block->version == 1;
    TRY(store_selected_by_run(store, &places));
    const struct result_scan scan = {.visit = digest_row, .wants_samples = true};
    ARRAY_EACH (block, store->blocks)
        TRY(store_tolerate(damage, block_scan_results(block, &scan)));
    TRY(name_runs(store, &places));
    ARRAY_EACH (place, places)
        place->entry->is_selected = false;
    ARRAY_EACH (place, selected)
        place->entry->is_selected = true;
    return STATUS_OK;
}

uint64_t entry_label_edited_ns(const struct entry *entry, struct slice key)
{
    for (uint32_t i = 0; entry->edits_ns && i < entry->labels.count; i++)
        if (slice_equal(entry->labels.items[i].key, key))
            return entry->edits_ns[i];
    return 0;
}

enum status entry_edit_label(struct block *block, struct entry *entry, struct text_pair label,
                             uint64_t edited_ns)
{
    const struct slice *old = entry_label(entry, label.key);
    int order = ORDER(edited_ns, entry_label_edited_ns(entry, label.key));
    if (old && (order ? order : slice_compare(label.value, *old)) <= 0)
        return STATUS_OK;
    pair_array labels = {.count = entry->labels.count + !old};
    uint64_t *edits_ns;
    TRY(ARENA_NEW(&block->arena, labels.items, labels.count));
    TRY(ARENA_NEW(&block->arena, edits_ns, labels.count));
    uint32_t at = 0;
    for (uint32_t i = 0; i < entry->labels.count; i++) {
        bool is_before = at == i && slice_compare(entry->labels.items[i].key, label.key) < 0;
        uint32_t to = i + (!is_before && !old);
        at += is_before;
        labels.items[to] = entry->labels.items[i];
        edits_ns[to] = entry->edits_ns ? entry->edits_ns[i] : 0;
    }
    at = MIN(at, labels.count - 1);
    labels.items[at] = label;
    edits_ns[at] = edited_ns;
    entry->labels = labels;
    entry->edits_ns = edits_ns;
    entry->is_relabelled = true;
    return STATUS_OK;
}

static enum status bury(struct store *store, struct arena *arena)
{
    struct map latest = {0}; /* by id, the time up to which the run is gone */
    uint64_t known;
    ARRAY_EACH (gone, store->manifest.tombstones) {
        int64_t time_ns = gone->is_expired ? gone->time_ns : INT64_MAX;
        if (!map_get(&latest, gone->id, &known) || time_ns > (int64_t)known)
            TRY(map_put(arena, &latest, gone->id, (uint64_t)time_ns));
    }
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            entry->is_gone |=
                map_get(&latest, entry->origin.id, &known) && entry->time_ns <= (int64_t)known;
    return STATUS_OK;
}

static int compare_copies(const void *a_place, const void *b_place)
{
    const struct entry_place *a = a_place, *b = b_place;
    int order = ORDER(a->entry->origin.id, b->entry->origin.id);
    order = order ? order : ORDER(a->entry->origin.added_ns, b->entry->origin.added_ns);
    order = order ? order : ORDER(a->block, b->block);
    order = order ? order : ORDER(a->entry->run, b->entry->run);
    return order ? order : ORDER(a->entry, b->entry);
}

/* The entries of one run are `kept` up to `end`. */
static enum status take_edits(struct store *store, const struct entry_place *kept,
                              const struct entry_place *end, const struct entry *copy)
{
    for (; kept < end && copy->edits_ns; kept++)
        for (uint32_t i = 0; i < copy->labels.count; i++)
            if (copy->edits_ns[i] != 0)
                TRY(entry_edit_label(&store->blocks.items[kept->block], kept->entry,
                                     copy->labels.items[i], copy->edits_ns[i]));
    return STATUS_OK;
}

enum status store_reconcile(struct store *store)
{
    SCRATCH_ARENA(arena);
    TRY(bury(store, &arena));
    place_array places = {0};
    for (uint32_t i = 0; i < store->blocks.count; i++)
        ARRAY_EACH (entry, store->blocks.items[i].entries)
            if (!entry->is_gone)
                TRY(ARRAY_PUSH(&arena, places, (struct entry_place){entry, i}));
    ARRAY_SORT(places, compare_copies);
    for (uint32_t first = 0, next; first < places.count; first = next) {
        uint32_t end = run_end(&places, first);
        uint64_t id = places.items[first].entry->origin.id;
        for (next = end; next < places.count && places.items[next].entry->origin.id == id; next++) {
            places.items[next].entry->is_gone = true;
            TRY(take_edits(store, places.items + first, places.items + end,
                           places.items[next].entry));
        }
    }
    return STATUS_OK;
}
