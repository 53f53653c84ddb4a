/* The tables of a Firefox profile, as columns of numbers. Gecko writes a table as rows under a
 * schema, and the processed format, which samply writes too, as columns. Over the versions, tables
 * moved from each thread to the shared part, so either place may hold any of them. The file's
 * scratch arena owns the columns, and text borrows from the document. */
#pragma once

#include "read/json_file.h"

enum firefox_column {
    STACK_PREFIX,
    STACK_PREFIX_OFFSET,
    STACK_FRAME,
    FRAME_FUNCTION,
    FRAME_TEXT, /* Gecko has no table of functions, but a text for each frame */
    FRAME_LINE,
    FRAME_ADDRESS,
    FRAME_LIBRARY,
    FUNCTION_NAME,
    FUNCTION_FILE,
    FUNCTION_SOURCE,
    FUNCTION_LINE,
    FUNCTION_RESOURCE,
    RESOURCE_LIBRARY,
    SOURCE_FILE,
    SAMPLE_STACK,
    /* These hold millionths of what the file says; the others, indices with -1 for none. */
    SAMPLE_TIME,
    SAMPLE_TIME_DELTA,
    SAMPLE_WEIGHT,
    SAMPLE_CPU,
    FIREFOX_COLUMN_COUNT,
};

typedef ARRAY(int64_t) firefox_cells;

/* A thread, or the part that threads share. */
struct firefox_tables {
    const char *position; /* in the text */
    firefox_cells columns[FIREFOX_COLUMN_COUNT];
    ARRAY(struct json) strings;
    struct json libraries, name, process_id, thread_id, weight_type;
    bool has_allocations;
};

/* Reads the object that `reader` is at. */
enum status firefox_read_tables(struct json_file *file, struct json_reader *reader,
                                struct firefox_tables *tables);
