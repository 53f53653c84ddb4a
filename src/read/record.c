#include "read/record.h"

#include <inttypes.h>

#include "base/path.h"
#include "base/sort.h"
#include "read/rows.h"

const struct process_metric_name process_metric_names[] = {
    {"time_ns", "time", "ns"},
    {"cpu_time_ns", "cpu_time", "ns"},
    {"peak_memory_bytes", "peak_memory", "bytes"},
};

const char *const role_names[] = {"counted", "repeated", "outdated"};

struct runs {
    struct reading *reading;
    uint64_t partial_line; /* of a run whose allocations leave out a process that outlived it */
    ARRAY(uint64_t) allocations[ALLOCATION_METRIC_COUNT];
};

enum status record_read_files(struct arena *arena, const char *directory, listed_file_array *files)
{
    const char *path;
    struct json first;
    TRY(path_join(arena, slice_of(directory), SLICE(RECORD_FILE_NAME), &path));
    TRY(read_first_row(arena, path, &first));
    JSON_EACH (item, json_member(first, "files")) {
        struct slice name, repeats;
        TRY(json_text(arena, json_member(item, "name"), &name));
        TRY(json_text(arena, json_member(item, "of"), &repeats));
        TRY(arena_copy(arena, name, &name));
        TRY(arena_copy(arena, repeats, &repeats));
        struct listed_file file = {name.data, .repeats = repeats.data};
        for (enum role role = ROLE_COUNTED; role <= ROLE_OUTDATED; role++)
            file.role = json_equals(json_member(item, "role"), role_names[role]) ? role : file.role;
        json_address(json_member(item, "hash"), &file.hash);
        TRY(ARRAY_PUSH(arena, *files, file));
    }
    return STATUS_OK;
}

bool record_detect(const struct probe *probe)
{
    struct slice text = probe->text;
    struct json line = {take_filled_line(&text), JSON_OBJECT};
    return slice_starts_with(json_member(line, "schema").text, "\"profctl.record/");
}

static enum status add_sample(struct reading *reading, const struct benchmark *like, double value)
{
    return benchmarks_add_sample(&reading->run->arena, &reading->source->benchmarks, like, value);
}

static enum status add_failure(struct reading *reading, const struct benchmark *like)
{
    return benchmarks_add_failure(&reading->run->arena, &reading->source->benchmarks, like->package,
                                  like->name, like->error);
}

static enum status read_result(struct reading *reading, struct json item, uint64_t line)
{
    struct benchmark like = {.is_higher_better =
                                 json_equals(json_member(item, "better"), "higher")};
    TRY(json_text(reading->scratch, json_member(item, "package"), &like.package));
    TRY(json_text(reading->scratch, json_member(item, "name"), &like.name));
    TRY(json_text(reading->scratch, json_member(item, "metric"), &like.metric));
    TRY(json_text(reading->scratch, json_member(item, "unit"), &like.unit));
    TRY(json_text(reading->scratch, json_member(item, "error"), &like.error));
    double median;
    if (like.name.length > 0 && like.error.length > 0)
        return add_failure(reading, &like);
    if (like.name.length > 0 && like.metric.length > 0 &&
        json_double(json_member(item, "median"), &median))
        return add_sample(reading, &like, median);
    damage_at_line(&reading->source->damage, line,
                   "a result needs a \"name\", a \"metric\" and a \"median\"; skipped");
    return STATUS_OK;
}

/* The witness is kept as a row of bench.jsonl is, so that it outlasts ingestion. */
static enum status read_results(struct reading *reading, struct json run, uint64_t line)
{
    static const char *const keys[] = {"printed", "written"};
    struct source *source = reading->source;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        JSON_EACH (item, json_member(run, keys[i]))
            TRY(read_result(reading, item, line));
    }
    struct slice damage;
    TRY(json_text(reading->scratch, json_member(run, "damage"), &damage));
    if (damage.length > 0)
        damage_flaw(&source->damage, line, "%.*s", SLICE_FORMAT(damage));
    struct number bytes;
    struct json witness = json_member(run, "witness");
    if (!json_number(json_member(witness, "allocated_bytes"), &bytes) || bytes.real < 0)
        return STATUS_OK;
    struct row row = {"bench"};
    witness_offer(&source->row_witness, bytes, line);
    TRY(arena_copy(&reading->run->arena, witness.text, &row.json));
    return ARRAY_PUSH(&reading->run->arena, source->rows, row);
}

static enum status read_run(struct runs *runs, struct json run, uint64_t line)
{
    struct reading *reading = runs->reading;
    uint64_t process[PROCESS_METRIC_COUNT];
    struct allocation_totals totals = {0};
    struct json allocations = json_member(run, "allocations");
    const char *missing = NULL;
    for (size_t i = 0; i < PROCESS_METRIC_COUNT; i++)
        if (!json_unsigned(json_member(run, process_metric_names[i].key), &process[i]))
            missing = process_metric_names[i].key;
    for (enum allocation_metric i = 0; allocations.type && i < ALLOCATION_METRIC_COUNT; i++) {
        struct json value = json_member(allocations, allocation_metric_name(i));
        if (json_unsigned(value, &totals.values[i]))
            totals.known |= 1U << i;
        else if (value.type != JSON_ABSENT || ALL_ALLOCATION_METRICS >> i & 1)
            missing = allocation_metric_name(i);
    }
    if (missing) {
        damage_at_line(&reading->source->damage, line, "\"%s\" must be a whole number; skipped",
                       missing);
        return STATUS_OK;
    }
    struct benchmark like = {.name = SLICE(PROCESS_BENCHMARK)};
    for (size_t i = 0; i < PROCESS_METRIC_COUNT; i++) {
        like.metric = slice_of(process_metric_names[i].metric);
        like.unit = slice_of(process_metric_names[i].unit);
        TRY(add_sample(reading, &like, (double)process[i]));
    }
    TRY(json_text(reading->scratch, json_member(run, "error"), &like.error));
    if (like.error.length > 0)
        TRY(add_failure(reading, &like));
    for (enum allocation_metric i = 0; i < ALLOCATION_METRIC_COUNT; i++)
        if (allocation_metric_is_known(&totals, i))
            TRY(ARRAY_PUSH(reading->scratch, runs->allocations[i], totals.values[i]));
    if (allocations.type && json_member(run, "left_running").type)
        runs->partial_line = line;
    struct slice processor;
    TRY(json_text(reading->scratch, json_member(run, "processor"), &processor));
    if (processor.length > 0)
        TRY(arena_format(&reading->run->arena, &reading->source->processor, "%.*s",
                         SLICE_FORMAT(processor)));
    return read_results(reading, run, line);
}

enum status record_read(struct reading *reading)
{
    struct runs runs = {.reading = reading};
    struct source *source = reading->source;
    struct lines lines;
    reading_lines(reading, &lines);
    for (struct line line; lines_next(&lines, &line);) {
        struct json run;
        struct json_error error;
        if (slice_trim(line.text).length == 0)
            continue;
        if (!json_parse(line.text, &run, &error))
            row_reject(&source->damage, line, &error);
        else if (json_equals(json_member(run, "schema"), RECORD_SCHEMA))
            TRY(read_run(&runs, run, line.number));
        else
            damage_at_line(&source->damage, line.number,
                           "the schema is not " RECORD_SCHEMA "; is it from a newer profctl?");
    }
    if (runs.partial_line != 0)
        warning(source->damage.diagnostics,
                "%s:%" PRIu64
                ": the allocation metrics are left out, as they lack what a process did "
                "after the command had ended; record with --wait",
                source->path, runs.partial_line);
    /* A metric that some run could not measure has no median. */
    uint32_t run_count = runs.partial_line ? 0 : runs.allocations[METRIC_ALLOCATIONS].count;
    for (size_t i = 0; i < ALLOCATION_METRIC_COUNT && run_count > 0; i++) {
        if (runs.allocations[i].count < run_count)
            continue;
        TRY(ARRAY_SORT_BY_KEY(reading->scratch, runs.allocations[i]));
        source->allocations.values[i] = runs.allocations[i].items[runs.allocations[i].count / 2];
        source->allocations.known |= 1U << i;
    }
    return lines_finish(&lines);
}
