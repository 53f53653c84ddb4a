/* The one table of formats. It drives detection, --from, --to, -o and `profctl formats`. */
#pragma once

#include "read/reader.h"
#include "write/writer.h"

/* What `ingest` writes for a file of the format. */
enum content {
    CONTENT_MODEL,     /* what the reader put in the model */
    CONTENT_ROWS,      /* its JSON lines, each in an envelope, and then the model */
    CONTENT_ENVELOPES, /* its lines, which are envelopes already */
};

struct format {
    const char *name;
    const char *summary;
    /* For output, separated by spaces. Input is never judged by its name. */
    const char *extensions;
    /* Null for a harness, and where only a fixed file name or --from selects the format. */
    bool (*detect)(const struct probe *probe);
    /* Instead of `detect`, for a format that is a directory. */
    bool (*detect_directory)(const char *path);
    enum status (*read)(struct reading *reading);
    enum status (*write)(struct writing *writing);
    enum content content;
    const char *row_kind; /* the `kind` of its copied rows, unless the file's name decides */
    bool is_fallback;     /* claims only an operand that no other format claims */
    bool needs_events;    /* its writer shows events, so readers keep them */
    bool needs_profile;   /* for writing */
    bool shows_one_type;  /* it is written from `writing->view`, as a report is */
    bool is_table;        /* it is written from `writing->table` or `writing->diff` */
};

extern const struct format formats[];
extern const size_t format_count;

/* The format that --from names. An unknown one is STATUS_USAGE. */
enum status format_find_reader(const char *name, const struct format **format);
/* By `name` when it is not null, else by the extension of `path`. */
enum status format_find_writer(const char *name, const char *path, const struct format **format);

/* Fills a probe of `input` from `scratch`. */
enum status probe_input(struct arena *scratch, struct input *input, struct probe *probe);
/* Each yields null when no format claims the input. */
enum status format_detect(const struct probe *probe, bool allows_fallback,
                          const struct format **format);
/* A harness's output may start anywhere in a text, so this may read the whole input. */
enum status format_detect_harness(const struct probe *probe, bool is_probe_enough,
                                  const struct format **format);
const struct format *format_detect_directory(const char *path);
