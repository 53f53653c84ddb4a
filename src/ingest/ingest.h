/* The ingest as the rest of profctl sees it: the public lifecycle of profctl/ingest.h, with every
 * option. It reads and measures, takes its buffers, and is then sealed: writing allocates nothing.
 */
#pragma once

#include "profctl/ingest.h"
#include "run/load.h"

enum ingest_stage {
    STAGE_CREATED,
    STAGE_FAILED,
    STAGE_INSPECTED,
    STAGE_DERIVED,
    STAGE_INITIALIZED,
    STAGE_ACTIVE,
};

enum ingest_buffer {
    BUFFER_LINES,
    BUFFER_OUTPUT,
    BUFFER_COUNT,
};

struct profctl_ingest {
    struct arena arena;
    enum ingest_stage stage;

    text_array inputs;
    const char *workload;
    const char *output_path;
    const char *output_format; /* --to */
    bool omits_samples;        /* --no-samples */
    struct read_options options;
    struct diagnostics own_diagnostics;

    struct loaded loaded;
    bool renames_workload;
    struct witness witness;
    /* Only structured JSONL is written after the seal; another format is encoded before it. */
    bool is_encoded;
    struct slice encoded;

    struct compressor compressor;
    struct write_behind behind; /* started, if at all, before the seal */
    size_t capacity_bytes[BUFFER_COUNT];
    char *buffers[BUFFER_COUNT];
    profctl_release *release;
    void *allocator;
    uint64_t row_count;
};

/* Writes the whole output, from the model and from a second pass over JSON lines. */
enum status ingest_emit(struct profctl_ingest *ingest, struct output *output);

/* Every stage from `inspect` on, with the ingest's own arena as the allocator. With `is_strict`, a
 * warning stops it after `inspect`. */
enum status ingest_run(struct profctl_ingest *ingest, bool is_strict);

/* For SCOPED(). */
static inline void ingest_release(struct profctl_ingest **ingest)
{
    profctl_ingest_destroy(*ingest);
}
