/* The JSON documents of harnesses. Each has one list of results, whose items are read as they
 * close. So a cut document keeps its whole items, and the program's own output between two items
 * does no harm. Keys may come in any order, so every document is followed to its end.
 * document_lines.c finds the text that belongs to a document, and document.c reads it. */
#pragma once

#include "read/harness/scan.h"

enum {
    HEAD_BYTES = 3
};

/* A member that fits one of the plain shapes, and waits for the rest of the document. */
struct held_member {
    struct json key, value;
    uint64_t line;
};

struct document {
    bool is_open;
    bool is_settled;    /* it starts as JSON with keys does */
    bool is_recognized; /* it is known to be a harness's */
    bool is_indented;
    bool is_in_list;
    bool expects_key;
    bool may_be_bencher;
    char opener;
    uint32_t depth;
    uint64_t first_line, item_line, line_count;
    uint64_t stray_count; /* its lines that would be parse errors in any other text */
    uint64_t miss_count, first_miss_line;
    char head[HEAD_BYTES];
    size_t head_length;
    struct output key; /* the top-level key in force, with its quotes */
    struct output item;
    ARRAY(struct held_member) held;
    struct slice rest; /* what follows its end on the line being read */
};

static inline uint32_t item_depth(const struct document *document)
{
    return document->opener == '[' ? 1 : 2;
}

/* Makes `scan->document` a new one, which starts with the bracket `opener`. */
enum status document_open(struct harness_scan *scan, char opener);
/* Takes its next text. What follows its end is left in `rest`. */
enum status document_consume(struct harness_scan *scan, struct document *document,
                             struct slice text);
/* Adds the members that were held back, and reports its damage. */
enum status document_close(struct harness_scan *scan, struct document *document);
