/* Adding to a store, compacting it and repairing it. */
#include "store/update.h"

#include <errno.h>
#include <stdio.h>

#include "io/file.h"
#include "store/identity.h"
#include "store/verify.h"
#include "store/writer.h"

/* `compact` merges this much at a time, which bounds its memory and its open files. */
enum {
    COMPACT_MAX_BYTES = 16 * 1024 * 1024,
    COMPACT_MAX_BLOCKS = 256,
};

static enum status find_key(struct writer *writer, struct slice key, enum addition *outcome)
{
    uint64_t id = run_id_of(hash_bytes(key.data, key.length), 0);
    ARRAY_EACH (gone, writer->manifest.tombstones)
        if (gone->id == id)
            *outcome = ADDITION_GONE;
    SCOPED(store_close) struct store store = {0};
    TRY(writer_load(writer, &store));
    ARRAY_EACH (block, store.blocks)
        ARRAY_EACH (entry, block->entries)
            if (slice_equal(entry->origin.key, key))
                *outcome = ADDITION_REPEATED;
    return STATUS_OK;
}

static enum status add(struct writer *writer, struct slice block_bytes, struct slice key,
                       enum addition *outcome)
{
    TRY(writer_begin(writer, true));
    if (key.length > 0)
        TRY(find_key(writer, key, outcome));
    if (*outcome != ADDITION_MADE)
        return STATUS_OK;
    TRY(writer_append(writer, block_bytes, 1));
    TRY(writer_commit(writer));
    writer_tidy(writer);
    return STATUS_OK;
}

enum status store_add(const char *path, struct slice block_bytes, struct slice key,
                      struct diagnostics *diagnostics, enum addition *outcome)
{
    struct writer writer = {path, diagnostics, .lock = -1};
    *outcome = ADDITION_MADE;
    return writer_finish(&writer, add(&writer, block_bytes, key, outcome));
}

struct damaged_block {
    const char *path, *fault;
};

static enum status set_aside(struct writer *writer, const struct damaged_block *block)
{
    const char *aside;
    TRY(arena_format(&writer->arena, &aside, "%s.damaged", block->path));
    note(writer->diagnostics, "%s; dropped from the store", block->fault);
    if (rename(block->path, aside) != 0 && errno != ENOENT)
        return FAIL(STATUS_LIMIT, "%s: cannot write: %s", aside, strerror(errno));
    return STATUS_OK;
}

/* Nothing is renamed until every block is judged, so a repair that cannot judge one changes
 * nothing. */
static enum status drop_damaged(struct writer *writer)
{
    ARRAY(struct damaged_block) damaged = {0};
    uint32_t kept = 0;
    ARRAY_EACH (listing, writer->manifest.blocks) {
        SCOPED(block_close) struct block block = {.descriptor = -1};
        TRY(store_open_block(&writer->arena, writer->path, *listing, &block));
        enum status status = block_verify(&block, NULL, NULL);
        if (status == STATUS_OK) {
            writer->manifest.blocks.items[kept++] = *listing;
            continue;
        }
        if (block.has_read_error)
            return FAIL(status,
                        "%s; the block may be sound, so nothing is repaired; try again, or move it "
                        "out of the store to give it up",
                        failure_message());
        if (status != STATUS_INPUT || block.is_newer)
            return status;
        struct damaged_block found = {block.path};
        TRY(arena_format(&writer->arena, &found.fault, "%s", failure_message()));
        TRY(ARRAY_PUSH(&writer->arena, damaged, found));
    }
    writer->manifest.blocks.count = kept;
    ARRAY_EACH (block, damaged)
        TRY(set_aside(writer, block));
    return STATUS_OK;
}

/* What could be read of a damaged manifest stays: its removals, and the identity by which an export
 * replaces its own files. */
static enum status repair(struct writer *writer)
{
    struct manifest *manifest = &writer->manifest;
    /* No lock file is left in a directory that is no store. */
    if (!store_detect(writer->path)) {
        if (is_directory(writer->path))
            TRY(manifest_list_files(&writer->arena, writer->path, manifest));
        if (manifest->blocks.count == 0)
            return manifest_read(&writer->arena, writer->path, manifest);
    }
    TRY(writer_lock(writer));
    enum status status = manifest_read(&writer->arena, writer->path, manifest);
    if (manifest->is_damaged) {
        note(writer->diagnostics, "%s: the manifest is made anew, of every block file there",
             writer->path);
        status = manifest_list_files(&writer->arena, writer->path, manifest);
    }
    TRY(status);
    TRY(drop_damaged(writer));
    return writer_settle(writer);
}

static uint64_t total_bytes(const struct manifest *manifest)
{
    uint64_t bytes = 0;
    ARRAY_EACH (listing, manifest->blocks)
        bytes += listing->size_bytes;
    return bytes;
}

static enum status merge_groups(struct writer *writer, struct compaction *compaction)
{
    const struct manifest old = writer->manifest;
    writer->manifest.blocks = (listing_array){0};
    compaction->kept = 0;
    for (uint32_t first = 0, end; first < old.blocks.count; first = end) {
        uint64_t bytes = old.blocks.items[first].size_bytes;
        for (end = first + 1; end < old.blocks.count && end - first < COMPACT_MAX_BLOCKS &&
                              (bytes += old.blocks.items[end].size_bytes) <= COMPACT_MAX_BYTES;)
            end++;
        TRY(writer_join(writer, old.blocks.items + first, end - first, compaction));
    }
    return STATUS_OK;
}

static enum status compact(struct writer *writer, struct compaction *compaction)
{
    TRY(compaction->repairs ? repair(writer) : writer_begin(writer, false));
    compaction->blocks_before = writer->manifest.blocks.count;
    compaction->bytes_before = total_bytes(&writer->manifest);
    /* Merged blocks are smaller than their parts, so they may fit together in turn. */
    uint32_t count;
    do {
        count = writer->manifest.blocks.count;
        TRY(merge_groups(writer, compaction));
    } while (writer->manifest.blocks.count > 1 && writer->manifest.blocks.count < count);
    compaction->blocks_after = writer->manifest.blocks.count;
    compaction->bytes_after = total_bytes(&writer->manifest);
    return writer_commit(writer);
}

enum status store_compact(const char *path, struct compaction *compaction,
                          struct diagnostics *diagnostics)
{
    struct writer writer = {path, diagnostics, .lock = -1};
    return writer_finish(&writer, compact(&writer, compaction));
}
