#include <inttypes.h>

#include "base/time.h"
#include "cli/db.h"
#include "cli/query.h"
#include "store/identity.h"
#include "write/structured.h"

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

static enum status put_text(struct invocation *invocation, const place_array *places)
{
    struct grid grid = {.arena = &invocation->arena, .alignment = "llllll"};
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
    grid_write(invocation->output, &grid, false);
    return STATUS_OK;
}

static enum status list(struct invocation *invocation, struct store *store, struct damage *damage)
{
    place_array places;
    TRY(store_identify(store, damage));
    TRY(invocation_require_clean(invocation));
    TRY(store_selected(store, &places));
    if (!invocation->flags.json)
        return put_text(invocation, &places);
    struct json_writer json = json_begin(invocation->output);
    put_list_json(&json, "profiles", &places, entry_has_profile, put_profile_json);
    put_list_json(&json, "results", &places, entry_has_measurements, put_measurements_json);
    json_end(&json);
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    return with_store(invocation, list);
}

const struct command db_list_command = {
    .name = "db list",
    .operands = "STORE",
    .summary = "list a store's profiles and results",
    .description =
        "Shows each stored artifact, oldest first, with its time, its run's id and its labels.",
    .groups = GROUPS(&selection_flags),
    .examples = EXAMPLES({"profctl db list profiles --since 7d", "last week's"}),
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
