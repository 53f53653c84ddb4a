/* From the model to a file. */
#pragma once

#include "formats/table.h"

/* Runs the format's writer into `writing->output`; fails when it lacks what it needs. */
enum status format_write(const struct format *format, struct writing *writing);

/* Replaces `path` ("-" is standard output) whole or not at all. It supplies `writing`'s output and
 * scratch. With `is_strict`, any warning so far keeps the old file. */
enum status save_file(const struct format *format, struct writing writing, const char *path,
                      bool is_strict);
