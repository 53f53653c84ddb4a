/* What `diff` found, from `writing->diff`. */
#pragma once

#include "analyze/diff.h"
#include "codec/json_write.h"
#include "write/writer.h"

enum status diff_write_text(struct writing *writing);
enum status diff_write_json(struct writing *writing);
enum status diff_write_markdown(struct writing *writing);

/* Parts that `check` shows too. A `limit` of 0 shows all. */
enum status functions_write(struct writing *writing, const struct profile_diff *diff,
                            uint64_t limit, bool is_markdown);
void functions_put_json(struct json_writer *json, const struct profile_diff *diff, uint64_t limit);
/* The members that say how a comparison was judged. */
void comparison_put_json(struct json_writer *json, const struct comparison *comparison);
/* "NAME", or "PACKAGE.NAME" with `shows_package`. */
enum status qualified_name(struct arena *arena, struct slice package, struct slice name,
                           bool shows_package, struct slice *text);
