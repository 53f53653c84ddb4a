#include "record/capture.h"

#include <stdio.h>

#include "record/sampler.h"

static const struct capture *const captures[] = {
    &console_capture,    /* stdout.txt and stderr.txt */
    &ptrace_capture,     /* exit codes, and system calls where there are no tracepoints */
    &runtimes_capture,   /* the frames of interpreters and JIT compilers */
    &sampler_capture,    /* the kernel's records, for those below */
    &heap_capture,       /* heap.pb.gz */
    &timer_capture,      /* samples where perf_event_open is denied */
    &commands_capture,   /* the label `command` */
    &held_files_capture, /* the binaries of attached processes */
    &wall_capture,       /* wall.pb.gz */
    &calls_capture,      /* system calls, from tracepoints */
    &lookouts_capture,   /* starts the thread of the lookouts that those above have added */
    &cpu_capture,        /* cpu.pb.gz */
    &events_capture,     /* events.parquet */
    &results_capture,    /* what each of several runs printed and wrote */
};

static uint32_t bit_of(const struct capture *capture)
{
    uint32_t position = 0;
    while (captures[position] != capture)
        position++;
    return 1U << position;
}

bool capture_has_failed(const struct recording *recording, const struct capture *capture)
{
    return recording->failed_captures != 0 && (recording->failed_captures & bit_of(capture)) != 0;
}

void capture_note_status(struct recording *recording, const struct capture *capture,
                         enum status status)
{
    if (status == STATUS_OK || capture_has_failed(recording, capture))
        return;
    recording->failed_captures |= bit_of(capture);
    if (recording->failure != STATUS_OK) {
        warning(recording->symbolize.diagnostics, "%s", failure_message());
        return;
    }
    recording->failure = status;
    snprintf(recording->failure_text, sizeof recording->failure_text, "%s", failure_message());
}

enum status recording_failure(const struct recording *recording)
{
    return recording->failure == STATUS_OK
               ? STATUS_OK
               : FAIL(recording->failure, "%s", recording->failure_text);
}

static bool is_active(const struct record_options *options, const struct recording *recording,
                      size_t position)
{
    return captures[position]->is_wanted(options, recording) &&
           !(recording->failed_captures >> position & 1);
}

static bool takes_part(const struct trial *trial, size_t position)
{
    return is_active(trial->options, trial->recording, position) &&
           (!trial->is_warmup || captures[position]->joins_warmups);
}

enum status captures_check(const struct record_options *options, struct recording *recording)
{
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        if (captures[i]->check && is_active(options, recording, i))
            TRY(captures[i]->check(options, recording));
    return STATUS_OK;
}

enum status captures_open(const struct record_options *options, struct recording *recording)
{
    TRY(profile_init(&recording->cpu));
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        if (captures[i]->open && is_active(options, recording, i))
            TRY(captures[i]->open(options, recording));
    return STATUS_OK;
}

enum status captures_prepare(struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        if (captures[i]->prepare && takes_part(trial, i))
            TRY(captures[i]->prepare(trial));
    return STATUS_OK;
}

enum status captures_start(struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(captures); i++) {
        if (!takes_part(trial, i))
            continue;
        TRY(captures[i]->start ? captures[i]->start(trial) : STATUS_OK);
        trial->recording->started_captures |= 1U << i;
    }
    return STATUS_OK;
}

void captures_drain(struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        if (captures[i]->drain && takes_part(trial, i))
            capture_note_status(trial->recording, captures[i], captures[i]->drain(trial));
}

void captures_stop(struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        if (captures[i]->stop && takes_part(trial, i))
            capture_note_status(trial->recording, captures[i], captures[i]->stop(trial));
}

void captures_end(struct trial *trial)
{
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        if (captures[i]->end && captures[i]->is_wanted(trial->options, trial->recording))
            captures[i]->end(trial);
}

void captures_save(const struct record_options *options, struct recording *recording)
{
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        if (captures[i]->save && is_active(options, recording, i) &&
            recording->started_captures >> i & 1)
            capture_note_status(recording, captures[i], captures[i]->save(options, recording));
}

void captures_close(struct recording *recording)
{
    for (size_t i = 0; i < COUNT_OF(captures); i++)
        if (captures[i]->close)
            captures[i]->close(recording);
}
