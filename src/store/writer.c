#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/path.h"
#include "io/directory.h"
#include "io/file.h"
#include "store/builder.h"
#include "store/identity.h"

/* `add` merges the latest blocks, going back for as long as a block holds at most MERGE_RATIO times
 * the additions of those after it. So a store has few blocks, and a run is rewritten few times. The
 * last two bound that work, whatever the store's size. */
enum {
    MERGE_RATIO = 4,
    MERGE_MIN_BLOCKS = 4,
    MERGE_MAX_ADDITIONS = 512,
    MERGE_MAX_BYTES = 4 * 1024 * 1024,
};

static enum status require_no_strangers(struct arena *arena, const char *path)
{
    text_array names;
    TRY(directory_list(arena, path, &names));
    /* Another writer may have made the store meanwhile. */
    if (store_detect(path))
        return STATUS_OK;
    ARRAY_EACH (name, names) {
        if (block_name_parse(slice_of(*name), &(struct listing){0}))
            return FAIL(STATUS_INPUT,
                        "%s: the file " MARKER_NAME " is missing; `profctl db compact --repair` "
                        "lists the blocks anew",
                        path);
        if ((*name)[0] != '.' && !is_manifest_name(slice_of(*name)) &&
            strcmp(*name, LOCK_NAME) != 0 && strcmp(*name, "lost+found") != 0)
            return FAIL(STATUS_USAGE,
                        "%s: not a profile store, and not empty; give the store first, then the "
                        "inputs",
                        path);
    }
    return STATUS_OK;
}

enum status store_require_usable(const char *path)
{
    if (!file_exists(path) || store_detect(path))
        return STATUS_OK;
    if (!is_directory(path))
        return FAIL(STATUS_USAGE,
                    "%s: a store is a directory; give the store first, then the inputs", path);
    SCRATCH_ARENA(arena);
    return require_no_strangers(&arena, path);
}

enum status writer_lock(struct writer *writer)
{
    const char *path;
    TRY(path_join(&writer->arena, slice_of(writer->path), SLICE(LOCK_NAME), &path));
    writer->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    while (writer->lock < 0 || flock(writer->lock, LOCK_EX) != 0)
        if (writer->lock < 0 || errno != EINTR)
            return FAIL(STATUS_LIMIT, "%s: cannot lock the store: %s", path, strerror(errno));
    return STATUS_OK;
}

/* Removes replaced blocks, and what a writer that failed or was killed left behind. It goes by the
 * manifests on the disk, which are right however far this writer came. */
static enum status sweep(struct writer *writer)
{
    struct manifest manifest;
    struct map listed = {0};
    text_array names;
    TRY(manifest_read(&writer->arena, writer->path, &manifest));
    ARRAY_EACH (listing, manifest.blocks)
        TRY(map_put(&writer->arena, &listed, listing->number, 1));
    TRY(directory_list(&writer->arena, writer->path, &names));
    ARRAY_EACH (name, names) {
        struct listing listing;
        const char *path;
        if (block_name_parse(slice_of(*name), &listing)
                ? map_get(&listed, listing.number, &(uint64_t){0})
                : !slice_starts_with(slice_of(*name), ".profctl-"))
            continue;
        TRY(path_join(&writer->arena, slice_of(writer->path), slice_of(*name), &path));
        unlink(path);
    }
    return STATUS_OK;
}

enum status writer_finish(struct writer *writer, enum status status)
{
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s", failure_message());
    if (writer->lock >= 0) {
        /* What cannot be swept now is swept by the next writer. */
        if (flock(writer->lock, LOCK_EX | LOCK_NB) == 0)
            sweep(writer);
        close(writer->lock);
    }
    arena_deinit(&writer->arena);
    return status == STATUS_OK ? STATUS_OK : FAIL(status, "%s", message);
}

enum status writer_append(struct writer *writer, struct slice bytes, uint64_t additions)
{
    struct listing listing = {hash_bytes(bytes.data, bytes.length), additions, bytes.length};
    const char *path;
    TRY(block_path(&writer->arena, writer->path, listing, &path));
    TRY(store_put_file(writer->path, path, bytes));
    return ARRAY_PUSH(&writer->arena, writer->manifest.blocks, listing);
}

enum status writer_commit(struct writer *writer)
{
    if (writer->manifest.identity == 0)
        writer->manifest.identity = store_random();
    return manifest_write(&writer->arena, writer->path, &writer->manifest);
}

static enum status load(const struct writer *writer, const struct listing *listings, uint32_t count,
                        struct store *store)
{
    *store = (struct store){writer->path};
    for (uint32_t i = 0; i < count; i++)
        TRY(ARRAY_PUSH(&store->arena, store->manifest.blocks, listings[i]));
    ARRAY_EACH (gone, writer->manifest.tombstones)
        TRY(ARRAY_PUSH(&store->arena, store->manifest.tombstones, *gone));
    store->manifest.is_union = writer->manifest.is_union;
    TRY(store_open_blocks(store));
    TRY(store_load(store, NULL));
    return store_identify(store, NULL);
}

enum status writer_load(const struct writer *writer, struct store *store)
{
    return load(writer, writer->manifest.blocks.items, writer->manifest.blocks.count, store);
}

/* Appends one block, if anything is left, of the entries that are not gone. */
static enum status rebuild(struct writer *writer, struct block *blocks, uint32_t count)
{
    SCOPED(builder_deinit) struct builder builder = {0};
    uint64_t additions = 0;
    for (struct block *block = blocks; block < blocks + count; block++) {
        if (block->revision > STORE_REVISION)
            return FAIL(
                STATUS_INPUT,
                "%s: a newer profctl put fields here that merging would lose; upgrade profctl",
                block->path);
        ARRAY_EACH (entry, block->entries)
            entry->is_selected = !entry->is_gone;
        progress(writer->diagnostics, "compacting", (uint64_t)(block - blocks), count);
        TRY(builder_add_block(&builder, block));
        additions += block->listing.additions;
    }
    if (builder.entries.count == 0)
        return STATUS_OK;
    struct slice bytes;
    TRY(builder_encode(&builder, &bytes));
    return writer_append(writer, bytes, MIN(additions, builder.entries.count));
}

static enum status adopt_block(struct writer *writer, struct block *block)
{
    bool has_changed = block->version < STORE_VERSION || block->listing.is_numbered;
    ARRAY_EACH (entry, block->entries)
        has_changed |= entry->is_gone || entry->is_relabelled;
    if (has_changed)
        return rebuild(writer, block, 1);
    if (!block->is_foreign)
        return ARRAY_PUSH(&writer->arena, writer->manifest.blocks, block->listing);
    SCRATCH_ARENA(arena);
    struct slice bytes;
    TRY(block_read_whole(block, &arena, &bytes));
    return writer_append(writer, bytes, block->listing.additions);
}

enum status writer_adopt(struct writer *writer, struct store *store)
{
    writer->manifest.blocks = (listing_array){0};
    writer->manifest.tombstones.count = 0;
    ARRAY_EACH (gone, store->manifest.tombstones)
        TRY(ARRAY_PUSH(&writer->arena, writer->manifest.tombstones, *gone));
    /* An edited label may borrow from any block, so only what rebuilding loads is freed. */
    ARRAY_EACH (block, store->blocks) {
        struct arena lasting = block->arena;
        block->arena = (struct arena){0};
        enum status status = adopt_block(writer, block);
        arena_deinit(&block->arena);
        block->arena = lasting;
        TRY(status);
    }
    return STATUS_OK;
}

enum status writer_settle(struct writer *writer)
{
    const struct manifest old = writer->manifest;
    if (old.version == STORE_VERSION && !old.is_union)
        return STATUS_OK;
    /* Once the store is of version 2, every numbered block in it counts. */
    if (old.version == 1)
        TRY(sweep(writer));
    SCOPED(store_close) struct store store = {0};
    enum status status = writer_load(writer, &store);
    status = status == STATUS_OK ? writer_adopt(writer, &store) : status;
    if (status == STATUS_INPUT)
        return FAIL(status, "%s; see `profctl db verify`", failure_message());
    TRY(status);
    TRY(writer_commit(writer));
    ARRAY_EACH (block, store.blocks)
        if (block->listing.is_numbered)
            unlink(block->path);
    if (old.version == 1)
        note(writer->diagnostics, "%s: now has format version %d, which an older profctl refuses",
             writer->path, STORE_VERSION);
    return STATUS_OK;
}

enum status writer_begin(struct writer *writer, bool may_make)
{
    struct manifest *manifest = &writer->manifest;
    if (may_make) {
        TRY(store_require_usable(writer->path));
        TRY(directory_make(writer->path));
    } else if (!store_detect(writer->path)) {
        /* No lock file is left in a directory that is no store. */
        return manifest_read(&writer->arena, writer->path, manifest);
    }
    TRY(writer_lock(writer));
    bool is_new = !store_detect(writer->path);
    enum status status = manifest_read(&writer->arena, writer->path, manifest);
    TRY(is_new && manifest->is_damaged ? writer_commit(writer) : status);
    return writer_settle(writer);
}

static enum status expire(struct writer *writer, struct entry *entry, struct compaction *compaction)
{
    entry->is_gone = compaction->expires && entry->time_ns < compaction->oldest_ns;
    *(entry->is_gone ? &compaction->expired : &compaction->kept) += 1;
    if (!entry->is_gone)
        return STATUS_OK;
    struct manifest *manifest = &writer->manifest;
    manifest->expired_ns = MAX(manifest->expired_ns, (uint64_t)MAX(entry->time_ns, 1));
    return ARRAY_PUSH(&writer->arena, manifest->tombstones,
                      (struct tombstone){entry->origin.id, entry->time_ns, .is_expired = true});
}

enum status writer_join(struct writer *writer, const struct listing *listings, uint32_t count,
                        struct compaction *compaction)
{
    SCOPED(store_close) struct store store = {0};
    TRY(load(writer, listings, count, &store));
    ARRAY_EACH (block, store.blocks)
        ARRAY_EACH (entry, block->entries)
            TRY(expire(writer, entry, compaction));
    return count == 1 ? adopt_block(writer, store.blocks.items)
                      : rebuild(writer, store.blocks.items, count);
}

static uint32_t count_mergeable(const struct manifest *manifest)
{
    uint32_t count = 0;
    for (uint64_t additions = 0, bytes = 0; count < manifest->blocks.count; count++) {
        const struct listing *block = &manifest->blocks.items[manifest->blocks.count - 1 - count];
        uint64_t added = MAX(block->additions, 1);
        if (added > MERGE_RATIO * MAX(additions, 1) || added > MERGE_MAX_ADDITIONS - additions ||
            block->size_bytes > MERGE_MAX_BYTES - bytes)
            break;
        additions += added;
        bytes += block->size_bytes;
    }
    return count;
}

static enum status merge_latest(struct writer *writer)
{
    struct manifest *manifest = &writer->manifest;
    uint32_t count = count_mergeable(manifest);
    if (count < MERGE_MIN_BLOCKS)
        return STATUS_OK;
    manifest->blocks.count -= count;
    TRY(writer_join(writer, manifest->blocks.items + manifest->blocks.count, count,
                    &(struct compaction){0}));
    return writer_commit(writer);
}

void writer_tidy(struct writer *writer)
{
    if (merge_latest(writer) != STATUS_OK)
        note(writer->diagnostics, "added, but not compacted: %s", failure_message());
}
