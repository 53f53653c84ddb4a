#include "record/sampler.h"

#include <inttypes.h>

#include "base/path.h"
#include "read/perf/session.h"
#include "record/backlog.h"

enum {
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
    struct perf_session *session;
    struct perf_event_attr streams[STREAM_COUNT];
    uint32_t stream_count;
    struct rings rings;
    struct backlog backlog;
    bool is_traced;
    /* Calls whose samples the session holds until it knows the mappings of their time. */
    ARRAY(struct event) waiting;
    uint32_t answered_count, round_call_count;
    struct record_buffer buffer;
};

static enum status put_event(void *context, const struct event *event)
{
    struct sampler *sampler = context;
    if (event->type == EVENT_PROCESS_EXIT && sampler->is_traced)
        return STATUS_OK;
    if (event->type != EVENT_FOREIGN)
        return recording_put_event(sampler->recording, event);
    struct event *call = &sampler->waiting.items[sampler->answered_count++];
    call->stack = event->stack;
    return recording_put_event(sampler->recording, call);
}

enum status sampler_open(const struct record_options *options, struct recording *recording)
{
    TRY(ARENA_NEW(&recording->arena, recording->sampler, 1));
    struct sampler *sampler = recording->sampler;
    sampler->options = options;
    sampler->recording = recording;
    sampler->damage.diagnostics = options->read.diagnostics;
    sampler->backlog.rings = &sampler->rings;
    sampler->backlog.streams = sampler->streams;
    sampler->sink = (struct event_sink){put_event, sampler};
    TRY(path_join(&sampler->arena, slice_of(recording->directory),
                  slice_of(options->wants_cpu ? CPU_FILE_NAME : EVENTS_FILE_NAME),
                  &sampler->damage.path));
    struct perf_session_options settings = {.profile = &recording->cpu,
                                            .events = options->wants_events ? &sampler->sink : NULL,
                                            .damage = &sampler->damage,
                                            .symbolize = &options->read.symbolize,
                                            .timed_event_count = options->wants_cpu,
                                            .is_live = true};
    TRY(perf_session_open(&settings, &sampler->session));
    sampler->stream_count = streams_choose(options, sampler->streams);
    for (uint64_t id = 1; id <= (options->wants_events ? STREAM_COUNT : 1); id++)
        TRY(perf_session_add_event(sampler->session, &sampler->streams[id - 1], SLICE(""),
                                   (struct slice){(const char *)&id, sizeof id}));
    return STATUS_OK;
}

enum status sampler_attach(struct sampler *sampler, pid_t child, bool is_traced)
{
    sampler->is_traced = is_traced;
    TRY(rings_open(&sampler->rings, &sampler->arena, sampler->streams, sampler->stream_count,
                   child));
    return backlog_start(&sampler->backlog, &sampler->arena);
}

int sampler_descriptor(const struct sampler *sampler)
{
    return backlog_descriptor(&sampler->backlog);
}

static enum status feed(void *session, struct slice record)
{
    return perf_session_feed(session, record, 0);
}

enum status sampler_drain(struct sampler *sampler)
{
    TRY(backlog_take(&sampler->backlog, feed, sampler->session));
    TRY(perf_session_end_round(sampler->session));
    sampler->waiting.count -= sampler->answered_count;
    if (sampler->answered_count > 0)
        memmove(sampler->waiting.items, sampler->waiting.items + sampler->answered_count,
                sampler->waiting.count * sizeof(struct event));
    sampler->answered_count = sampler->round_call_count = 0;
    return STATUS_OK;
}

enum status sampler_put_stopped(struct sampler *sampler, struct event event)
{
    if (++sampler->round_call_count > WAITING_CALLS_PER_ROUND)
        TRY(sampler_drain(sampler));
    struct slice record =
        stream_sample_stopped(&event, sampler->options->stack_bytes, &sampler->buffer);
    TRY(ARRAY_PUSH(&sampler->arena, sampler->waiting, event));
    return perf_session_feed(sampler->session, record, 0);
}

enum status sampler_detach(struct sampler *sampler)
{
    backlog_stop(&sampler->backlog);
    TRY(sampler_drain(sampler));
    TRY(perf_session_end_round(sampler->session));
    for (enum stream i = 0; i < STREAM_COUNT; i++)
        sampler->recording->facts.lost_events += rings_lost_count(&sampler->rings, i);
    sampler->recording->lost_samples += rings_lost_count(&sampler->rings, STREAM_CPU);
    rings_close(&sampler->rings);
    return STATUS_OK;
}

/* The session tallies every stream. The first two columns are the CPU's; the trace has the rest. */
static enum status keep_cpu_samples(struct recording *recording, bool is_clock)
{
    struct profile *profile = &recording->cpu;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const int64_t *values = profile_values(profile, i);
        if (values[1] == 0)
            continue;
        recording->sample_count += (uint64_t)values[0];
        memmove(profile->values.items + 2 * (size_t)kept, values, 2 * sizeof *values);
        profile->samples.items[kept++] = profile->samples.items[i];
    }
    profile->samples.count = kept;
    profile->values.count = 2 * kept;
    profile->sample_types.count = 2;
    profile->default_sample_type = 0;
    if (is_clock)
        TRY(profile_intern(profile, SLICE("cpu"), &profile->sample_types.items[1].type));
    profile->period_type = profile->sample_types.items[1];
    return STATUS_OK;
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

enum status sampler_finish(struct sampler *sampler)
{
    struct recording *recording = sampler->recording;
    struct perf_summary summary;
    int64_t duration_ns = recording->cpu.duration_ns;
    TRY(perf_session_finish(sampler->session, &summary));
    recording->cpu.duration_ns = duration_ns;
    /* The session counts from its first sample, and the profile from the program's start. */
    ARRAY_EACH (sample, recording->cpu.samples)
        if (sample->time_ns != SAMPLE_UNTIMED)
            sample->time_ns += (int64_t)(summary.first_time_ns - recording->start_ns);
    /* Before Linux 6.0 only the records tell, and not of which stream. */
    if (recording->facts.lost_events == 0)
        recording->facts.lost_events = recording->lost_samples = summary.lost_records;
    warn_of_stacks(sampler, &summary, summary.short_stacks,
                   "they were deeper than their copy; raise --stack-bytes, up to 64512");
    warn_of_stacks(sampler, &summary, summary.lost_stacks,
                   "they pass through code that switches stacks, or has neither frame information "
                   "nor frame pointers");
    return keep_cpu_samples(recording, sampler->streams[STREAM_CPU].type == PERF_TYPE_SOFTWARE);
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    backlog_stop(&sampler->backlog);
    rings_close(&sampler->rings);
    perf_session_close(sampler->session);
    arena_deinit(&sampler->arena);
}
