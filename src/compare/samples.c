/* From a side's latest run to one sample of each benchmark, and to a line of its record.jsonl. */
#include "base/median.h"
#include "base/path.h"
#include "codec/json_write.h"
#include "compare/contest.h"
#include "io/directory.h"
#include "io/replace.h"
#include "record/directory.h"
#include "write/structured.h"

/* A series that came with an earlier call is only echoed here. */
static enum status take_results(struct arena *arena, const struct run *run,
                                struct reported *reported)
{
    uint32_t earlier_count = reported->results.series.count;
    ARRAY_EACH (source, run->sources) {
        const struct benchmarks *tables[] = {&(*source)->benchmarks, &(*source)->row_benchmarks};
        for (size_t i = 0; i < COUNT_OF(tables); i++) {
            ARRAY_EACH (series, tables[i]->series) {
                const struct benchmark *known = benchmarks_find(&reported->results, series);
                reported->is_harnessed |= i == 0 && slice_is(series->metric, "time");
                if (!known || known - reported->results.series.items >= earlier_count)
                    TRY(benchmarks_add_series(arena, &reported->results, series));
            }
        }
    }
    return STATUS_OK;
}

enum status contender_read_results(const struct contender *contender, struct arena *arena,
                                   struct reported *reported)
{
    SCRATCH_LOADED(written);
    SCRATCH_RUN(printed);
    const struct read_options options = {.skips_profiles = true};
    *reported = (struct reported){0};
    TRY(load_inputs(&written, &options, &contender->launch.results_directory, 1));
    ARRAY_EACH (source, written.run.sources)
        if (is_damaged(&(*source)->damage) && !(*source)->is_console)
            return FAIL(STATUS_INPUT, "its result file %s cannot be trusted: %s", (*source)->name,
                        (*source)->damage.first);
    for (size_t i = 0; i < COUNT_OF(contender->launch.output_paths); i++) {
        struct artifact artifact = {.path = contender->launch.output_paths[i]};
        enum status status = artifact_read(&artifact, &options, &printed);
        artifact_close(&artifact);
        /* Output that cannot be read is the program's own data. */
        TRY(status == STATUS_INPUT ? STATUS_OK : status);
    }
    TRY(take_results(arena, &written.run, reported));
    return take_results(arena, &printed, reported);
}

/* Adds the median of `values` under the name of `series`, or its failure. */
static enum status add_result(struct contender *contender, struct json_writer *json,
                              const struct benchmark *series, const double_array *values)
{
    struct arena *arena = &contender->run.arena;
    double median = values->count > 0 ? median_of(*values) : 0;
    json_open(json, NULL, '{');
    json_put_string(json, "name", series->name);
    json_put_nonempty(json, "package", series->package);
    if (values->count == 0) {
        json_put_string(json, "error", series->error);
        json_close(json, '}');
        return benchmarks_add_series(arena, &contender->samples->benchmarks, series);
    }
    json_put_double(json, "median", median);
    json_put_string(json, "metric", series->metric);
    json_put_string(json, "unit", series->unit);
    json_put_text(json, "better", series->is_higher_better ? "higher" : "lower");
    json_close(json, '}');
    return benchmarks_add_sample(arena, &contender->samples->benchmarks, series, median);
}

/* Wall times mean nothing in a duet, nor any time under valgrind. */
static enum status add_printed(struct contest *contest, struct contender *contender,
                               struct json_writer *json)
{
    SCRATCH_ARENA(scratch);
    struct reported reported;
    TRY(contender_read_results(contender, &scratch, &reported));
    ARRAY_EACH (series, reported.results.series) {
        struct benchmark cpu = {
            .package = series->package, .name = series->name, .metric = SLICE("cpu_time")};
        const struct benchmark *measured = series;
        if (contest->method == METHOD_DUET && slice_is(series->metric, "time"))
            measured = benchmarks_find(&reported.results, &cpu);
        if (contest->method == METHOD_INSTRUCTIONS &&
            (slice_is(series->unit, "ns") || series->is_higher_better))
            measured = NULL;
        TRY(measured ? add_result(contender, json, series, &measured->samples) : STATUS_OK);
    }
    return STATUS_OK;
}

enum status contest_take_sample(struct contest *contest, struct contender *contender)
{
    const struct launch *launch = &contender->launch;
    const struct allocation_totals *allocations = &contender->samples->allocations;
    struct json_writer json = json_begin(&contender->log);
    json_put_text(&json, "schema", RECORD_SCHEMA);
    json_put_unsigned(&json, "run", contest->pair_count + 1);
    json_put_text(&json, "method", method_names[contest->method]);
    json_open(&json, "command", '[');
    for (uint32_t i = 0; i < contender->command.count; i++)
        json_put_text(&json, NULL, contender->command.items[i]);
    json_close(&json, ']');
    json_put_unsigned(&json, "exit_code", 0);
    if (contest->pair_count == 0)
        run_log_processor(&json);
    for (enum process_metric i = 0; i < PROCESS_METRIC_COUNT; i++) {
        const struct process_metric_name *name = &process_metric_names[i];
        struct benchmark like = {.name = SLICE(PROCESS_BENCHMARK),
                                 .metric = slice_of(name->metric),
                                 .unit = slice_of(name->unit)};
        json_put_unsigned(&json, name->key, launch->metrics[i]);
        if (contest->method != METHOD_INSTRUCTIONS)
            TRY(benchmarks_add_sample(&contender->run.arena, &contender->samples->benchmarks, &like,
                                      (double)launch->metrics[i]));
    }
    if (allocations->known)
        allocations_put_json(&json, allocations);
    json_open(&json, "printed", '[');
    if (contest->method == METHOD_INSTRUCTIONS) {
        struct benchmark like = {.name = SLICE(PROCESS_BENCHMARK),
                                 .metric = SLICE(INSTRUCTIONS_METRIC),
                                 .unit = SLICE("count")};
        TRY(add_result(contender, &json, &like,
                       &(double_array){&(double){(double)launch->instructions}, 1}));
    }
    TRY(contest->prints_results ? add_printed(contest, contender, &json) : STATUS_OK);
    json_close(&json, ']');
    json_end(&json);
    return STATUS_OK;
}

void contest_drop_samples(struct contest *contest)
{
    contest->pair_count = 0;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        output_init_memory(&contest->sides[side].log, &contest->arena);
        ARRAY_EACH (series, contest->sides[side].samples->benchmarks.series)
            if (!slice_is(series->name, ALLOCATION_TRACE_NAME))
                series->samples.count = 0;
    }
}

enum status contest_keep(struct contest *contest, enum side side, const char *directory)
{
    struct contender *contender = &contest->sides[side];
    const char *from, *to;
    text_array names;
    TRY(directory_make(directory));
    TRY(directory_list(&contest->arena, contender->directory, &names));
    ARRAY_EACH (name, names) {
        TRY(path_join(&contest->arena, slice_of(contender->directory), slice_of(*name), &from));
        TRY(path_join(&contest->arena, slice_of(directory), slice_of(*name), &to));
        TRY(copy_file(&contest->arena, from, to));
    }
    char buffer[4096];
    struct replacement record;
    struct slice lines;
    TRY(output_contents(&contender->log, &lines));
    TRY(path_join(&contest->arena, slice_of(directory), SLICE(RECORD_FILE_NAME), &to));
    TRY(replacement_begin(&record, to, buffer, sizeof buffer));
    output_slice(&record.output, lines);
    return replacement_end(&record, STATUS_OK);
}
