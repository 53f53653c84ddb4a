/* What a recorded program printed: stdout.txt or stderr.txt beside a record.jsonl. A program may
 * print anything, so nothing in these files is a fault of the run. */
#pragma once

#include "base/arena.h"

enum {
    PRINTED_LINES_MAX = 20 * 1000 * 1000
};

enum printed_kind {
    PRINTED_NOT, /* some other file */
    PRINTED_TEXT,
    PRINTED_BINARY,  /* it may still hold lines with results */
    PRINTED_ARCHIVE, /* compressed, and too large for a log */
    PRINTED_ENDLESS, /* more lines than that limit */
};

enum status printed_classify(struct arena *scratch, const char *path, enum printed_kind *kind);
