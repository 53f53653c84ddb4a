/* Flame graphs: a picture, and a page to explore. With `writing->base_profile` both are coloured by
 * change. */
#pragma once

#include "analyze/tree.h"
#include "write/writer.h"

enum status svg_write(struct writing *writing);
enum status html_write(struct writing *writing);

/* What both draw. */
struct flame {
    /* With a baseline, the sample types from `type_count` on are the baseline's. */
    const struct profile *profile;
    bool has_base;
    uint32_t type_count;
    uint32_t sample_type; /* the position of the one to show first */
    struct naming_options naming;
};

/* Settles what is drawn. A comparison is drawn from `paired`, which the caller zeroes and frees. */
enum status flame_build(struct writing *writing, struct profile *paired, struct flame *flame);

/* The name of the one source, of both sides, or else of the workload. */
enum status flame_title(const struct writing *writing, struct slice *title);
