/* The verdicts of `check` as text and as JSON. */
#pragma once

#include "analyze/check.h"
#include "io/output.h"

void checks_write_text(struct output *output, const struct check_results *results);
void checks_write_json(struct output *output, const struct check_results *results);
