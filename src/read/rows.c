#include "read/rows.h"

#include <inttypes.h>

#include <sys/stat.h>

#include "read/harness/event_keys.h"
#include "read/harness/harness.h"

static unsigned slot_of(struct json key)
{
    char first = key.text.data[1]; /* spares most comparisons */
    bool is_escaped = first == '\\';
#define SLOT(field) ((offsetof(struct row_fields, field)) / sizeof(struct json))
#define MATCH(field)                                                                               \
    if ((first == #field[0] || is_escaped) && json_equals(key, #field))                            \
    return SLOT(field)
    MATCH(type);
    MATCH(event);
    MATCH(name);
    MATCH(sample_ns);
    MATCH(median_ns);
    MATCH(mean_ns);
    MATCH(alloc_bytes);
    MATCH(allocated_bytes);
#undef MATCH
    return harness_hint(key, (struct json){.type = JSON_ARRAY}) ||
                   harness_hint(key, (struct json){0})
               ? SLOT(hinting)
               : 0;
}

bool row_scan(struct json_layout *layout, struct slice text, struct row_fields *fields,
              struct json_error *error)
{
    static const struct row_fields absent;
    struct json_picked picked;
    *fields = absent;
    if (!json_pick(layout, slot_of, text, fields->slots, &picked)) {
        *error = picked.error;
        return false;
    }
    if (fields->type.type == JSON_STRING && is_event_type(fields->type))
        fields->hints = HINT_TYPED;
    if (fields->hinting.type == JSON_ABSENT && !(picked.types & 1U << JSON_OBJECT))
        return true;
    struct json_iterator members = json_iterate(text);
    for (struct json key, value; json_next(&members, &key, &value);)
        fields->hints |= slot_of(key) <= SLOT(hinting) ? harness_hint(key, value) : 0;
    return true;
}

void row_reject(struct damage *damage, struct line line, const struct json_error *error)
{
    if (line.is_unfinished && error->is_cut)
        damage_at_line(damage, line.number, "the last line is cut short; skipped");
    else
        damage_at_line(damage, line.number, "not valid JSON: %s at column %td; skipped",
                       error->cause, error->position - line.text.data + 1);
}

/* False when the value is there, but is no size. */
static bool take_witness(struct witness *witness, struct json value, uint64_t line)
{
    struct number bytes;
    if (value.type == JSON_ABSENT || value.type == JSON_NULL)
        return true;
    if (!json_number(value, &bytes) || bytes.real < 0)
        return false;
    witness_offer(witness, bytes, line);
    return true;
}

/* A size that cannot be read must not let a budget pass. */
static void observe_witness(struct source *source, struct json value, uint64_t line)
{
    if (!take_witness(&source->row_witness, value, line) && !is_damaged(&source->damage))
        damage_flaw(&source->damage, line, "allocated bytes must be a number, 0 or more, not %.*s",
                    SLICE_FORMAT(slice_head(value.text, 40)));
}

/* A value that cannot be read must not let a bound pass either. */
static enum status add_sample(struct arena *arena, struct source *source, uint64_t line,
                              const struct benchmark *like, struct json value)
{
    double sample;
    if (json_double(value, &sample) && sample >= 0)
        return benchmarks_add_sample(arena, &source->row_benchmarks, like, sample);
    if (value.type != JSON_ABSENT && value.type != JSON_NULL && !is_damaged(&source->damage))
        damage_flaw(&source->damage, line, "%s of %.*s must be a number, 0 or more, not %.*s",
                    like->metric.data, SLICE_FORMAT(like->name),
                    SLICE_FORMAT(slice_head(value.text, 40)));
    return STATUS_OK;
}

static enum status add_samples(struct arena *arena, struct source *source, uint64_t line,
                               const struct benchmark *like, struct json samples)
{
    if (samples.type != JSON_ARRAY)
        return add_sample(arena, source, line, like, samples);
    JSON_EACH (item, samples)
        TRY(add_sample(arena, source, line, like, item));
    return STATUS_OK;
}

static enum status observe_measurement(struct reading *reading, struct source *source,
                                       struct row row, const struct row_fields *fields)
{
    struct arena *arena = &reading->run->arena;
    struct benchmark like = {.metric = SLICE("time"), .unit = SLICE("ns")};
    TRY(json_text(reading->scratch, fields->name, &like.name));
    if (like.name.length == 0)
        return STATUS_OK;
    if (strcmp(row.kind, "tracy_summary") == 0)
        return add_samples(arena, source, row.line, &like, fields->mean_ns);
    if (!json_equals(fields->event, "bench_end"))
        return STATUS_OK;
    struct json_iterator samples = json_iterate(fields->sample_ns.text);
    struct json first;
    bool has_samples = fields->sample_ns.type == JSON_ARRAY
                           ? json_next(&samples, NULL, &first)
                           : fields->sample_ns.type && fields->sample_ns.type != JSON_NULL;
    TRY(add_samples(arena, source, row.line, &like,
                    has_samples ? fields->sample_ns : fields->median_ns));
    like.metric = SLICE("allocated_bytes");
    like.unit = SLICE("bytes");
    return add_samples(arena, source, row.line, &like, fields->alloc_bytes);
}

enum status row_observe(struct reading *reading, struct source *source, struct row row,
                        const struct row_fields *fields)
{
    if ((fields->alloc_bytes.type || fields->allocated_bytes.type) &&
        strcmp(row.kind, "bench") == 0) {
        observe_witness(source, fields->alloc_bytes, row.line);
        observe_witness(source, fields->allocated_bytes, row.line);
    }
    if (reading->options->streams_rows)
        return STATUS_OK;
    TRY(observe_measurement(reading, source, row, fields));
    /* Coz's rows are its model: `report` reads them. */
    if (!reading->options->keeps_rows && strcmp(row.kind, "coz") != 0)
        return STATUS_OK;
    TRY(arena_copy(&reading->run->arena, row.json, &row.json));
    return ARRAY_PUSH(&reading->run->arena, source->rows, row);
}

enum status read_first_row(struct arena *arena, const char *path, struct json *row)
{
    struct stat state;
    SCRATCH_INPUT(input);
    struct lines lines;
    struct line line;
    *row = (struct json){0};
    if (stat(path, &state) != 0 || !S_ISREG(state.st_mode))
        return STATUS_OK;
    enum status status = input_open(&input, path, NULL);
    if (status != STATUS_OK)
        return status == STATUS_LIMIT ? status : STATUS_OK;
    lines_init(&lines, &input, arena, NULL);
    if (lines_next(&lines, &line) && !json_parse(line.text, row, &(struct json_error){0}))
        *row = (struct json){0};
    return lines_finish(&lines);
}

bool jsonl_detect(const struct probe *probe)
{
    /* A damaged first line must not hide the file; a document's first line is a lone brace. */
    struct slice text = probe->text;
    for (int i = 0; i < 8; i++) {
        struct slice line = take_filled_line(&text);
        struct json value;
        struct json_error error;
        if (line.length < 2 || line.data[0] != '{')
            return false;
        if (json_parse(line, &value, &error) || (error.is_cut && text.length == 0))
            return true;
    }
    return false;
}

static enum status read_line(struct reading *reading, struct harness_scan *scan,
                             struct json_layout *layout, struct line line)
{
    struct row row = {reading->row_kind, line.number, slice_trim(line.text)};
    if (row.json.length == 0)
        return STATUS_OK;
    struct row_fields fields;
    struct json_error error = {0};
    bool is_prose = reading->is_log && row.json.data[0] != '{';
    bool is_row = !is_prose && row_scan(layout, row.json, &fields, &error);
    bool is_claimed;
    TRY(harness_scan_line(scan, line, is_row ? &fields.hints : NULL, &is_claimed));
    reading->stream.row_count += is_row;
    if (is_row)
        return row_observe(reading, reading->source, row, &fields);
    reading->stream.has_invalid_lines |= !is_prose;
    if (!is_prose && !is_claimed)
        row_reject(&reading->source->damage, line, &error);
    return STATUS_OK;
}

/* Rows that are only copied, and that no harness wrote, come down to their largest witness. */
static void digest_rows(struct digest *digest)
{
    struct json_layout layout = {.readable_end = digest->block_end};
    struct witness witness = {0};
    struct row_fields fields;
    struct json_error error;
    for (struct slice line; digest_peek(digest, &line) &&
                            row_scan(&layout, line, &fields, &error) && fields.hints == 0 &&
                            take_witness(&witness, fields.alloc_bytes, digest->line_count + 1) &&
                            take_witness(&witness, fields.allocated_bytes, digest->line_count + 1);)
        digest_take(digest, line);
    _Static_assert(sizeof witness <= sizeof digest->sums, "the witness fits");
    memcpy(digest->sums, &witness, sizeof witness);
}

static void add_digest(struct reading *reading, struct lines *lines)
{
    struct witness witness;
    memcpy(&witness, lines->digest.sums, sizeof witness);
    if (witness.is_known && strcmp(reading->row_kind, "bench") == 0)
        witness_offer(&reading->source->row_witness, witness.bytes, lines->number + witness.line);
    reading->stream.row_count += lines->digest.line_count;
    lines_skip_digest(lines);
}

/* A trace whose lengths are in quotes is not detected as one. */
static bool warn_of_quoted_length(const struct reading *reading, struct line line)
{
    struct json row = {slice_trim(line.text), JSON_OBJECT};
    if (reading->options->format || reading->source->is_console ||
        !slice_starts_with(row.text, "{"))
        return false;
    struct json kind = json_member(row, "kind");
    bool is_resize = json_equals(kind, "resize");
    if (!(is_resize || json_equals(kind, "alloc") || json_equals(kind, "free")) ||
        json_member(row, is_resize ? "new_len" : "len").type != JSON_STRING)
        return false;
    warning(reading->options->diagnostics,
            "%s:%" PRIu64 ": an allocation event's length must be a number, not in quotes, so the "
            "file is read as plain rows; if that is meant, give --from jsonl",
            reading->source->path, line.number);
    return true;
}

enum status jsonl_read(struct reading *reading)
{
    struct source *source = reading->source;
    struct lines lines;
    struct harness_scan *scan;
    struct json_layout layout = {0};
    reading_digested_lines(reading, &lines, reading->options->streams_rows ? digest_rows : NULL);
    TRY(harness_scan_begin(reading, true, &scan));
    enum status status = STATUS_OK;
    uint64_t last_probed_line = 16; /* as far as a trace is looked for */
    for (struct line line; status == STATUS_OK && lines_next(&lines, &line);) {
        if (line.number <= last_probed_line && warn_of_quoted_length(reading, line))
            last_probed_line = 0;
        layout.readable_end = lines.end;
        status = read_line(reading, scan, &layout, line);
        if (lines_have_digest(&lines) && line.number > last_probed_line &&
            !harness_scan_is_in_document(scan))
            add_digest(reading, &lines);
    }
    TRY(harness_scan_end(scan, status));
    reading->stream.buffer_bytes = lines_needed_bytes(&lines);
    bool is_empty = reading->stream.row_count == 0 && source->benchmarks.series.count == 0 &&
                    source->rows.count == 0;
    if (!source->is_console && is_empty && !is_damaged(&source->damage))
        damage_flaw(&source->damage, 0, "the file is empty but for %s",
                    reading->is_log ? "lines that hold no result" : "blank lines");
    return lines_finish(&lines);
}

enum status json_document_read(struct reading *reading)
{
    struct source *source = reading->source;
    struct slice text;
    TRY(text_load(reading->scratch, reading->input, &source->damage, &text));
    struct json document;
    struct json_error error;
    if (is_damaged(&source->damage))
        return STATUS_OK;
    if (!json_parse(text, &document, &error)) {
        damage_at_line(&source->damage, text_line_number(text, error.position), "%s: %s",
                       error.is_cut ? "the document is cut short" : "not valid JSON", error.cause);
        return STATUS_OK;
    }
    /* No string holds a line end, so the space around one is only layout. */
    char *joined;
    TRY(ARENA_NEW(&reading->run->arena, joined, document.text.length));
    struct row row = {reading->row_kind, text_line_number(text, document.text.data), {joined, 0}};
    for (struct slice line; (line = take_filled_line(&document.text)).length > 0;) {
        memcpy(joined + row.json.length, line.data, line.length);
        row.json.length += line.length;
    }
    return ARRAY_PUSH(&reading->run->arena, source->rows, row);
}
