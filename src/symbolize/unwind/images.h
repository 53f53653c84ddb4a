/* The binaries that a profile's mappings name, each opened once, and the frame rules in them. */
#pragma once

#include "base/map.h"
#include "symbolize/binary.h"
#include "symbolize/unwind/step.h"

struct image;

/* Set `arena` and `options`, and zero the rest. It must not move once it is used. */
struct images {
    struct arena *arena;
    struct symbolize_options options; /* without diagnostics, or symbolization would repeat them */
    ARRAY(struct image *) opened;
    struct map by_identity;
};

void images_deinit(struct images *images);

/* Yields null for code without frame information, and for a binary that is missing or was rebuilt,
 * which symbolization reports. */
enum status images_find_rule(struct images *images, struct profile *profile,
                             const struct location *location, const struct frame_rule **rule);
/* The machine code of the location's function, from its start up to the location. Empty where there
 * is no rule. It lasts until images_deinit(). */
enum status images_find_code(struct images *images, struct profile *profile,
                             const struct location *location, struct slice *code);
/* The ELF file that holds the location, or null, and the linked address of its instruction. */
enum status images_find_binary(struct images *images, const struct profile *profile,
                               const struct location *location, struct binary **binary,
                               uint64_t *address);
