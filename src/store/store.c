#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/map.h"
#include "base/sort.h"
#include "base/time.h"
#include "io/shortage.h"
#include "store/identity.h"
#include "store/partition.h"

/* A reader holds every block open, and the usual soft limit is 1,024 files. */
static bool allow_more_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

enum status store_open_block(struct arena *arena, const char *directory, struct listing listing,
                             struct block *block)
{
    *block = (struct block){listing, .descriptor = -1};
    TRY(block_path(arena, directory, listing, &block->path));
    do
        block->descriptor = open(block->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    while (block->descriptor < 0 && errno == EMFILE && allow_more_files());
    if (block->descriptor >= 0 || errno == ENOENT)
        return STATUS_OK;
    return FAIL(status_of_error(errno), "%s: cannot open: %s%s", block->path, strerror(errno),
                errno == EMFILE ? "; raise `ulimit -n`" : "");
}

static void close_blocks(struct store *store)
{
    ARRAY_EACH (block, store->blocks)
        block_close(block);
    store->blocks.count = 0;
}

enum status store_open_blocks(struct store *store)
{
    ARRAY_EACH (listing, store->manifest.blocks) {
        TRY(ARRAY_RESERVE(&store->arena, store->blocks, 1));
        struct block *block = &store->blocks.items[store->blocks.count++];
        TRY(store_open_block(&store->arena, store->path, *listing, block));
    }
    return STATUS_OK;
}

enum status store_open(struct store *store, const char *path)
{
    *store = (struct store){path};
    TRY(manifest_read(&store->arena, path, &store->manifest));
    for (;;) {
        bool is_whole = true;
        TRY(store_open_blocks(store));
        ARRAY_EACH (block, store->blocks)
            is_whole &= block->descriptor >= 0;
        if (is_whole)
            return STATUS_OK;
        /* A compaction may have replaced the block since; then the manifest has moved on too. */
        uint64_t seen = store->manifest.fingerprint;
        TRY(manifest_read(&store->arena, path, &store->manifest));
        if (store->manifest.fingerprint == seen)
            return STATUS_OK;
        close_blocks(store);
    }
}

void store_close(struct store *store)
{
    close_blocks(store);
    arena_deinit(&store->arena);
}

enum status store_tolerate(struct damage *damage, enum status status)
{
    if (status != STATUS_INPUT || !damage)
        return status;
    damage_flaw(damage, 0, "left out: %s; see `profctl db verify`", failure_message());
    return STATUS_OK;
}

void store_warn_if_damaged(const struct store *store, const struct entry *entry,
                           struct diagnostics *diagnostics)
{
    if (entry->damage.length > 0)
        warning(diagnostics, "%s: %s of %s was damaged when it was added: %s", store->path,
                entry->name.data, time_format(entry->time_ns).text, entry->damage.data);
}

enum status store_load(struct store *store, struct damage *damage)
{
    uint32_t failures = 0;
    ARRAY_EACH (block, store->blocks) {
        enum status status = block_load(block);
        failures += status != STATUS_OK;
        if (block->is_newer || failures == store->blocks.count)
            return status;
        TRY(store_tolerate(damage, status));
    }
    if (!store->manifest.is_union)
        return STATUS_OK;
    TRY(store_identify(store, damage));
    return store_reconcile(store);
}

static bool samples_have_key(const struct entry *entry, struct slice key)
{
    ARRAY_EACH (known, entry->profile.label_keys)
        if (slice_equal(*known, key))
            return true;
    return false;
}

static bool spans_selected_time(const struct entry *entry, const struct selection *selection)
{
    const struct profile_header *header = &entry->profile;
    if (!selection)
        return true;
    const struct selection since = {.since = selection->since}, until = {.until = selection->until};
    return header->is_timed && selection_admits_time(&since, entry->time_ns, header->last_ns) &&
           selection_admits_time(&until, entry->time_ns, header->first_ns);
}

static enum status select_entry(struct entry *entry, const struct selection *selection,
                                bool by_samples)
{
    entry->is_selected = selection_admits_time(selection, entry->time_ns, SAMPLE_UNTIMED) ||
                         (by_samples && spans_selected_time(entry, selection));
    entry->is_selected &= !entry->is_gone;
    for (uint32_t i = 0; selection && i < selection->conditions.count && entry->is_selected; i++) {
        const struct condition *condition = &selection->conditions.items[i];
        const struct slice *value = entry_label(entry, condition->key);
        if (!by_samples || !samples_have_key(entry, condition->key))
            TRY(condition_holds(condition, value ? *value : SLICE(""), &entry->is_selected));
    }
    return STATUS_OK;
}

enum status store_select(struct store *store, const struct selection *selection,
                         enum selecting selecting)
{
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            TRY(select_entry(entry, selection, selecting == SELECT_SAMPLES));
    return STATUS_OK;
}

static int compare_places(const void *a_place, const void *b_place)
{
    const struct entry_place *a = a_place, *b = b_place;
    int order = entry_compare(a->entry, b->entry);
    order = order ? order : ORDER(a->block, b->block);
    return order ? order : ORDER(a->entry, b->entry);
}

enum status store_selected(struct store *store, place_array *places)
{
    *places = (place_array){0};
    for (uint32_t i = 0; i < store->blocks.count; i++)
        ARRAY_EACH (entry, store->blocks.items[i].entries)
            if (entry->is_selected)
                TRY(ARRAY_PUSH(&store->arena, *places, (struct entry_place){entry, i}));
    ARRAY_SORT(*places, compare_places);
    return STATUS_OK;
}

enum status store_selected_by_run(struct store *store, place_array *places)
{
    struct keyed {
        uint64_t first; /* the position of its run's first entry, plus one */
        struct entry_place place;
    } * order;
    struct map firsts = {0};
    TRY(store_selected(store, places));
    TRY(ARENA_NEW(&store->arena, order, places->count));
    for (uint32_t i = 0; i < places->count; i++) {
        struct entry_place place = order[i].place = places->items[i];
        uint64_t run = (uint64_t)place.block << 32 | place.entry->run;
        if (!map_get(&firsts, run, &order[i].first))
            TRY(map_put(&store->arena, &firsts, run, order[i].first = i + 1));
    }
    TRY(sort_by_key(&store->arena, order, places->count, sizeof *order));
    for (uint32_t i = 0; i < places->count; i++)
        places->items[i] = order[i].place;
    return STATUS_OK;
}

enum status run_add_allocations(const struct store *store, const place_array *places,
                                uint32_t first, struct allocation_totals *sums)
{
    for (uint32_t i = first, end = run_end(places, first); i < end; i++)
        if (!entry_add_allocations(places->items[i].entry, sums))
            return FAIL(STATUS_INPUT, "%s: a sum of allocations overflows 64 bits", store->path);
    return STATUS_OK;
}

enum status store_visit(struct store *store, struct diagnostics *diagnostics, struct damage *damage,
                        partition_visitor *visit, void *context)
{
    ARRAY_EACH (block, store->blocks) {
        index_array numbers;
        TRY(block_selected_partitions(block, &store->arena, &numbers));
        ARRAY_EACH (number, numbers) {
            SCOPED(partition_deinit) struct partition partition = {0};
            enum status status = partition_load(block, *number, &partition);
            if (status == STATUS_OK)
                status = partition_drop_frames(&partition, store->path, diagnostics);
            TRY(status == STATUS_OK ? visit(context, &partition) : store_tolerate(damage, status));
        }
    }
    return STATUS_OK;
}
