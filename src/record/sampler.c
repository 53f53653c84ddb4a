#include "record/sampler.h"

#include <inttypes.h>

#include "base/time.h"
#include "read/perf/records.h"
#include "record/attaching.h"
#include "record/capture.h"
#include "record/directory.h"
#include "record/runtime/scout.h"
#include "record/saving.h"

enum {
    /* The backlog wakes us before it fills; this only keeps it short. */
    ROUND_MS = 200,
    WAITING_CALLS_PER_ROUND = 256,
    /* A few stacks always end early, as a process starts. */
    SHORT_STACKS_ALLOWED = 3,
    SHORT_STACKS_WARNING_PERCENT = 5,
};

struct sampler {
    struct arena arena;
    const struct record_options *options;
    struct recording *recording;
    struct damage damage;
    struct event_sink sink;
    struct perf_listener listener;
    ARRAY(struct perf_listener) listeners;
    struct perf_session *session;
    struct stream_plan streams[STREAM_COUNT];
    struct rings rings;
    struct backlog backlog;
    uint64_t round_ns; /* when the last one began */
    bool leaves_exits; /* to a capture that knows their codes */
    uint64_t lost_counts[STREAM_COUNT], exit_count, throttle_count;
    /* Calls whose samples the session holds until it knows the mappings of their time. */
    ARRAY(struct event) waiting;
    uint32_t answered_count, round_call_count;
    struct record_buffer buffer;
};

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)recording;
    return is_sampled(options) && !options->uses_timer;
}

static enum status put_event(void *context, const struct event *event)
{
    struct sampler *sampler = context;
    if (event->type == EVENT_PROCESS_EXIT && sampler->leaves_exits)
        return STATUS_OK;
    if (event->type != EVENT_FOREIGN)
        return recording_put_event(sampler->recording, event);
    struct event *call = &sampler->waiting.items[sampler->answered_count++];
    call->stack = event->stack;
    return recording_put_event(sampler->recording, call);
}

static enum status hear_sample(void *context, const struct heard_sample *heard)
{
    ARRAY_EACH (listener, ((struct sampler *)context)->listeners)
        TRY(listener->hear_sample ? listener->hear_sample(listener->context, heard) : STATUS_OK);
    return STATUS_OK;
}

static enum status hear_record(void *context, struct slice record,
                               const struct perf_sample *trailer)
{
    struct sampler *sampler = context;
    sampler->exit_count += record_header(record).type == PERF_RECORD_EXIT;
    ARRAY_EACH (listener, sampler->listeners)
        TRY(listener->hear_record ? listener->hear_record(listener->context, record, trailer)
                                  : STATUS_OK);
    return STATUS_OK;
}

static enum status add_streams(struct sampler *sampler)
{
    TRY(streams_choose(&sampler->arena, sampler->options, is_attached(sampler->recording),
                       sampler->streams));
    for (uint64_t id = 1; id <= STREAM_COUNT; id++) {
        const struct stream_plan *stream = &sampler->streams[id - 1];
        TRY(perf_session_add_event(sampler->session, &stream->attr, SLICE(""),
                                   (struct slice){(const char *)&id, sizeof id}));
        if (stream->tracepoint)
            TRY(perf_session_add_tracepoint(sampler->session, stream->tracepoint));
    }
    return STATUS_OK;
}

static enum status open_sampler(const struct record_options *options, struct recording *recording)
{
    TRY(ARENA_NEW(&recording->arena, recording->sampler, 1));
    struct sampler *sampler = recording->sampler;
    sampler->options = options;
    sampler->recording = recording;
    sampler->damage.diagnostics = options->read.diagnostics;
    sampler->backlog.rings = &sampler->rings;
    sampler->sink = (struct event_sink){put_event, sampler};
    sampler->listener = (struct perf_listener){sampler, hear_sample, hear_record};
    TRY(run_directory_path(recording,
                           options->wants_cpu    ? CPU_FILE_NAME
                           : options->wants_wall ? WALL_FILE_NAME
                                                 : EVENTS_FILE_NAME,
                           &sampler->damage.path));
    struct perf_session_options settings = {.profile = &recording->cpu,
                                            .events = options->wants_events ? &sampler->sink : NULL,
                                            .damage = &sampler->damage,
                                            .symbolize = &recording->symbolize,
                                            .timed_event_count = options->wants_cpu,
                                            .is_live = true,
                                            .listener = &sampler->listener,
                                            .runtimes = &recording->runtimes->hooks,
                                            .first_private_event = STREAM_CALL_ENTRIES};
    TRY(perf_session_open(&settings, &sampler->session));
    TRY(add_streams(sampler));
    TRY(sampler_add_lookout(sampler, scout_lookout(recording->runtimes->scout, sampler->streams)));
    return STATUS_OK;
}

enum status sampler_add_lookout(struct sampler *sampler, struct lookout lookout)
{
    return ARRAY_PUSH(&sampler->arena, sampler->backlog.lookouts, lookout);
}

enum status sampler_add_listener(struct sampler *sampler, struct perf_listener listener)
{
    return ARRAY_PUSH(&sampler->arena, sampler->listeners, listener);
}

static enum status start(struct trial *trial)
{
    struct sampler *sampler = trial->recording->sampler;
    sampler->leaves_exits = trial->tracer || trial->options->wants_syscalls;
    TRY(rings_open(&sampler->rings, &trial->arena, sampler->streams));
    if (!is_attached(trial->recording))
        return rings_follow(&sampler->rings, trial->processes.items[0]);
    return attach_events(trial, &sampler->rings, &sampler->backlog.drops_doubles);
}

static enum status start_lookouts(struct trial *trial)
{
    struct sampler *sampler = trial->recording->sampler;
    TRY(backlog_start(&sampler->backlog));
    trial->sampler_descriptor = backlog_descriptor(&sampler->backlog);
    sampler->round_ns = clock_ns(CLOCK_MONOTONIC);
    return STATUS_OK;
}

static enum status feed(void *session, struct slice record)
{
    return perf_session_feed(session, record, 0);
}

static enum status take_round(struct sampler *sampler)
{
    sampler->round_ns = clock_ns(CLOCK_MONOTONIC);
    TRY(backlog_take(&sampler->backlog, feed, sampler->session));
    TRY(perf_session_end_round(sampler->session));
    sampler->waiting.count -= sampler->answered_count;
    if (sampler->answered_count > 0)
        memmove(sampler->waiting.items, sampler->waiting.items + sampler->answered_count,
                sampler->waiting.count * sizeof(struct event));
    sampler->answered_count = sampler->round_call_count = 0;
    return STATUS_OK;
}

static enum status drain(struct trial *trial)
{
    struct sampler *sampler = trial->recording->sampler;
    bool is_due = sampler->backlog.is_ready || !sampler->backlog.is_running ||
                  clock_ns(CLOCK_MONOTONIC) - sampler->round_ns >= ROUND_MS * 1000000ULL;
    return is_due ? take_round(sampler) : STATUS_OK;
}

enum status sampler_put_stopped(struct sampler *sampler, struct event event)
{
    if (++sampler->round_call_count > WAITING_CALLS_PER_ROUND)
        TRY(take_round(sampler));
    struct slice record =
        stream_sample_stopped(&event, sampler->options->stack_bytes, &sampler->buffer);
    TRY(ARRAY_PUSH(&sampler->arena, sampler->waiting, event));
    return perf_session_feed(sampler->session, record, 0);
}

static enum status stop(struct trial *trial)
{
    struct sampler *sampler = trial->recording->sampler;
    rings_set_enabled(&sampler->rings, false);
    backlog_stop(&sampler->backlog);
    TRY(take_round(sampler));
    TRY(perf_session_end_round(sampler->session));
    rings_count_lost(&sampler->rings, sampler->lost_counts);
    return STATUS_OK;
}

/* The rings are in the trial's arena. */
static void end(struct trial *trial)
{
    backlog_stop(&trial->recording->sampler->backlog);
    rings_close(&trial->recording->sampler->rings);
}

static void warn_of_stacks(const struct sampler *sampler, const struct perf_summary *summary,
                           uint64_t count, const char *cause)
{
    if (count > SHORT_STACKS_ALLOWED &&
        100 * count > SHORT_STACKS_WARNING_PERCENT * summary->copied_stacks)
        warning(sampler->damage.diagnostics,
                "%s: %" PRIu64 " of %" PRIu64 " stacks lack their outer frames: %s",
                sampler->recording->directory, count, summary->copied_stacks, cause);
}

/* A call without its stack is still counted, so that is no lost event. */
static void account(struct sampler *sampler, const struct perf_summary *summary)
{
    struct recording *recording = sampler->recording;
    for (enum stream i = 0; i < STREAM_CALL_STACKS; i++)
        recording->facts.lost_events += sampler->lost_counts[i];
    recording->lost_samples = sampler->lost_counts[STREAM_CPU];
    /* Before Linux 6.0 only the records tell, and not of which stream. */
    if (sampler->streams[STREAM_CPU].attr.read_format == 0)
        recording->facts.lost_events = recording->lost_samples = summary->lost_records;
    sampler->throttle_count = summary->throttle_count;
    if (recording->facts.lost_events > 0)
        warning(sampler->damage.diagnostics,
                "%s: %" PRIu64 " samples or events were lost, as they came faster than they could "
                "be read; lower --frequency or --stack-bytes",
                recording->directory, recording->facts.lost_events);
    warn_of_stacks(sampler, summary, summary->short_stacks,
                   "they were deeper than their copy; raise --stack-bytes, up to 64512");
    warn_of_stacks(sampler, summary, summary->lost_stacks,
                   "they pass through code that switches stacks, or has neither frame information "
                   "nor frame pointers");
}

static enum status save(const struct record_options *options, struct recording *recording)
{
    struct sampler *sampler = recording->sampler;
    struct perf_summary summary;
    int64_t duration_ns = recording->cpu.duration_ns;
    TRY(perf_session_finish(sampler->session, &summary));
    recording->cpu.duration_ns = duration_ns;
    recording->sample_count = summary.samples;
    /* The session counts from its first sample, and the profile from the program's start. */
    ARRAY_EACH (sample, recording->cpu.samples)
        if (sample->time_ns != SAMPLE_UNTIMED)
            sample->time_ns =
                MAX(0, sample->time_ns + (int64_t)(summary.first_time_ns - recording->start_ns));
    account(sampler, &summary);
    return recording_symbolize(options, recording, &recording->cpu);
}

static void close_sampler(struct recording *recording)
{
    struct sampler *sampler = recording->sampler;
    if (!sampler)
        return;
    backlog_deinit(&sampler->backlog);
    perf_session_close(sampler->session);
    arena_deinit(&sampler->arena);
}

const struct capture sampler_capture = {is_wanted,      .open = open_sampler,  .start = start,
                                        .drain = drain, .stop = stop,          .end = end,
                                        .save = save,   .close = close_sampler};
const struct capture lookouts_capture = {is_wanted, .start = start_lookouts};

const struct stream_plan *sampler_stream(const struct sampler *sampler, enum stream stream)
{
    return &sampler->streams[stream];
}

struct tasks *sampler_tasks(struct sampler *sampler)
{
    return perf_session_tasks(sampler->session);
}

bool sampler_sees_kernel(const struct sampler *sampler)
{
    return !sampler->streams[STREAM_CPU].attr.exclude_kernel;
}

bool sampler_was_throttled(const struct sampler *sampler)
{
    return sampler->throttle_count > 0;
}

uint64_t sampler_exit_count(const struct sampler *sampler)
{
    return sampler->exit_count;
}
