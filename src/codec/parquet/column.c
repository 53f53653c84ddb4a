/* Pages, and the entries in them. */
#include <libdeflate.h>
#include <zstd.h>

#include "codec/parquet/reader.h"
#include "codec/parquet/snappy.h"
#include "codec/parquet/thrift.h"
#include "io/decode.h"
#include "io/shortage.h"

struct page {
    int64_t type, plain_bytes, stored_bytes, entry_count, encoding;
    int64_t level_encodings[2]; /* version 1: of definitions, and of repetitions */
    int64_t level_bytes[2];     /* version 2: the same */
    bool is_stored_plain, has_checksum;
    uint32_t checksum;
};

static enum status fail_damaged(struct parquet_column *column, const char *cause)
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
                                      .chunk_left = chunk->entry_count,
                                      .page_offset = MIN(chunk->offset, file_bytes)};
    if (leaf->refusal || chunk->refusal)
        return refuse(column, leaf->refusal ? leaf->refusal : chunk->refusal,
                      "write it as plain integers or strings");
    if (refuse_codec(chunk->codec))
        return refuse(column, refuse_codec(chunk->codec), "write it with Snappy, zstd or gzip");
    if (chunk->offset > file_bytes || chunk->size_bytes > file_bytes - chunk->offset)
        return fail_damaged(column, "the data lies outside the file");
    char *bytes;
    TRY(ARENA_NEW(arena, bytes, chunk->size_bytes));
    column->pages = cursor_over((struct slice){bytes, chunk->size_bytes});
    return input_read(file->input, chunk->offset, bytes, chunk->size_bytes);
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

static enum status inflate_exactly(struct parquet_column *column, struct slice stored,
                                   size_t plain_bytes)
{
    char *plain = column->plain.items;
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
               : fail_damaged(column, "a page cannot be decompressed");
}

/* The result lasts until the next page, unless the caller takes `column->plain` away. */
static enum status decompress(struct parquet_column *column, const struct page *page,
                              uint64_t plain_bytes, struct cursor *body)
{
    static const uint64_t best_ratios[] = {
        [CODEC_SNAPPY] = 32, [CODEC_GZIP] = 1032, [CODEC_ZSTD] = 32768};
    int64_t codec = column->chunk->codec;
    if (codec == CODEC_NONE || page->is_stored_plain || plain_bytes == 0)
        return STATUS_OK;
    struct slice stored = cursor_bytes(body, cursor_left(body));
    if (plain_bytes > stored.length * best_ratios[codec])
        return fail_damaged(column, "a page states an impossible size");
    TRY(ARRAY_RESERVE(column->arena, column->plain, plain_bytes));
    TRY(inflate_exactly(column, stored, plain_bytes));
    *body = cursor_over((struct slice){column->plain.items, plain_bytes});
    return STATUS_OK;
}

static struct parquet_word word_of_integer(const struct parquet_leaf *leaf, uint64_t bits)
{
    if (leaf->physical != PHYSICAL_INT64)
        bits = leaf->is_unsigned ? (uint32_t)bits : (uint64_t)(int64_t)(int32_t)bits;
    return (struct parquet_word){.integer = bits};
}

static size_t integer_bytes(const struct parquet_leaf *leaf)
{
    return leaf->physical == PHYSICAL_INT64 ? 8 : 4;
}

static struct parquet_word take_plain(const struct parquet_leaf *leaf, struct cursor *cursor)
{
    if (leaf->physical == PHYSICAL_BYTE_ARRAY)
        return (struct parquet_word){.text = cursor_bytes(cursor, cursor_u32(cursor))};
    return word_of_integer(leaf, leaf->physical == PHYSICAL_INT64 ? cursor_u64(cursor)
                                                                  : cursor_u32(cursor));
}

static enum status start_dictionary(struct parquet_column *column, const struct page *page,
                                    struct cursor body)
{
    if (page->encoding != ENCODING_PLAIN && page->encoding != ENCODING_PLAIN_DICTIONARY)
        return refuse_encoding(column, page->encoding);
    if (column->dictionary.count > 0)
        return fail_damaged(column, "there is a second dictionary");
    TRY(decompress(column, page, (uint64_t)page->plain_bytes, &body));
    memset(&column->plain, 0, sizeof column->plain);
    for (int64_t i = 0; i < page->entry_count && !body.failed; i++)
        TRY(ARRAY_PUSH(column->arena, column->dictionary, take_plain(column->leaf, &body)));
    return body.failed ? fail_damaged(column, "the dictionary is cut short") : STATUS_OK;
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
    return body->failed ? fail_damaged(column, "a page's levels are cut short") : STATUS_OK;
}

/* Damage here shows when a value is asked for, since a page of nulls may hold nothing. */
static enum status start_values(struct parquet_column *column, int64_t encoding, struct cursor body)
{
    bool is_text = column->leaf->physical == PHYSICAL_BYTE_ARRAY;
    column->encoding = encoding == ENCODING_PLAIN_DICTIONARY ? ENCODING_RLE_DICTIONARY : encoding;
    if (column->encoding == ENCODING_RLE_DICTIONARY) {
        unsigned width_bits = cursor_left(&body) ? cursor_u8(&body) : 0;
        if (width_bits > 32)
            return fail_damaged(column, "a page's indices are wider than 32 bits");
        column->indices = (struct runs){body, width_bits};
    } else if (encoding == ENCODING_DELTA_PREFIXES && is_text) {
        column->prefix_lengths = deltas_take(&body);
        column->integers = deltas_take(&body);
        column->text.count = 0;
    } else if (encoding == (is_text ? ENCODING_DELTA_LENGTHS : ENCODING_DELTA_INTEGERS)) {
        column->integers = deltas_take(&body);
    } else if (encoding == ENCODING_BYTE_STREAMS && !is_text) {
        column->stream_bytes = cursor_left(&body) / integer_bytes(column->leaf);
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
    if ((uint64_t)page->entry_count > column->chunk_left)
        return fail_damaged(column, "the pages hold more values than the footer says");
    size_t stored_bytes = cursor_left(&body);
    /* The second version leaves its levels uncompressed. */
    if (page->type == PAGE_DATA_V2)
        TRY(start_levels(column, page, &body));
    TRY(decompress(column, page, (uint64_t)page->plain_bytes - (stored_bytes - cursor_left(&body)),
                   &body));
    if (page->type == PAGE_DATA)
        TRY(start_levels(column, page, &body));
    TRY(start_values(column, page->encoding, body));
    column->page_left = (uint64_t)page->entry_count;
    column->chunk_left -= column->page_left;
    column->next_repetition = column->page_left > 0 ? runs_next(&column->repetitions) : 0;
    return STATUS_OK;
}

static enum status start_page(struct parquet_column *column)
{
    struct cursor *pages = &column->pages;
    column->page_offset = column->chunk->offset + cursor_offset(pages);
    struct page page = take_page_header(pages);
    struct slice stored = cursor_bytes(pages, (uint64_t)page.stored_bytes);
    if (pages->failed)
        return fail_damaged(column, "a page is cut short or damaged");
    if (page.has_checksum && page.checksum != libdeflate_crc32(0, stored.data, stored.length))
        return fail_damaged(column, "a page does not match its checksum");
    if (page.type == PAGE_DICTIONARY)
        return start_dictionary(column, &page, cursor_over(stored));
    if (page.type == PAGE_DATA || page.type == PAGE_DATA_V2)
        return start_data(column, &page, cursor_over(stored));
    return fail_damaged(column, "a page is of an unknown kind");
}

/* Stream N holds byte N of every value, and `values` walks the first. */
static struct parquet_word take_from_streams(struct parquet_column *column)
{
    const uint8_t *first = column->values.at;
    uint64_t bits = 0;
    cursor_skip(&column->values, 1);
    for (size_t i = 0; i < integer_bytes(column->leaf) && !column->values.failed; i++)
        bits |= (uint64_t)first[i * column->stream_bytes] << 8 * i;
    return word_of_integer(column->leaf, bits);
}

static enum status take_from_deltas(struct parquet_column *column, struct parquet_word *word)
{
    uint64_t integer = deltas_next(&column->integers);
    if (column->integers.cursor.failed)
        cursor_fail(&column->values);
    if (column->encoding == ENCODING_DELTA_INTEGERS) {
        *word = word_of_integer(column->leaf, integer);
        return STATUS_OK;
    }
    *word = (struct parquet_word){.text = cursor_bytes(&column->values, (uint32_t)integer)};
    if (column->encoding == ENCODING_DELTA_LENGTHS)
        return STATUS_OK;
    uint32_t shared = (uint32_t)deltas_next(&column->prefix_lengths);
    if (column->prefix_lengths.cursor.failed || shared > column->text.count)
        return fail_damaged(column, "a text shares more than the one before it has");
    column->text.count = shared;
    TRY(ARRAY_RESERVE(column->arena, column->text, word->text.length + 1));
    memcpy(column->text.items + shared, word->text.data, word->text.length);
    column->text.count += (uint32_t)word->text.length;
    word->text = (struct slice){column->text.items, column->text.count};
    return STATUS_OK;
}

static enum status take_value(struct parquet_column *column, struct parquet_entry *entry)
{
    struct parquet_word word;
    if (column->encoding == ENCODING_RLE_DICTIONARY) {
        uint32_t index = runs_next(&column->indices);
        if (index >= column->dictionary.count || column->indices.cursor.failed)
            return fail_damaged(column, "a value is not in the dictionary");
        word = column->dictionary.items[index];
        entry->memo = &column->dictionary.items[index].memo;
    } else if (column->encoding == ENCODING_PLAIN) {
        word = take_plain(column->leaf, &column->values);
    } else if (column->encoding == ENCODING_BYTE_STREAMS) {
        word = take_from_streams(column);
    } else {
        TRY(take_from_deltas(column, &word));
    }
    if (column->values.failed)
        return fail_damaged(column, "a page's values are cut short");
    entry->text = word.text;
    entry->integer = word.integer;
    entry->is_negative = !column->leaf->is_unsigned && (int64_t)word.integer < 0;
    return STATUS_OK;
}

enum status parquet_column_next(struct parquet_column *column, struct parquet_entry *entry)
{
    const struct parquet_leaf *leaf = column->leaf;
    while (column->page_left == 0)
        TRY(column->chunk_left > 0 ? start_page(column)
                                   : fail_damaged(column, "there are fewer values than rows"));
    uint32_t level = runs_next(&column->definitions);
    if (--column->page_left > 0 && leaf->item_level > 0)
        column->next_repetition = runs_next(&column->repetitions);
    if (level > leaf->defined_level || column->definitions.cursor.failed ||
        column->repetitions.cursor.failed)
        return fail_damaged(column, "a page's levels are damaged");
    *entry = (struct parquet_entry){.is_null =
                                        level<leaf->defined_level, .is_item = leaf->item_level> 0 &&
                                        level >= leaf->item_level};
    return entry->is_null ? STATUS_OK : take_value(column, entry);
}

enum status parquet_column_continues(struct parquet_column *column, bool *continues)
{
    while (column->page_left == 0 && column->chunk_left > 0)
        TRY(start_page(column));
    *continues = column->page_left > 0 && column->next_repetition != 0;
    return STATUS_OK;
}

enum status parquet_column_finish(struct parquet_column *column)
{
    return column->page_left == 0 && column->chunk_left == 0
               ? STATUS_OK
               : fail_damaged(column, "there are more values than rows");
}
