#include "store/export.h"

#include <errno.h>
#include <unistd.h>

#include "analyze/naming.h"
#include "base/time.h"
#include "codec/parquet/writer.h"
#include "io/directory.h"
#include "io/file.h"
#include "io/replace.h"
#include "model/samples.h"
#include "store/identity.h"
#include "store/partition.h"

#define NANOSECONDS_PER_DAY (86400 * NANOSECONDS_PER_SECOND)

/* Times are in microseconds, since Spark reads no finer ones. */
static const struct parquet_field fields[] = {
    {"time", PARQUET_TIMESTAMP_US}, {"labels", PARQUET_STRING_MAP}, {"sample_type", PARQUET_STRING},
    {"unit", PARQUET_STRING},       {"value", PARQUET_I64},         {"function", PARQUET_STRING},
    {"stack", PARQUET_STRING_LIST}, {"object", PARQUET_STRING},
};

struct exporter {
    struct exporting *exporting;
    struct parquet_writer *writer;
    struct profile *tables;
    struct naming naming;
    slice_list stack, keys, values;
};

/* Root first, by the names that `report` shows. */
static enum status name_stack(struct exporter *exporter, uint32_t node)
{
    const struct naming *naming = &exporter->naming;
    struct profile *tables = exporter->tables;
    slice_list *stack = &exporter->stack;
    stack->count = 0;
    do {
        uint32_t location = tables->stacks.items[node].location;
        for (uint32_t i = naming->first[location]; i < naming->first[location + 1]; i++)
            TRY(ARRAY_PUSH(&tables->arena, *stack,
                           naming->entities.items[naming->ids.items[i]].name));
        node = tables->stacks.items[node].parent;
    } while (node != 0);
    for (uint32_t low = 0, high = stack->count - 1; low < high; low++, high--) {
        struct slice name = stack->items[low];
        stack->items[low] = stack->items[high];
        stack->items[high] = name;
    }
    return STATUS_OK;
}

/* A map has a key once, so several values under one key are joined by commas. */
static enum status add_label(struct exporter *exporter, const struct label *label)
{
    struct profile *tables = exporter->tables;
    struct slice key = profile_text(tables, label->key);
    struct label_digits digits;
    struct slice value = label_value(tables, label, &digits);
    uint32_t at = 0, id;
    while (at < exporter->keys.count && !slice_equal(exporter->keys.items[at], key))
        at++;
    if (at == exporter->keys.count) {
        TRY(ARRAY_PUSH(&tables->arena, exporter->keys, key));
        TRY(ARRAY_PUSH(&tables->arena, exporter->values, value));
    } else {
        const char *joined;
        TRY(arena_format(&tables->arena, &joined, "%.*s,%.*s",
                         SLICE_FORMAT(exporter->values.items[at]), SLICE_FORMAT(value)));
        value = slice_of(joined);
    }
    TRY(profile_intern(tables, value, &id));
    exporter->values.items[at] = profile_text(tables, id);
    return STATUS_OK;
}

static enum status put_sample(struct exporter *exporter, const struct member *member,
                              uint32_t position)
{
    const struct profile *tables = exporter->tables;
    const pair_array *types = &member->entry->profile.sample_types;
    struct sample sample = member->samples[position];
    TRY(name_stack(exporter, sample.stack));
    exporter->keys.count = exporter->values.count = 0;
    for (uint32_t id = sample.labels; id != 0; id = tables->labels.items[id].next)
        TRY(add_label(exporter, &tables->labels.items[id]));
    int64_t time_ns = member->entry->time_ns;
    TRY(add_exactly(&time_ns, sample.time_ns == SAMPLE_UNTIMED ? 0 : sample.time_ns));
    const struct location *leaf =
        &tables->locations.items[tables->stacks.items[sample.stack].location];
    struct parquet_writer *writer = exporter->writer;
    for (uint32_t type = 0; type < types->count; type++) {
        parquet_put_integer(writer, (uint64_t)divide_down(time_ns, 1000));
        parquet_put_map(writer, exporter->keys.items, exporter->values.items, exporter->keys.count);
        parquet_put_string(writer, types->items[type].key);
        parquet_put_string(writer, types->items[type].value);
        parquet_put_integer(writer,
                            (uint64_t)member->values[(size_t)position * types->count + type]);
        parquet_put_string(writer, exporter->stack.items[exporter->stack.count - 1]);
        parquet_put_list(writer, exporter->stack.items, exporter->stack.count);
        parquet_put_string(writer, profile_object_name(tables, leaf));
        TRY(parquet_end_row(writer));
    }
    exporter->exporting->rows += types->count;
    return STATUS_OK;
}

static enum status put_partition(void *context, struct partition *partition)
{
    const struct exporter *file = context;
    struct exporter exporter = {file->exporting, file->writer, &partition->tables};
    ARRAY_EACH (member, partition->members)
        TRY(partition_apply_labels(partition, member, NULL));
    TRY(naming_init(&exporter.naming, &partition->tables.arena, &partition->tables,
                    &(struct naming_options){0}));
    ARRAY_EACH (member, partition->members)
        for (uint32_t i = 0; i < member->entry->profile.sample_count; i++)
            TRY(put_sample(&exporter, member, i));
    return STATUS_OK;
}

static enum status export_samples(struct store *store, struct exporting *exporting,
                                  struct output *output)
{
    SCRATCH_ARENA(scratch);
    struct exporter exporter = {exporting};
    TRY(parquet_writer_begin(&scratch, output, fields, COUNT_OF(fields), &exporter.writer));
    TRY(store_visit(store, exporting->diagnostics, NULL, put_partition, &exporter));
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            exporting->profiles += entry->is_selected;
    return parquet_writer_end(exporter.writer, NULL, 0);
}

static bool has_rows(const struct entry *entry)
{
    return entry->benchmark_count > 0 || entry->allocations.known != 0;
}

/* Spark passes over a folder whose name starts with "_", and a glob for the samples is too short
 * to reach into it. */
static const struct table {
    const char *folder;
    bool (*holds)(const struct entry *entry);
    enum status (*write)(struct store *store, struct exporting *exporting, struct output *output);
} tables[] = {{"", entry_has_profile, export_samples},
              {"/_measurements", has_rows, export_measurements}};

static int64_t day_of(int64_t time_ns)
{
    return divide_down(time_ns, NANOSECONDS_PER_DAY);
}

/* Of the selected entries. With none, the day's file goes. */
static enum status export_day(struct store *store, struct exporting *exporting,
                              const struct table *table, int64_t time_ns, bool has_entries)
{
    const char *folder, *path;
    TRY(arena_format(&store->arena, &folder, "%s%s/date=%.10s", exporting->directory, table->folder,
                     time_format(time_ns).text));
    TRY(arena_format(&store->arena, &path, "%s/%s.parquet", folder, exporting->name));
    int64_t expired_ns = (int64_t)store->manifest.expired_ns;
    if (expired_ns != 0 && day_of(time_ns) <= day_of(expired_ns) && file_exists(path)) {
        note(exporting->diagnostics, "%s: stays, since it may hold runs that have expired", path);
        return STATUS_OK;
    }
    if (!has_entries)
        return unlink(path) == 0 || errno == ENOENT
                   ? STATUS_OK
                   : FAIL(STATUS_LIMIT, "%s: cannot remove: %s", path, strerror(errno));
    TRY(directory_make(folder));
    char buffer[64 * 1024];
    struct replacement replacement;
    TRY(replacement_begin(&replacement, path, buffer, sizeof buffer));
    exporting->files++;
    return replacement_end(&replacement, table->write(store, exporting, &replacement.output));
}

static enum status export_table(struct store *store, struct exporting *exporting,
                                const struct table *table)
{
    int64_t first_day = day_of(exporting->since_ns);
    ARRAY_EACH (block, store->blocks)
        ARRAY_EACH (entry, block->entries)
            entry->is_selected =
                table->holds(entry) && !entry->is_gone && day_of(entry->time_ns) >= first_day;
    place_array places;
    struct map done = {0};
    TRY(store_selected(store, &places));
    ARRAY_EACH (place, places)
        place->entry->is_selected = false;
    for (uint32_t first = 0, end = 0; first < places.count;) {
        int64_t time_ns = places.items[first].entry->time_ns;
        for (; end < places.count && day_of(places.items[end].entry->time_ns) == day_of(time_ns);
             end++)
            places.items[end].entry->is_selected = true;
        progress(exporting->diagnostics, "exporting", first, places.count);
        TRY(export_day(store, exporting, table, time_ns, true));
        TRY(map_put(&store->arena, &done, (uint64_t)day_of(time_ns), 1));
        for (; first < end; first++)
            places.items[first].entry->is_selected = false;
    }
    ARRAY_EACH (gone, store->manifest.tombstones) {
        int64_t day = day_of(gone->time_ns);
        if (gone->is_expired || day < first_day || map_get(&done, (uint64_t)day, &(uint64_t){0}))
            continue;
        TRY(export_day(store, exporting, table, gone->time_ns, false));
        TRY(map_put(&store->arena, &done, (uint64_t)day, 1));
    }
    return STATUS_OK;
}

enum status store_export(struct store *store, struct exporting *exporting)
{
    TRY(store_identify(store, NULL));
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(export_table(store, exporting, &tables[i]));
    return STATUS_OK;
}
