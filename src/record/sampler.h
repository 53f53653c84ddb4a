/* Samples a program's runs with perf_event_open, and turns the records into stacks as they come. */
#pragma once

#include <sys/types.h>

#include "record/record.h"

/* Sets `recording->sampler`, which needs sampler_close() after a failure too. */
enum status sampler_open(const struct record_options *options, struct recording *recording);
/* Fills the recording's CPU profile, after the last run. */
enum status sampler_finish(struct sampler *sampler);
/* `sampler` may be null. */
void sampler_close(struct sampler *sampler);

/* Sampling starts when `child` calls exec. Exits are left to ptrace when `is_traced`. */
enum status sampler_attach(struct sampler *sampler, pid_t child, bool is_traced);
/* Readable when it is time for sampler_drain(). */
int sampler_descriptor(const struct sampler *sampler);
enum status sampler_drain(struct sampler *sampler);
/* Records `event` with the stack of its thread, which ptrace holds stopped. */
enum status sampler_put_stopped(struct sampler *sampler, struct event event);
enum status sampler_detach(struct sampler *sampler);
