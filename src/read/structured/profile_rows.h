/* The `profile` and `sample` rows of structured.jsonl. A malformed row is STATUS_INPUT. */
#pragma once

#include "codec/json.h"
#include "read/reader.h"

struct profile_rows {
    struct arena *scratch;
    struct profile *profile;
    uint64_t expected_samples;
    index_array mappings; /* by position in the profile row */
    int64_t *values;
    index_array locations;
    ARRAY(struct source_frame) frames;
    ARRAY(struct label) labels;
    struct strings location_texts; /* each distinct run of frames is decoded once */
    index_array locations_by_text;
};

/* Gives `source` its profile. */
enum status profile_rows_begin(struct profile_rows *rows, struct reading *reading,
                               struct source *source, struct json row);
enum status profile_rows_add_sample(struct profile_rows *rows, struct json row);
