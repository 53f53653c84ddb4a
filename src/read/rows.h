/* Artifacts whose JSON is carried over as it is: logs, JSONL, and single documents. */
#pragma once

#include "codec/json_pick.h"
#include "read/reader.h"

/* The members of a row that profctl understands. Each is JSON_ABSENT when missing. */
struct row_fields {
    union {
        struct json slots[10];
        struct {
            struct json other, hinting, type, event, name, sample_ns, median_ns, mean_ns,
                alloc_bytes, allocated_bytes;
        };
    };
    unsigned hints; /* of read/harness/event_keys.h */
};

/* Validates `text` as one object. On failure `error->cause` is set. `layout` may be null. */
bool row_scan(struct json_layout *layout, struct slice text, struct row_fields *fields,
              struct json_error *error);
/* Takes the witness and any measurement from a row of `kind`, and keeps it if asked to. */
enum status row_observe(struct reading *reading, struct source *source, struct row row,
                        const struct row_fields *fields);
/* Counts a line that is not valid JSON. */
void row_reject(struct damage *damage, struct line line, const struct json_error *error);

/* The first line of a file, or an absent value when there is no such file or it is not JSON. */
enum status read_first_row(struct arena *arena, const char *path, struct json *row);

bool jsonl_detect(const struct probe *probe);
/* Every line must be an object, except in a console's log, where prose is skipped. */
enum status jsonl_read(struct reading *reading);
/* The whole file is one row. */
enum status json_document_read(struct reading *reading);
