/* "Did you mean": finds the known word closest to a mistyped one. */
#pragma once

#include "base/slice.h"

/* Set `word`, zero the rest, then offer each candidate. */
struct suggestion {
    struct slice word;
    const char *best; /* null until a candidate is close enough */
    size_t distance;
    char text[200];
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
/* "did you mean PREFIXBEST?", or `otherwise`. Lives as long as the suggestion. */
const char *suggestion_text(struct suggestion *suggestion, const char *prefix,
                            const char *otherwise);
