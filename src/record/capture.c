#include "record/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"
#include "record/directory.h"
#include "record/tracer.h"

enum {
    /* The sampler wakes us before its buffers fill; this only keeps its backlog short. */
    DRAIN_INTERVAL_MS = 200,
    /* A busy tracee must not keep us from the sampler and the signals. */
    STOPS_PER_TURN = 64,
};

struct capture {
    struct capture_tools *tools;
    const struct record_options *options;
    struct recording *recording;
    struct arena arena;
    struct spawn_plan plan;
    struct child child;
    struct shared_ledger ledger;
    struct sampler *sampler;
    struct tracer tracer;
    bool is_traced, has_ended;
    uint64_t start_ns;
    struct execution run;
    /* A failure while the program runs ends the recording, and not the program. */
    enum status status;
};

static void choose_input(struct capture *capture)
{
    struct stat state;
    if (!capture->tools->is_repeated)
        return;
    if (fstat(STDIN_FILENO, &state) == 0 && S_ISREG(state.st_mode))
        lseek(STDIN_FILENO, capture->tools->input_offset, SEEK_SET);
    else
        capture->plan.streams[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static enum status attach_watchers(struct capture *capture)
{
    const struct record_options *options = capture->options;
    struct recording *recording = capture->recording;
    if (options->wants_events) {
        capture->tracer = (struct tracer){
            .arena = &capture->arena, .recording = recording, .status = &capture->status};
        int error = tracer_attach(&capture->tracer, capture->child.id, options->wants_syscalls);
        if (error != 0 && options->wants_syscalls)
            return FAIL(STATUS_INPUT, "--syscalls needs ptrace, which is denied: %s",
                        strerror(error));
        if (error != 0 && recording->run_count == 0)
            note(options->read.diagnostics, "ptrace is denied (%s), so the trace has no exit codes",
                 strerror(error));
        capture->is_traced = error == 0;
    }
    return capture->sampler
               ? sampler_attach(capture->sampler, capture->child.id, capture->is_traced)
               : STATUS_OK;
}

static enum status start(struct capture *capture)
{
    const struct record_options *options = capture->options;
    if (needs_preload(options)) {
        TRY(ledger_create(&capture->ledger, options->wants_allocations,
                          is_timed(options) ? NANOSECONDS_PER_SECOND / options->frequency_hz : 0));
        TRY(preload_environment(&capture->tools->preload, &capture->ledger, &capture->arena,
                                &capture->plan.environment));
    }
    choose_input(capture);
    TRY(run_directory_open_streams(capture->recording, capture->plan.streams));
    TRY(spawn_hold(&capture->arena, &capture->plan, &capture->child));
    enum status status = attach_watchers(capture);
    if (status != STATUS_OK) {
        spawn_cancel(&capture->child);
        return status;
    }
    capture->start_ns = clock_ns(CLOCK_MONOTONIC);
    if (capture->recording->run_count == 0) {
        capture->recording->cpu.time_ns = (int64_t)clock_ns(CLOCK_REALTIME);
        capture->recording->start_ns = capture->start_ns;
    }
    spawn_release(&capture->child);
    return STATUS_OK;
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void note_end(struct capture *capture, int wait_status, const struct rusage *usage)
{
    uint64_t *metrics = capture->run.metrics;
    metrics[PROCESS_TIME] = clock_ns(CLOCK_MONOTONIC) - capture->start_ns;
    metrics[PROCESS_CPU_TIME] = timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime);
    metrics[PROCESS_PEAK_MEMORY] = (uint64_t)usage->ru_maxrss * 1024;
    capture->run.wait_status = wait_status;
    capture->has_ended = true;
}

/* Whether there may be more to reap. */
static bool reap(struct capture *capture)
{
    for (int i = 0; i < STOPS_PER_TURN; i++) {
        int wait_status;
        struct rusage usage;
        pid_t id = wait4(capture->is_traced ? -1 : capture->child.id, &wait_status,
                         WNOHANG | __WALL, &usage);
        if (id <= 0)
            return false;
        if (id == capture->child.id && !WIFSTOPPED(wait_status))
            note_end(capture, wait_status, &usage);
        if (capture->is_traced)
            tracer_handle(&capture->tracer, id, wait_status);
    }
    return true;
}

/* A process under the filter cannot make its calls without us, so it is followed to its end. */
static bool has_stragglers(const struct capture *capture)
{
    return capture->options->wants_syscalls && capture->tracer.threads.count > 0;
}

static void watch(struct capture *capture)
{
    struct relay *relay = &capture->tools->relay;
    struct pollfd sources[] = {
        {relay->descriptor, POLLIN, 0},
        {capture->sampler ? sampler_descriptor(capture->sampler) : -1, POLLIN, 0}};
    bool is_busy = false, has_told = false;
    while (!capture->has_ended || has_stragglers(capture)) {
        int ready = poll(sources, COUNT_OF(sources),
                         is_busy                                  ? 0
                         : capture->sampler || capture->has_ended ? DRAIN_INTERVAL_MS
                                                                  : -1);
        relay_take(relay, capture->has_ended ? 0 : capture->child.id);
        bool is_idle = ready == 0 && !is_busy;
        is_busy = reap(capture);
        if (sources[1].fd >= 0 && (sources[1].revents || is_idle) && capture->status == STATUS_OK)
            capture->status = sampler_drain(capture->sampler);
        if (capture->status != STATUS_OK)
            sources[1].fd = -1;
        if (capture->has_ended && has_stragglers(capture) && relay->stop_signal != 0)
            tracer_end_all(&capture->tracer);
        else if (capture->has_ended && is_idle && !has_told && (has_told = true))
            note(capture->options->read.diagnostics,
                 "waiting for the processes that the program left running; Ctrl-C ends them");
    }
    if (capture->is_traced)
        tracer_detach_all(&capture->tracer);
}

static enum status gather(struct capture *capture)
{
    const struct record_options *options = capture->options;
    struct recording *recording = capture->recording;
    TRY(capture->status);

    recording->cpu.duration_ns += (int64_t)capture->run.metrics[PROCESS_TIME];
    if (capture->sampler)
        TRY(sampler_detach(capture->sampler));
    if (!capture->ledger.memory)
        return STATUS_OK;
    enum status status = ledger_check(&capture->ledger, options, recording, capture->child.id);
    /* Ctrl-C can come between an exec and the loading of the library. */
    if (status == STATUS_INPUT && WIFSIGNALED(capture->run.wait_status))
        warning(options->read.diagnostics,
                "%s: the program was killed, and profctl's library was not counting in it",
                recording->directory);
    else
        TRY(status);
    if (is_timed(options))
        TRY(ledger_read_ticks(&capture->ledger, options, recording));
    if (options->wants_allocations && status == STATUS_OK)
        TRY(ledger_read_heap(&capture->ledger, options, recording));
    return STATUS_OK;
}

static enum status run_to_end(struct capture *capture)
{
    struct recording *recording = capture->recording;
    TRY(start(capture));
    watch(capture);
    TRY(spawn_finish(&capture->child, recording->program_path));
    recording->last_run = capture->run;
    recording->run_count++;
    enum status status = gather(capture);
    TRY(run_directory_log_run(capture->options, recording));
    return status;
}

enum status capture_run(struct capture_tools *tools, struct recording *recording)
{
    struct capture capture = {
        .tools = tools,
        .options = tools->options,
        .recording = recording,
        .plan = {.path = recording->program_path,
                 .arguments = recording->command,
                 .working_directory = recording->working_directory,
                 .streams = {-1, -1, -1},
                 .relay = &tools->relay,
                 .spawner = &tools->spawner,
                 .prepare = tools->options->wants_syscalls ? tracer_install_filter : NULL},
        .sampler = recording->sampler,
    };
    enum status status = run_to_end(&capture);
    for (size_t i = 0; i < COUNT_OF(capture.plan.streams); i++)
        if (capture.plan.streams[i] >= 0)
            close(capture.plan.streams[i]);
    ledger_destroy(&capture.ledger);
    arena_deinit(&capture.arena);
    return status;
}
