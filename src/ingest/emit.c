/* The second pass. It runs after the seal, so nothing here may allocate. */
#include "codec/json.h"
#include "ingest/ingest.h"
#include "write/structured.h"

/* The first pass found which files have invalid lines, and the hash proves that this pass sees the
 * same bytes. So a clean file needs no second validation, and no note of each line's verdict. */
static bool is_row(const struct artifact *artifact, struct slice text)
{
    struct json value;
    struct json_error error;
    return slice_starts_with(text, "{") &&
           (!artifact->stream.has_invalid_lines || json_parse(text, &value, &error));
}

static void put_envelope(const struct profctl_ingest *ingest, struct envelope *envelope,
                         struct slice line)
{
    struct json old = {0};
    if (ingest->renames_workload)
        old = json_member((struct json){line, JSON_OBJECT}, "workload");
    if (old.type != JSON_ABSENT) {
        output_slice(envelope->output, slice_between(line.data, old.text.data));
        json_put_text(&(struct json_writer){.output = envelope->output}, NULL, ingest->workload);
        line = slice_between(old.text.data + old.text.length, line.data + line.length);
    }
    output_slice(envelope->output, line);
    output_char(envelope->output, '\n');
    envelope->row_count++;
}

static enum status copy_lines(struct profctl_ingest *ingest, struct artifact *artifact,
                              struct envelope *envelope)
{
    struct lines lines;
    lines_init_fixed(&lines, &artifact->input, ingest->buffers[BUFFER_LINES],
                     ingest->capacity_bytes[BUFFER_LINES]);
    for (struct line line; envelope->output->error == 0 && lines_next(&lines, &line);) {
        struct row row = {artifact->row_kind, line.number, slice_trim(line.text)};
        if (!is_row(artifact, row.json))
            continue;
        if (artifact->format->carriage == CARRY_ENVELOPES)
            put_envelope(ingest, envelope, row.json);
        else
            envelope_put_row(envelope, &row);
    }
    return lines_finish(&lines);
}

static enum status emit_artifact(struct profctl_ingest *ingest, struct artifact *artifact,
                                 struct source *const *sources, size_t count, struct output *output)
{
    if (artifact->format->carriage == CARRY_ENVELOPES)
        count = 1; /* the sources inside it were just copied */
    for (size_t i = 0; i < count; i++) {
        struct envelope envelope = {
            .output = output, .workload = ingest->workload, .source = sources[i]->name};
        if (i == 0 && artifact->stream.row_count > 0)
            TRY(copy_lines(ingest, artifact, &envelope));
        structured_put_source(&envelope, sources[i], true);
        ingest->row_count += envelope.row_count;
    }
    return STATUS_OK;
}

enum status ingest_emit(struct profctl_ingest *ingest, struct output *output)
{
    const struct loaded *loaded = &ingest->loaded;
    ingest->row_count = 0;
    if (ingest->is_encoded) {
        output_slice(output, ingest->encoded);
        return STATUS_OK;
    }
    /* An artifact's sources run from its own up to the next artifact's. */
    struct source *const *sources = loaded->dataset.sources.items;
    for (uint32_t i = 0, first = 0; i < loaded->artifacts.count; i++) {
        const struct source *next =
            i + 1 < loaded->artifacts.count ? loaded->artifacts.items[i + 1]->source : NULL;
        uint32_t end = first;
        while (end < loaded->dataset.sources.count && sources[end] != next)
            end++;
        TRY(emit_artifact(ingest, loaded->artifacts.items[i], sources + first, end - first,
                          output));
        first = end;
    }
    return STATUS_OK;
}
