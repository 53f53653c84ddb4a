#include "io/digest.h"

static bool has_specials(struct slice text)
{
    return memchr(text.data, '\033', text.length) || memchr(text.data, '\0', text.length);
}

struct text_marks text_marks_of(const char *text, size_t length)
{
    return (struct text_marks){has_specials((struct slice){text, length}),
                               memchr(text, '\r', length)};
}

struct text_marks examine_block(struct slice block, digest_function *digester,
                                struct digest *digest)
{
    const char *end = block.data + block.length;
    const char *line_feed = digester ? memchr(block.data, '\n', block.length) : NULL;
    *digest = (struct digest){.block_end = end};
    /* To JSON a carriage return is a space, but here it may end a line. */
    if (!line_feed || memchr(block.data, '\r', block.length))
        return text_marks_of(block.data, block.length);
    digest->start = digest->end = line_feed + 1;
    digester(digest);
    /* Valid JSON holds no specials. */
    struct text_marks marks = {has_specials(slice_between(block.data, digest->start)) ||
                               has_specials(slice_between(digest->end, end))};
    digest->start = digest->line_count > 0 ? digest->start : NULL;
    return marks;
}
