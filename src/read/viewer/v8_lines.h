/* The lines of one node of V8's tree, from its `positionTicks`. The file says how many of a node's
 * samples were on each line, but not which. So they are dealt out in those proportions, evenly over
 * time. The file's scratch arena owns the shares. */
#pragma once

#include "read/json_file.h"

struct line_share {
    uint64_t ticks_before; /* of the node's earlier lines */
    uint32_t location;
    uint32_t stack; /* that ends in it; 0 until the node is known to have samples */
};

/* A zeroed value has no lines. */
struct v8_lines {
    ARRAY(struct line_share) shares;
    uint64_t ticks;                      /* of all its shares */
    uint64_t sample_count, stride, turn; /* for dealing its samples out to them */
};

/* Hits that have no line stay at `location`, the function's own. */
enum status v8_lines_read(struct json_file *file, struct json position_ticks, uint32_t location,
                          int64_t hits, struct v8_lines *lines);
/* The share of the next of `sample_count` samples. There must be ticks. */
struct line_share *v8_lines_deal(struct v8_lines *lines);
