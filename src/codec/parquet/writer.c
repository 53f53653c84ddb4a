#include "codec/parquet/writer.h"

#include <assert.h>
#include <libdeflate.h>

#include "base/index.h"
#include "base/utf8.h"
#include "codec/parquet/runs.h"
#include "codec/parquet/schema.h"
#include "codec/parquet/snappy.h"

/* A row group ends at either limit. Each of its columns is one page, after its dictionary. */
enum {
    GROUP_ROWS_MAX = 32 * 1024,
    GROUP_BYTES_MAX = 8 * 1024 * 1024,
};

/* One leaf of the schema, in the row group that is being filled. */
struct column {
    const struct parquet_field *field;
    unsigned leaf;
    enum physical_type physical;
    uint32_t defined_level; /* the definition level of a value that is not null */
    uint32_t entry_count;
    index_array repetitions, definitions, indices;
    struct output integers;
    struct output dictionary; /* as its page holds it */
    index_array entries;      /* where each of its strings starts */
    struct index entry_index;
};

struct parquet_writer {
    struct arena *arena;
    struct output *output;
    const struct parquet_field *fields;
    size_t field_count;
    ARRAY(struct column) columns;
    uint32_t next_column;
    bool has_items; /* in the list that is open */
    enum status status;

    uint64_t offset;
    uint64_t row_count, group_rows, group_bytes, group_count;
    struct output groups; /* the footer's row groups */
    struct output page, header;
    ARRAY(char) compressed;
};

struct chunk_sizes {
    uint64_t plain_bytes, stored_bytes;
};

static enum status add_column(struct parquet_writer *writer, const struct parquet_field *field,
                              unsigned leaf, uint32_t inner_levels)
{
    struct column column = {.field = field,
                            .leaf = leaf,
                            .physical = physical_type_of(field->type),
                            .defined_level = field->is_nullable + inner_levels};
    output_init_memory(&column.integers, writer->arena);
    output_init_memory(&column.dictionary, writer->arena);
    return ARRAY_PUSH(writer->arena, writer->columns, column);
}

static void emit(struct parquet_writer *writer, const void *data, size_t length)
{
    output_bytes(writer->output, data, length);
    writer->offset += length;
}

enum status parquet_writer_begin(struct arena *arena, struct output *output,
                                 const struct parquet_field *fields, size_t field_count,
                                 struct parquet_writer **writer)
{
    struct parquet_writer *made;
    TRY(ARENA_NEW(arena, made, 1));
    *made = (struct parquet_writer){arena, output, fields, field_count};
    output_init_memory(&made->groups, arena);
    output_init_memory(&made->page, arena);
    output_init_memory(&made->header, arena);
    for (const struct parquet_field *field = fields; field < fields + field_count; field++) {
        if (field->type == PARQUET_STRING_MAP)
            TRY(add_column(made, field, 0, 1));
        TRY(add_column(made, field, field->type == PARQUET_STRING_MAP,
                       field->type > PARQUET_STRING ? 2 : 0));
    }
    emit(made, PARQUET_MAGIC, 4);
    *writer = made;
    return STATUS_OK;
}

static void push(struct parquet_writer *writer, index_array *array, uint32_t value)
{
    if (ARRAY_PUSH(writer->arena, *array, value) != STATUS_OK)
        writer->status = STATUS_LIMIT;
    writer->group_bytes += sizeof value;
}

static void put_levels(struct parquet_writer *writer, struct column *column, bool is_repeat,
                       uint32_t level)
{
    column->entry_count++;
    if (column->field->type > PARQUET_STRING)
        push(writer, &column->repetitions, is_repeat);
    if (column->defined_level > 0)
        push(writer, &column->definitions, level);
}

static bool is_utf8(struct slice text)
{
    for (size_t length; (length = utf8_character_length(text)) > 0;)
        if ((text = slice_skip(text, length)).length == 0)
            break;
    return text.length == 0;
}

static enum status mend_utf8(struct output *spare, struct slice *text)
{
    spare->length = 0;
    for (size_t length; text->length > 0; *text = slice_skip(*text, MAX(length, 1))) {
        length = utf8_character_length(*text);
        output_slice(spare, length > 0 ? slice_head(*text, length) : SLICE("\xef\xbf\xbd"));
    }
    return output_contents(spare, text);
}

static bool find_entry(const struct column *column, struct slice text, struct index_probe *probe,
                       uint32_t *id)
{
    *probe = index_probe(hash_bytes(text.data, text.length));
    while (index_next(&column->entry_index, probe, id)) {
        const char *entry = column->dictionary.buffer + column->entries.items[*id];
        uint32_t length;
        memcpy(&length, entry, sizeof length);
        if (slice_equal((struct slice){entry + sizeof length, length}, text))
            return true;
    }
    return false;
}

static enum status intern_text(struct parquet_writer *writer, struct column *column,
                               struct slice text, uint32_t *id)
{
    struct index_probe probe;
    if (find_entry(column, text, &probe, id))
        return STATUS_OK;
    if (text.length > 0 && !is_utf8(text)) {
        TRY(mend_utf8(&writer->page, &text));
        if (find_entry(column, text, &probe, id))
            return STATUS_OK;
    }
    if (column->dictionary.length + text.length > INT32_MAX / 2)
        return FAIL(STATUS_LIMIT, "a row's %s is too large for a Parquet page",
                    column->field->name);
    *id = column->entries.count;
    TRY(ARRAY_PUSH(writer->arena, column->entries, (uint32_t)column->dictionary.length));
    output_bytes(&column->dictionary, &(uint32_t){(uint32_t)text.length}, 4);
    output_slice(&column->dictionary, text);
    TRY(output_flush(&column->dictionary));
    writer->group_bytes += text.length;
    return index_add(writer->arena, &column->entry_index, probe, *id);
}

static void put_text(struct parquet_writer *writer, struct column *column, bool is_repeat,
                     struct slice text)
{
    uint32_t id = 0;
    put_levels(writer, column, is_repeat, column->defined_level);
    if (writer->status == STATUS_OK)
        writer->status = intern_text(writer, column, text, &id);
    push(writer, &column->indices, id);
}

static struct column *take_column(struct parquet_writer *writer)
{
    assert(writer->next_column < writer->columns.count);
    return &writer->columns.items[writer->next_column++];
}

void parquet_put_null(struct parquet_writer *writer)
{
    struct column *column = take_column(writer);
    assert(column->field->is_nullable);
    put_levels(writer, column, false, 0);
    if (column->field->type == PARQUET_STRING_MAP)
        put_levels(writer, take_column(writer), false, 0);
}

void parquet_put_integer(struct parquet_writer *writer, uint64_t value)
{
    struct column *column = take_column(writer);
    put_levels(writer, column, false, column->defined_level);
    if (column->physical != PHYSICAL_INT32)
        output_bytes(&column->integers, &value, 8);
    else
        output_bytes(&column->integers, &value, 4);
}

void parquet_put_double(struct parquet_writer *writer, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    parquet_put_integer(writer, bits);
}

void parquet_put_string(struct parquet_writer *writer, struct slice text)
{
    put_text(writer, take_column(writer), false, text);
}

void parquet_put_item(struct parquet_writer *writer, struct slice text)
{
    put_text(writer, &writer->columns.items[writer->next_column], writer->has_items, text);
    writer->has_items = true;
}

void parquet_end_list(struct parquet_writer *writer)
{
    struct column *column = take_column(writer);
    if (!writer->has_items)
        put_levels(writer, column, false, column->field->is_nullable);
    writer->has_items = false;
}

void parquet_put_list(struct parquet_writer *writer, const struct slice *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        parquet_put_item(writer, items[i]);
    parquet_end_list(writer);
}

void parquet_put_map(struct parquet_writer *writer, const struct slice *keys,
                     const struct slice *values, size_t count)
{
    parquet_put_list(writer, keys, count);
    parquet_put_list(writer, values, count);
}

static enum status write_page(struct parquet_writer *writer, enum page_type type,
                              enum page_encoding encoding, uint32_t count, struct output *page,
                              struct chunk_sizes *sizes)
{
    struct slice plain, header;
    const struct snappy *snappy;
    TRY(snappy_load(&snappy));
    TRY(output_contents(page, &plain));
    size_t length = snappy->max_compressed_length(plain.length);
    TRY(ARRAY_RESERVE(writer->arena, writer->compressed, length));
    char *compressed = writer->compressed.items;
    TRY(snappy_pack(plain, compressed, &length));

    struct thrift_writer thrift = {.output = &writer->header};
    thrift_put_integer(&thrift, 1, THRIFT_I32, type);
    thrift_put_integer(&thrift, 2, THRIFT_I32, (int64_t)plain.length);
    thrift_put_integer(&thrift, 3, THRIFT_I32, (int64_t)length);
    thrift_put_integer(&thrift, 4, THRIFT_I32, (int32_t)libdeflate_crc32(0, compressed, length));
    thrift_open(&thrift, type == PAGE_DATA ? 5 : 7);
    thrift_put_integer(&thrift, 1, THRIFT_I32, count);
    thrift_put_integer(&thrift, 2, THRIFT_I32, encoding);
    if (type == PAGE_DATA) {
        thrift_put_integer(&thrift, 3, THRIFT_I32, ENCODING_RLE);
        thrift_put_integer(&thrift, 4, THRIFT_I32, ENCODING_RLE);
    }
    thrift_close(&thrift);
    thrift_close(&thrift);
    TRY(output_contents(&writer->header, &header));
    emit(writer, header.data, header.length);
    emit(writer, compressed, length);
    sizes->plain_bytes += header.length + plain.length;
    sizes->stored_bytes += header.length + length;
    writer->header.length = page->length = 0;
    return STATUS_OK;
}

static void encode_levels(struct output *page, const index_array *levels, uint32_t highest)
{
    if (levels->count == 0)
        return;
    size_t start = page->length;
    output_bytes(page, &(uint32_t){0}, 4);
    runs_write(page, levels->items, levels->count, bits_to_hold(highest));
    if (page->error == 0)
        memcpy(page->buffer + start, &(uint32_t){(uint32_t)(page->length - start - 4)}, 4);
}

static enum status encode_values(struct output *page, struct column *column)
{
    page->length = 0;
    encode_levels(page, &column->repetitions, 1);
    encode_levels(page, &column->definitions, column->defined_level);
    if (column->entries.count > 0) {
        unsigned width_bits = MAX(bits_to_hold(column->entries.count - 1), 1);
        output_char(page, (char)width_bits);
        runs_write(page, column->indices.items, column->indices.count, width_bits);
    }
    output_bytes(page, column->integers.buffer, column->integers.length);
    return output_flush(&column->integers);
}

static void empty_column(struct column *column)
{
    struct index *index = &column->entry_index;
    if (index->count > 0)
        memset(index->slots, 0, index->capacity * sizeof *index->slots);
    index->count = column->entries.count = column->indices.count = 0;
    column->entry_count = column->repetitions.count = column->definitions.count = 0;
    column->integers.length = 0;
}

/* Writes the pages, and describes them in the footer's row group. */
static enum status write_chunk(struct parquet_writer *writer, struct column *column,
                               struct thrift_writer *thrift, uint64_t *group_bytes)
{
    struct chunk_sizes sizes = {0};
    bool has_dictionary = column->entries.count > 0;
    uint64_t start = writer->offset;
    if (has_dictionary)
        TRY(write_page(writer, PAGE_DICTIONARY, ENCODING_PLAIN, column->entries.count,
                       &column->dictionary, &sizes));
    uint64_t data_start = writer->offset;
    TRY(encode_values(&writer->page, column));
    TRY(write_page(writer, PAGE_DATA, has_dictionary ? ENCODING_RLE_DICTIONARY : ENCODING_PLAIN,
                   column->entry_count, &writer->page, &sizes));
    *group_bytes += sizes.plain_bytes;

    thrift_open(thrift, 0);
    thrift_put_integer(thrift, 2, THRIFT_I64, 0);
    thrift_open(thrift, 3);
    thrift_put_integer(thrift, 1, THRIFT_I32, column->physical);
    thrift_put_list(thrift, 2, THRIFT_I32, has_dictionary ? 3 : 2);
    thrift_put_integer(thrift, 0, THRIFT_I32, ENCODING_PLAIN);
    thrift_put_integer(thrift, 0, THRIFT_I32, ENCODING_RLE);
    if (has_dictionary)
        thrift_put_integer(thrift, 0, THRIFT_I32, ENCODING_RLE_DICTIONARY);
    schema_put_path(thrift, 3, column->field, column->leaf);
    thrift_put_integer(thrift, 4, THRIFT_I32, CODEC_SNAPPY);
    thrift_put_integer(thrift, 5, THRIFT_I64, column->entry_count);
    thrift_put_integer(thrift, 6, THRIFT_I64, (int64_t)sizes.plain_bytes);
    thrift_put_integer(thrift, 7, THRIFT_I64, (int64_t)sizes.stored_bytes);
    thrift_put_integer(thrift, 9, THRIFT_I64, (int64_t)data_start);
    if (has_dictionary)
        thrift_put_integer(thrift, 11, THRIFT_I64, (int64_t)start);
    thrift_close(thrift);
    thrift_close(thrift);
    empty_column(column);
    return STATUS_OK;
}

static enum status write_group(struct parquet_writer *writer)
{
    struct thrift_writer thrift = {.output = &writer->groups};
    uint64_t bytes = 0;
    thrift_put_list(&thrift, 1, THRIFT_STRUCT, writer->columns.count);
    ARRAY_EACH (column, writer->columns)
        TRY(write_chunk(writer, column, &thrift, &bytes));
    thrift_put_integer(&thrift, 2, THRIFT_I64, (int64_t)bytes);
    thrift_put_integer(&thrift, 3, THRIFT_I64, (int64_t)writer->group_rows);
    thrift_close(&thrift);
    writer->group_count++;
    writer->group_rows = writer->group_bytes = 0;
    return output_flush(writer->output);
}

enum status parquet_end_row(struct parquet_writer *writer)
{
    assert(writer->next_column == writer->columns.count);
    writer->next_column = 0;
    TRY(writer->status);
    writer->row_count++;
    if (++writer->group_rows == GROUP_ROWS_MAX || writer->group_bytes >= GROUP_BYTES_MAX)
        writer->status = write_group(writer);
    return writer->status;
}

static void put_key(struct thrift_writer *thrift, struct parquet_key key)
{
    thrift_open(thrift, 0);
    thrift_put_binary(thrift, 1, key.name);
    thrift_put_binary(thrift, 2, key.value);
    thrift_close(thrift);
}

enum status parquet_writer_end(struct parquet_writer *writer, const struct parquet_key *keys,
                               size_t key_count)
{
    TRY(writer->status);
    if (writer->group_rows > 0)
        TRY(write_group(writer));
    struct slice groups, arrow, footer;
    TRY(output_contents(&writer->groups, &groups));
    TRY(arrow_schema_encode(writer->arena, writer->fields, writer->field_count, keys, key_count,
                            &arrow));
    struct thrift_writer thrift = {.output = &writer->header};
    thrift_put_integer(&thrift, 1, THRIFT_I32, 2);
    schema_put(&thrift, 2, writer->fields, writer->field_count);
    thrift_put_integer(&thrift, 3, THRIFT_I64, (int64_t)writer->row_count);
    thrift_put_list(&thrift, 4, THRIFT_STRUCT, writer->group_count);
    output_slice(thrift.output, groups);
    thrift_put_list(&thrift, 5, THRIFT_STRUCT, key_count + 1);
    for (size_t i = 0; i < key_count; i++)
        put_key(&thrift, keys[i]);
    put_key(&thrift, (struct parquet_key){SLICE("ARROW:schema"), arrow});
    thrift_put_binary(&thrift, 6, SLICE("profctl"));
    thrift_close(&thrift);
    TRY(output_contents(thrift.output, &footer));
    emit(writer, footer.data, footer.length);
    emit(writer, &(uint32_t){(uint32_t)footer.length}, 4);
    emit(writer, PARQUET_MAGIC, 4);
    return STATUS_OK;
}
