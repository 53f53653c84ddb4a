/* The paths of the keys near the top of a JSON document, such as "shared.frames" or "[].ph". They
 * tell its format whatever the order of its keys, and whatever its strings hold. The text is fed in
 * pieces, may be cut anywhere, and is not validated. The arena owns the paths. */
#pragma once

#include "base/index.h"

enum {
    OUTLINE_DEPTH_MAX = 4,
    OUTLINE_PATH_BYTES = 96,
};

/* A zeroed value is before the document's first byte. */
struct json_outline {
    struct strings paths;
    bool is_done; /* the first value ended, or the text is no JSON document */
    bool is_in_string, is_escaped, is_in_key, expects_key;
    uint64_t depth;
    char openers[OUTLINE_DEPTH_MAX + 1];
    size_t starts[OUTLINE_DEPTH_MAX + 1]; /* the length of the path to each open container */
    char path[OUTLINE_PATH_BYTES];
    size_t length;
};

enum status json_outline_add(struct arena *arena, struct json_outline *outline, struct slice text);
bool json_outline_has(const struct json_outline *outline, const char *path);
