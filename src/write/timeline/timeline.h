/* What the page's timeline needs besides the samples: the heap's size, and from a trace the
 * processes and the times that each thread was off the CPU. See html/flame.d.ts. */
#pragma once

#include "codec/json_write.h"
#include "write/writer.h"

extern const char timeline_css[], timeline_js[], timeline_lanes_js[], timeline_rows_js[];

/* Adds "timeline" to an open object. Its times count from `start_ns` on the profile's clock. */
enum status timeline_put(const struct writing *writing, int64_t start_ns, struct arena *arena,
                         struct json_writer *json);
