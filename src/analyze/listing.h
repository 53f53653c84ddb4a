/* The source of chosen functions, with each line's values. */
#pragma once

#include "analyze/table.h"
#include "base/diagnostics.h"
#include "base/regex.h"
#include "symbolize/options.h"

#define SOURCE_REMEDY "give the one that was profiled under --source-dir DIR"

struct listed_line {
    uint64_t number; /* 0 when the line is unknown */
    int64_t flat, cum;
    struct slice text;
};

struct listed_function {
    struct slice name, file, object;
    int64_t flat, cum;
    uint64_t start_line;
    bool has_source;
    const char *doubt; /* why the source may not be the one that was compiled; or null */
    /* In order: the lines that have values, and when there is source, those around them. */
    ARRAY(struct listed_line) lines;
};

typedef ARRAY(struct listed_function) listing;

struct listing_options {
    struct regex *regex; /* searched in the names of functions, inlined ones included */
    uint64_t limit;      /* of functions; 0 for none */
    /* A file is looked for in each of these under every tail of its path, then where it was. */
    text_array source_directories;
    struct diagnostics *diagnostics;
    /* Finds the binaries, which tell whether a source is theirs. It needs no diagnostics. */
    struct symbolize_options symbolize;
};

/* Largest first. */
enum status listing_build(listing *functions, struct arena *arena, const struct profile *profile,
                          const struct table_options *view, const struct listing_options *options);
