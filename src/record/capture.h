/* A capture gathers one kind of evidence, and gives its own account of what it missed. Each is one
 * file, and one line in the table of capture.c. It keeps its state in the recording, or in the
 * trial if that lasts one run only.
 *
 *     check, open, then for each run { prepare, start, drain..., stop, end }, save, close
 *
 * Each step runs down the table, so a capture may build on those above it. A failure before the
 * program runs refuses the run. A later one ends that capture alone: the others are saved. */
#pragma once

#include "record/trial.h"

/* Every step but the first may be null. */
struct capture {
    bool (*is_wanted)(const struct record_options *options, const struct recording *recording);
    bool joins_warmups;
    /* Refuses a program that cannot be captured, before any file is touched. */
    enum status (*check)(const struct record_options *options, struct recording *recording);
    enum status (*open)(const struct record_options *options, struct recording *recording);
    /* Before a command's process is made: may add to `trial->plan`, such as its environment. */
    enum status (*prepare)(struct trial *trial);
    /* `trial->processes` exist. A command's has not called exec yet. */
    enum status (*start)(struct trial *trial);
    /* At least every TRIAL_TURN_MS while the run lasts, and before an ended command is reaped. */
    enum status (*drain)(struct trial *trial);
    /* The run is over, and is the recording's `last_run`. */
    enum status (*stop)(struct trial *trial);
    /* Always called before the trial's arena is freed, whatever came before. */
    void (*end)(struct trial *trial);
    /* After the last run: says what is missing, and writes the capture's file. */
    enum status (*save)(const struct record_options *options, struct recording *recording);
    /* Always called, whatever came before. */
    void (*close)(struct recording *recording);
};

extern const struct capture console_capture, ptrace_capture, runtimes_capture, sampler_capture,
    heap_capture, timer_capture, commands_capture, held_files_capture, cpu_capture, wall_capture,
    calls_capture, events_capture, results_capture;

/* Each does its step for every capture that is wanted and has not failed. */
enum status captures_check(const struct record_options *options, struct recording *recording);
enum status captures_open(const struct record_options *options, struct recording *recording);
enum status captures_prepare(struct trial *trial);
enum status captures_start(struct trial *trial);
void captures_drain(struct trial *trial);
void captures_stop(struct trial *trial);
void captures_end(struct trial *trial);
void captures_save(const struct record_options *options, struct recording *recording);
void captures_close(struct recording *recording);

/* Ends `capture` unless `status` is STATUS_OK. The first failure's words are kept. */
void capture_note_status(struct recording *recording, const struct capture *capture,
                         enum status status);
bool capture_has_failed(const struct recording *recording, const struct capture *capture);
/* The first failure of a capture, with its words; else STATUS_OK. */
enum status recording_failure(const struct recording *recording);

/* Whether the recording's CPU profile is whole and named, in the `save` of a capture that needs it.
 */
static inline bool recording_has_samples(const struct recording *recording)
{
    return !capture_has_failed(recording, &sampler_capture) &&
           !capture_has_failed(recording, &timer_capture);
}
