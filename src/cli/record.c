#include "record/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/time.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "codec/json_write.h"
#include "ingest/ingest.h"
#include "read/config.h"
#include "record/capture.h"
#include "record/summary.h"

enum {
    DEFAULT_FREQUENCY_HZ = 999,
    DEFAULT_WALL_FREQUENCY_HZ = 499,
    FREQUENCY_MAX_HZ = 100000,
    DEFAULT_STACK_BYTES = 32 * 1024,
    STACK_MAX_BYTES = 63 * 1024, /* a record's size has 16 bits */
    RUNS_MAX = 1000000,
};

struct flags {
    bool cpu, wall, alloc, events, syscalls, timer, ptrace, force, no_samples, wait, tee;
    bool no_runtime_flags;
    struct count frequency, stack_bytes, runs, warmup;
    const char *config, *duration, *max_output;
    text_array pid;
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

static enum status limits_from_flags(const struct invocation *invocation,
                                     struct record_options *options)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    int64_t duration_ns = 0;
    struct number bytes = {0};
    if (flags->duration &&
        (!time_parse_duration(slice_of(flags->duration), &duration_ns) || duration_ns <= 0))
        return FAIL(STATUS_USAGE, "--duration: '%s' is no length of time; write one such as 10s",
                    flags->duration);
    if (flags->max_output &&
        (!parse_quantity(slice_of(flags->max_output), DIMENSION_BYTES, &bytes) || bytes.real < 1 ||
         bytes.real > 0x1p62))
        return FAIL(STATUS_USAGE, "--max-output: '%s' is no size; write one such as 100MiB",
                    flags->max_output);
    options->duration_ns = (uint64_t)duration_ns;
    options->output_limit_bytes = (uint64_t)bytes.real;
    if (flags->tee) { /* with --json, standard output holds one document and no more */
        options->echo_descriptors[0] = invocation->flags.json ? STDERR_FILENO : STDOUT_FILENO;
        options->echo_descriptors[1] = STDERR_FILENO;
    }
    return options->warmup_count <= RUNS_MAX
               ? STATUS_OK
               : FAIL(STATUS_USAGE, "--warmup must be from 0 to %d", RUNS_MAX);
}

static enum status require_fitting(const struct flags *flags, const struct record_options *options)
{
    const char *sampling = flags->frequency.is_given     ? "frequency"
                           : flags->stack_bytes.is_given ? "stack-bytes"
                           : flags->timer                ? "timer"
                                                         : NULL;
    const char *starting = flags->alloc             ? "alloc"
                           : flags->timer           ? "timer"
                           : flags->ptrace          ? "ptrace"
                           : flags->runs.is_given   ? "runs"
                           : flags->warmup.is_given ? "warmup"
                           : flags->wait            ? "wait"
                           : flags->tee             ? "tee"
                           : flags->max_output      ? "max-output"
                                                    : NULL;
    if (starting && flags->pid.count > 0)
        return FAIL(STATUS_USAGE, "--%s needs a command that profctl starts; leave it or --pid out",
                    starting);
    if (sampling && !is_sampled(options))
        return FAIL(STATUS_USAGE, "--%s needs --cpu, --wall or --events", sampling);
    if (flags->timer && flags->wall)
        return FAIL(STATUS_USAGE, "--wall cannot be sampled with --timer; leave one out");
    return flags->ptrace && !flags->syscalls ? FAIL(STATUS_USAGE, "--ptrace needs --syscalls")
                                             : STATUS_OK;
}

static enum status options_from_flags(struct invocation *invocation, struct record_options *options)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    uint64_t stack_bytes = count_or(flags->stack_bytes, DEFAULT_STACK_BYTES);
    *options = (struct record_options){.wants_cpu = flags->cpu,
                                       .wants_wall = flags->wall,
                                       .waits_for_all = flags->wait,
                                       .uses_ptrace = flags->ptrace,
                                       .warmup_count = count_or(flags->warmup, 0),
                                       .wants_allocations = flags->alloc,
                                       .wants_events = flags->events || flags->syscalls,
                                       .wants_syscalls = flags->syscalls,
                                       .overwrites = flags->force,
                                       .omits_runtime_flags = flags->no_runtime_flags,
                                       .uses_timer = flags->timer,
                                       .run_count = count_or(flags->runs, 1),
                                       .stack_bytes = (uint32_t)(stack_bytes + 7) & ~7U,
                                       .is_stack_size_chosen = flags->stack_bytes.is_given};
    options->wants_cpu |= flags->pid.count > 0 && !is_sampled(options);
    options->frequency_hz = count_or(flags->frequency, options->wants_cpu || options->wants_events
                                                           ? DEFAULT_FREQUENCY_HZ
                                                           : DEFAULT_WALL_FREQUENCY_HZ);
    TRY(require_within("--runs", options->run_count, RUNS_MAX));
    TRY(require_within("--frequency", options->frequency_hz, FREQUENCY_MAX_HZ));
    TRY(require_within("--stack-bytes", stack_bytes, STACK_MAX_BYTES));
    TRY(limits_from_flags(invocation, options));
    TRY(require_fitting(flags, options));
    if (invocation->flags.suppress.count > 0 && !flags->alloc)
        return FAIL(STATUS_USAGE, "--suppress is about leaks, so it needs --alloc");
    TRY(suppressions_from_flags(invocation, &options->suppressions));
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
    TRY(catalog_home(&job->invocation->arena, catalog, &recording->working_directory));
    if (job->count == 1)
        return STATUS_OK;
    if (!name[0] || name[0] == '/' || strstr(name, ".."))
        return FAIL(STATUS_USAGE, "the workload '%s' cannot name a directory inside %s; rename it",
                    name, directory);
    return path_join(&job->invocation->arena, slice_of(directory), slice_of(name),
                     &recording->directory);
}

static enum status add_process(struct arena *arena, struct slice text, pid_array *ids)
{
    uint64_t id;
    if (!slice_to_decimal(text, &id) || id < 1 || id > INT32_MAX)
        return FAIL(STATUS_USAGE, "--pid: '%.*s' is no process id; write such as 1234,1250",
                    SLICE_FORMAT(text));
    ARRAY_EACH (earlier, *ids)
        if (*earlier == (pid_t)id)
            return STATUS_OK;
    return ARRAY_PUSH(arena, *ids, (pid_t)id);
}

/* pidof and pgrep put spaces and line ends between ids. */
static enum status plan_attach(struct invocation *invocation, pid_array *ids)
{
    ARRAY_EACH (list, OWN_FLAGS(invocation)->pid) {
        const char *at = *list + strspn(*list, ", \n");
        do {
            size_t length = strcspn(at, ", \n");
            TRY(add_process(&invocation->arena, (struct slice){at, length}, ids));
            at += length + strspn(at + length, ", \n");
        } while (*at);
    }
    return STATUS_OK;
}

static enum status plan(struct job *job)
{
    struct invocation *invocation = job->invocation;
    bool is_command = invocation->operands_before_dashes == 0;
    if ((invocation->operands.count > 0) == (OWN_FLAGS(invocation)->pid.count > 0))
        return FAIL(STATUS_USAGE, "record needs one of: workloads, a command after --, or --pid; "
                                  "see `profctl record --help`");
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
        return plan_attach(invocation, &job->recordings[0].attached);
    }
    struct catalog catalog;
    TRY(catalog_load(&invocation->arena, OWN_FLAGS(invocation)->config, &catalog));
    for (size_t i = 0; i < count; i++)
        TRY(plan_workload(job, &catalog, directory, i));
    return STATUS_OK;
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
            summary_put_json(&job->json, &job->options, recording, ingest, *source);
        else
            summary_put_text(job->invocation->output, &job->options, recording, *source);
    }
    return STATUS_OK;
}

static enum status record_and_ingest(struct job *job)
{
    struct invocation *invocation = job->invocation;
    TRY(options_from_flags(invocation, &job->options));
    TRY(plan(job));
    enum status status =
        record_all(&job->options, job->recordings, job->count, &invocation->program_status);
    bool is_saved = false;
    for (size_t i = 0; i < job->count; i++)
        is_saved |= job->recordings[i].is_saved;
    TRY(is_saved ? STATUS_OK : status);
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
    for (size_t i = 0; i < job->count; i++)
        TRY(recording_failure(&job->recordings[i]));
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
    {"wall", 0, NULL, "sample each thread, running or waiting, into " WALL_FILE_NAME, OWN(wall)},
    {"alloc", 0, NULL, "count every allocation into " HEAP_FILE_NAME, OWN(alloc)},
    {"events", 0, NULL, "trace samples, switches, forks, exits and faults into " EVENTS_FILE_NAME,
     OWN(events)},
    {"syscalls", 0, NULL, "add I/O and memory system calls to --events; slows each of them",
     OWN(syscalls)},
    {"frequency", 'F', "HZ",
     "samples for each second of CPU time (default: 999; 499 for --wall alone)", OWN(frequency)},
    {"stack-bytes", 0, "N", "how much of the stack each sample copies (default: 32768)",
     OWN(stack_bytes)},
    {"timer", 0, NULL, "sample with a timer even where perf_event_open is allowed", OWN(timer)},
    {"no-runtime-flags", 0, NULL, "leave NODE_OPTIONS and JAVA_TOOL_OPTIONS as they are",
     OWN(no_runtime_flags)},
    {"ptrace", 0, NULL, "trace calls with ptrace even where tracepoints are allowed", OWN(ptrace)});

static const struct flag_group run_flags = FLAG_GROUP(
    "Running",
    {"output", 'o', "DIR", "the run directory (default: the first free profctl-run-N)",
     SHARED(output)},
    {"force", 0, NULL, "replace an earlier run in DIR", OWN(force)},
    {"pid", 'p', "PID,...", "attach to running processes; --cpu is then the default", OWN(pid)},
    {"duration", 0, "TIME", "stop after TIME, such as 10s; a command gets SIGTERM", OWN(duration)},
    {"wait", 0, NULL, "wait for the processes that the command leaves running", OWN(wait)},
    {"tee", 0, NULL, "show the program's output as it comes", OWN(tee)},
    {"max-output", 0, "SIZE", "keep this much of each of its two outputs (default: 1GiB)",
     OWN(max_output)},
    {"warmup", 0, "N", "run N times first, and keep nothing of those", OWN(warmup)},
    {"runs", 0, "N", "run N times; several workloads take turns in random order", OWN(runs)},
    {"no-samples", 0, NULL, "leave the sample and event rows out of structured.jsonl",
     OWN(no_samples)},
    {"config", 0, "FILE", "the catalog (default: profctl.json here or above)", OWN(config)});

const struct command record_command = {
    .name = "record",
    .operands = "WORKLOAD... | -- COMMAND... | --pid PID",
    .summary = "run a program and capture its time, CPU, allocations and events",
    .description =
        "Runs a command, or workloads of profctl.json, or attaches to a running process. It fills\n"
        "a run directory and ingests it. It needs no root and no recompiling, and exits with\n"
        "the program's status.",
    .groups = GROUPS(&capture_flags, &run_flags, &leak_flags, &binary_flags),
    .examples =
        EXAMPLES({"profctl record -o run --cpu --alloc -- ./app", "profile its CPU and its heap"},
                 {"profctl record -o run --wall --pid $(pidof my-service) --duration 10s",
                  "see where a running service waits"},
                 {"profctl record -o ab --runs 10 old new", "run two workloads in turn, for diff"},
                 {"profctl record -o trace --syscalls -- make", "trace a process tree"}),
    .operands_max = OPERANDS_ANY,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
