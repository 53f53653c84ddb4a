/* The entries of a column's pages, many at a time. */
#include "codec/parquet/reader.h"

static size_t count_at_least(const uint32_t *values, size_t count, uint32_t bound)
{
    uint32_t found = 0;
    /* At -O2, only a loop without a remainder becomes vector instructions. */
    size_t i = 0, whole = count & ~(size_t)15;
#pragma GCC unroll 4
    for (; i < whole; i++)
        found += values[i] >= bound;
    for (; i < count; i++)
        found += values[i] >= bound;
    return found;
}

/* Sets all of the batch but its values. */
static enum status take_levels(struct parquet_column *column, size_t count,
                               struct parquet_batch *batch)
{
    const struct parquet_leaf *leaf = column->leaf;
    TRY(parquet_column_advance(column));
    /* Such a text is built on the one before it, in one buffer. */
    count = column->encoding == ENCODING_DELTA_PREFIXES ? 1 : MIN(count, column->page_left);
    column->page_left -= count;
    size_t value_count = 0;
    bool is_sound = true;
    if (leaf->defined_level == 0) {
        for (; value_count < count; value_count++)
            batch->places[value_count] = (uint16_t)value_count;
    } else if (leaf->defined_level == 1 && leaf->item_level == 0) {
        value_count = runs_take_ones(&column->definitions, batch->places, count);
    } else {
        runs_take(&column->definitions, batch->definitions, count);
        runs_take(&column->repetitions, batch->repetitions, count);
        is_sound = count_at_least(batch->definitions, count, leaf->defined_level + 1) == 0;
        for (size_t i = 0; leaf->item_level == 0 && i < count; i++)
            if (batch->definitions[i] == leaf->defined_level)
                batch->places[value_count++] = (uint16_t)i;
        if (leaf->item_level > 0)
            value_count = count_at_least(batch->definitions, count, leaf->defined_level);
    }
    batch->entry_count = (uint32_t)count;
    batch->value_count = (uint32_t)value_count;
    return is_sound && !column->definitions.cursor.failed && !column->repetitions.cursor.failed
               ? STATUS_OK
               : parquet_column_fail(column, "a page's levels are damaged");
}

static enum status take_indices(struct parquet_column *column, uint32_t *indices, size_t count)
{
    runs_take(&column->indices, indices, count);
    return count_at_least(indices, count, column->dictionary_count) == 0 &&
                   !column->indices.cursor.failed
               ? STATUS_OK
               : parquet_column_fail(column, "a value is not in the dictionary");
}

static enum status take_from_dictionary(struct parquet_column *column, struct parquet_batch *batch)
{
    uint32_t indices[PARQUET_BATCH_MAX];
    size_t count = batch->value_count;
    struct parquet_word *words = column->buffers.words.items;
    const uint64_t *integers = column->buffers.integers.items;
    TRY(take_indices(column, indices, count));
    if (column->leaf->physical == PHYSICAL_BYTE_ARRAY)
        for (size_t i = 0; i < count; i++)
            batch->words[i] = &words[indices[i]];
    else
        for (size_t i = 0; i < count; i++)
            batch->integers[i] = integers[indices[i]];
    return STATUS_OK;
}

static void take_plain_integers(struct parquet_column *column, uint64_t *integers, size_t count)
{
    const struct parquet_leaf leaf = *column->leaf;
    struct slice bytes = cursor_bytes(&column->values, count * parquet_integer_bytes(&leaf));
    if (leaf.physical == PHYSICAL_INT64) {
        memcpy(integers, bytes.data, bytes.length);
        return;
    }
    for (size_t i = 0; i < bytes.length / 4; i++) {
        uint32_t bits;
        memcpy(&bits, bytes.data + 4 * i, 4);
        integers[i] = parquet_widen(&leaf, bits);
    }
}

/* Stream N holds byte N of every value, and `values` walks the first. */
static uint64_t take_from_streams(struct parquet_column *column)
{
    const uint8_t *first = column->values.at;
    uint64_t bits = 0;
    cursor_skip(&column->values, 1);
    for (size_t i = 0; i < parquet_integer_bytes(column->leaf) && !column->values.failed; i++)
        bits |= (uint64_t)first[i * column->stream_bytes] << 8 * i;
    return bits;
}

static void take_integers(struct parquet_column *column, uint64_t *integers, size_t count)
{
    if (column->encoding == ENCODING_PLAIN) {
        take_plain_integers(column, integers, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        integers[i] = parquet_widen(column->leaf, column->encoding == ENCODING_BYTE_STREAMS
                                                      ? take_from_streams(column)
                                                      : deltas_next(&column->integers));
}

static enum status take_text(struct parquet_column *column, struct slice *text)
{
    parquet_buffer *latest = &column->buffers.text;
    *text = cursor_bytes(&column->values, column->encoding == ENCODING_PLAIN
                                              ? cursor_u32(&column->values)
                                              : (uint32_t)deltas_next(&column->integers));
    if (column->encoding != ENCODING_DELTA_PREFIXES)
        return STATUS_OK;
    uint32_t shared = (uint32_t)deltas_next(&column->prefix_lengths);
    if (column->prefix_lengths.cursor.failed || shared > latest->count)
        return parquet_column_fail(column, "a text shares more than the one before it has");
    latest->count = shared;
    TRY(ARRAY_RESERVE(column->arena, *latest, text->length + 1));
    memcpy(latest->items + shared, text->data, text->length);
    latest->count += (uint32_t)text->length;
    *text = (struct slice){latest->items, latest->count};
    return STATUS_OK;
}

static enum status take_values(struct parquet_column *column, struct parquet_batch *batch)
{
    bool is_text = column->leaf->physical == PHYSICAL_BYTE_ARRAY;
    if (batch->value_count == 0)
        return STATUS_OK;
    if (column->encoding == ENCODING_RLE_DICTIONARY)
        return take_from_dictionary(column, batch);
    if (!is_text)
        take_integers(column, batch->integers, batch->value_count);
    for (size_t i = 0; is_text && i < batch->value_count; i++) {
        batch->words[i] = &batch->loose_words[i];
        batch->loose_words[i].memo = 0;
        TRY(take_text(column, &batch->loose_words[i].text));
    }
    return column->values.failed || column->integers.cursor.failed
               ? parquet_column_fail(column, "a page's values are cut short")
               : STATUS_OK;
}

enum status parquet_column_take(struct parquet_column *column, size_t count,
                                struct parquet_batch *batch)
{
    TRY(take_levels(column, count, batch));
    return take_values(column, batch);
}

enum status parquet_column_check(struct parquet_column *column, uint64_t row_count,
                                 struct parquet_batch *spare)
{
    uint64_t found = column->chunk_left;
    TRY(parquet_column_skim(column));
    if (column->leaf->item_level > 0 && found > 0 && !parquet_column_has_more(column))
        found = MIN(found, row_count);
    while (parquet_column_has_more(column)) {
        TRY(take_levels(column, PARQUET_BATCH_MAX, spare));
        if (column->leaf->item_level > 0)
            found -= count_at_least(spare->repetitions, spare->entry_count, 1);
        TRY(column->encoding == ENCODING_RLE_DICTIONARY
                ? take_indices(column, spare->definitions, spare->value_count)
                : take_values(column, spare));
    }
    return found == row_count  ? STATUS_OK
           : found < row_count ? parquet_column_fail(column, "there are fewer values than rows")
                               : parquet_column_fail(column, "there are more values than rows");
}

enum status parquet_column_finish(struct parquet_column *column, size_t unused_count)
{
    return unused_count > 0 || parquet_column_has_more(column)
               ? parquet_column_fail(column, "there are more values than rows")
               : STATUS_OK;
}
