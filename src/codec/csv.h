/* One record of separated values (RFC 4180), on one line, as programs write it and as spreadsheets
 * save it again. Column names match whatever their letter case and the blanks around them. */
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
/* A field without its blanks and outer quotes: enough for numbers and plain words. */
struct slice csv_bare(struct slice field);
/* A field's text. It borrows from the line unless there are doubled quotes to undo in `arena`. */
enum status csv_text(struct arena *arena, struct slice field, struct slice *text);
/* Whether the bare field is `word`, in any letter case, and with a blank for an underscore. */
bool csv_is(struct slice field, const char *word);

/* The separator of a header that has all of `columns`, in any order; else 0. The list ends in null,
 * and its first should be the rarest word. */
char csv_header_separator(struct slice line, const char *const *columns);
/* The position of the field called `name`, or the count of fields. */
size_t csv_column(const struct csv_record *header, const char *name);
/* The field in the column called `name`, as written; empty when there is none. */
struct slice csv_field(const struct csv_record *header, const struct csv_record *record,
                       const char *name);
/* The same, bare. */
struct slice csv_cell(const struct csv_record *header, const struct csv_record *record,
                      const char *name);
/* Splits a copy of `line`, so that the header outlives it. Unnamed last columns are dropped, and a
 * header that is too wide is empty. */
enum status csv_keep_header(struct arena *arena, struct slice line, char separator,
                            struct csv_record **header);

/* The decimal mark that a field proves, as "0,25", "1.5" and "1,234,567" do. It is 0 for "12" and
 * for what is no number, and '?' for "1,234" and "1.234". */
char csv_decimal_mark(struct slice field);
/* Rewrites a number that has the decimal `mark`, and perhaps grouped digits, as C writes it. Any
 * other field stays as it is. */
enum status csv_plain_number(struct arena *arena, char mark, struct slice *field);
