/* One record of separated values (RFC 4180), on one line. */
#pragma once

#include "base/arena.h"

enum {
    CSV_FIELDS_MAX = 256
};

/* Fields are as written, quotes included, and borrow from the line. */
struct csv_record {
    struct slice fields[CSV_FIELDS_MAX];
    size_t count;
};

/* False when there are too many fields. A quote that does not close at a field's end is text, since
 * some writers never quote. */
bool csv_split(struct slice line, char separator, struct csv_record *record);
/* For a writer that left separators inside a field: joins `extra` more fields to the one at `at`.
 */
void csv_join(struct csv_record *record, size_t at, size_t extra);
/* A field without its outer quotes: enough for numbers and plain words. */
struct slice csv_bare(struct slice field);
/* A field's text. It borrows from the line unless there are doubled quotes to undo in `arena`. */
enum status csv_text(struct arena *arena, struct slice field, struct slice *text);
/* The separator of a header whose first two columns are `first` and `second`, or 0. */
char csv_header_separator(struct slice line, const char *first, const char *second);
/* The position of the field called `name`, or the count of fields. */
size_t csv_column(const struct csv_record *header, const char *name);
/* The bare field in the column called `name`; empty when there is none. */
struct slice csv_cell(const struct csv_record *header, const struct csv_record *record,
                      const char *name);
/* Splits a copy of `line`, so that the header outlives it. A header that is too wide is empty. */
enum status csv_keep_header(struct arena *arena, struct slice line, char separator,
                            struct csv_record **header);
