#include "write/structured.h"
#include "base/median.h"

static void put_prefix(struct output *output, const struct envelope *envelope, const char *kind)
{
    struct json_writer json = json_begin(output);
    json_put_text(&json, "schema", STRUCTURED_SCHEMA);
    json_put_text(&json, "workload", envelope->workload);
    json_put_text(&json, "kind", kind);
    json_put_text(&json, "source", envelope->source);
}

struct json_writer envelope_begin(struct envelope *envelope, const char *kind, uint64_t line)
{
    if (envelope->prefix_kind != kind) {
        struct output prefix;
        output_init(&prefix, -1, "", envelope->prefix, sizeof envelope->prefix);
        put_prefix(&prefix, envelope, kind);
        envelope->prefix_kind = kind;
        envelope->prefix_length = prefix.flushed_bytes == 0 ? prefix.length : 0;
    }
    struct output *output = envelope->output;
    if (envelope->prefix_length > 0)
        output_bytes(output, envelope->prefix, envelope->prefix_length);
    else
        put_prefix(output, envelope, kind);
    if (line > 0) {
        output_text(output, ",\"line\":");
        output_unsigned(output, line);
    }
    output_text(output, ",\"row\":");
    return (struct json_writer){.output = output};
}

void envelope_end(struct envelope *envelope)
{
    output_text(envelope->output, "}\n");
    envelope->row_count++;
}

void envelope_put_row(struct envelope *envelope, const struct row *row)
{
    envelope_begin(envelope, row->kind, row->line);
    output_slice(envelope->output, row->json);
    envelope_end(envelope);
}

static void put_allocations(struct envelope *envelope, const struct allocation_totals *totals)
{
    for (enum allocation_metric metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++) {
        if (!allocation_metric_is_known(totals, metric))
            continue;
        struct json_writer json = envelope_begin(envelope, "allocations", 0);
        json_open(&json, NULL, '{');
        json_put_text(&json, "metric", allocation_metric_name(metric));
        json_put_unsigned(&json, "value", totals->values[metric]);
        json_put_text(&json, "unit", allocation_metric_unit(metric));
        json_close(&json, '}');
        envelope_end(envelope);
    }
}

void allocations_put_json(struct json_writer *json, const struct allocation_totals *totals)
{
    json_open(json, "allocations", '{');
    for (enum allocation_metric metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++)
        if (allocation_metric_is_known(totals, metric))
            json_put_unsigned(json, allocation_metric_name(metric), totals->values[metric]);
    json_close(json, '}');
}

void series_put_summary(struct json_writer *json, const struct benchmark *series)
{
    json_put_string(json, "name", series->name);
    json_put_nonempty(json, "package", series->package);
    json_put_nonempty(json, "error", series->error);
    if (series->samples.count == 0)
        return;
    json_put_string(json, "metric", series->metric);
    json_put_string(json, "unit", series->unit);
    json_put_text(json, "better", series->is_higher_better ? "higher" : "lower");
    json_put_double(json, "median", median_of(series->samples));
}

static void put_benchmark(struct envelope *envelope, const struct benchmark *series)
{
    struct json_writer json = envelope_begin(envelope, "benchmark", 0);
    json_open(&json, NULL, '{');
    series_put_summary(&json, series);
    if (series->samples.count > 0) {
        json_open(&json, "samples", '[');
        ARRAY_EACH (sample, series->samples)
            json_put_double(&json, NULL, *sample);
        json_close(&json, ']');
    }
    json_close(&json, '}');
    envelope_end(envelope);
}

static void put_damage(struct envelope *envelope, const struct damage *damage)
{
    struct json_writer json = envelope_begin(envelope, "damage", 0);
    json_open(&json, NULL, '{');
    json_put_unsigned(&json, "parse_errors", damage->parse_errors);
    json_put_text(&json, "first", damage->first);
    json_close(&json, '}');
    envelope_end(envelope);
}

static bool has_profile_of_events(const struct source *source)
{
    return source->trace && source->trace->has_derived_samples &&
           source->profile == source->trace->profile;
}

void structured_put_source(struct envelope *envelope, const struct source *source, bool has_profile)
{
    ARRAY_EACH (row, source->rows)
        envelope_put_row(envelope, row);
    put_allocations(envelope, &source->allocations);
    ARRAY_EACH (series, source->benchmarks.series)
        put_benchmark(envelope, series);
    if (has_profile && has_profile_of_events(source) && !envelope->omits_samples)
        structured_put_events(envelope, source->trace, true);
    else if (has_profile && source->profile)
        structured_put_profile(envelope, source->profile, source->format, source->hash);
    if (is_damaged(&source->damage) && !source->is_console)
        put_damage(envelope, &source->damage);
}

/* Returns whether the events stand for the whole profile, which then needs no rows of its own. */
static bool put_trace(const struct writing *writing)
{
    struct envelope envelope = {.output = writing->output};
    bool are_samples = true;
    ARRAY_EACH (source, writing->run->sources) {
        are_samples &= !(*source)->profile || has_profile_of_events(*source);
        if (!(*source)->trace)
            continue;
        are_samples &= (*source)->trace->has_derived_samples;
        envelope.workload = (*source)->workload ? (*source)->workload : writing->workload;
        envelope.source = envelope.source ? "merged events" : (*source)->name;
    }
    structured_put_events(&envelope, writing->trace, are_samples);
    return are_samples;
}

enum status structured_write(struct writing *writing)
{
    bool is_written = writing->trace && put_trace(writing);
    for (uint32_t i = 0; writing->run && i < writing->run->sources.count; i++) {
        const struct source *source = writing->run->sources.items[i];
        struct envelope envelope = {.output = writing->output,
                                    .workload =
                                        source->workload ? source->workload : writing->workload,
                                    .source = source->name};
        bool is_its_profile = source->profile == writing->profile &&
                              !(writing->trace && has_profile_of_events(source));
        structured_put_source(&envelope, source, is_its_profile);
        is_written |= is_its_profile;
    }
    /* A merged or filtered profile stands for no one source, so it has no hash. */
    if (writing->profile && !is_written) {
        struct envelope envelope = {
            .output = writing->output, .workload = writing->workload, .source = "merged"};
        structured_put_profile(&envelope, writing->profile, "structured", 0);
    }
    return STATUS_OK;
}
