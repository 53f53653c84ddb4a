/* What a profile's page holds besides samples: how it was recorded and filtered.
 */
#pragma once

#include "codec/json_write.h"
#include "write/writer.h"

/* Adds "time", "duration", "filters", "warningCount" and "commands" to an open object. */
enum status about_put(const struct writing *writing, struct arena *arena, struct json_writer *json);

/* The page counts time as --since does: from the start of the sources that have times. This finds
 * it on the merged profile's clock. If they started apart it is the earliest, and yields false. */
bool about_find_start(const struct writing *writing, int64_t *start_ns);
