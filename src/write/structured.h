/* structured.jsonl. Nothing here allocates, so ingest can call it after the seal. */
#pragma once

#include "codec/json_write.h"
#include "model/events.h"
#include "write/writer.h"

enum {
    ENVELOPE_PREFIX_BYTES = 512
};

/* Set the first four fields and zero the rest. */
struct envelope {
    struct output *output;
    const char *workload;
    const char *source;
    bool omits_samples; /* a `profile` row says so, and no `sample` or `event` row follows */
    uint64_t row_count;
    /* Rows of one kind start alike, so the start is formatted once, when it is short enough. */
    const char *prefix_kind;
    size_t prefix_length;
    char prefix[ENVELOPE_PREFIX_BYTES];
};

/* Starts a row, whose value the caller then writes with the returned writer. `line` may be 0. */
struct json_writer envelope_begin(struct envelope *envelope, const char *kind, uint64_t line);
void envelope_end(struct envelope *envelope);
void envelope_put_row(struct envelope *envelope, const struct row *row);

/* A `profile` row and its `sample` rows. */
void structured_put_profile(struct envelope *envelope, const struct profile *profile,
                            const char *format, uint64_t source_hash);
/* A trace's `event` rows. Unless they `are_samples`, a reader leaves counting to `sample` rows. */
void structured_put_events(struct envelope *envelope, const struct trace *trace, bool are_samples);
/* All that the model holds of a source. Its profile is left out unless `has_profile`. */
void structured_put_source(struct envelope *envelope, const struct source *source,
                           bool has_profile);

enum status structured_write(struct writing *writing);

/* Members that other JSON spells as the rows do. */

typedef void label_writer(struct json_writer *json, const char *key, const struct profile *profile,
                          const struct label *label);
/* "labels". A key that repeats has a list of its values. */
void labels_put_json(struct json_writer *json, const struct profile *profile, uint32_t first,
                     label_writer *put_value);
/* All of a series but its samples. */
void series_put_summary(struct json_writer *json, const struct benchmark *series);
/* "allocations", with the metrics that are known. */
void allocations_put_json(struct json_writer *json, const struct allocation_totals *totals);
