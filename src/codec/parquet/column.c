/* The pages of a column. */
#include <libdeflate.h>
#include <zstd.h>

#include "codec/parquet/reader.h"
#include "codec/parquet/snappy.h"
#include "codec/parquet/thrift.h"
#include "io/decode.h"
#include "io/shortage.h"

enum {
    READ_BYTES = 256 * 1024
};

struct page {
    int64_t type, plain_bytes, stored_bytes, entry_count, encoding;
    int64_t level_encodings[2]; /* version 1: of definitions, and of repetitions */
    int64_t level_bytes[2];     /* version 2: the same */
    bool is_stored_plain, has_checksum;
    uint32_t checksum;
};

enum status parquet_column_fail(struct parquet_column *column, const char *cause)
{
    column->file->fault_offset = column->page_offset;
    return FAIL(STATUS_INPUT, "in column '%.*s', %s", SLICE_FORMAT(column->leaf->name), cause);
}

static enum status refuse(struct parquet_column *column, const char *feature, const char *remedy)
{
    column->file->fault_offset = column->page_offset;
    column->file->is_refused = true;
    return FAIL(STATUS_INPUT, "column '%.*s' uses %s, which profctl cannot read; %s",
                SLICE_FORMAT(column->leaf->name), feature, remedy);
}

static enum status refuse_encoding(struct parquet_column *column, int64_t encoding)
{
    static const char *const names[] = {
        [3] = "the RLE encoding for values",      [4] = "the BIT_PACKED encoding",
        [5] = "the DELTA_BINARY_PACKED encoding", [6] = "the DELTA_LENGTH_BYTE_ARRAY encoding",
        [7] = "the DELTA_BYTE_ARRAY encoding",    [9] = "the BYTE_STREAM_SPLIT encoding",
    };
    bool is_known = (uint64_t)encoding < COUNT_OF(names) && names[encoding];
    return refuse(column, is_known ? names[encoding] : "an unknown encoding",
                  "write it with plain or dictionary encoding");
}

static const char *refuse_codec(int64_t codec)
{
    static const char *const names[] = {[3] = "LZO compression",
                                        [4] = "BROTLI compression",
                                        [5] = "LZ4 compression",
                                        [7] = "LZ4_RAW compression"};
    return (uint64_t)codec < COUNT_OF(names) ? names[codec] : "an unknown compression";
}

enum status parquet_column_open(struct parquet_column *column, struct parquet_file *file,
                                struct arena *arena, const struct parquet_group *group,
                                const struct parquet_leaf *leaf)
{
    const struct parquet_chunk *chunk = &group->chunks[leaf - file->leaves.items];
    uint64_t file_bytes = file->input->size_bytes;
    *column = (struct parquet_column){file,
                                      arena,
                                      leaf,
                                      chunk,
                                      column->buffers,
                                      cursor_over(SLICE("")),
                                      chunk->offset,
                                      .chunk_left = chunk->entry_count,
                                      .page_offset = MIN(chunk->offset, file_bytes)};
    if (leaf->refusal || chunk->refusal)
        return refuse(column, leaf->refusal ? leaf->refusal : chunk->refusal,
                      "write it as plain integers or strings");
    if (refuse_codec(chunk->codec))
        return refuse(column, refuse_codec(chunk->codec), "write it with Snappy, zstd or gzip");
    if (chunk->offset > file_bytes || chunk->size_bytes > file_bytes - chunk->offset)
        return parquet_column_fail(column, "the data lies outside the file");
    return STATUS_OK;
}

/* The bytes of the chunk that lie beyond those at hand. */
static uint64_t unread_bytes(const struct parquet_column *column)
{
    return column->chunk->offset + column->chunk->size_bytes - column->pages_offset -
           cursor_offset(&column->pages) - cursor_left(&column->pages);
}

/* Has `length` bytes at hand, or all that the chunk has left. */
static enum status fetch(struct parquet_column *column, uint64_t length)
{
    parquet_buffer *stored = &column->buffers.stored;
    size_t offset = cursor_offset(&column->pages), kept = cursor_left(&column->pages);
    if (length <= kept || unread_bytes(column) == 0)
        return STATUS_OK;
    uint64_t added = MIN(MAX(length - kept, READ_BYTES), unread_bytes(column));
    TRY(ARRAY_RESERVE(column->arena, *stored, kept + added));
    memmove(stored->items, stored->items + offset, kept);
    column->pages_offset += offset;
    column->pages = cursor_over((struct slice){stored->items, kept + added});
    return input_read(column->file->input, column->pages_offset + kept, stored->items + kept,
                      added);
}

/* The three kinds of page header number their fields differently. */
static void take_page_details(struct cursor *cursor, int32_t kind, struct page *page)
{
    bool is_first_version = kind == 5, is_second_version = kind == 8;
    for (struct thrift_field field = {0}; thrift_next(cursor, &field);) {
        if (field.id == 1)
            page->entry_count = thrift_integer(cursor, field);
        else if (field.id == (is_second_version ? 4 : 2))
            page->encoding = thrift_integer(cursor, field);
        else if (is_first_version && (field.id == 3 || field.id == 4))
            page->level_encodings[field.id - 3] = thrift_integer(cursor, field);
        else if (is_second_version && (field.id == 5 || field.id == 6))
            page->level_bytes[field.id - 5] = thrift_integer(cursor, field);
        else if (is_second_version && field.id == 7)
            page->is_stored_plain = !thrift_integer(cursor, field);
        else
            thrift_skip(cursor, field);
    }
}

static struct page take_page_header(struct cursor *cursor)
{
    struct page page = {.type = -1};
    for (struct thrift_field field = {0}; thrift_next(cursor, &field);) {
        page.has_checksum |= field.id == 4;
        if (field.id == 1)
            page.type = thrift_integer(cursor, field);
        else if (field.id == 2)
            page.plain_bytes = thrift_integer(cursor, field);
        else if (field.id == 3)
            page.stored_bytes = thrift_integer(cursor, field);
        else if (field.id == 4)
            page.checksum = (uint32_t)thrift_integer(cursor, field);
        else if (field.type == THRIFT_STRUCT && (field.id == 5 || field.id == 7 || field.id == 8))
            take_page_details(cursor, field.id, &page);
        else
            thrift_skip(cursor, field);
    }
    if ((uint64_t)page.plain_bytes > INT32_MAX || (uint64_t)page.entry_count > INT32_MAX)
        cursor_fail(cursor);
    return page;
}

static enum status inflate_exactly(struct parquet_column *column, struct slice stored, char *plain,
                                   size_t plain_bytes)
{
    size_t length = plain_bytes;
    bool is_sound = true;
    if (column->chunk->codec == CODEC_SNAPPY) {
        const struct snappy *snappy;
        TRY(snappy_load(&snappy));
        is_sound = snappy->uncompress(stored.data, stored.length, plain, &length) == SNAPPY_OK;
    } else if (column->chunk->codec == CODEC_ZSTD) {
        length = ZSTD_decompress(plain, plain_bytes, stored.data, stored.length);
        TRY(zstd_require_memory(length));
    } else {
        is_sound = gunzip_exactly(stored, plain, plain_bytes);
    }
    return is_sound && length == plain_bytes
               ? STATUS_OK
               : parquet_column_fail(column, "a page cannot be decompressed");
}

/* Moves `body` to `plain` if it is compressed. */
static enum status decompress(struct parquet_column *column, const struct page *page,
                              uint64_t plain_bytes, parquet_buffer *plain, struct cursor *body)
{
    static const uint64_t best_ratios[] = {
        [CODEC_SNAPPY] = 32, [CODEC_GZIP] = 1032, [CODEC_ZSTD] = 32768};
    int64_t codec = column->chunk->codec;
    if (codec == CODEC_NONE || page->is_stored_plain || plain_bytes == 0)
        return STATUS_OK;
    struct slice stored = cursor_bytes(body, cursor_left(body));
    if (plain_bytes > stored.length * best_ratios[codec])
        return parquet_column_fail(column, "a page states an impossible size");
    TRY(ARRAY_RESERVE(column->arena, *plain, plain_bytes));
    TRY(inflate_exactly(column, stored, plain->items, plain_bytes));
    *body = cursor_over((struct slice){plain->items, plain_bytes});
    return STATUS_OK;
}

static enum status start_dictionary(struct parquet_column *column, const struct page *page,
                                    struct cursor body)
{
    const struct parquet_leaf *leaf = column->leaf;
    __typeof__(column->buffers) *buffers = &column->buffers;
    if (page->encoding != ENCODING_PLAIN && page->encoding != ENCODING_PLAIN_DICTIONARY)
        return refuse_encoding(column, page->encoding);
    if (column->dictionary_count > 0)
        return parquet_column_fail(column, "there is a second dictionary");
    TRY(decompress(column, page, (uint64_t)page->plain_bytes, &buffers->dictionary, &body));
    /* The texts must outlast the stored page. */
    struct slice plain = cursor_bytes(&body, cursor_left(&body));
    if (plain.data != buffers->dictionary.items && plain.length > 0) {
        TRY(ARRAY_RESERVE(column->arena, buffers->dictionary, plain.length));
        plain.data = memcpy(buffers->dictionary.items, plain.data, plain.length);
    }
    body = cursor_over(plain);
    buffers->words.count = buffers->integers.count = 0;
    for (; column->dictionary_count < page->entry_count && !body.failed; column->dictionary_count++)
        if (leaf->physical == PHYSICAL_BYTE_ARRAY)
            TRY(ARRAY_PUSH(column->arena, buffers->words,
                           (struct parquet_word){cursor_bytes(&body, cursor_u32(&body))}));
        else
            TRY(ARRAY_PUSH(column->arena, buffers->integers,
                           parquet_widen(leaf, leaf->physical == PHYSICAL_INT64
                                                   ? cursor_u64(&body)
                                                   : cursor_u32(&body))));
    return body.failed ? parquet_column_fail(column, "the dictionary is cut short") : STATUS_OK;
}

static enum status start_levels(struct parquet_column *column, const struct page *page,
                                struct cursor *body)
{
    struct runs *levels[] = {&column->definitions, &column->repetitions};
    uint32_t highest[] = {column->leaf->defined_level, column->leaf->item_level > 0};
    for (int i = 1; i >= 0; i--) {
        uint64_t length = (uint64_t)page->level_bytes[i];
        if (page->type == PAGE_DATA && highest[i] > 0) {
            if (page->level_encodings[i] != ENCODING_RLE)
                return refuse_encoding(column, page->level_encodings[i]);
            length = cursor_u32(body);
        }
        *levels[i] = (struct runs){cursor_part(body, length), bits_to_hold(highest[i]),
                                   .left = highest[i] > 0 ? 0 : UINT64_MAX};
    }
    return body->failed ? parquet_column_fail(column, "a page's levels are cut short") : STATUS_OK;
}

/* Damage here shows when a value is asked for, since a page of nulls may hold nothing. */
static enum status start_values(struct parquet_column *column, int64_t encoding, struct cursor body)
{
    bool is_text = column->leaf->physical == PHYSICAL_BYTE_ARRAY;
    column->indices.cursor.failed = column->integers.cursor.failed = false;
    column->encoding = encoding == ENCODING_PLAIN_DICTIONARY ? ENCODING_RLE_DICTIONARY : encoding;
    if (column->encoding == ENCODING_RLE_DICTIONARY) {
        unsigned width_bits = cursor_left(&body) ? cursor_u8(&body) : 0;
        if (width_bits > 32)
            return parquet_column_fail(column, "a page's indices are wider than 32 bits");
        column->indices = (struct runs){body, width_bits};
    } else if (encoding == ENCODING_DELTA_PREFIXES && is_text) {
        column->prefix_lengths = deltas_take(&body);
        column->integers = deltas_take(&body);
        column->buffers.text.count = 0;
    } else if (encoding == (is_text ? ENCODING_DELTA_LENGTHS : ENCODING_DELTA_INTEGERS)) {
        column->integers = deltas_take(&body);
    } else if (encoding == ENCODING_BYTE_STREAMS && !is_text) {
        column->stream_bytes = cursor_left(&body) / parquet_integer_bytes(column->leaf);
        body = cursor_part(&body, column->stream_bytes);
    } else if (encoding != ENCODING_PLAIN) {
        return refuse_encoding(column, encoding);
    }
    column->values = body;
    return STATUS_OK;
}

static enum status start_data(struct parquet_column *column, const struct page *page,
                              struct cursor body)
{
    size_t stored_bytes = cursor_left(&body);
    /* The second version leaves its levels uncompressed. */
    if (page->type == PAGE_DATA_V2)
        TRY(start_levels(column, page, &body));
    TRY(decompress(column, page, (uint64_t)page->plain_bytes - (stored_bytes - cursor_left(&body)),
                   &column->buffers.plain, &body));
    if (page->type == PAGE_DATA)
        TRY(start_levels(column, page, &body));
    TRY(start_values(column, page->encoding, body));
    column->page_left = (uint64_t)page->entry_count;
    return STATUS_OK;
}

/* Nothing states the size of a header, so one that seems cut is tried with more bytes. */
static enum status peek_header(struct parquet_column *column, struct page *page,
                               size_t *header_bytes)
{
    column->page_offset = column->pages_offset + cursor_offset(&column->pages);
    for (uint64_t wanted = 1;; wanted = 2 * cursor_left(&column->pages)) {
        TRY(fetch(column, wanted));
        struct cursor header = column->pages;
        *page = take_page_header(&header);
        *header_bytes = (size_t)(header.at - column->pages.at);
        if (!header.failed)
            return STATUS_OK;
        if (unread_bytes(column) == 0)
            return parquet_column_fail(column, "a page is cut short or damaged");
    }
}

/* Checks all that can be checked without decompressing the page. */
static enum status take_page(struct parquet_column *column, struct page *page, struct slice *stored)
{
    size_t header_bytes;
    TRY(peek_header(column, page, &header_bytes));
    cursor_skip(&column->pages, header_bytes);
    if ((uint64_t)page->stored_bytes > cursor_left(&column->pages) + unread_bytes(column))
        return parquet_column_fail(column, "a page is cut short or damaged");
    TRY(fetch(column, (uint64_t)page->stored_bytes));
    *stored = cursor_bytes(&column->pages, (uint64_t)page->stored_bytes);
    if (page->has_checksum && page->checksum != libdeflate_crc32(0, stored->data, stored->length))
        return parquet_column_fail(column, "a page does not match its checksum");
    if (page->type == PAGE_DICTIONARY)
        return STATUS_OK;
    if (page->type != PAGE_DATA && page->type != PAGE_DATA_V2)
        return parquet_column_fail(column, "a page is of an unknown kind");
    if ((uint64_t)page->entry_count > column->chunk_left)
        return parquet_column_fail(column, "the pages hold more values than the footer says");
    column->chunk_left -= (uint64_t)page->entry_count;
    return STATUS_OK;
}

enum status parquet_column_advance(struct parquet_column *column)
{
    while (column->page_left == 0) {
        struct page page;
        struct slice stored;
        if (column->chunk_left == 0)
            return parquet_column_fail(column, "there are fewer values than rows");
        TRY(take_page(column, &page, &stored));
        TRY((page.type == PAGE_DICTIONARY ? start_dictionary : start_data)(column, &page,
                                                                           cursor_over(stored)));
    }
    return STATUS_OK;
}

enum status parquet_column_skim(struct parquet_column *column)
{
    struct page page = {0};
    TRY(column->chunk_left > 0 ? peek_header(column, &page, &(size_t){0}) : STATUS_OK);
    for (bool has_checksums = page.has_checksum; has_checksums && column->chunk_left > 0;)
        TRY(take_page(column, &page, &(struct slice){0}));
    return STATUS_OK;
}
