/* The text layer under every text reader. Lines come without their line end, byte order mark, ANSI
 * escapes and CI timestamp, and borrow from a buffer that holds the longest one. A lone carriage
 * return ends a line too, so a row that follows a progress display is found. A line that holds a
 * zero byte is reported and left out. */
#pragma once

#include "base/hash.h"
#include "io/read_ahead.h"

enum {
    LINE_MAX_BYTES = 256 * 1024 * 1024,
    LINES_BLOCK_BYTES = 128 * 1024,
};

struct line {
    struct slice text;  /* valid until the next line is read */
    uint64_t number;    /* from 1 */
    bool is_unfinished; /* the file ended before a line end: the line may be cut */
};

struct lines {
    struct input *input;
    struct damage *damage; /* null keeps quiet */
    struct arena *arena;   /* null when the buffer is the caller's, and fixed */
    char *buffer;
    size_t capacity_bytes;
    char *at;
    char *end;
    uint64_t offset; /* in the input, of `end` */
    uint64_t number;
    struct read_ahead *ahead;  /* may be set before the first line, once it has started */
    digest_function *digester; /* may be set before the first line */
    struct digest digest;      /* of the latest block */
    struct text_marks marks;   /* of what is between `at` and `end` */
    bool has_line_feed;        /* in the input's first `searched_bytes` */
    uint64_t searched_bytes;
    enum status status;
    struct hasher hasher;
};

/* The buffer grows in `arena` to hold the longest line. */
void lines_init(struct lines *lines, struct input *input, struct arena *arena,
                struct damage *damage);
/* For a second pass that allocates nothing, in a buffer that the first pass measured. */
void lines_init_fixed(struct lines *lines, struct input *input, char *buffer, size_t buffer_bytes);
/* How large that buffer must be, once the first pass is over. */
static inline size_t lines_needed_bytes(const struct lines *lines)
{
    return MAX(lines->capacity_bytes,
               lines->ahead ? (size_t)AHEAD_ROOM_BYTES + AHEAD_BLOCK_BYTES : 0);
}

/* What stopped the lines: STATUS_OK at the end of the input. Every reader must return it. */
static inline enum status lines_finish(const struct lines *lines)
{
    return lines->status;
}

bool lines_next_general(struct lines *lines, struct line *line);

/* False at the end, and on a failure. */
static inline bool lines_next(struct lines *lines, struct line *line)
{
    char *start = lines->at;
    /* What starts with a brace has no mark or timestamp before it. */
    if (start == lines->end || *start != '{' || lines->marks.has_specials ||
        lines->marks.has_returns)
        return lines_next_general(lines, line);
    char *end = memchr(start, '\n', (size_t)(lines->end - start));
    if (!end)
        return lines_next_general(lines, line);
    lines->at = end + 1;
    *line = (struct line){slice_between(start, end), ++lines->number, false};
    return true;
}

/* Whether the next lines are those of `lines->digest`. */
static inline bool lines_have_digest(const struct lines *lines)
{
    return lines->at == lines->digest.start;
}

/* Passes them, once the reader has taken their sums. It may read them one by one instead. */
static inline void lines_skip_digest(struct lines *lines)
{
    lines->at += lines->digest.end - lines->digest.start;
    lines->number += lines->digest.line_count;
}

/* Cleans, in place, a line that was read some other way. */
struct slice line_clean(char *text, size_t length);

/* The whole input as clean text, for documents. Line numbers are kept: "\n" ends each line that
 * was finished, and a line left out is empty. */
enum status text_load(struct arena *arena, struct input *input, struct damage *damage,
                      struct slice *text);
/* The same for a file that is named, such as a configuration. Any damage is a failure. */
enum status text_load_file(struct arena *arena, const char *path, struct slice *text);
/* The number of the line of `text` that holds `position`. */
uint64_t text_line_number(struct slice text, const char *position);
