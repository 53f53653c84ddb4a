/* A benchmark's own instruments: a SIGPROF sampler and an allocation tracer, which write the
 * artifacts that profctl reads. */
#pragma once

#include <stddef.h>
#include <stdio.h>

FILE *open_artifact(const char *name);
void instruments_start(void);
/* Writes cpu.hist, the maps files and the end of allocations.jsonl. */
void instruments_stop(void);

void *traced_resize(void *old, size_t old_bytes, size_t new_bytes);
void traced_free(void *memory, size_t bytes);
size_t traced_bytes(void);
