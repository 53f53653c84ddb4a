/* Passes runs of entries that a walk has no use for. Most entries are variables, parameters and
 * types, with a one-byte code and at most two attributes whose size varies, so a small table gives
 * their length. */
#pragma once

#include "symbolize/dwarf/unit.h"

enum {
    SKIPPED_PARTS_MAX = 2
};

struct skip_plan {
    struct skip_step {
        uint8_t lead_bytes; /* with the code; 0 for an entry that is not skipped */
        int8_t opened_lists;
        struct {
            uint8_t kind; /* of an attribute whose size varies; 0 for none */
            uint8_t following_bytes;
        } parts[SKIPPED_PARTS_MAX];
        uint16_t padding;
    } steps[256]; /* by the first byte */
};

void skip_plan_init(struct skip_plan *plan);
/* Lets such entries be skipped, if they are simple enough. */
void skip_plan_add(struct skip_plan *plan, const struct unit *unit,
                   const struct abbreviation *abbreviation);
/* Stops before any other entry, before the end of a list when none of `*open_lists` is left, and
 * some way before the cursor's end. */
void skip_planned(const struct skip_plan *plan, struct cursor *cursor, uint32_t *open_lists);
