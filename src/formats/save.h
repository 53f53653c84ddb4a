/* From a run, a profile or a verdict to a file in one of the formats. */
#pragma once

#include "formats/table.h"

/* Answers the query, if there is a run, and has the format's writer write to `writing.output`. */
enum status format_write(const struct format *format, struct writing writing);
/* The same into `path` ("-" is standard output), which is replaced whole or not at all. With
 * `is_strict`, any warning so far keeps the old file. */
enum status save_file(const struct format *format, struct writing writing, const char *path,
                      bool is_strict);
