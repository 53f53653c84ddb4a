/* Picks the wanted members out of JSON lines, and validates the rest.
 *
 * A file's lines differ in their values, but hardly in the text between those: `{"kind": `, then
 * `, "len": `, then `}`. Each such joint is learned from the general scanner, with the joints that
 * came after it, and is from then on passed in one comparison. So any spacing, order and choice of
 * keys is as fast as any other. A line with anything new or wrong goes to the general scanner. */
#pragma once

#include "base/vector.h"
#include "codec/json.h"

enum {
    JSON_JOINTS_MAX = 64,
    JSON_JOINT_MAX_BYTES = 96,
};

struct json_joint {
    char text[JSON_JOINT_MAX_BYTES];
    uint32_t mask; /* a bit for each of its first 16 bytes */
    uint8_t length;
    uint8_t slot; /* of the value after it */
    bool is_first, is_last;
    struct json_joint *next[2]; /* the likeliest to follow; null at first */
};

/* What was learned of one file's lines. A zeroed value knows nothing. It allocates nothing, and
 * must not move. */
struct json_layout {
    /* Set before each line: how far the memory that holds the line may be read. */
    const char *readable_end;
    /* May be set: whether `array`, which ends at its first ']', is one that the caller has been
     * given before in a wanted member. It is then not validated again. */
    bool (*knows_array)(void *context, struct slice array);
    void *context;

    struct json_joint start, joints[JSON_JOINTS_MAX];
    unsigned joint_count;
};

/* Where a key's value goes: a position in the slots, or 0 when it is not wanted. */
typedef unsigned json_slot_of(struct json key);

struct json_picked {
    unsigned types; /* a bit for the type of each member, wanted or not */
    struct json_error error;
};

/* False unless `text` is one valid object. Of equal keys the last counts, and a slot without a key
 * is left as it was. `layout` may be null, and
 * must always be used with the same `slot_of`. */
bool json_pick(struct json_layout *layout, json_slot_of *slot_of, struct slice text,
               struct json *slots, struct json_picked *picked);
