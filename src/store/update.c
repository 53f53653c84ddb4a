#include "store/update.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/time.h"
#include "io/directory.h"
#include "io/file.h"
#include "store/builder.h"
#include "store/store.h"
#include "store/verify.h"

/* `add` merges the latest blocks, going back for as long as a block holds at most MERGE_RATIO times
 * the additions of those after it. So a store has few blocks, and a run is rewritten few times. The
 * last two bound that work, whatever the store's size. */
enum {
    MERGE_RATIO = 4,
    MERGE_MIN_BLOCKS = 4,
    MERGE_MAX_ADDITIONS = 512,
    MERGE_MAX_BYTES = 4 * 1024 * 1024,
};

/* `compact` merges this much at a time, which bounds its memory and its open files. */
enum {
    COMPACT_MAX_BYTES = 16 * 1024 * 1024,
    COMPACT_MAX_BLOCKS = 256,
};

struct update {
    const char *path;
    struct diagnostics *diagnostics;
    struct arena arena;
    int lock;
    struct manifest manifest;
};

static enum status require_no_strangers(struct arena *arena, const char *path)
{
    text_array names;
    TRY(directory_list(arena, path, &names));
    /* Another writer may have made the store meanwhile. */
    if (store_detect(path))
        return STATUS_OK;
    ARRAY_EACH (name, names) {
        uint64_t number;
        if (block_number(slice_of(*name), &number))
            return FAIL(STATUS_INPUT,
                        "%s: the file " MANIFEST_NAME " is missing; `profctl db compact --repair` "
                        "lists the blocks anew",
                        path);
        if ((*name)[0] != '.' && strcmp(*name, LOCK_NAME) != 0 && strcmp(*name, "lost+found") != 0)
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

static enum status take_lock(struct update *update)
{
    const char *path;
    TRY(path_join(&update->arena, slice_of(update->path), SLICE(LOCK_NAME), &path));
    update->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    while (update->lock < 0 || flock(update->lock, LOCK_EX) != 0)
        if (update->lock < 0 || errno != EINTR)
            return FAIL(STATUS_LIMIT, "%s: cannot lock the store: %s", path, strerror(errno));
    return STATUS_OK;
}

/* Removes replaced blocks, and what a writer that failed or was killed left behind. It goes by the
 * manifest on the disk, which is right however far this writer came. */
static enum status sweep(struct update *update)
{
    struct manifest manifest;
    struct map listed = {0};
    text_array names;
    TRY(manifest_read(&update->arena, update->path, &manifest));
    ARRAY_EACH (listing, manifest.blocks)
        TRY(map_put(&update->arena, &listed, listing->number, 1));
    TRY(directory_list(&update->arena, update->path, &names));
    ARRAY_EACH (name, names) {
        uint64_t number;
        const char *path;
        if (block_number(slice_of(*name), &number)
                ? map_get(&listed, number, &number)
                : !slice_starts_with(slice_of(*name), ".profctl-"))
            continue;
        TRY(path_join(&update->arena, slice_of(update->path), slice_of(*name), &path));
        unlink(path);
    }
    return STATUS_OK;
}

static enum status finish(struct update *update, enum status status)
{
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s", failure_message());
    if (update->lock >= 0) {
        /* What cannot be swept now is swept by the next writer. */
        if (flock(update->lock, LOCK_EX | LOCK_NB) == 0)
            sweep(update);
        close(update->lock);
    }
    arena_deinit(&update->arena);
    return status == STATUS_OK ? STATUS_OK : FAIL(status, "%s", message);
}

static enum status append_block(struct update *update, struct slice bytes, uint64_t additions)
{
    struct listing listing = {update->manifest.next_number++, additions, bytes.length};
    const char *path;
    TRY(block_path(&update->arena, update->path, listing.number, &path));
    TRY(store_put_file(update->path, path, bytes));
    return ARRAY_PUSH(&update->arena, update->manifest.blocks, listing);
}

static enum status commit(struct update *update)
{
    return manifest_write(&update->arena, update->path, &update->manifest);
}

static void start_manifest(struct manifest *manifest)
{
    *manifest = (struct manifest){.next_number = 1};
    if (getrandom(&manifest->identity, sizeof manifest->identity, 0) < 0)
        manifest->identity = hash_integer((uint64_t)time_now_ns());
}

static enum status load_for_merge(struct block *block, struct compaction *compaction,
                                  uint64_t *expired_ns)
{
    TRY(block_load(block));
    if (block->revision > STORE_REVISION)
        return FAIL(STATUS_INPUT,
                    "%s: a newer profctl put fields here that merging would lose; upgrade profctl",
                    block->path);
    ARRAY_EACH (entry, block->entries) {
        entry->is_selected = !compaction->expires || entry->time_ns >= compaction->oldest_ns;
        *(entry->is_selected ? &compaction->kept : &compaction->expired) += 1;
        if (!entry->is_selected)
            *expired_ns = MAX(*expired_ns, (uint64_t)MAX(entry->time_ns, 1));
    }
    return STATUS_OK;
}

static enum status merge_blocks(struct update *update, struct block *blocks, uint32_t count,
                                struct compaction *compaction, struct builder *builder)
{
    uint64_t expired = compaction->expired, additions = 0;
    for (uint32_t i = 0; i < count; i++)
        TRY(load_for_merge(&blocks[i], compaction, &update->manifest.expired_ns));
    if (count == 1 && compaction->expired == expired)
        return ARRAY_PUSH(&update->arena, update->manifest.blocks, blocks[0].listing);
    for (uint32_t i = 0; i < count; i++) {
        progress(update->diagnostics, "compacting", i, count);
        TRY(builder_add_block(builder, &blocks[i]));
        additions += blocks[i].listing.additions;
    }
    if (builder->entries.count == 0)
        return STATUS_OK;
    struct slice bytes;
    TRY(builder_encode(builder, &bytes));
    return append_block(update, bytes, additions);
}

/* Appends to the manifest the one block, if any, that stands for `listings`. */
static enum status merge(struct update *update, const struct listing *listings, uint32_t count,
                         struct compaction *compaction)
{
    struct block *blocks;
    TRY(ARENA_NEW(&update->arena, blocks, count));
    struct builder builder = {0};
    enum status status = STATUS_OK;
    uint32_t opened = 0;
    for (; opened < count && status == STATUS_OK; opened++)
        status = store_open_block(&update->arena, update->path, listings[opened], &blocks[opened]);
    if (status == STATUS_OK)
        status = merge_blocks(update, blocks, count, compaction, &builder);
    builder_deinit(&builder);
    while (opened > 0)
        block_close(&blocks[--opened]);
    return status;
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

static enum status merge_latest(struct update *update)
{
    struct manifest *manifest = &update->manifest;
    uint32_t count = count_mergeable(manifest);
    if (count < MERGE_MIN_BLOCKS)
        return STATUS_OK;
    manifest->blocks.count -= count;
    TRY(merge(update, manifest->blocks.items + manifest->blocks.count, count,
              &(struct compaction){0}));
    return commit(update);
}

static enum status add(struct update *update, struct slice block_bytes)
{
    TRY(store_require_usable(update->path));
    TRY(directory_make(update->path));
    TRY(take_lock(update));
    if (store_detect(update->path)) {
        TRY(manifest_read(&update->arena, update->path, &update->manifest));
    } else {
        start_manifest(&update->manifest);
        TRY(commit(update));
    }
    TRY(append_block(update, block_bytes, 1));
    TRY(commit(update));
    /* The addition stands, so a failure now must not make a script add it again. */
    if (merge_latest(update) != STATUS_OK)
        note(update->diagnostics, "added, but not compacted: %s", failure_message());
    return STATUS_OK;
}

enum status store_add(const char *path, struct slice block_bytes, struct diagnostics *diagnostics)
{
    struct update update = {path, diagnostics, .lock = -1};
    return finish(&update, add(&update, block_bytes));
}

/* What could be read of the identity stays, so that an export still replaces its own files. */
static enum status list_block_files(struct update *update, struct manifest *manifest)
{
    text_array names;
    const struct manifest damaged = *manifest;
    start_manifest(manifest);
    manifest->identity = damaged.identity ? damaged.identity : manifest->identity;
    manifest->expired_ns = MIN(damaged.expired_ns, INT64_MAX);
    TRY(directory_list(&update->arena, update->path, &names));
    ARRAY_EACH (name, names) {
        struct listing listing = {0};
        struct stat state;
        const char *path;
        TRY(path_join(&update->arena, slice_of(update->path), slice_of(*name), &path));
        if (!block_number(slice_of(*name), &listing.number) || stat(path, &state) != 0)
            continue;
        listing.size_bytes = (uint64_t)state.st_size;
        manifest->next_number = MAX(manifest->next_number, listing.number + 1);
        TRY(ARRAY_PUSH(&update->arena, manifest->blocks, listing));
    }
    return STATUS_OK;
}

static enum status set_aside(struct update *update, const struct block *block)
{
    const char *aside;
    TRY(arena_format(&update->arena, &aside, "%s.damaged", block->path));
    note(update->diagnostics, "%s; dropped from the store", failure_message());
    if (block->descriptor >= 0 && rename(block->path, aside) != 0)
        return FAIL(STATUS_LIMIT, "%s: cannot write: %s", aside, strerror(errno));
    return STATUS_OK;
}

static enum status drop_damaged(struct update *update)
{
    uint32_t kept = 0;
    ARRAY_EACH (listing, update->manifest.blocks) {
        struct block block;
        TRY(store_open_block(&update->arena, update->path, *listing, &block));
        enum status status = block_verify(&block, NULL, NULL);
        if (status == STATUS_OK)
            update->manifest.blocks.items[kept++] = *listing;
        else if (status == STATUS_INPUT && !block.is_newer)
            status = set_aside(update, &block);
        block_close(&block);
        TRY(status);
    }
    update->manifest.blocks.count = kept;
    return STATUS_OK;
}

static enum status begin_compaction(struct update *update, bool repairs)
{
    struct manifest *manifest = &update->manifest;
    /* No lock file is left in a directory that is no store. */
    if (!store_detect(update->path)) {
        if (repairs && is_directory(update->path))
            TRY(list_block_files(update, manifest));
        if (manifest->blocks.count == 0)
            return manifest_read(&update->arena, update->path, manifest);
    }
    TRY(take_lock(update));
    enum status status = manifest_read(&update->arena, update->path, manifest);
    if (status == STATUS_INPUT && repairs && !manifest->is_newer) {
        note(update->diagnostics, "%s: the manifest is made anew, of every block file there",
             update->path);
        status = list_block_files(update, manifest);
    }
    TRY(status);
    return repairs ? drop_damaged(update) : STATUS_OK;
}

static uint64_t total_bytes(const struct manifest *manifest)
{
    uint64_t bytes = 0;
    ARRAY_EACH (listing, manifest->blocks)
        bytes += listing->size_bytes;
    return bytes;
}

static enum status merge_groups(struct update *update, struct compaction *compaction)
{
    const struct manifest old = update->manifest;
    update->manifest = (struct manifest){old.identity, old.next_number, old.expired_ns};
    compaction->kept = 0;
    for (uint32_t first = 0, end; first < old.blocks.count; first = end) {
        uint64_t bytes = old.blocks.items[first].size_bytes;
        for (end = first + 1; end < old.blocks.count && end - first < COMPACT_MAX_BLOCKS &&
                              (bytes += old.blocks.items[end].size_bytes) <= COMPACT_MAX_BYTES;)
            end++;
        TRY(merge(update, old.blocks.items + first, end - first, compaction));
    }
    return STATUS_OK;
}

static enum status compact(struct update *update, struct compaction *compaction)
{
    TRY(begin_compaction(update, compaction->repairs));
    compaction->blocks_before = update->manifest.blocks.count;
    compaction->bytes_before = total_bytes(&update->manifest);
    /* Merged blocks are smaller than their parts, so they may fit together in turn. */
    uint32_t count;
    do {
        count = update->manifest.blocks.count;
        TRY(merge_groups(update, compaction));
    } while (update->manifest.blocks.count > 1 && update->manifest.blocks.count < count);
    compaction->blocks_after = update->manifest.blocks.count;
    compaction->bytes_after = total_bytes(&update->manifest);
    /* Readers tell by this number that the manifest has changed. */
    update->manifest.next_number++;
    return commit(update);
}

enum status store_compact(const char *path, struct compaction *compaction,
                          struct diagnostics *diagnostics)
{
    struct update update = {path, diagnostics, .lock = -1};
    return finish(&update, compact(&update, compaction));
}
