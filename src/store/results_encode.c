#include <math.h>

#include "base/map.h"
#include "base/median.h"
#include "base/sort.h"
#include "store/result_columns.h"

struct encoder {
    struct block_writer *writer;
    struct arena arena;
    struct series_table table;
    struct map ids; /* by a series' address, which the rows from one block share */
};

struct tile_row {
    uint64_t group; /* of its series */
    uint32_t entry, series, position;
};

static struct index_probe probe_of(const struct benchmark *series)
{
    const struct slice texts[] = {series->package, series->name, series->metric, series->error};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = hash_integer(hash) ^ hash_bytes(texts[i].data, texts[i].length);
    return index_probe(hash);
}

uint32_t series_table_find(const struct series_table *table, const struct benchmark *like)
{
    struct index_probe probe = probe_of(like);
    for (uint32_t id; index_next(&table->index, &probe, &id);) {
        const struct benchmark *known = table->series.items[id];
        if (slice_equal(known->name, like->name) && slice_equal(known->metric, like->metric) &&
            slice_equal(known->package, like->package) && slice_equal(known->unit, like->unit) &&
            slice_equal(known->error, like->error) &&
            known->is_higher_better == like->is_higher_better)
            return id;
    }
    return table->series.count;
}

enum status series_table_add(struct arena *arena, struct series_table *table,
                             const struct benchmark *series)
{
    TRY(index_add(arena, &table->index, probe_of(series), table->series.count));
    return ARRAY_PUSH(arena, table->series, series);
}

void result_row_summarize(struct result_row *row)
{
    const struct result *result = &row->result;
    row->median = row->low = row->high = result->count > 0 ? result->samples[0] : NAN;
    for (uint32_t i = 1; i < result->count; i++) {
        row->low = MIN(row->low, result->samples[i]);
        row->high = MAX(row->high, result->samples[i]);
    }
    if (row->low < row->high)
        row->median = median_of((double_array){(double *)result->samples, result->count});
}

static enum status find_series(struct encoder *encoder, const struct benchmark *series,
                               uint32_t *id)
{
    uint64_t known;
    if (map_get(&encoder->ids, (uintptr_t)series, &known)) {
        *id = (uint32_t)known;
        return STATUS_OK;
    }
    *id = series_table_find(&encoder->table, series);
    if (*id == encoder->table.series.count)
        TRY(series_table_add(&encoder->arena, &encoder->table, series));
    return map_put(&encoder->arena, &encoder->ids, (uintptr_t)series, *id);
}

static enum status put_tile(struct block_writer *writer, struct entry *const *entries,
                            const struct tile_row *rows, uint32_t count, uint32_t chunk)
{
    SCRATCH_ARENA(arena);
    struct columns_out medians, timings;
    columns_out_init(&medians, &arena);
    columns_out_init(&timings, &arena);
    medians.is_noisy = timings.is_noisy = true;
    for (const struct tile_row *at = rows; at < rows + count; at++) {
        struct result_row row = {.result = entries[at->entry]->results.items[at->position]};
        result_row_summarize(&row);
        medians.rows++;
        column_put_delta(&medians, MEDIAN_ENTRY, at->entry);
        column_put_delta(&medians, MEDIAN_SERIES, at->series % TILE_SERIES);
        column_put_delta(&medians, MEDIAN_POSITION, at->position);
        column_put(&medians, MEDIAN_COUNT, row.result.count);
        if (row.result.count > 0)
            column_put_decimal(&medians, MEDIAN_VALUE, row.median);
        if (row.result.count < 2)
            continue;
        column_put_decimal(&medians, MEDIAN_RANGE, row.low);
        column_put_decimal(&medians, MEDIAN_RANGE, row.high);
        for (uint32_t i = 0; i < row.result.count; i++, timings.rows++)
            column_put_decimal(&timings, TIMING_VALUE, row.result.samples[i]);
    }
    uint32_t group = (uint32_t)rows->group + 1;
    TRY(block_put_section(writer, (struct section_key){SECTION_MEDIANS, group, chunk}, &medians));
    if (timings.rows == 0)
        return STATUS_OK;
    return block_put_section(writer, (struct section_key){SECTION_TIMINGS, group, chunk}, &timings);
}

static enum status put_chunk(struct encoder *encoder, struct entry *const *entries, uint32_t count,
                             uint32_t chunk)
{
    SCRATCH_ARENA(arena);
    ARRAY(struct tile_row) rows = {0};
    for (uint32_t entry = 0; entry < count; entry++) {
        for (uint32_t position = 0, id; position < entries[entry]->results.count; position++) {
            TRY(find_series(encoder, entries[entry]->results.items[position].series, &id));
            TRY(ARRAY_PUSH(&arena, rows, (struct tile_row){id / TILE_SERIES, entry, id, position}));
        }
    }
    TRY(ARRAY_SORT_BY_KEY(&arena, rows));
    for (uint32_t first = 0, end = 0; first < rows.count; first = end) {
        while (end < rows.count && rows.items[end].group == rows.items[first].group)
            end++;
        TRY(put_tile(encoder->writer, entries, rows.items + first, end - first, chunk));
    }
    return STATUS_OK;
}

static enum status put_all(struct encoder *encoder, struct entry *const *entries, uint32_t count)
{
    for (uint32_t first = 0; first < count; first += TILE_ENTRIES)
        TRY(put_chunk(encoder, entries + first, MIN(count - first, TILE_ENTRIES),
                      first / TILE_ENTRIES + 1));
    struct columns_out out;
    columns_out_init(&out, &encoder->arena);
    ARRAY_EACH (item, encoder->table.series) {
        const struct benchmark *series = *item;
        out.rows++;
        column_put(&out, SERIES_FLAGS, series->is_higher_better ? SERIES_IS_HIGHER_BETTER : 0);
        column_put_text(&out, SERIES_PACKAGE, series->package);
        column_put_text(&out, SERIES_NAME, series->name);
        column_put_text(&out, SERIES_METRIC, series->metric);
        column_put_text(&out, SERIES_UNIT, series->unit);
        column_put_text(&out, SERIES_ERROR, series->error);
    }
    if (out.rows == 0)
        return STATUS_OK;
    return block_put_section(encoder->writer, (struct section_key){SECTION_SERIES}, &out);
}

enum status results_encode(struct block_writer *writer, struct entry *const *entries,
                           uint32_t count)
{
    struct encoder encoder = {writer};
    enum status status = put_all(&encoder, entries, count);
    arena_deinit(&encoder.arena);
    return status;
}
