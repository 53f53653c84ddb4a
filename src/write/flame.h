/* Flame graphs: a picture, and a page to explore. With `writing->base_profile` both are coloured by
 * change. */
#pragma once

#include "analyze/tree.h"
#include "codec/json_write.h"
#include "write/writer.h"

enum status svg_write(struct writing *writing);
enum status html_write(struct writing *writing);

/* What both draw. */
struct flame {
    /* With a baseline, the sample types from `type_count` on are the baseline's. */
    const struct profile *profile;
    bool has_base;
    uint32_t type_count;
    uint32_t sample_type;  /* the position of the one to show first */
    struct call_tree tree; /* ordered by name */
};

/* Builds the flame graph, and has `draw` write it to `context`. */
enum status flame_draw(struct writing *writing,
                       enum status (*draw)(struct writing *, const struct flame *, void *context),
                       void *context);

/* The name of the one source, or else of the workload. */
struct slice flame_title(const struct writing *writing);

/* The data of html/flame.js. */
enum status flame_put_json(struct writing *writing, struct json_writer *json);
