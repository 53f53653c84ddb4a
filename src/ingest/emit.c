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
    struct json old = {0}, whole = {line, JSON_OBJECT};
    if (ingest->omits_samples) {
        struct json kind = json_member(whole, "kind");
        if (json_equals(kind, "sample") || json_equals(kind, "event") ||
            (json_equals(kind, "profile") &&
             !json_member(json_member(whole, "row"), "samples_omitted").type))
            return;
    }
    if (ingest->renames_workload)
        old = json_member(whole, "workload");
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
        if (artifact->format->content == CONTENT_ENVELOPES)
            put_envelope(ingest, envelope, row.json);
        else
            envelope_put_row(envelope, &row);
    }
    return lines_finish(&lines);
}

static enum status emit_artifact(struct profctl_ingest *ingest, struct artifact *artifact,
                                 struct source *const *sources, size_t count, struct output *output)
{
    for (size_t i = 0; i < count; i++) {
        const struct source *source = sources[i];
        bool keeps_workload = source->workload && !ingest->renames_workload;
        bool is_copied = i > 0 && artifact->format->content == CONTENT_ENVELOPES;
        struct envelope envelope = {
            output, is_copied && keeps_workload ? source->workload : ingest->workload, source->name,
            ingest->omits_samples};
        const struct profile *profile = source->trace ? source->trace->profile : source->profile;
        if (i == 0 && artifact->stream.row_count > 0)
            TRY(copy_lines(ingest, artifact, &envelope));
        if (!is_copied)
            structured_put_source(&envelope, source, true);
        else if (ingest->omits_samples && profile)
            structured_put_profile(&envelope, profile, source->format, source->hash);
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
    struct source *const *sources = loaded->run.sources.items;
    for (uint32_t i = 0, first = 0; i < loaded->artifacts.count; i++) {
        const struct source *next =
            i + 1 < loaded->artifacts.count ? loaded->artifacts.items[i + 1]->source : NULL;
        uint32_t end = first;
        while (end < loaded->run.sources.count && sources[end] != next)
            end++;
        TRY(emit_artifact(ingest, loaded->artifacts.items[i], sources + first, end - first,
                          output));
        first = end;
    }
    return STATUS_OK;
}
