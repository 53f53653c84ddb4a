/* The stacks behind a failed bound on the heap. */
#pragma once

#include "analyze/holders.h"
#include "codec/json_write.h"

/* Indented lines, to follow the line of the check. Nothing for null. */
enum status holders_write_text(struct output *output, struct arena *scratch,
                               const struct holders *holders);
/* The member "stacks". Nothing for null. */
void holders_put_json(struct json_writer *json, const struct holders *holders);
