/* What an input is when no reader claims it, so that the refusal can name it and a way forward. */
#pragma once

#include "read/reader.h"

struct foreign_format {
    const char *name; /* completes "is ..." */
    const char *remedy;
};

/* False when the input looks like nothing known. One that `is_jsonl` can be foreign only as a
 * document on a single line. */
bool foreign_identify(const struct probe *probe, bool is_jsonl, struct foreign_format *found);
