#include "store/block.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "io/file.h"
#include "io/shortage.h"

#define BLOCK_MAGIC "PROFBLK\n"

enum {
    MAGIC_BYTES = 8,
    FOOTER_BYTES = 48,
    FOOTER_SUMMED_BYTES = 32,
    SECTION_INDEX = 0, /* for messages only */
};

enum {
    INDEX_KIND = 1,
    INDEX_PARTITION = 2,
    INDEX_CHUNK = 3,
    INDEX_ROWS = 4,
    INDEX_BYTES = 5,
    INDEX_CHECKSUM = 6,
};

const char *section_kind_name(uint32_t kind)
{
    static const char *const names[SECTION_KIND_END] = {
        "index",    "entries", "benchmarks", "strings", "functions", "frames",  "locations",
        "mappings", "labels",  "stacks",     "samples", "series",    "medians", "timings"};
    return kind < SECTION_KIND_END ? names[kind] : "unknown";
}

void block_writer_init(struct block_writer *writer, struct arena *arena)
{
    *writer = (struct block_writer){.arena = arena, .version = STORE_VERSION};
    output_init_memory(&writer->bytes, arena);
    output_text(&writer->bytes, BLOCK_MAGIC);
}

static enum status append(struct block_writer *writer, struct columns_out *out,
                          struct section *section)
{
    section->offset = writer->bytes.length;
    section->rows = out->rows;
    TRY(columns_pack(out, &writer->bytes));
    section->size_bytes = writer->bytes.length - section->offset;
    section->checksum = hash_bytes(writer->bytes.buffer + section->offset, section->size_bytes);
    return STATUS_OK;
}

enum status block_put_section(struct block_writer *writer, struct section_key key,
                              struct columns_out *out)
{
    struct section section = {key};
    TRY(append(writer, out, &section));
    return ARRAY_PUSH(writer->arena, writer->sections, section);
}

static void put_uint(struct output *output, uint64_t value, size_t width)
{
    output_bytes(output, &value, width);
}

enum status block_finish(struct block_writer *writer, struct slice *bytes)
{
    struct columns_out out;
    columns_out_init(&out, writer->arena);
    ARRAY_EACH (section, writer->sections) {
        column_put(&out, INDEX_KIND, section->key.kind);
        column_put(&out, INDEX_PARTITION, section->key.partition);
        column_put(&out, INDEX_CHUNK, section->key.chunk);
        column_put(&out, INDEX_ROWS, section->rows);
        column_put(&out, INDEX_BYTES, section->size_bytes);
        column_put_fixed(&out, INDEX_CHECKSUM, section->checksum);
    }
    struct section index;
    TRY(append(writer, &out, &index));
    struct output *output = &writer->bytes;
    size_t footer = output->length;
    put_uint(output, index.offset, 8);
    put_uint(output, index.checksum, 8);
    put_uint(output, footer + FOOTER_BYTES, 8);
    put_uint(output, STORE_REVISION, 4);
    put_uint(output, writer->version, 4);
    TRY(output_flush(output));
    put_uint(output, hash_bytes(output->buffer + footer, FOOTER_SUMMED_BYTES), 8);
    output_text(output, BLOCK_MAGIC);
    return output_contents(output, bytes);
}

static enum status fail_in_section(const struct block *block, const struct section *section,
                                   const char *cause)
{
    char place[64] = "";
    struct section_key key = section->key;
    if (key.chunk != 0)
        snprintf(place, sizeof place, " of partition %u, chunk %u", key.partition, key.chunk);
    else if (key.partition != 0)
        snprintf(place, sizeof place, " of partition %u", key.partition);
    return FAIL(STATUS_INPUT, "%s: byte %" PRIu64 ": section '%s'%s: %s", block->path,
                section->offset, section_kind_name(key.kind), place, cause);
}

static enum status read_exactly(struct block *block, uint64_t offset, void *buffer, size_t wanted)
{
    size_t length;
    enum status status =
        file_read_at(block->descriptor, block->path, offset, buffer, wanted, &length);
    if (status != STATUS_OK) {
        block->has_read_error = true;
        return status;
    }
    return length == wanted ? STATUS_OK
                            : FAIL(STATUS_INPUT, "%s: byte %" PRIu64 ": wrong size: it ends here",
                                   block->path, offset + length);
}

enum status block_read_section(struct block *block, const struct section *section,
                               struct arena *arena, struct slice *packed)
{
    char *bytes;
    TRY(ARENA_NEW(arena, bytes, section->size_bytes));
    TRY(read_exactly(block, section->offset, bytes, section->size_bytes));
    *packed = (struct slice){bytes, section->size_bytes};
    return hash_bytes(bytes, section->size_bytes) == section->checksum
               ? STATUS_OK
               : fail_in_section(block, section, "wrong checksum");
}

enum status block_read_whole(struct block *block, struct arena *arena, struct slice *bytes)
{
    char *data;
    TRY(ARENA_NEW(arena, data, block->listing.size_bytes));
    TRY(read_exactly(block, 0, data, block->listing.size_bytes));
    *bytes = (struct slice){data, block->listing.size_bytes};
    ARRAY_EACH (section, block->sections)
        if (hash_bytes(data + section->offset, section->size_bytes) != section->checksum)
            return fail_in_section(block, section, "wrong checksum");
    return STATUS_OK;
}

static enum status decode_section(struct block *block, const struct section *section,
                                  struct arena *arena, table_decoder *decode, void *context)
{
    struct slice packed;
    TRY(block_read_section(block, section, arena, &packed));
    struct columns_in in;
    unsigned last_column = 0;
    enum status status = columns_unpack(&in, arena, packed);
    if (status == STATUS_OK)
        status = decode(&in, context, &last_column);
    if (status == STATUS_OK && !columns_are_whole(&in, last_column))
        status = FAIL(STATUS_INPUT, "its columns do not fit together");
    return status == STATUS_INPUT ? fail_in_section(block, section, failure_message()) : status;
}

enum status block_decode(struct block *block, struct section_key key, struct arena *arena,
                         table_decoder *decode, void *context)
{
    ARRAY_EACH (section, block->sections)
        if (memcmp(&section->key, &key, sizeof key) == 0)
            return decode_section(block, section, arena, decode, context);
    return fail_in_section(block, &(struct section){key}, "it is not in the index");
}

static enum status read_ends(struct block *block, char footer[FOOTER_BYTES])
{
    struct stat state;
    if (block->descriptor < 0)
        return FAIL(STATUS_INPUT, "%s: the block is missing", block->path);
    if (fstat(block->descriptor, &state) != 0) {
        block->has_read_error = true;
        return fail_to("read", block->path);
    }
    uint64_t size_bytes = (uint64_t)state.st_size;
    char head[MAGIC_BYTES];
    TRY(read_exactly(block, 0, head, sizeof head));
    if (memcmp(head, BLOCK_MAGIC, MAGIC_BYTES) != 0)
        return FAIL(STATUS_INPUT, "%s: byte 0: wrong magic: this is no block of a profile store",
                    block->path);
    if (size_bytes != block->listing.size_bytes || size_bytes < MAGIC_BYTES + FOOTER_BYTES)
        return FAIL(STATUS_INPUT,
                    "%s: wrong size: it has %" PRIu64 " bytes, and was written with %" PRIu64,
                    block->path, size_bytes, block->listing.size_bytes);
    TRY(read_exactly(block, size_bytes - FOOTER_BYTES, footer, FOOTER_BYTES));
    if (memcmp(footer + FOOTER_BYTES - MAGIC_BYTES, BLOCK_MAGIC, MAGIC_BYTES) != 0)
        return FAIL(STATUS_INPUT, "%s: byte %" PRIu64 ": wrong magic in the footer", block->path,
                    size_bytes - MAGIC_BYTES);
    return STATUS_OK;
}

static enum status read_footer(struct block *block, struct section *index)
{
    char footer[FOOTER_BYTES];
    TRY(read_ends(block, footer));
    uint64_t start = block->listing.size_bytes - FOOTER_BYTES;
    struct cursor cursor = cursor_over((struct slice){footer, sizeof footer});
    *index = (struct section){{SECTION_INDEX}, .offset = cursor_u64(&cursor)};
    index->checksum = cursor_u64(&cursor);
    uint64_t size_bytes = cursor_u64(&cursor);
    block->revision = cursor_u32(&cursor);
    uint32_t version = block->version = cursor_u32(&cursor);
    if (cursor_u64(&cursor) != hash_bytes(footer, FOOTER_SUMMED_BYTES) || version == 0)
        return FAIL(STATUS_INPUT, "%s: byte %" PRIu64 ": footer: wrong checksum%s", block->path,
                    start, version > STORE_VERSION ? ", over what claims a newer version" : "");
    block->is_newer = version > STORE_VERSION;
    if (block->is_newer)
        return FAIL(STATUS_INPUT,
                    "%s: the block has version %u, newer than this profctl's %d; upgrade profctl",
                    block->path, version, STORE_VERSION);
    if (size_bytes != block->listing.size_bytes || index->offset > start)
        return FAIL(STATUS_INPUT, "%s: byte %" PRIu64 ": wrong size: the footer says %" PRIu64,
                    block->path, start, size_bytes);
    index->size_bytes = start - index->offset;
    return STATUS_OK;
}

static enum status decode_index(struct columns_in *in, void *context, unsigned *last_column)
{
    struct block *block = context;
    *last_column = INDEX_CHECKSUM;
    for (uint64_t offset = MAGIC_BYTES; columns_have_row(in);) {
        struct section section = {.offset = offset};
        section.key.kind = column_get_below(in, INDEX_KIND, UINT32_MAX);
        section.key.partition = column_get_below(in, INDEX_PARTITION, UINT32_MAX);
        section.key.chunk = column_get_below(in, INDEX_CHUNK, UINT32_MAX);
        section.rows = column_get(in, INDEX_ROWS);
        section.size_bytes = column_get(in, INDEX_BYTES);
        section.checksum = column_get_fixed(in, INDEX_CHECKSUM);
        if (section.size_bytes > block->listing.size_bytes - offset)
            return FAIL(STATUS_INPUT, "a section ends outside the file");
        offset += section.size_bytes;
        TRY(ARRAY_PUSH(&block->arena, block->sections, section));
    }
    return STATUS_OK;
}

static enum status decode_entries(struct columns_in *in, void *context, unsigned *last_column)
{
    struct block *block = context;
    return entries_decode(in, &block->arena, block->version, &block->entries, last_column);
}

enum status block_load(struct block *block)
{
    struct section index;
    TRY(read_footer(block, &index));
    TRY(decode_section(block, &index, &block->arena, decode_index, block));
    enum status status = block_decode(block, (struct section_key){SECTION_ENTRIES}, &block->arena,
                                      decode_entries, block);
    if (status != STATUS_OK)
        block->entries.count = 0;
    return status;
}

void block_close(struct block *block)
{
    file_close(&block->descriptor);
    arena_deinit(&block->arena);
    *block = (struct block){.descriptor = -1};
}
