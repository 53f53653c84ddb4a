/* events.parquet. The sampler, the timer and the tracers of system calls all put their events here.
 */
#include "io/replace.h"
#include "record/capture.h"
#include "record/directory.h"

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)recording;
    return options->wants_events;
}

static enum status open_trace(const struct record_options *options, struct recording *recording)
{
    struct trace_spool *spool;
    recording->facts =
        (struct trace_facts){.sample_frequency_hz = options->frequency_hz,
                             .has_ptrace_cost = options->wants_syscalls && options->uses_ptrace};
    TRY(ARENA_NEW(&recording->arena, spool, 1));
    TRY(trace_spool_open(spool));
    recording->spool = spool;
    return STATUS_OK;
}

enum status recording_put_event(struct recording *recording, const struct event *event)
{
    struct event_sink spool = trace_spool_sink(recording->spool);
    if (capture_has_failed(recording, &events_capture))
        return STATUS_OK;
    recording->event_count++;
    enum status status = event_sink_put(&spool, event);
    if (status != STATUS_OK)
        capture_note_status(recording, &events_capture,
                            FAIL(status, "%s: %s is left out: %s", recording->directory,
                                 EVENTS_FILE_NAME, failure_message()));
    return STATUS_OK;
}

static enum status save(const struct record_options *options, struct recording *recording)
{
    (void)options;
    const char *path;
    char buffer[64 * 1024];
    struct replacement replacement;
    if (!recording_has_samples(recording))
        return STATUS_OK;
    TRY(run_directory_path(recording, EVENTS_FILE_NAME, &path));
    TRY(replacement_begin(&replacement, path, buffer, sizeof buffer));
    return replacement_end(&replacement, trace_spool_write(recording->spool, &recording->cpu,
                                                           &recording->facts, &replacement.output));
}

static void close_trace(struct recording *recording)
{
    if (recording->spool)
        trace_spool_close(recording->spool);
}

const struct capture events_capture = {is_wanted, .open = open_trace, .save = save,
                                       .close = close_trace};
