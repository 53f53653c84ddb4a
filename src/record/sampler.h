/* Samples a target's runs with perf_event_open, and turns the records into stacks as they come. It
 * is the capture that the others build on: in their `open` they add a lookout, to act at once on
 * what the kernel reports, or a listener, to hear it later, in order and unwound. */
#pragma once

#include "read/perf/session.h"
#include "record/backlog.h"

enum status sampler_add_lookout(struct sampler *sampler, struct lookout lookout);
/* A sample's `event` is its stream. Either step may be null. */
enum status sampler_add_listener(struct sampler *sampler, struct perf_listener listener);
/* Starts the lookouts' thread. It is a capture of its own, below all that add to the sampler, so
 * that their `start` need not lock. */
extern const struct capture lookouts_capture;

const struct stream_plan *sampler_stream(const struct sampler *sampler, enum stream stream);
/* The threads and mappings as of the record that was heard last. */
struct tasks *sampler_tasks(struct sampler *sampler);
/* Records `event` with the stack of its thread, which ptrace holds stopped. */
enum status sampler_put_stopped(struct sampler *sampler, struct event event);

/* What may explain missing samples. */
bool sampler_sees_kernel(const struct sampler *sampler);
bool sampler_was_throttled(const struct sampler *sampler);
uint64_t sampler_exit_count(const struct sampler *sampler);
