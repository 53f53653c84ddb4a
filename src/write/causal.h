/* `report` on Coz's experiments. A `row_limit` of 0 shows all. */
#pragma once

#include "analyze/causal.h"
#include "io/output.h"

enum status causal_write_text(struct output *output, const struct causal_profile *profile,
                              uint64_t row_limit);
enum status causal_write_json(struct output *output, const struct causal_profile *profile,
                              uint64_t row_limit);
