/* Checksums and zstd would stop nearly every mutation short of the decoders, so the fuzzer's bytes
 * are what lies inside those. They are records of a section's kind, partition and chunk, a column
 * number (a byte each), a 16-bit length, and that column's bytes. Kind 0 stands for the index: its
 * bytes change the fields of the sections so far. Bytes that start like a manifest are one.
 * A block with a section of benchmarks, whose kind is 2, is of version 1. */
#include "store.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/directory.h"
#include "store/manifest.h"

enum {
    RECORD_HEAD_BYTES = 6
};

/* Not store_put_file(), which waits for the disk. */
static enum status put_file(const char *path, struct slice bytes)
{
    unlink(path);
    FILE *file = fopen(path, "w");
    if (!file)
        return STATUS_LIMIT;
    size_t length = fwrite(bytes.data, 1, bytes.length, file);
    return fclose(file) == 0 && length == bytes.length ? STATUS_OK : STATUS_LIMIT;
}

static enum status put_manifest(struct arena *arena, struct slice lines)
{
    struct output output;
    output_init_memory(&output, arena);
    output_slice(&output, lines);
    output_format(&output, "checksum %016" PRIx64 "\n", hash_bytes(lines.data, lines.length));
    TRY(output_contents(&output, &lines));
    if (slice_starts_with(lines, MARKER_NAME " 1"))
        return put_file("input/" MARKER_NAME, lines);
    TRY(put_file("input/" MARKER_NAME, SLICE(MARKER_NAME " 2\n")));
    return put_file("input/0000000000000001" MANIFEST_SUFFIX, lines);
}

static void change_index(const section_array *sections, struct slice changes)
{
    for (size_t i = 0; i < changes.length && i < sections->count * sizeof(struct section); i++)
        ((uint8_t *)sections->items)[i] ^= (uint8_t)changes.data[i];
}

static enum status take_section(struct cursor *cursor, struct block_writer *writer)
{
    struct columns_out out;
    columns_out_init(&out, writer->arena);
    out.is_noisy = true; /* which compresses fastest */
    const uint8_t *key = cursor->at;
    while (cursor_left(cursor) >= RECORD_HEAD_BYTES && memcmp(cursor->at, key, 3) == 0) {
        cursor_skip(cursor, 3);
        unsigned column = cursor_u8(cursor) % COLUMNS_MAX;
        size_t length = cursor_u16(cursor);
        struct slice bytes = cursor_bytes(cursor, MIN(length, cursor_left(cursor)));
        if (key[0] == 0)
            change_index(&writer->sections, bytes);
        output_slice(&out.columns[column], bytes);
    }
    return key[0] == 0
               ? STATUS_OK
               : block_put_section(writer, (struct section_key){key[0], key[1], key[2]}, &out);
}

static enum status put_block(struct arena *arena, struct slice bytes)
{
    struct block_writer writer;
    block_writer_init(&writer, arena);
    for (struct cursor cursor = cursor_over(bytes); cursor_left(&cursor) >= RECORD_HEAD_BYTES;)
        TRY(take_section(&cursor, &writer));
    ARRAY_EACH (section, writer.sections)
        writer.version = section->key.kind == SECTION_BENCHMARKS ? 1 : writer.version;
    TRY(block_finish(&writer, &bytes));
    TRY(put_file("input/00000001.block", bytes));
    const char *lines;
    TRY(arena_format(arena, &lines, MARKER_NAME " 1\nidentity 1\nnext 2\nblock 1 0 %zu\n",
                     bytes.length));
    return put_manifest(arena, slice_of(lines));
}

enum status store_from_fuzz(struct slice bytes)
{
    struct arena arena = {0};
    mkdir("input", 0777);
    text_array names = {0};
    TRY(directory_list(&arena, "input", &names));
    ARRAY_EACH (name, names) {
        const char *path;
        TRY(arena_format(&arena, &path, "input/%s", *name));
        unlink(path);
    }
    enum status status = slice_starts_with(bytes, MARKER_NAME) ? put_manifest(&arena, bytes)
                                                               : put_block(&arena, bytes);
    arena_deinit(&arena);
    return status;
}
