#include <math.h>

#include "store/result_columns.h"

struct scanner {
    struct block *block;
    const struct result_scan *scan;
    struct arena *arena; /* lasts for the scan */
    struct series_table table;
    index_array keys; /* by series */
    double_array samples;
    /* The tile at hand. */
    struct section_key key;
    ARRAY(struct result_row) rows;
};

enum status series_copy(struct arena *arena, const struct benchmark *like,
                        const struct benchmark **copy)
{
    struct benchmark *series;
    TRY(ARENA_NEW(arena, series, 1));
    *copy = series;
    series->is_higher_better = like->is_higher_better;
    TRY(arena_copy(arena, like->package, &series->package));
    TRY(arena_copy(arena, like->name, &series->name));
    TRY(arena_copy(arena, like->metric, &series->metric));
    TRY(arena_copy(arena, like->unit, &series->unit));
    return arena_copy(arena, like->error, &series->error);
}

static enum status add_series(struct scanner *scanner, struct benchmark like)
{
    const struct benchmark *series;
    TRY(series_copy(&scanner->block->arena, &like, &series));
    uint32_t key = 0;
    if (scanner->scan->choose)
        TRY(scanner->scan->choose(scanner->scan->context, series, &key));
    TRY(ARRAY_PUSH(scanner->arena, scanner->keys, key));
    return series_table_add(scanner->arena, &scanner->table, series);
}

static struct benchmark get_series(struct columns_in *in)
{
    return (struct benchmark){
        .is_higher_better = column_get(in, SERIES_FLAGS) & SERIES_IS_HIGHER_BETTER,
        .package = column_get_text(in, SERIES_PACKAGE),
        .name = column_get_text(in, SERIES_NAME),
        .metric = column_get_text(in, SERIES_METRIC),
        .unit = column_get_text(in, SERIES_UNIT),
        .error = column_get_text(in, SERIES_ERROR),
    };
}

static enum status decode_series(struct columns_in *in, void *context, unsigned *last_column)
{
    *last_column = SERIES_ERROR;
    while (columns_have_row(in) && !in->columns[SERIES_NAME].failed)
        TRY(add_series(context, get_series(in)));
    return STATUS_OK;
}

static enum status visit(const struct scanner *scanner, const struct result_row *row)
{
    bool is_wanted = row->entry->is_selected && row->key != KEY_UNWANTED;
    return is_wanted ? scanner->scan->visit(scanner->scan->context, row) : STATUS_OK;
}

static enum status get_old_row(struct scanner *scanner, struct columns_in *in,
                               struct result_row row)
{
    struct benchmark like = get_series(in);
    row.result.count = column_get_count(in, OLD_SAMPLE_COUNT, OLD_SAMPLES);
    TRY(ARRAY_RESERVE(scanner->arena, scanner->samples, row.result.count));
    for (uint32_t i = 0; i < row.result.count; i++)
        scanner->samples.items[i] = column_get_real(in, OLD_SAMPLES);
    if (!row.entry->is_selected)
        return STATUS_OK;
    uint32_t id = series_table_find(&scanner->table, &like);
    if (id == scanner->table.series.count)
        TRY(add_series(scanner, like));
    row.key = scanner->keys.items[id];
    row.result.series = scanner->table.series.items[id];
    row.result.samples = scanner->samples.items;
    if (row.key != KEY_UNWANTED)
        result_row_summarize(&row);
    return visit(scanner, &row);
}

/* Version 1 has one section, with the entries' rows in turn. */
static enum status decode_old(struct columns_in *in, void *context, unsigned *last_column)
{
    struct scanner *scanner = context;
    *last_column = OLD_SAMPLES;
    ARRAY_EACH (entry, scanner->block->entries) {
        uint32_t count =
            columns_bound(in, entry->benchmark_count, cursor_left(&in->columns[1]) + 1);
        for (uint32_t position = 0; position < count; position++)
            TRY(get_old_row(scanner, in, (struct result_row){entry, .position = position}));
    }
    return STATUS_OK;
}

static enum status decode_medians(struct columns_in *in, void *context, unsigned *last_column)
{
    struct scanner *scanner = context;
    const entry_array *entries = &scanner->block->entries;
    uint64_t first_entry = (uint64_t)(scanner->key.chunk - 1) * TILE_ENTRIES;
    uint64_t first_series = (uint64_t)(scanner->key.partition - 1) * TILE_SERIES;
    *last_column = MEDIAN_RANGE;
    while (columns_have_row(in)) {
        uint64_t entry = columns_bound(in, column_get_delta(in, MEDIAN_ENTRY), TILE_ENTRIES);
        uint64_t id = columns_bound(in, column_get_delta(in, MEDIAN_SERIES), TILE_SERIES);
        id = columns_bound(in, first_series + id, scanner->keys.count);
        struct result_row row = {
            &entries->items[columns_bound(in, first_entry + entry, entries->count)],
            {scanner->table.series.items[id], NULL, column_get_below(in, MEDIAN_COUNT, UINT32_MAX)},
            scanner->keys.items[id]};
        row.position =
            columns_bound(in, column_get_delta(in, MEDIAN_POSITION), row.entry->benchmark_count);
        row.median = row.result.count > 0 ? column_get_decimal(in, MEDIAN_VALUE) : NAN;
        row.low = row.result.count > 1 ? column_get_decimal(in, MEDIAN_RANGE) : row.median;
        row.high = row.result.count > 1 ? column_get_decimal(in, MEDIAN_RANGE) : row.median;
        TRY(ARRAY_PUSH(scanner->arena, scanner->rows, row));
    }
    return STATUS_OK;
}

/* Visits the tile's rows with their samples. `in` is null when no row has more than one. */
static enum status decode_timings(struct columns_in *in, void *context, unsigned *last_column)
{
    struct scanner *scanner = context;
    *last_column = TIMING_VALUE;
    ARRAY_EACH (row, scanner->rows) {
        row->result.samples = &row->median;
        if (in && row->result.count > 1) {
            if (row->result.count > cursor_left(&in->columns[TIMING_VALUE]))
                return FAIL(STATUS_INPUT, "it has fewer samples than the medians say");
            TRY(ARRAY_RESERVE(scanner->arena, scanner->samples, row->result.count));
            for (uint32_t i = 0; i < row->result.count; i++)
                scanner->samples.items[i] = column_get_decimal(in, TIMING_VALUE);
            row->result.samples = scanner->samples.items;
        }
        TRY(visit(scanner, row));
    }
    return STATUS_OK;
}

static bool needs_tile(const struct scanner *scanner, struct section_key key)
{
    const struct result_scan *scan = scanner->scan;
    const entry_array *entries = &scanner->block->entries;
    uint32_t last_order = 0;
    bool has_rows = false;
    for (uint64_t at = (uint64_t)(key.chunk - 1) * TILE_ENTRIES, end = at + TILE_ENTRIES;
         at < MIN(end, entries->count); at++) {
        if (entries->items[at].is_selected && entries->items[at].benchmark_count > 0) {
            has_rows = true;
            last_order = MAX(last_order, entries->items[at].order);
        }
    }
    for (uint64_t id = (uint64_t)(key.partition - 1) * TILE_SERIES, end = id + TILE_SERIES;
         id < MIN(end, scanner->keys.count) && has_rows; id++) {
        uint32_t series = scanner->keys.items[id];
        if (series != KEY_UNWANTED &&
            (!scan->needs || scan->needs(scan->context, series, last_order)))
            return true;
    }
    return false;
}

static enum status scan_tile(struct scanner *scanner, struct section_key key)
{
    SCRATCH_ARENA(arena);
    scanner->key = key;
    scanner->rows.count = 0;
    TRY(block_decode(scanner->block, key, &arena, decode_medians, scanner));
    bool has_timings = false;
    for (uint32_t i = 0; i < scanner->rows.count && scanner->scan->wants_samples; i++)
        has_timings |= scanner->rows.items[i].result.count > 1;
    key.kind = SECTION_TIMINGS;
    return has_timings ? block_decode(scanner->block, key, &arena, decode_timings, scanner)
                       : decode_timings(NULL, scanner, &(unsigned){0});
}

enum status block_scan_results(struct block *block, const struct result_scan *scan)
{
    bool is_needed = false;
    ARRAY_EACH (entry, block->entries)
        is_needed |= entry->is_selected && entry->benchmark_count > 0;
    if (!is_needed)
        return STATUS_OK;
    SCRATCH_ARENA(arena);
    struct scanner scanner = {block, scan, &arena};
    if (block->version == 1)
        return block_decode(block, (struct section_key){SECTION_BENCHMARKS}, &arena, decode_old,
                            &scanner);
    TRY(block_decode(block, (struct section_key){SECTION_SERIES}, &arena, decode_series, &scanner));
    for (uint32_t i = 0, count = block->sections.count; i < count; i++) {
        struct section_key key = block->sections.items[scan->goes_backward ? count - 1 - i : i].key;
        if (key.kind == SECTION_MEDIANS && needs_tile(&scanner, key))
            TRY(scan_tile(&scanner, key));
    }
    return STATUS_OK;
}

enum status result_keep_samples(struct arena *arena, struct result *result)
{
    double *samples;
    TRY(ARENA_NEW(arena, samples, result->count));
    for (uint32_t i = 0; i < result->count; i++)
        samples[i] = result->samples[i];
    result->samples = samples;
    return STATUS_OK;
}

static enum status keep_row(void *context, const struct result_row *row)
{
    struct arena *arena = &((struct block *)context)->arena;
    result_array *results = &row->entry->results;
    if (results->count == 0) {
        TRY(ARENA_NEW(arena, results->items, row->entry->benchmark_count));
        results->count = row->entry->benchmark_count;
    }
    results->items[row->position] = row->result;
    return result_keep_samples(arena, &results->items[row->position]);
}

static bool has_every_row(const struct entry *entry)
{
    ARRAY_EACH (result, entry->results)
        if (!result->series)
            return false;
    return entry->results.count == entry->benchmark_count;
}

enum status block_load_results(struct block *block)
{
    ARRAY_EACH (entry, block->entries)
        entry->results.count = 0;
    enum status status = block_scan_results(
        block, &(struct result_scan){block, .visit = keep_row, .wants_samples = true});
    ARRAY_EACH (entry, block->entries)
        if (status == STATUS_OK && entry->is_selected && !has_every_row(entry))
            status = FAIL(STATUS_INPUT, "%s: section 'medians': an entry's rows are missing",
                          block->path);
    if (status != STATUS_OK)
        ARRAY_EACH (entry, block->entries)
            entry->results.count = 0;
    return status;
}
