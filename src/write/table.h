/* The top table as text and as JSON. `row_limit` 0 shows every row. */
#pragma once

#include "analyze/table.h"
#include "io/output.h"

void table_write_text(struct output *output, const struct table *table, uint64_t row_limit);
void table_write_json(struct output *output, const struct table *table, uint64_t row_limit);
