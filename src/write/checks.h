/* The verdicts of `check` and `compare`, from `writing->checks`. */
#pragma once

#include "analyze/check.h"
#include "write/writer.h"

enum status checks_write_text(struct writing *writing);
enum status checks_write_json(struct writing *writing);
/* Also writes `writing->diff`. */
enum status markdown_write(struct writing *writing);
enum status junit_write(struct writing *writing);

/* Parts that the forms share. */
bool checks_span_packages(const struct check_results *results);
void checks_put_summary(struct output *output, const struct check_results *results);
enum status checks_write_growth(struct writing *writing, bool is_markdown);
/* The lines of the stacks behind a failed check; empty when it has none. */
enum status checks_stacks_text(struct writing *writing, const struct check *check,
                               struct slice *text);
