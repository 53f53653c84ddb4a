/* What `diff` found, from `writing->diff`. */
#pragma once

#include "analyze/diff.h"
#include "codec/json_write.h"
#include "write/writer.h"

enum status diff_write_text(struct writing *writing);
enum status diff_write_json(struct writing *writing);
enum status diff_write_markdown(struct writing *writing);

enum status diff_write_tables(struct writing *writing, bool is_markdown);

/* Has `write` write as many of its `row_count` rows as a pull request's comment takes. */
enum status markdown_write_fitted(struct writing *writing,
                                  enum status (*write)(struct writing *, uint32_t row_limit),
                                  uint32_t row_count);
/* Says how many rows were left out, if any. */
void markdown_put_omission(struct output *output, uint32_t row_count);

/* Parts that `check` shows too. A `limit` of 0 shows all. */
enum status functions_write(struct writing *writing, const struct profile_diff *diff,
                            uint64_t limit, bool is_markdown);
void functions_put_json(struct json_writer *json, const struct profile_diff *diff,
                        const char *unit_key, uint64_t limit);
/* The members that say how a comparison was judged. */
void comparison_put_json(struct json_writer *json, const struct comparison *comparison);
/* "NAME", or "PACKAGE.NAME" with `shows_package`. */
enum status qualified_name(struct arena *arena, struct slice package, struct slice name,
                           bool shows_package, struct slice *text);
