/* The lifecycle's stages. */
#include "ingest/ingest.h"

#include <math.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "base/path.h"
#include "formats/save.h"
#include "io/file.h"
#include "io/replace.h"

enum {
    OUTPUT_MAX_BYTES = 256 * 1024,
    OUTPUT_MIN_BYTES = 1024,
    SAMPLE_ROW_BYTES = 1024, /* about */
    LARGE_OUTPUT_BYTES = 50 * 1000 * 1000,
    /* `activate` compares the content of inputs up to this size; `write` compares them all. */
    EARLY_COMPARE_MAX_BYTES = 1024 * 1024,
};

#define PUBLIC(status) ((enum profctl_status)(status))

static enum status require_stage(const struct profctl_ingest *ingest, enum ingest_stage stage,
                                 const char *call)
{
    if (ingest->stage == stage)
        return STATUS_OK;
    return FAIL(STATUS_USAGE, "profctl_ingest_%s was called out of order", call);
}

enum profctl_status profctl_ingest_create(struct profctl_ingest **ingest)
{
    struct arena arena = {0};
    if (ARENA_NEW(&arena, *ingest, 1) != STATUS_OK)
        return PROFCTL_LIMIT;
    (*ingest)->arena = arena;
    (*ingest)->options.diagnostics = &(*ingest)->own_diagnostics;
    (*ingest)->options.symbolize.diagnostics = &(*ingest)->own_diagnostics;
    return PROFCTL_OK;
}

void profctl_ingest_destroy(struct profctl_ingest *ingest)
{
    if (!ingest)
        return;
    background_stop(&ingest->behind.thread);
    profctl_ingest_deinit(ingest);
    compressor_close(&ingest->compressor);
    loaded_deinit(&ingest->loaded);
    arena_deinit(&ingest->arena);
}

static enum status add_input(struct profctl_ingest *ingest, const char *path)
{
    TRY(require_stage(ingest, STAGE_CREATED, "add_input"));
    TRY(arena_format(&ingest->arena, &path, "%s", path));
    return ARRAY_PUSH(&ingest->arena, ingest->inputs, path);
}

enum profctl_status profctl_ingest_add_input(struct profctl_ingest *ingest, const char *path)
{
    return PUBLIC(add_input(ingest, path));
}

enum profctl_status profctl_ingest_set(struct profctl_ingest *ingest,
                                       enum profctl_ingest_setting setting, const char *value)
{
    if (require_stage(ingest, STAGE_CREATED, "set") != STATUS_OK)
        return PROFCTL_USAGE;
    if (setting != PROFCTL_INGEST_WORKLOAD && setting != PROFCTL_INGEST_OUTPUT)
        return PUBLIC(FAIL(STATUS_USAGE, "profctl_ingest_set: unknown setting %d", (int)setting));
    return PUBLIC(arena_format(
        &ingest->arena, setting == PROFCTL_INGEST_OUTPUT ? &ingest->output_path : &ingest->workload,
        "%s", value));
}

void profctl_ingest_on_message(struct profctl_ingest *ingest, profctl_message_handler *handler,
                               void *context)
{
    ingest->own_diagnostics.handler = handler;
    ingest->own_diagnostics.context = context;
}

static enum status choose_output(struct profctl_ingest *ingest, const struct format **format)
{
    const char *first = ingest->inputs.items[0];
    if (!ingest->output_path && ingest->output_format &&
        (format_find_writer(ingest->output_format, NULL, format) != STATUS_OK ||
         (*format)->content != CONTENT_ENVELOPES))
        return FAIL(STATUS_USAGE, "--to %s needs -o FILE", ingest->output_format);
    if (!ingest->output_path)
        TRY(path_join(&ingest->arena,
                      slice_of(ingest->inputs.count == 1 && is_directory(first) ? first : "."),
                      SLICE(STRUCTURED_FILE_NAME), &ingest->output_path));
    const char *path = ingest->output_path;
    bool is_stream = strcmp(path, "-") == 0 || slice_starts_with(slice_of(path), "/dev/");
    return format_find_writer(
        !ingest->output_format && is_stream ? "structured" : ingest->output_format, path, format);
}

/* Only a structured file holds all that it held before once it is ingested onto itself. */
static enum status protect_inputs(const struct profctl_ingest *ingest)
{
    ARRAY_EACH (artifact, ingest->loaded.artifacts)
        if (((*artifact)->format->content != CONTENT_ENVELOPES || ingest->omits_samples) &&
            is_same_file(ingest->output_path, (*artifact)->path))
            return FAIL(STATUS_USAGE, "%s: is an input and would be overwritten; choose another -o",
                        ingest->output_path);
    return STATUS_OK;
}

static enum status encode(struct profctl_ingest *ingest, const struct format *format)
{
    struct output memory;
    if (ingest->omits_samples)
        return FAIL(STATUS_USAGE, "--no-samples is for JSONL, and would leave nothing in %s",
                    format->name);
    output_init_memory(&memory, &ingest->arena);
    TRY(format_write(format, (struct writing){&memory, .run = &ingest->loaded.run,
                                              .workload = ingest->workload, .is_from_ingest = true,
                                              .diagnostics = ingest->options.diagnostics}));
    ingest->is_encoded = true;
    return output_contents(&memory, &ingest->encoded);
}

static enum status inspect(struct profctl_ingest *ingest)
{
    TRY(require_stage(ingest, STAGE_CREATED, "inspect"));
    if (ingest->inputs.count == 0)
        return FAIL(STATUS_USAGE, "ingest needs a directory or a file");
    ingest->stage = STAGE_FAILED;
    const struct format *format;
    TRY(choose_output(ingest, &format));
    ingest->renames_workload = ingest->workload != NULL;
    if (!ingest->workload)
        TRY(default_workload(&ingest->arena, ingest->inputs.items[0], &ingest->workload));
    ingest->options.streams_rows = true;
    ingest->options.wants_events = format->needs_events;
    TRY(load_inputs(&ingest->loaded, &ingest->options, ingest->inputs.items, ingest->inputs.count));
    TRY(protect_inputs(ingest));
    const struct source *source;
    ingest->witness = run_witness(&ingest->loaded.run, &source);
    if (format->content != CONTENT_ENVELOPES)
        TRY(encode(ingest, format));
    TRY(compressor_open(&ingest->compressor, &ingest->arena,
                        compression_of_name(ingest->output_path), OUTPUT_MAX_BYTES));
    ingest->stage = STAGE_INSPECTED;
    return STATUS_OK;
}

enum profctl_status profctl_ingest_inspect(struct profctl_ingest *ingest)
{
    return PUBLIC(inspect(ingest));
}

/* The line buffer holds the longest line that is copied, and serves to compare the other inputs.
 * The output buffer only batches writes, so a small run gets a small one. */
enum profctl_status profctl_ingest_derive_capacity(struct profctl_ingest *ingest, size_t *bytes)
{
    if (ingest->stage < STAGE_INSPECTED)
        return PUBLIC(require_stage(ingest, STAGE_INSPECTED, "derive_capacity"));
    size_t line_bytes = 0;
    uint64_t input_bytes = 0;
    ARRAY_EACH (artifact, ingest->loaded.artifacts) {
        const struct input *input = &(*artifact)->input;
        line_bytes = MAX(line_bytes, MIN(input->fingerprint.size_bytes, LINES_BLOCK_BYTES));
        line_bytes = MAX(line_bytes, (*artifact)->stream.buffer_bytes);
        input_bytes += (*artifact)->source->profile ? OUTPUT_MAX_BYTES : input->size_bytes;
    }
    ingest->capacity_bytes[BUFFER_LINES] = line_bytes;
    ingest->capacity_bytes[BUFFER_OUTPUT] =
        ingest->loaded.artifacts.count == 0 || ingest->is_encoded
            ? 0
            : MIN(OUTPUT_MIN_BYTES + 2 * input_bytes, OUTPUT_MAX_BYTES);
    if (ingest->behind.thread.is_running)
        ingest->capacity_bytes[BUFFER_OUTPUT] *= BEHIND_BLOCK_COUNT;
    *bytes = line_bytes + ingest->capacity_bytes[BUFFER_OUTPUT];
    ingest->stage = MAX(ingest->stage, STAGE_DERIVED);
    return PROFCTL_OK;
}

void profctl_ingest_deinit(struct profctl_ingest *ingest)
{
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        if (ingest->buffers[i])
            ingest->release(ingest->allocator, ingest->buffers[i], ingest->capacity_bytes[i]);
        ingest->buffers[i] = NULL;
    }
    ingest->stage = MIN(ingest->stage, STAGE_DERIVED);
}

enum profctl_status profctl_ingest_init(struct profctl_ingest *ingest, profctl_allocate *allocate,
                                        profctl_release *release, void *context)
{
    if (require_stage(ingest, STAGE_DERIVED, "init") != STATUS_OK)
        return PROFCTL_USAGE;
    ingest->release = release;
    ingest->allocator = context;
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        size_t bytes = ingest->capacity_bytes[i];
        if (bytes > 0 && !(ingest->buffers[i] = allocate(context, bytes))) {
            profctl_ingest_deinit(ingest);
            return PUBLIC(
                FAIL(STATUS_LIMIT, "out of memory: %zu working bytes were refused", bytes));
        }
    }
    ingest->stage = STAGE_INITIALIZED;
    return PROFCTL_OK;
}

static enum status verify_inputs(const struct profctl_ingest *ingest, bool is_final)
{
    ARRAY_EACH (artifact, ingest->loaded.artifacts) {
        const struct input *input = &(*artifact)->input;
        bool was_compared = is_final && !ingest->is_encoded && !input->is_decoded &&
                            (*artifact)->stream.row_count > 0;
        bool compares =
            input->fingerprint.size_bytes <= EARLY_COMPARE_MAX_BYTES || (is_final && !was_compared);
        TRY(fingerprint_verify(&input->fingerprint, (*artifact)->path,
                               ingest->buffers[BUFFER_LINES],
                               compares ? ingest->capacity_bytes[BUFFER_LINES] : 0));
    }
    return STATUS_OK;
}

enum profctl_status profctl_ingest_activate(struct profctl_ingest *ingest)
{
    enum status status = require_stage(ingest, STAGE_INITIALIZED, "activate");
    if (status == STATUS_OK && (status = verify_inputs(ingest, false)) == STATUS_OK)
        ingest->stage = STAGE_ACTIVE;
    return PUBLIC(status);
}

static enum status write_output(struct profctl_ingest *ingest)
{
    TRY(require_stage(ingest, STAGE_ACTIVE, "write"));
    struct replacement replacement;
    TRY(replacement_begin(&replacement, ingest->output_path, ingest->buffers[BUFFER_OUTPUT],
                          ingest->capacity_bytes[BUFFER_OUTPUT]));
    replacement.output.compressor = &ingest->compressor;
    if (ingest->behind.thread.is_running)
        output_use_thread(&replacement.output, &ingest->behind);
    enum status status = ingest_emit(ingest, &replacement.output);
    /* An empty file is no compressed stream. */
    if (ingest->compressor.packed && ingest->row_count == 0 && !ingest->is_encoded)
        output_char(&replacement.output, '\n');
    if (status == STATUS_OK)
        status = output_flush(&replacement.output);
    background_wait(&ingest->behind.thread, 0);
    if (status == STATUS_OK)
        status = verify_inputs(ingest, true);
    bool has_samples = false;
    ARRAY_EACH (source, ingest->loaded.run.sources)
        has_samples |= (*source)->profile && !ingest->omits_samples && !ingest->is_encoded;
    if (has_samples && !ingest->compressor.packed &&
        replacement.output.flushed_bytes > LARGE_OUTPUT_BYTES)
        note(ingest->options.diagnostics,
             "%s: has %s; --no-samples leaves the samples out, and -o FILE.jsonl.zst compresses "
             "them",
             ingest->output_path,
             format_quantity((double)replacement.output.flushed_bytes, SLICE("bytes")).text);
    return replacement_end(&replacement, status);
}

enum profctl_status profctl_ingest_write(struct profctl_ingest *ingest)
{
    return PUBLIC(write_output(ingest));
}

uint64_t profctl_ingest_count(const struct profctl_ingest *ingest, enum profctl_ingest_count count)
{
    uint64_t parse_errors = 0;
    switch (count) {
    case PROFCTL_INGEST_ROWS:
        return ingest->row_count;
    case PROFCTL_INGEST_PARSE_ERRORS:
        ARRAY_EACH (source, ingest->loaded.run.sources)
            parse_errors += (*source)->damage.parse_errors;
        return parse_errors;
    case PROFCTL_INGEST_SOURCES:
        return ingest->loaded.artifacts.count;
    case PROFCTL_INGEST_WARNINGS:
        return ingest->options.diagnostics->warnings;
    }
    return 0;
}

int profctl_ingest_witness(const struct profctl_ingest *ingest, uint64_t *bytes)
{
    struct number value = ingest->witness.bytes;
    if (value.is_integer)
        *bytes = value.integer;
    else
        *bytes = value.real < 0x1p64 ? (uint64_t)ceil(MAX(value.real, 0)) : UINT64_MAX;
    return ingest->witness.is_known;
}

static void *allocate_from_arena(void *arena, size_t bytes)
{
    return arena_allocate(arena, bytes, 1);
}

static void release_to_arena(void *arena, void *memory, size_t bytes)
{
    arena_release(arena, memory, bytes);
}

/* Only the command does this: a thread that outlived a call of the library would surprise one who
 * forks. */
static void start_writer_if_it_pays(struct profctl_ingest *ingest)
{
    uint64_t bytes = 0;
    ARRAY_EACH (artifact, ingest->loaded.artifacts) {
        const struct profile *profile = (*artifact)->source->profile;
        bytes += (*artifact)->stream.row_count > 0 ? (*artifact)->input.size_bytes : 0;
        bytes += profile && !ingest->omits_samples
                     ? (uint64_t)profile->samples.count * SAMPLE_ROW_BYTES
                     : 0;
    }
    if (bytes >= AHEAD_MIN_BYTES && !ingest->is_encoded &&
        memory_capacity() >= 8ULL * BEHIND_BLOCK_COUNT * OUTPUT_MAX_BYTES &&
        thread_count(ingest->options.symbolize.threads) > 1)
        write_behind_start(&ingest->behind);
}

enum status ingest_run(struct profctl_ingest *ingest, bool is_strict)
{
    size_t bytes;
    TRY(inspect(ingest));
    if (is_strict)
        TRY(diagnostics_require_clean(ingest->options.diagnostics));
    start_writer_if_it_pays(ingest);
    TRY((enum status)profctl_ingest_derive_capacity(ingest, &bytes));
    TRY((enum status)profctl_ingest_init(ingest, allocate_from_arena, release_to_arena,
                                         &ingest->arena));
    TRY((enum status)profctl_ingest_activate(ingest));
    return write_output(ingest);
}
