/* The export's table of benchmark rows and allocation metrics. */
#include "codec/parquet/writer.h"
#include "store/export.h"
#include "store/identity.h"
#include "store/trends.h"

static const struct parquet_field fields[] = {
    {"time", PARQUET_TIMESTAMP_US}, {"run", PARQUET_STRING},         {"labels", PARQUET_STRING_MAP},
    {"kind", PARQUET_STRING},       {"package", PARQUET_STRING},     {"name", PARQUET_STRING},
    {"metric", PARQUET_STRING},     {"unit", PARQUET_STRING},        {"better", PARQUET_STRING},
    {"value", PARQUET_F64, true},   {"min", PARQUET_F64, true},      {"max", PARQUET_F64, true},
    {"samples", PARQUET_I64},       {"error", PARQUET_STRING, true},
};

struct exporter {
    struct exporting *exporting;
    struct arena *arena;
    struct parquet_writer *writer;
    slice_list keys, values;
};

static enum status put_row(struct exporter *exporter, const char *kind,
                           const struct result_row *row)
{
    struct parquet_writer *writer = exporter->writer;
    const struct benchmark *series = row->result.series;
    exporter->keys.count = exporter->values.count = 0;
    ARRAY_EACH (label, row->entry->labels) {
        TRY(ARRAY_PUSH(exporter->arena, exporter->keys, label->key));
        TRY(ARRAY_PUSH(exporter->arena, exporter->values, label->value));
    }
    parquet_put_integer(writer, (uint64_t)divide_down(row->entry->time_ns, 1000));
    parquet_put_string(writer, slice_of(run_id_text(row->entry->origin.id).text));
    parquet_put_map(writer, exporter->keys.items, exporter->values.items, exporter->keys.count);
    const struct slice texts[] = {
        slice_of(kind), series->package, series->name,
        series->metric, series->unit,    slice_of(series->is_higher_better ? "higher" : "lower")};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        parquet_put_string(writer, texts[i]);
    const double values[] = {row->median, row->low, row->high};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (row->result.count > 0)
            parquet_put_double(writer, values[i]);
        else
            parquet_put_null(writer);
    }
    parquet_put_integer(writer, row->result.count);
    if (series->error.length > 0)
        parquet_put_string(writer, series->error);
    else
        parquet_put_null(writer);
    exporter->exporting->measurements++;
    return parquet_end_row(writer);
}

static enum status put_benchmark(void *context, const struct result_row *row)
{
    return put_row(context, "benchmark", row);
}

static enum status put_allocations(struct exporter *exporter, struct entry *entry,
                                   const struct allocation_totals *sums)
{
    for (enum allocation_metric metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++) {
        struct benchmark series = allocation_series(metric);
        double value = (double)sums->values[metric];
        struct result_row row = {entry, {&series, .count = 1}, .median = value, value, value};
        if (allocation_metric_is_known(sums, metric))
            TRY(put_row(exporter, "allocations", &row));
    }
    return STATUS_OK;
}

enum status export_measurements(struct store *store, struct exporting *exporting,
                                struct output *output)
{
    SCRATCH_ARENA(arena);
    struct exporter exporter = {exporting, &arena};
    place_array places;
    TRY(parquet_writer_begin(&arena, output, fields, COUNT_OF(fields), &exporter.writer));
    ARRAY_EACH (block, store->blocks) {
        /* The series that a scan reads are not needed after the day. */
        struct block passing = *block;
        passing.arena = (struct arena){0};
        enum status status =
            block_scan_results(&passing, &(struct result_scan){&exporter, .visit = put_benchmark});
        arena_deinit(&passing.arena);
        TRY(status);
    }
    TRY(store_selected_by_run(store, &places));
    for (uint32_t first = 0; first < places.count; first = run_end(&places, first)) {
        struct allocation_totals sums = {0};
        TRY(run_add_allocations(store, &places, first, &sums));
        TRY(put_allocations(&exporter, places.items[first].entry, &sums));
    }
    return parquet_writer_end(exporter.writer, NULL, 0);
}
