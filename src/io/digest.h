/* What is found out about a block of text before its lines are read, on whichever thread is free.
 *
 * A reader that only sums its lines can give a digester, which sums the block's lines from the
 * first whole one up to any that needs a closer look. The reader later takes those sums in their
 * turn, in place of the lines. So a file is parsed on two cores, with the result of reading it in
 * order. */
#pragma once

#include <stddef.h>

#include "base/slice.h"

/* What a block holds that its lines must be searched for. */
struct text_marks {
    bool has_specials; /* an escape or a zero byte */
    bool has_returns;
};

struct text_marks text_marks_of(const char *text, size_t length);

struct digest {
    const char *start, *end; /* the lines that it stands for, each with its line feed */
    uint64_t line_count;
    const char *block_end;
    _Alignas(max_align_t) char sums[96]; /* the digester's own */
};

/* Takes only lines that are valid JSON. It may touch nothing but the digest and its block. */
typedef void digest_function(struct digest *digest);

/* For a digester: the line after those taken. False when the block has no more whole lines. */
static inline bool digest_peek(const struct digest *digest, struct slice *line)
{
    const char *end = memchr(digest->end, '\n', (size_t)(digest->block_end - digest->end));
    *line = slice_between(digest->end, end ? end : digest->end);
    return end != NULL;
}

static inline void digest_take(struct digest *digest, struct slice line)
{
    digest->end = line.data + line.length + 1;
    digest->line_count++;
}

/* `digester` may be null. The digest's `start` is null when it has no lines. */
struct text_marks examine_block(struct slice block, digest_function *digester,
                                struct digest *digest);
