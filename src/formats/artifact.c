#include "formats/artifact.h"

#include <assert.h>
#include <inttypes.h>

#include "base/path.h"
#include "formats/foreign.h"
#include "formats/printed.h"
#include "io/file.h"
#include "io/shortage.h"
#include "read/rows.h"

const struct fixed_name fixed_names[] = {
    {"stdout.txt", "jsonl", "stdout", true},
    {"stderr.txt", "jsonl", "stderr", true},
    {"bench.jsonl", "jsonl", "bench", false},
    {"coz.jsonl", "jsonl", "coz", false},
    {"tracy.summary.jsonl", "jsonl", "tracy_summary", false},
    {"coz.analysis.json", "coz-analysis", "coz_analysis", false},
    {"allocations.jsonl", "allocations", NULL, false},
};

const struct fixed_name *fixed_name_find(struct slice name)
{
    if (slice_ends_with(name, ".gz") || slice_ends_with(name, ".zst"))
        slice_cut_last(name, '.', &name, &(struct slice){0});
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++)
        if (slice_is(name, fixed_names[i].name))
            return &fixed_names[i];
    return NULL;
}

/* In a directory, an empty file is a lost result only if it is named like one. */
static bool is_named_like_result(struct slice name)
{
    static const char *const extensions[] = {".json", ".jsonl",  ".csv",  ".pb.gz",  ".pprof",
                                             ".prof", ".folded", ".data", ".parquet"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (slice_ends_with(name, extensions[i]))
            return true;
    return false;
}

/* A fixed name decides the kind of its rows, but a harness's prose under that name is no damage. */
static enum status find_whether_log(struct reading *reading, const struct fixed_name *fixed)
{
    reading->is_log = fixed && fixed->is_console;
    if (!fixed || reading->is_log || !slice_is(slice_of(fixed->format), "jsonl") ||
        reading->input->size_bytes == 0)
        return STATUS_OK;
    struct probe probe;
    const struct format *harness = NULL;
    TRY(probe_input(reading->scratch, reading->input, &probe));
    if (!jsonl_detect(&probe))
        TRY(format_detect_harness(&probe, true, &harness));
    reading->is_log = harness != NULL;
    return STATUS_OK;
}

/* Nothing is decoded on a guess, but the refusal can say what the file looks like. */
static enum status refuse_wide(const struct probe *probe)
{
    const char *bytes = probe->bytes.data;
    bool is_wide = probe->bytes.length >= 8;
    for (size_t i = 0; is_wide && i + 1 < MIN(probe->bytes.length, 32); i += 2)
        is_wide = !bytes[i] != !bytes[i + 1] && (bytes[i] | bytes[i + 1]) >= '\t';
    return is_wide ? FAIL(STATUS_INPUT,
                          "%s: looks like UTF-16 without a byte order mark; save it as UTF-8",
                          probe->input->path)
                   : STATUS_OK;
}

/* For an operand that no format claims, or only a fallback. */
static enum status require_readable(const struct artifact *artifact, const struct probe *probe)
{
    const char *path = artifact->input.path, *cause = artifact->input.stream_damage;
    struct foreign_format foreign;
    TRY(artifact->format ? STATUS_OK : refuse_wide(probe));
    if (foreign_identify(probe, artifact->format != NULL, &foreign))
        return FAIL(STATUS_INPUT, "%s: is %s; %s", path, foreign.name, foreign.remedy);
    if (artifact->format)
        return STATUS_OK;
    struct json_error error;
    bool is_whole_document =
        probe->outline.paths.texts.count > 0 && probe->bytes.length == artifact->input.size_bytes;
    if (!cause && is_whole_document && !json_parse(probe->text, &(struct json){0}, &error))
        return FAIL(STATUS_INPUT, "%s:%" PRIu64 ": not valid JSON: %s; the file is %s", path,
                    text_line_number(probe->text, error.position), error.cause,
                    error.is_cut ? "cut short" : "damaged");
    return FAIL(STATUS_INPUT, "%s:1: %s; see `profctl formats`, or name one with --from", path,
                cause ? cause : "the content is in no known format");
}

static enum status choose_format(struct artifact *artifact, const struct read_options *options,
                                 const struct fixed_name *fixed, struct arena *scratch)
{
    if (options->format && artifact->is_operand)
        return format_find_reader(options->format, &artifact->format);
    if (fixed)
        return format_find_reader(fixed->format, &artifact->format);
    if (artifact->input.size_bytes == 0)
        return artifact->is_operand || is_named_like_result(slice_of(artifact->path))
                   ? format_find_reader("jsonl", &artifact->format)
                   : STATUS_OK;
    struct probe probe;
    TRY(probe_input(scratch, &artifact->input, &probe));
    TRY(format_detect(&probe, artifact->is_operand, &artifact->format));
    if (artifact->is_operand && (!artifact->format || artifact->format->is_fallback))
        return require_readable(artifact, &probe);
    if (artifact->format)
        return STATUS_OK;
    if (jsonl_detect(&probe) && slice_ends_with(slice_of(artifact->path), ".jsonl"))
        note(options->diagnostics, "%s: skipped; to read its rows, name it as an operand",
             artifact->path);
    if (refuse_wide(&probe) != STATUS_OK)
        warning(options->diagnostics, "%s", failure_message());
    return STATUS_OK;
}

/* The thread, if the reader starts it, ends here however the reader does. */
static enum status read_with_thread(const struct format *format, struct reading *reading)
{
    struct read_ahead ahead = {0};
    reading->ahead = &ahead;
    enum status status = format->read(reading);
    reading->ahead = NULL;
    read_ahead_close(&ahead);
    return status;
}

static enum status run_reader(struct artifact *artifact, struct reading *reading)
{
    struct source *source = reading->source;
    struct input *input = &artifact->input;
    source->format = artifact->format->name;
    if (input->stream_damage)
        damage_flaw(&source->damage, 0, "%s", input->stream_damage);
    if (input->size_bytes > 0)
        TRY(read_with_thread(artifact->format, reading));
    else if (!source->is_console && !is_damaged(&source->damage))
        damage_flaw(&source->damage, 0, "the file is empty; did its writer fail?");
    damage_finish(&source->damage);
    if (source->profile || reading->options->streams_rows)
        TRY(input_hash(input, &source->hash));
    return fingerprint_verify(&input->fingerprint, artifact->path, NULL, 0);
}

static enum status read_file(struct artifact *artifact, struct reading *reading)
{
    const struct read_options *options = reading->options;
    struct slice name = path_base(slice_of(artifact->path));
    const struct fixed_name *fixed = fixed_name_find(name);
    enum status status = input_open(&artifact->input, artifact->path, options->diagnostics);
    if (status == STATUS_INPUT && !artifact->is_operand && !fixed) {
        warning(options->diagnostics, "%s", failure_message());
        return STATUS_OK;
    }
    TRY(status);
    TRY(choose_format(artifact, options, fixed, reading->scratch));
    uint64_t hash = 0;
    TRY(artifact->outdated_hash ? input_hash(&artifact->input, &hash) : STATUS_OK);
    if (hash != 0 && hash == artifact->outdated_hash) {
        warning(options->diagnostics,
                "%s: is left over from an earlier run, so it is not counted; remove it, or name it "
                "as an operand",
                artifact->path);
        artifact->format = NULL;
    }
    if (!artifact->format)
        return STATUS_OK;
    /* What ingest wrote is not read again beside the artifacts that it was written from. */
    if (artifact->format->content == CONTENT_ENVELOPES && !artifact->is_operand) {
        note(options->diagnostics,
             "%s: profctl wrote it, so it is skipped; to read it, name it as an operand",
             artifact->path);
        artifact->format = NULL;
        return STATUS_OK;
    }
    artifact->row_kind = fixed && fixed->row_kind ? fixed->row_kind : artifact->format->row_kind;
    TRY(run_add_source(reading->run, name, artifact->input.path, options->diagnostics,
                       &artifact->source));
    artifact->source->is_console = fixed && fixed->is_console;
    reading->input = &artifact->input;
    reading->source = artifact->source;
    reading->row_kind = artifact->row_kind;
    TRY(find_whether_log(reading, fixed));
    return run_reader(artifact, reading);
}

static void pass_on_as_note(void *diagnostics, enum profctl_severity severity, const char *text)
{
    (void)severity;
    note(diagnostics, "%s", text);
}

/* What cannot be read of a program's output is worth a note, and in binary output not even that. */
static enum status read_printed(struct artifact *artifact, struct reading *reading,
                                enum printed_kind kind)
{
    const struct read_options *options = reading->options;
    if (kind == PRINTED_ENDLESS)
        note(options->diagnostics,
             "%s: has over %d million lines, so it is not searched for results; to read it, name "
             "it as an operand",
             artifact->path, PRINTED_LINES_MAX / 1000000);
    if (kind == PRINTED_ARCHIVE)
        note(options->diagnostics,
             "%s: is large and compressed, so it is not searched for results; to read it, name it "
             "as an operand",
             artifact->path);
    if (kind == PRINTED_ENDLESS || kind == PRINTED_ARCHIVE)
        return STATUS_OK;
    struct read_options lenient = *options;
    uint32_t earlier_count = reading->run->sources.count;
    TRY(ARENA_NEW(&reading->run->arena, lenient.diagnostics, 1));
    lenient.diagnostics->handler = kind == PRINTED_TEXT ? pass_on_as_note : NULL;
    lenient.diagnostics->context = options->diagnostics;
    reading->options = &lenient;
    enum status status = read_file(artifact, reading);
    reading->options = options;
    if (status != STATUS_LIMIT && (status != STATUS_INPUT || kind != PRINTED_BINARY))
        return status;
    note(options->diagnostics, "%s is not searched for results: %s", artifact->path,
         failure_message());
    reading->run->sources.count = earlier_count;
    reading->stream = (struct row_stream){0};
    artifact->format = NULL;
    artifact->source = NULL;
    return STATUS_OK;
}

static enum status skip_directory(const char *path, struct reading *reading)
{
    const char *ingested;
    TRY(path_join(reading->scratch, slice_of(path), SLICE(STRUCTURED_FILE_NAME), &ingested));
    if (fixed_name_find(path_base(slice_of(path))))
        warning(reading->options->diagnostics, "%s: is a directory, so it is skipped", path);
    else if (file_exists(ingested))
        note(reading->options->diagnostics,
             "%s: is a run of its own; to read it, name it as an operand", path);
    return STATUS_OK;
}

static enum status read_directory(struct artifact *artifact, struct reading *reading)
{
    artifact->format = format_detect_directory(artifact->path);
    TRY(shortage_take());
    if (!artifact->format)
        return skip_directory(artifact->path, reading);
    if (!artifact->is_operand && strcmp(artifact->format->name, "store") == 0) {
        note(reading->options->diagnostics, "%s: a store holds other runs, so it is skipped",
             artifact->path);
        artifact->format = NULL;
        return STATUS_OK;
    }
    TRY(run_add_source(reading->run, path_base(slice_of(artifact->path)), artifact->path,
                       reading->options->diagnostics, &artifact->source));
    reading->source = artifact->source;
    reading->source->format = artifact->format->name;
    TRY(artifact->format->read(reading));
    damage_finish(&reading->source->damage);
    return STATUS_OK;
}

enum status artifact_read(struct artifact *artifact, const struct read_options *options,
                          struct run *run)
{
    SCRATCH_ARENA(scratch);
    __attribute__((unused)) uint32_t first = run->sources.count;
    struct reading reading = {.options = options, .run = run, .scratch = &scratch};
    artifact->input.descriptor = -1;
    enum printed_kind printed = PRINTED_NOT;
    TRY(artifact->is_operand ? STATUS_OK : printed_classify(&scratch, artifact->path, &printed));
    enum status status = is_directory(artifact->path) ? read_directory(artifact, &reading)
                         : printed != PRINTED_NOT     ? read_printed(artifact, &reading, printed)
                                                      : read_file(artifact, &reading);
#ifdef PROFCTL_VALIDATES
    for (uint32_t i = first; status == STATUS_OK && i < run->sources.count; i++)
        assert(!run->sources.items[i]->profile ||
               !profile_find_fault(run->sources.items[i]->profile));
#endif
    artifact->stream = reading.stream;
    if (!reading.keeps_input && (!options->streams_rows || artifact->stream.row_count == 0))
        artifact_close(artifact);
    return status;
}

enum status artifact_identify(struct artifact *artifact, uint64_t *hash)
{
    SCRATCH_ARENA(scratch);
    TRY(input_open(&artifact->input, artifact->path, NULL));
    enum status status =
        choose_format(artifact, &(struct read_options){0},
                      fixed_name_find(path_base(slice_of(artifact->path))), &scratch);
    if (status == STATUS_OK && artifact->format)
        status = input_hash(&artifact->input, hash);
    artifact_close(artifact);
    return status;
}

void artifact_close(struct artifact *artifact)
{
    input_close(&artifact->input);
}
