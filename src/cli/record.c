#include "record/record.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "codec/json_write.h"
#include "ingest/ingest.h"
#include "read/config.h"
#include "record/spawn.h"

enum {
    DEFAULT_FREQUENCY_HZ = 999,
    FREQUENCY_MAX_HZ = 100000,
    DEFAULT_STACK_BYTES = 32 * 1024,
    STACK_MAX_BYTES = 63 * 1024, /* a record's size has 16 bits */
    RUNS_MAX = 1000000,
};

struct flags {
    bool cpu, alloc, events, syscalls, timer, force, no_samples;
    struct count frequency, stack_bytes, runs;
    const char *config;
};

struct job {
    struct invocation *invocation;
    struct record_options options;
    struct recording *recordings;
    const char **workloads; /* each null for a plain command */
    size_t count;
    struct json_writer json;
};

static enum status require_within(const char *flag, uint64_t value, uint64_t most)
{
    return value >= 1 && value <= most
               ? STATUS_OK
               : FAIL(STATUS_USAGE, "%s must be from 1 to %" PRIu64, flag, most);
}

static enum status options_from_flags(struct invocation *invocation, struct record_options *options)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    uint64_t stack_bytes = count_or(flags->stack_bytes, DEFAULT_STACK_BYTES);
    *options =
        (struct record_options){.wants_cpu = flags->cpu,
                                .wants_allocations = flags->alloc,
                                .wants_events = flags->events || flags->syscalls,
                                .wants_syscalls = flags->syscalls,
                                .overwrites = flags->force,
                                .uses_timer = flags->timer,
                                .run_count = count_or(flags->runs, 1),
                                .frequency_hz = count_or(flags->frequency, DEFAULT_FREQUENCY_HZ),
                                .stack_bytes = (uint32_t)(stack_bytes + 7) & ~7U,
                                .is_stack_size_chosen = flags->stack_bytes.is_given};
    TRY(require_within("--runs", options->run_count, RUNS_MAX));
    TRY(require_within("--frequency", options->frequency_hz, FREQUENCY_MAX_HZ));
    TRY(require_within("--stack-bytes", stack_bytes, STACK_MAX_BYTES));
    const char *sampling = flags->frequency.is_given     ? "frequency"
                           : flags->stack_bytes.is_given ? "stack-bytes"
                           : flags->timer                ? "timer"
                                                         : NULL;
    if (sampling && !is_sampled(options))
        return FAIL(STATUS_USAGE, "--%s needs --cpu or --events", sampling);
    options->read.diagnostics = invocation->diagnostics;
    return symbolize_options_from_flags(invocation, &options->read.symbolize);
}

static enum status choose_directory(struct invocation *invocation, const char **directory)
{
    if ((*directory = invocation->flags.output))
        return **directory && strcmp(*directory, "-") != 0
                   ? STATUS_OK
                   : FAIL(STATUS_USAGE, "-o needs the name of a directory");
    struct stat state;
    unsigned number = 0;
    do
        TRY(arena_format(&invocation->arena, directory, "profctl-run-%u", ++number));
    while (lstat(*directory, &state) == 0);
    return STATUS_OK;
}

/* A workload runs beside its catalog, so that its relative paths mean the same from anywhere. */
static enum status find_home(struct arena *arena, const struct catalog *catalog, const char **home)
{
    struct slice directory;
    char resolved[PATH_MAX];
    TRY(arena_copy(arena, path_directory(slice_of(catalog->path)), &directory));
    if (slice_is(directory, ".") || !realpath(directory.data, resolved))
        return STATUS_OK;
    return arena_format(arena, home, "%s", resolved);
}

static enum status plan_workload(struct job *job, const struct catalog *catalog,
                                 const char *directory, size_t position)
{
    const char *name = job->workloads[position] = job->invocation->operands.items[position];
    const struct workload *workload = catalog_find(catalog, name);
    if (!workload && !catalog->path)
        return FAIL(STATUS_USAGE,
                    "no profctl.json here or above defines the workload '%s'; to run a command, "
                    "put -- before it",
                    name);
    if (!workload)
        return catalog_fail_unknown(catalog, name);
    if (workload->command.count == 0)
        return FAIL(STATUS_USAGE, "%s: the workload '%s' has no \"command\"", catalog->path, name);
    for (size_t i = 0; i < position; i++)
        if (strcmp(job->workloads[i], name) == 0)
            return FAIL(STATUS_USAGE, "the workload '%s' is named twice; use --runs", name);
    struct recording *recording = &job->recordings[position];
    *recording = (struct recording){.directory = directory, .command = workload->command};
    TRY(find_home(&job->invocation->arena, catalog, &recording->working_directory));
    if (job->count == 1)
        return STATUS_OK;
    if (!name[0] || name[0] == '/' || strstr(name, ".."))
        return FAIL(STATUS_USAGE, "the workload '%s' cannot name a directory inside %s; rename it",
                    name, directory);
    return path_join(&job->invocation->arena, slice_of(directory), slice_of(name),
                     &recording->directory);
}

static enum status plan(struct job *job)
{
    struct invocation *invocation = job->invocation;
    bool is_command = invocation->operands_before_dashes == 0;
    if (!is_command && invocation->operands_before_dashes < invocation->operands.count)
        return FAIL(STATUS_USAGE, "give workloads or a command after --, not both");
    const char *directory;
    size_t count = is_command ? 1 : invocation->operands.count;
    TRY(choose_directory(invocation, &directory));
    TRY(ARENA_NEW(&invocation->arena, job->recordings, count));
    TRY(ARENA_NEW(&invocation->arena, job->workloads, count));
    job->count = count;
    if (is_command) {
        job->recordings[0] =
            (struct recording){.directory = directory, .command = invocation->operands};
        return STATUS_OK;
    }
    struct catalog catalog;
    TRY(catalog_load(&invocation->arena, OWN_FLAGS(invocation)->config, &catalog));
    for (size_t i = 0; i < count; i++)
        TRY(plan_workload(job, &catalog, directory, i));
    return STATUS_OK;
}

/* The median over the runs. */
static double process_metric(const struct source *runs, enum process_metric metric)
{
    struct benchmark like = {.name = SLICE(PROCESS_BENCHMARK),
                             .metric = slice_of(process_metric_names[metric].metric)};
    const struct benchmark *series = benchmarks_find(&runs->benchmarks, &like);
    return series ? median_of(series->samples.items, series->samples.count) : 0;
}

static void put_json(struct job *job, const struct recording *recording,
                     const struct profctl_ingest *ingest, const struct source *runs)
{
    struct json_writer *json = &job->json;
    json_open(json, NULL, '{');
    json_put_text(json, "workload", ingest->workload);
    json_put_text(json, "directory", recording->directory);
    json_put_unsigned(json, "runs", recording->run_count);
    json_put_signed(json, "exit_code", spawn_exit_code(recording->last_run.wait_status));
    for (enum process_metric i = 0; i < PROCESS_METRIC_COUNT; i++)
        json_put_double(json, process_metric_names[i].key, process_metric(runs, i));
    for (enum allocation_metric i = 0; i < ALLOCATION_METRIC_COUNT; i++)
        if (allocation_metric_is_known(&runs->allocations, i))
            json_put_unsigned(json, allocation_metric_name(i), runs->allocations.values[i]);
    if (job->options.wants_cpu || job->options.wants_events) {
        json_put_text(json, "sampler", job->options.uses_timer ? "timer" : "perf_event_open");
        json_put_unsigned(json, "samples", recording->sample_count);
        json_put_unsigned(json, "lost", recording->facts.lost_events);
    }
    if (job->options.wants_events)
        json_put_unsigned(json, "events", recording->event_count);
    json_put_unsigned(json, "rows", ingest->row_count);
    json_close(json, '}');
}

static void put_summary(const struct job *job, const struct recording *recording,
                        const struct source *runs)
{
    struct output *output = job->invocation->output;
    output_printable(output, slice_of(recording->directory));
    output_format(output, ": %s wall, %s CPU, %s peak memory",
                  format_quantity(process_metric(runs, PROCESS_TIME), SLICE("ns")).text,
                  format_quantity(process_metric(runs, PROCESS_CPU_TIME), SLICE("ns")).text,
                  format_quantity(process_metric(runs, PROCESS_PEAK_MEMORY), SLICE("bytes")).text);
    if (recording->run_count > 1)
        output_format(output, " (median of %" PRIu64 " runs)", recording->run_count);
    output_char(output, '\n');
    if (recording->last_run.wait_status != 0)
        output_format(output, "  %-16sthe program %s\n", STDERR_FILE_NAME,
                      spawn_describe_end(recording->last_run.wait_status).text);
    if (job->options.wants_cpu)
        output_format(output, "  %-16s%" PRIu64 " samples%s, %" PRIu64 " lost\n", CPU_FILE_NAME,
                      recording->sample_count, job->options.uses_timer ? " by timer" : "",
                      recording->lost_samples);
    const uint64_t *totals = runs->allocations.values;
    if (runs->allocations.known)
        output_format(output, "  %-16s%" PRIu64 " allocations of %s, %s at the peak, %s leaked\n",
                      HEAP_FILE_NAME, totals[METRIC_ALLOCATIONS],
                      format_quantity((double)totals[METRIC_ALLOCATED_BYTES], SLICE("bytes")).text,
                      format_quantity((double)totals[METRIC_PEAK_LIVE_BYTES], SLICE("bytes")).text,
                      format_quantity((double)totals[METRIC_LEAKED_BYTES], SLICE("bytes")).text);
    if (job->options.wants_events)
        output_format(output, "  %-16s%" PRIu64 " events, %" PRIu64 " lost%s\n", EVENTS_FILE_NAME,
                      recording->event_count, recording->facts.lost_events,
                      job->options.wants_syscalls ? "; syscall latencies include ptrace's cost"
                                                  : "");
}

static enum status ingest_and_summarize(struct job *job, size_t position)
{
    SCOPED(ingest_release) struct profctl_ingest *ingest = NULL;
    TRY((enum status)profctl_ingest_create(&ingest));
    const struct recording *recording = &job->recordings[position];
    ingest->options = job->options.read;
    ingest->omits_samples = OWN_FLAGS(job->invocation)->no_samples;
    ingest->workload = job->workloads[position];
    TRY(ARRAY_PUSH(&ingest->arena, ingest->inputs, recording->directory));
    TRY(ingest_run(ingest, job->invocation->flags.strict));
    terminal_clear_progress();
    ARRAY_EACH (source, ingest->loaded.run.sources) {
        if (strcmp((*source)->name, RECORD_FILE_NAME) != 0)
            continue;
        if (job->invocation->flags.json)
            put_json(job, recording, ingest, *source);
        else
            put_summary(job, recording, *source);
    }
    return STATUS_OK;
}

static enum status record_and_ingest(struct job *job)
{
    struct invocation *invocation = job->invocation;
    TRY(options_from_flags(invocation, &job->options));
    TRY(plan(job));
    TRY(record_all(&job->options, job->recordings, job->count, &invocation->program_status));
    struct output document;
    output_init_memory(&document, &invocation->arena);
    job->json.output = &document;
    json_open(&job->json, NULL, '{');
    json_open(&job->json, "workloads", '[');
    for (size_t i = 0; i < job->count; i++) {
        if (job->recordings[i].run_count == 0)
            continue;
        TRY(ingest_and_summarize(job, i));
    }
    struct slice text;
    output_text(&document, "]}\n");
    TRY(output_contents(&document, &text));
    if (invocation->flags.json)
        output_slice(invocation->output, text);
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    struct job job = {.invocation = invocation};
    enum status status = record_and_ingest(&job);
    for (size_t i = 0; i < job.count; i++)
        recording_deinit(&job.recordings[i]);
    return status;
}

static const struct flag_group capture_flags = FLAG_GROUP(
    "What to capture", {"cpu", 0, NULL, "sample the CPU into " CPU_FILE_NAME, OWN(cpu)},
    {"alloc", 0, NULL, "count every allocation into " HEAP_FILE_NAME, OWN(alloc)},
    {"events", 0, NULL, "trace samples, switches, forks, exits and faults into " EVENTS_FILE_NAME,
     OWN(events)},
    {"syscalls", 0, NULL, "add I/O and memory system calls to --events; slows each of them",
     OWN(syscalls)},
    {"frequency", 'F', "HZ", "samples for each second of CPU time (default: 999)", OWN(frequency)},
    {"stack-bytes", 0, "N", "how much of the stack each sample copies (default: 32768)",
     OWN(stack_bytes)},
    {"timer", 0, NULL, "sample with a timer even where perf_event_open is allowed", OWN(timer)});

static const struct flag_group run_flags = FLAG_GROUP(
    "Running",
    {"output", 'o', "DIR", "the run directory (default: the first free profctl-run-N)",
     SHARED(output)},
    {"force", 0, NULL, "replace an earlier run in DIR", OWN(force)},
    {"runs", 0, "N", "run N times; several workloads take turns in random order", OWN(runs)},
    {"no-samples", 0, NULL, "leave the sample and event rows out of structured.jsonl",
     OWN(no_samples)},
    {"config", 0, "FILE", "the catalog (default: profctl.json here or above)", OWN(config)});

const struct command record_command = {
    .name = "record",
    .operands = "WORKLOAD... | -- COMMAND...",
    .summary = "run a program and capture its time, CPU, allocations and events",
    .description =
        "Runs a command, or workloads of profctl.json, fills a run directory and ingests it.\n"
        "It needs no root and no recompiling, and exits with the program's status.",
    .groups = GROUPS(&capture_flags, &run_flags, &binary_flags),
    .examples =
        EXAMPLES({"profctl record -o run --cpu --alloc -- ./app", "profile its CPU and its heap"},
                 {"profctl record -o ab --runs 10 old new", "run two workloads in turn, for diff"},
                 {"profctl record -o trace --syscalls -- make", "trace a process tree"}),
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
