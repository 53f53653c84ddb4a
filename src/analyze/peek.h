/* The callers and callees of chosen functions. */
#pragma once

#include "analyze/table.h"
#include "base/regex.h"

/* A stack counts once toward a call, however often it makes it. Calls to self are left out. */
struct neighbor {
    const struct entity *entity;
    int64_t value;
};

typedef ARRAY(struct neighbor) neighbor_array;

struct peeked {
    const struct table_row *row;
    neighbor_array callers, callees; /* largest first */
};

typedef ARRAY(struct peeked) peeked_array;

/* For each row of the top table whose name matches, in the table's order. */
enum status peek_build(peeked_array *functions, struct arena *arena, const struct profile *profile,
                       const struct table_options *options, struct regex *regex);
