/* What shows that two profiles are one recording: equal bytes, a declared origin, the same clock,
 * or equal values function by function. Equal totals alone show nothing. */
#pragma once

#include "run/repeats.h"

/* What is compared of a source with a profile. Its tables live in a scratch arena. */
struct summary {
    struct source *source;
    uint64_t *totals;        /* by sample type; they wrap around */
    uint64_t values_hash;    /* of every stack and label with its values, in any order */
    uint64_t dump_key;       /* the same for gperftools' numbered dumps of one process; else 0 */
    double whole_share;      /* of its value, what has a named leaf and its callers */
    struct summary *counted; /* what it repeats, once that is known */
};

struct relation {
    const char *evidence; /* that they are one recording, or null */
    bool is_doubtful;
};

enum status summarize(struct arena *scratch, struct source *source, struct summary *summary);
enum status relate(const struct summary *a, const struct summary *b, struct relation *relation);

static inline bool is_format(const struct source *source, const char *name)
{
    return strcmp(source->format, name) == 0;
}
