#include "record/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/median.h"
#include "record/capture.h"

/* One for each run. */
static double_array samples_of(const struct source *runs, enum process_metric metric)
{
    struct benchmark like = {.name = SLICE(PROCESS_BENCHMARK),
                             .metric = slice_of(process_metric_names[metric].metric)};
    const struct benchmark *series = benchmarks_find(&runs->benchmarks, &like);
    return series ? series->samples : (double_array){0};
}

static double process_metric(const struct source *runs, enum process_metric metric)
{
    double_array samples = samples_of(runs, metric);
    return samples.count > 0 ? median_of(samples) : 0;
}

/* Of the runs' wall times. */
struct spread {
    double least, most, deviation;
};

static struct spread spread_of(const struct source *runs)
{
    double_array times = samples_of(runs, PROCESS_TIME);
    struct spread spread = {INFINITY};
    double mean = 0, squares = 0;
    ARRAY_EACH (time, times)
        mean += *time / times.count;
    ARRAY_EACH (time, times) {
        spread.least = MIN(spread.least, *time);
        spread.most = MAX(spread.most, *time);
        squares += (*time - mean) * (*time - mean);
    }
    spread.deviation = times.count > 1 ? sqrt(squares / (times.count - 1)) : 0;
    return spread;
}

/* Counts that leave out a survivor are no evidence for `check`, and are still worth showing. */
static const struct allocation_totals *allocations_of(const struct recording *recording,
                                                      const struct source *runs)
{
    return runs->allocations.known ? &runs->allocations : &recording->last_run.allocations;
}

static struct quantity_text as_time(double ns)
{
    return format_quantity(ns, SLICE("ns"));
}

void summary_put_json(struct json_writer *json, const struct record_options *options,
                      const struct recording *recording, const struct profctl_ingest *ingest,
                      const struct source *runs)
{
    json_open(json, NULL, '{');
    json_put_text(json, "workload", ingest->workload);
    json_put_text(json, "directory", recording->directory);
    json_put_unsigned(json, "runs", recording->run_count);
    json_put_signed(json, "exit_code", spawn_exit_code(recording->last_run.wait_status));
    for (enum process_metric i = 0; i < PROCESS_METRIC_COUNT; i++)
        json_put_double(json, process_metric_names[i].key, process_metric(runs, i));
    struct spread spread = spread_of(runs);
    if (recording->run_count > 1) {
        json_put_double(json, "time_min_ns", spread.least);
        json_put_double(json, "time_max_ns", spread.most);
        json_put_double(json, "time_stddev_ns", spread.deviation);
    }
    if (recording->last_run.survivors.count > 0)
        json_put_unsigned(json, "left_running", recording->last_run.survivors.count);
    if (options->wants_wall) {
        json_put_unsigned(json, "running_ns", recording->wall_running_ns);
        json_put_unsigned(json, "waiting_ns", recording->wall_waiting_ns);
    }
    for (enum allocation_metric i = 0; i < ALLOCATION_METRIC_COUNT; i++)
        if (allocation_metric_is_known(&runs->allocations, i))
            json_put_unsigned(json, allocation_metric_name(i), runs->allocations.values[i]);
    if (is_sampled(options)) {
        json_put_text(json, "sampler", options->uses_timer ? "timer" : "perf_event_open");
        json_put_unsigned(json, "samples", recording->sample_count);
        json_put_unsigned(json, "lost", recording->facts.lost_events);
    }
    if (options->wants_events)
        json_put_unsigned(json, "events", recording->event_count);
    json_put_unsigned(json, "rows", ingest->row_count);
    json_close(json, '}');
}

static struct quantity_text bytes_of(const struct allocation_totals *totals,
                                     enum allocation_metric metric)
{
    return format_quantity((double)totals->values[metric], SLICE("bytes"));
}

static void put_heap(struct output *output, const struct allocation_totals *totals)
{
    output_format(
        output, "  %-16s%" PRIu64 " allocations of %s, %s at the peak, %s leaked", HEAP_FILE_NAME,
        totals->values[METRIC_ALLOCATIONS], bytes_of(totals, METRIC_ALLOCATED_BYTES).text,
        bytes_of(totals, METRIC_PEAK_LIVE_BYTES).text, bytes_of(totals, METRIC_LEAKED_BYTES).text);
    if (totals->values[METRIC_LEAKED_BYTES] > 0 &&
        allocation_metric_is_known(totals, METRIC_LOST_BYTES))
        output_format(output, " (%s lost)", bytes_of(totals, METRIC_LOST_BYTES).text);
    if (totals->values[METRIC_MAPPED_BYTES] > 0)
        output_format(output, ", %s left mapped", bytes_of(totals, METRIC_MAPPED_BYTES).text);
    output_char(output, '\n');
}

void summary_put_text(struct output *output, const struct record_options *options,
                      const struct recording *recording, const struct source *runs)
{
    output_printable(output, slice_of(recording->directory));
    output_format(output, ": %s wall, %s CPU, %s peak memory",
                  as_time(process_metric(runs, PROCESS_TIME)).text,
                  as_time(process_metric(runs, PROCESS_CPU_TIME)).text,
                  format_quantity(process_metric(runs, PROCESS_PEAK_MEMORY), SLICE("bytes")).text);
    if (recording->run_count > 1)
        output_format(output, " (median of %" PRIu64 " runs)", recording->run_count);
    output_char(output, '\n');
    struct spread spread = spread_of(runs);
    if (recording->run_count > 1)
        output_format(output, "  %-16swall from %s to %s, standard deviation %s (%.1f%%)\n",
                      "spread", as_time(spread.least).text, as_time(spread.most).text,
                      as_time(spread.deviation).text,
                      100 * spread.deviation / MAX(1, process_metric(runs, PROCESS_TIME)));
    if (recording->last_run.wait_status != 0)
        output_format(output, "  %-16sthe program %s\n", STDERR_FILE_NAME,
                      spawn_describe_end(recording->last_run.wait_status).text);
    if (options->wants_cpu)
        output_format(output, "  %-16s%" PRIu64 " samples%s, %" PRIu64 " lost\n", CPU_FILE_NAME,
                      recording->sample_count, options->uses_timer ? " by timer" : "",
                      recording->lost_samples);
    if (options->wants_wall)
        output_format(output, "  %-16s%s running and %s waiting, over all threads\n",
                      WALL_FILE_NAME, as_time((double)recording->wall_running_ns).text,
                      as_time((double)recording->wall_waiting_ns).text);
    if (allocations_of(recording, runs)->known)
        put_heap(output, allocations_of(recording, runs));
    if (options->wants_events && !capture_has_failed(recording, &events_capture))
        output_format(output, "  %-16s%" PRIu64 " events, %" PRIu64 " lost%s\n", EVENTS_FILE_NAME,
                      recording->event_count, recording->facts.lost_events,
                      recording->facts.has_ptrace_cost ? "; syscall latencies include ptrace's cost"
                                                       : "");
}
