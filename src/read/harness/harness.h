/* Finds the output of benchmark harnesses in any text. One scan looks for all of them, line by
 * line, since several may share a log. Memory follows the results, not the log. */
#pragma once

#include "read/reader.h"

struct harness_scan;

/* With `rejects_strays`, a line that was held as the start of a harness's document, and was not,
 * becomes a parse error. */
enum status harness_scan_begin(struct reading *reading, bool rejects_strays,
                               struct harness_scan **scan);
/* `hints` is null unless the line is one valid JSON object; then it is what row_scan() found. */
enum status harness_scan_line(struct harness_scan *scan, struct line line, const unsigned *hints,
                              bool *is_claimed);
/* Outside a document, rows without hints may be kept from the scan. */
bool harness_scan_is_in_document(const struct harness_scan *scan);
/* Must follow harness_scan_begin() always. Returns `status` unless that is STATUS_OK. */
enum status harness_scan_end(struct harness_scan *scan, enum status status);

/* The name of the first harness format in `input`, or null. */
enum status harness_identify(struct input *input, const char **format);
/* The reader of every harness format that is a text. */
enum status harness_read(struct reading *reading);

bool criterion_detect(const char *path);
enum status criterion_read(struct reading *reading);
