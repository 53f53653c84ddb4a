/* Decides what each location counts as: one row for its symbol, or a row for each of its frames.
 * The result lives in the caller's arena, and borrows names from the profile. */
#pragma once

#include <limits.h>

#include "model/profile.h"

enum grouping {
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_OBJECT,
    BY_ADDRESS,
    BY_DEFINITION, /* by function and file, inlined functions apart */
};

/* A zeroed value is the default. */
struct naming_options {
    enum grouping grouping;
    bool splits_inlines; /* --inline: a raw address counts as its frames, not as its symbol */
    bool joins_inlines;  /* --no-inline: every location counts as its physical function */
    /* Static functions of one name are separate rows, as in perf, unless this is set or the profile
     * holds two builds of one object, whose addresses cannot be compared. */
    bool joins_homonyms;
    bool shortens; /* --names short; functions whose names become equal are one row */
    /* All of an object's unnamed code is one row, as it is anyway among several builds of it. */
    bool joins_stripped;
    /* The other side of a comparison, or null. Its builds count among those of the profile. */
    const struct profile *counterpart;
    bool sums_modules;   /* --modules */
    bool splits_objects; /* even a name that the input gave is a row for each object */
};

static inline bool counts_as_symbol(const struct location *location,
                                    const struct naming_options *options)
{
    return options->joins_inlines ? location->symbol != 0
                                  : location_prefers_symbol(location) && !options->splits_inlines;
}

/* One row's identity. */
struct entity {
    struct slice name;  /* "?" when unresolved */
    struct slice label; /* for people: the name, "object+0x1a40" or "object:?" */
    /* The part of `label` that is a function's name, and may be shortened; else empty. */
    struct slice function;
    struct slice object;
    uint64_t symbol_address;
    uint64_t start; /* of a function that has no name, as linked; else 0 */
    bool is_unresolved;
    bool is_spread; /* over several objects, of which `object` is the first met */
    /* Where it was first met: an id in the profile's frames, or 0. */
    uint32_t frame;
};

struct naming {
    ARRAY(struct entity) entities; /* in order of first appearance */
    /* Location L stands for ids[first[L]] up to ids[first[L + 1]], innermost first; never none. */
    uint32_t *first;
    index_array ids;
    struct index index;
};

enum status naming_init(struct naming *naming, struct arena *arena, const struct profile *profile,
                        const struct naming_options *options);

/* What a profile's leaves count as without --inline. Rows of the two kinds do not line up. */
enum leaf_kind {
    LEAF_SYMBOL = 1,  /* a raw address, as its symbol */
    LEAF_INLINED = 2, /* an inlined function that the input names */
};

/* The kinds among the samples that have a value of `sample_type`. */
unsigned naming_leaf_kinds(const struct profile *profile, uint32_t sample_type);

struct stripped_label {
    char text[NAME_MAX + sizeof "+0x0123456789abcdef"];
};

/* "app+0x1a40" for a location in a function of which only the start is known; else empty. */
struct slice stripped_label(const struct profile *profile, const struct location *location,
                            struct stripped_label *storage);

/* A total order, by name first. */
int entity_compare(const struct entity *a, const struct entity *b);
