/* Finds the frame rule for a location of a profile, in the binary that its mapping names. */
#pragma once

#include "base/map.h"
#include "symbolize/binary.h"
#include "symbolize/unwind/step.h"

struct image;

/* Set `arena` and `options`, and zero the rest. */
struct images {
    struct arena *arena;
    const struct symbolize_options *options;
    ARRAY(struct image *) opened;
    struct map by_identity;
};

void images_deinit(struct images *images);

/* Yields null for code without frame information, and for a binary that is missing or was rebuilt,
 * which symbolization reports. */
enum status images_find_rule(struct images *images, const struct profile *profile,
                             const struct location *location, const struct frame_rule **rule);
