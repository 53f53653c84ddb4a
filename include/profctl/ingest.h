/* Ingests a benchmark run into structured JSONL or pprof, with memory fixed before the write:
 *
 *   create → add_input, set → inspect → derive_capacity → init → activate → write → deinit →
 * destroy
 *
 * `inspect` reads every input once, and builds profiles and harness results as models. `init`
 * takes exactly the derived capacity from the caller's allocator. From `activate` on the ingest is
 * sealed: it allocates nothing, not through libc either, and its storage does not move.
 * A call out of order is PROFCTL_USAGE. One thread at a time may use an ingest. */
#ifndef PROFCTL_INGEST_H
#define PROFCTL_INGEST_H

#include <stddef.h>
#include <stdint.h>

#include "profctl/status.h"

#ifdef __cplusplus
extern "C" {
#endif

struct profctl_ingest;

enum profctl_status profctl_ingest_create(struct profctl_ingest **ingest);
/* At any stage; null is allowed. */
void profctl_ingest_destroy(struct profctl_ingest *ingest);

/* A run directory or a file. The path is copied. */
enum profctl_status profctl_ingest_add_input(struct profctl_ingest *ingest, const char *path);

enum profctl_ingest_setting {
    PROFCTL_INGEST_WORKLOAD = 0, /* default: the directory's name */
    PROFCTL_INGEST_OUTPUT = 1,   /* default: DIR/structured.jsonl; the extension picks the format */
};

/* The value is copied. */
enum profctl_status profctl_ingest_set(struct profctl_ingest *ingest,
                                       enum profctl_ingest_setting setting, const char *value);
/* Warnings and notes all come during `inspect`. Without a handler they are only counted. */
void profctl_ingest_on_message(struct profctl_ingest *ingest, profctl_message_handler *handler,
                               void *context);

/* Measures the inputs. After a failure the ingest can only be destroyed. */
enum profctl_status profctl_ingest_inspect(struct profctl_ingest *ingest);
/* The bytes that `init` will ask for, in total. They follow the longest line, not the files. */
enum profctl_status profctl_ingest_derive_capacity(struct profctl_ingest *ingest, size_t *bytes);

/* `allocate` returns null to refuse. No alignment is needed. */
typedef void *profctl_allocate(void *context, size_t bytes);
typedef void profctl_release(void *context, void *memory, size_t bytes);

/* When an allocation is refused, nothing is held and `init` can be called again. */
enum profctl_status profctl_ingest_init(struct profctl_ingest *ingest, profctl_allocate *allocate,
                                        profctl_release *release, void *context);
/* Seals the ingest. PROFCTL_INPUT_CHANGED when an input is seen to differ from what was measured.
 */
enum profctl_status profctl_ingest_activate(struct profctl_ingest *ingest);
/* Replaces the output whole, or on any failure leaves the old one. Every input's content is
 * compared with what was measured. */
enum profctl_status profctl_ingest_write(struct profctl_ingest *ingest);
/* Releases what `init` took. */
void profctl_ingest_deinit(struct profctl_ingest *ingest);

enum profctl_ingest_count {
    PROFCTL_INGEST_ROWS = 0, /* known after `write`; the others after `inspect` */
    PROFCTL_INGEST_PARSE_ERRORS = 1,
    PROFCTL_INGEST_SOURCES = 2,
    PROFCTL_INGEST_WARNINGS = 3,
};

uint64_t profctl_ingest_count(const struct profctl_ingest *ingest, enum profctl_ingest_count count);
/* Returns 0 when there is no allocation witness. A fraction is rounded up. */
int profctl_ingest_witness(const struct profctl_ingest *ingest, uint64_t *bytes);

#ifdef __cplusplus
}
#endif

#endif
