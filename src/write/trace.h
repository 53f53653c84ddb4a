/* Event traces as Parquet files. */
#pragma once

#include "model/events.h"
#include "write/writer.h"

/* A recording of any length in bounded memory. Events wait in a scratch file, because their stacks
 * get names only when the recording is over; the profile grows only with distinct stacks. */
struct trace_spool {
    struct output output;
    char buffer[512 * sizeof(struct event)];
};

enum status trace_spool_open(struct trace_spool *spool);
struct event_sink trace_spool_sink(struct trace_spool *spool);
/* Writes the whole file. `profile` holds the events' stacks and text, symbolized by now. */
enum status trace_spool_write(struct trace_spool *spool, const struct profile *profile,
                              const struct trace_facts *facts, struct output *output);
void trace_spool_close(struct trace_spool *spool);

/* The traces of the run, as one file. */
enum status trace_write(struct writing *writing);
/* The same without the nulls that the probex viewer fails on. */
enum status probex_write(struct writing *writing);
