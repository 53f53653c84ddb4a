/* profctl's own structured.jsonl, read back into the sources that it was written from. */
#include "read/readers.h"

#include <inttypes.h>
#include <stdio.h>

#include "read/rows.h"
#include "read/structured/event_rows.h"
#include "read/structured/profile_rows.h"

struct envelope {
    struct json schema, workload, kind, source, line, row, trace;
};

struct structured {
    struct reading *reading;
    struct source *source; /* that the latest row came from */
    struct strings kinds;
    struct profile_rows profile_rows;
    struct event_rows event_rows;
};

static bool parse_envelope(struct slice text, struct envelope *envelope, struct json_error *error)
{
    *envelope = (struct envelope){0};
    struct json_iterator members = json_iterate(text);
    for (struct json key, value; json_next(&members, &key, &value);) {
        if (json_equals(key, "schema"))
            envelope->schema = value;
        else if (json_equals(key, "workload"))
            envelope->workload = value;
        else if (json_equals(key, "kind"))
            envelope->kind = value;
        else if (json_equals(key, "source"))
            envelope->source = value;
        else if (json_equals(key, "line"))
            envelope->line = value;
        else if (json_equals(key, "row"))
            envelope->row = value;
        else if (json_equals(key, "trace"))
            envelope->trace = value;
    }
    *error = members.error;
    return !error->cause;
}

static bool is_our_schema(struct json schema)
{
    return slice_starts_with(schema.text, "\"tiny.profiling.structured");
}

bool structured_detect(const struct probe *probe)
{
    struct slice text = probe->text;
    struct envelope envelope;
    struct json_error error;
    /* The line may be cut, by the probe or by damage: the members before the cut are enough. */
    parse_envelope(take_filled_line(&text), &envelope, &error);
    return is_our_schema(envelope.schema);
}

static void finish_profile(struct structured *file)
{
    struct profile_rows *rows = &file->profile_rows;
    if (rows->profile && rows->profile->samples.count < rows->expected_samples)
        damage_flaw(&file->reading->source->damage, 0,
                    "holds %u of the %" PRIu64 " sample rows of %s; it is cut short or damaged",
                    rows->profile->samples.count, rows->expected_samples, file->source->name);
    rows->profile = NULL;
}

static enum status select_source(struct structured *file, const struct envelope *envelope,
                                 bool needs_new)
{
    struct reading *reading = file->reading;
    struct arena *arena = &reading->run->arena;
    if (file->source && !needs_new && json_equals(envelope->source, file->source->name) &&
        json_equals(envelope->workload, file->source->workload))
        return STATUS_OK;
    finish_profile(file);
    TRY(event_rows_finish(&file->event_rows, reading));
    struct slice name, workload;
    const char *path;
    TRY(json_text(reading->scratch, envelope->source, &name));
    TRY(json_text(reading->scratch, envelope->workload, &workload));
    TRY(arena_format(reading->scratch, &path, "%s: %.*s", reading->source->path,
                     SLICE_FORMAT(name)));
    TRY(run_add_source(reading->run, name, path, reading->options->diagnostics, &file->source));
    TRY(arena_copy(arena, workload, &workload));
    file->source->workload = workload.data;
    file->source->is_console = slice_is(name, "stdout.txt") || slice_is(name, "stderr.txt");
    return STATUS_OK;
}

static enum status read_metric(struct structured *file, struct json row)
{
    struct slice name;
    enum allocation_metric metric;
    struct allocation_totals *totals = &file->source->allocations;
    TRY(json_text(file->reading->scratch, json_member(row, "metric"), &name));
    if (!allocation_metric_find(name, &metric))
        return STATUS_OK;
    if (!json_unsigned(json_member(row, "value"), &totals->values[metric]))
        return FAIL(STATUS_INPUT, "a metric row needs a whole \"value\"");
    totals->known |= 1U << metric;
    return STATUS_OK;
}

static enum status read_benchmark(struct structured *file, struct json row)
{
    struct arena *scratch = file->reading->scratch;
    struct arena *arena = &file->reading->run->arena;
    struct benchmarks *benchmarks = &file->source->benchmarks;
    struct benchmark like = {.is_higher_better = json_equals(json_member(row, "better"), "higher")};
    TRY(json_text(scratch, json_member(row, "package"), &like.package));
    TRY(json_text(scratch, json_member(row, "name"), &like.name));
    TRY(json_text(scratch, json_member(row, "metric"), &like.metric));
    TRY(json_text(scratch, json_member(row, "unit"), &like.unit));
    TRY(json_text(scratch, json_member(row, "error"), &like.error));
    if (like.metric.length == 0)
        return benchmarks_add_failure(arena, benchmarks, like.package, like.name, like.error);
    double sample;
    bool has_samples = false;
    struct json_iterator samples = json_iterate(json_member(row, "samples").text);
    for (struct json item; json_next(&samples, NULL, &item); has_samples = true) {
        if (!json_double(item, &sample))
            return FAIL(STATUS_INPUT, "a benchmark's samples must be numbers");
        TRY(benchmarks_add_sample(arena, benchmarks, &like, sample));
    }
    if (has_samples)
        return STATUS_OK;
    if (!json_double(json_member(row, "median"), &sample))
        return FAIL(STATUS_INPUT, "a benchmark row needs \"samples\" or a \"median\"");
    return benchmarks_add_sample(arena, benchmarks, &like, sample);
}

static enum status read_damage(struct structured *file, struct json row)
{
    struct damage *damage = &file->source->damage;
    struct slice first;
    TRY(json_text(file->reading->scratch, json_member(row, "first"), &first));
    json_unsigned(json_member(row, "parse_errors"), &damage->parse_errors);
    first = first.length > 0 ? first : SLICE("damaged");
    snprintf(damage->first, sizeof damage->first, "%.*s", SLICE_FORMAT(first));
    warning(damage->diagnostics, "%s: was damaged when it was ingested: %s", damage->path,
            damage->first);
    return STATUS_OK;
}

/* Kinds that a later release adds are carried along like the copied ones. */
static enum status read_copied(struct structured *file, const struct envelope *envelope)
{
    struct slice kind;
    uint32_t id;
    TRY(json_text(file->reading->scratch, envelope->kind, &kind));
    TRY(strings_intern(&file->reading->run->arena, &file->kinds, kind, &id));
    struct row row = {strings_text(&file->kinds, id).data, 0, envelope->row.text};
    json_unsigned(envelope->line, &row.line);
    struct row_fields fields;
    struct json_error error;
    row_scan(NULL, row.json, &fields, &error);
    return row_observe(file->reading, file->source, row, &fields);
}

static enum status read_row(struct structured *file, const struct envelope *envelope)
{
    if (!is_our_schema(envelope->schema) || envelope->kind.type != JSON_STRING ||
        envelope->row.type == JSON_ABSENT)
        return FAIL(STATUS_INPUT, "expected \"schema\", \"kind\" and \"row\"");
    bool is_profile = json_equals(envelope->kind, "profile");
    bool is_sample = json_equals(envelope->kind, "sample");
    bool is_event = json_equals(envelope->kind, "event");
    bool starts_anew =
        is_profile || envelope->trace.type != JSON_ABSENT || (is_event && !file->event_rows.source);
    TRY(select_source(file, envelope,
                      starts_anew && file->source &&
                          (file->source->profile || file->source->trace)));
    if (is_profile && json_member(envelope->row, "samples_omitted").type == JSON_TRUE) {
        file->source->lacks_samples = true;
        return read_copied(file, envelope);
    }
    if ((is_profile || is_sample || is_event) && file->reading->options->skips_profiles)
        return STATUS_OK;
    if (is_event)
        return event_rows_add(&file->event_rows, file->reading, file->source, envelope->trace,
                              envelope->row);
    if (is_profile)
        return profile_rows_begin(&file->profile_rows, file->reading, file->source, envelope->row);
    if (is_sample)
        return profile_rows_add_sample(&file->profile_rows, envelope->row);
    if (json_equals(envelope->kind, "allocations"))
        return read_metric(file, envelope->row);
    if (json_equals(envelope->kind, "benchmark"))
        return read_benchmark(file, envelope->row);
    if (json_equals(envelope->kind, "damage"))
        return read_damage(file, envelope->row);
    return read_copied(file, envelope);
}

enum status structured_read(struct reading *reading)
{
    struct structured file = {.reading = reading};
    struct damage *damage = &reading->source->damage;
    struct lines lines;
    reading_lines(reading, &lines);
    for (struct line line; lines_next(&lines, &line);) {
        struct envelope envelope;
        struct json_error error;
        if (slice_trim(line.text).length == 0)
            continue;
        if (!parse_envelope(line.text, &envelope, &error)) {
            reading->stream.has_invalid_lines = true;
            row_reject(damage, line, &error);
            continue;
        }
        if (is_our_schema(envelope.schema) && !json_equals(envelope.schema, STRUCTURED_SCHEMA))
            return reading_locate(reading, line.number,
                                  FAIL(STATUS_INPUT,
                                       "the schema %.*s is newer than this profctl; upgrade it",
                                       SLICE_FORMAT(slice_head(envelope.schema.text, 60))));
        reading->stream.row_count++;
        enum status status = read_row(&file, &envelope);
        if (status == STATUS_INPUT)
            damage_at_line(damage, line.number, "%s; skipped", failure_message());
        else
            TRY(reading_locate(reading, line.number, status));
    }
    finish_profile(&file);
    TRY(event_rows_finish(&file.event_rows, reading));
    reading->stream.buffer_bytes = lines_needed_bytes(&lines);
    return lines_finish(&lines);
}
