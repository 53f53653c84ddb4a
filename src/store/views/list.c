#include "store/identity.h"
#include "store/views/views.h"
#include "write/grid.h"
#include "write/structured.h"
#include "write/words.h"

static void put_profile_json(struct json_writer *json, const struct entry *entry)
{
    const struct profile_header *header = &entry->profile;
    json_put_string(json, "partition", header->partition_name);
    json_open(json, "sample_types", '[');
    ARRAY_EACH (type, header->sample_types) {
        json_open(json, NULL, '{');
        json_put_string(json, "type", type->key);
        json_put_string(json, "unit", type->value);
        json_close(json, '}');
    }
    json_close(json, ']');
    uint32_t type;
    if (entry_find_sample_type(entry, SLICE(""), &type))
        json_put_string(json, "sample_type", header->sample_types.items[type].key);
    json_put_signed(json, "total", header->total);
    json_put_unsigned(json, "samples", header->sample_count);
    json_put_signed(json, "duration_ns", header->duration_ns);
}

static void put_measurements_json(struct json_writer *json, const struct entry *entry)
{
    json_put_unsigned(json, "benchmarks", entry->benchmark_count);
    allocations_put_json(json, &entry->allocations);
}

static void put_list_json(struct json_writer *json, const char *key, const place_array *places,
                          bool (*has)(const struct entry *),
                          void (*put)(struct json_writer *, const struct entry *))
{
    json_open(json, key, '[');
    ARRAY_EACH (place, *places) {
        const struct entry *entry = place->entry;
        if (!has(entry))
            continue;
        json_open(json, NULL, '{');
        entry_write_json_run(json, entry);
        json_put_string(json, "source", entry->name);
        json_put_string(json, "format", entry->format);
        json_put_nonempty(json, "damage", entry->damage);
        put(json, entry);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void list_write_json(struct output *output, const place_array *places)
{
    struct json_writer json = json_begin(output);
    put_list_json(&json, "profiles", places, entry_has_profile, put_profile_json);
    put_list_json(&json, "results", places, entry_has_measurements, put_measurements_json);
    json_end(&json);
}

void labels_write_text(struct output *output, const pair_array *labels)
{
    ARRAY_EACH (label, *labels) {
        output_text(output, label > labels->items ? " " : "");
        output_printable(output, label->key);
        output_char(output, '=');
        output_printable(output, label->value);
    }
}

static void put_contents(struct output *output, const struct entry *entry)
{
    const char *separator = "";
    uint32_t type;
    if (entry_find_sample_type(entry, SLICE(""), &type)) {
        struct text_pair pair = entry->profile.sample_types.items[type];
        output_printable(output, pair.key);
        output_char(output, ' ');
        output_printable(output,
                         slice_of(format_quantity((double)entry->profile.total, pair.value).text));
        separator = ", ";
    }
    if (entry->benchmark_count > 0) {
        output_format(output, "%s%u benchmark row%s", separator, entry->benchmark_count,
                      plural(entry->benchmark_count));
        separator = ", ";
    }
    if (entry->allocations.known != 0)
        output_format(output, "%sallocation metrics", separator);
    if (entry->damage.length > 0)
        output_text(output, " (damaged)");
}

enum status list_write_text(struct output *output, const place_array *places)
{
    SCRATCH_ARENA(scratch);
    struct grid grid = {.arena = &scratch, .alignment = "llllll"};
    struct output cell;
    output_init_memory(&cell, grid.arena);
    TRY(grid_add_row(
        &grid, (const char *const[]){"time", "source", "partition", "holds", "id", "labels"}));
    ARRAY_EACH (place, *places) {
        const struct entry *entry = place->entry;
        TRY(grid_add(&grid, slice_of(time_to_second(entry->time_ns).text)));
        TRY(grid_add(&grid, entry->name));
        TRY(grid_add(&grid, entry->profile.partition_name));
        put_contents(&cell, entry);
        TRY(grid_take(&grid, &cell));
        TRY(grid_add(&grid, slice_of(run_id_text(entry->origin.id).text)));
        labels_write_text(&cell, &entry->labels);
        TRY(grid_take(&grid, &cell));
    }
    grid_write(output, &grid, false);
    return STATUS_OK;
}
