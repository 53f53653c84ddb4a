/* What a format's reader is given. A reader is two functions, named in formats/table.c:
 * one that recognizes the format and one that reads it into the model. */
#pragma once

#include "codec/json_outline.h"
#include "io/lines.h"
#include "model/run.h"
#include "model/selection.h"
#include "symbolize/binary.h"

/* A zeroed value is the default. */
struct read_options {
    const char *format;       /* --from */
    const char *maps_path;    /* --maps */
    const char *perfmap_path; /* --perfmap */
    /* The caller copies JSON lines in a second pass, so readers keep nothing for each line. */
    bool streams_rows;
    /* The caller writes the JSON lines from the model, so readers keep them whole. */
    bool keeps_rows;
    /* The caller has no use for profiles; a reader may leave them out. */
    bool skips_profiles;
    /* The caller shows no benchmarks or allocation metrics; a store leaves most of them out. */
    bool skips_measurements;
    /* It is a gate's baseline: a store gives only the runs since each measurement's latest step. */
    bool is_baseline;
    /* The caller uses labels only to select, so a reader may leave out the others. */
    bool skips_labels;
    /* The caller has no use for the times of samples, so a reader may sum equal ones. */
    bool skips_times;
    /* The caller wants events, so a reader of a profile that has them fills `source->trace`. */
    bool wants_events;
    /* The caller uses events only through trace_visit(), and no profile of them. A reader may leave
     * them in the file, whose damage then shows at the first visit. */
    bool visits_events;
    /* What the caller will select, so that a reader may skip the rest; null for all. */
    const struct selection *selection;
    struct symbolize_options symbolize;
    struct diagnostics *diagnostics;
};

/* The start of an input, for detection. */
struct probe {
    struct slice bytes;
    struct slice text; /* the same as clean text; its last line may be cut */
    struct input *input;
    struct json_outline outline;
};

/* Whether the input is a JSON document with a key at `path`, as far as it was looked at. */
static inline bool probe_has(const struct probe *probe, const char *path)
{
    return json_outline_has(&probe->outline, path);
}

/* The first line of `*text` that is not blank, trimmed; empty when there is none. */
struct slice take_filled_line(struct slice *text);

/* What a second pass over an artifact's JSON lines will find. */
struct row_stream {
    uint64_t row_count;
    size_t buffer_bytes;
    bool has_invalid_lines;
};

struct reading {
    struct input *input; /* not empty; null for a format that is a directory */
    const struct read_options *options;
    struct run *run;       /* its arena owns what the reader leaves behind */
    struct source *source; /* to be filled; a container of many may add further sources */
    struct arena *scratch; /* freed when the reader returns */
    const char *row_kind;  /* the `kind` of rows that are copied from this artifact, or null */
    bool is_log;           /* prose between its JSON lines is no damage */
    bool keeps_input;      /* set by a reader whose source goes on reading `input` */
    struct row_stream stream;
    struct read_ahead *ahead; /* for reading_lines(); may be null */
};

/* The input's lines, with damage going to the source. */
void reading_lines(struct reading *reading, struct lines *lines);
/* The same, with a digest of each block. `digester` may be null. */
void reading_digested_lines(struct reading *reading, struct lines *lines,
                            digest_function *digester);
/* Gives the source an empty profile. */
enum status reading_new_profile(struct reading *reading, struct profile **profile);
/* Adds a caveat to the source, with its path in front. */
enum status reading_caveat(struct reading *reading, bool is_warning, const char *format, ...)
    PRINTF_LIKE(3);
/* Puts the file and line before the latest failure's cause, unless `status` is STATUS_OK. */
enum status reading_locate(const struct reading *reading, uint64_t line, enum status status);
