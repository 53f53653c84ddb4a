/* Reads and hashes a large file on a second thread, a few blocks ahead of the one that parses it.
 */
#pragma once

#include "base/background.h"
#include "base/hash.h"
#include "io/input.h"

enum {
    AHEAD_BLOCK_BYTES = 256 * 1024,
    /* Free before each block, for the end of the one before. */
    AHEAD_ROOM_BYTES = 32 * 1024,
    AHEAD_BLOCK_COUNT = 4,
    /* A smaller file is read before a thread has paid for itself. */
    AHEAD_MIN_BYTES = 4 * 1024 * 1024,
};

/* What a block of text holds that its lines must be searched for. */
struct text_marks {
    bool has_specials; /* an escape or a zero byte */
    bool has_returns;
};

struct text_marks text_marks_of(const char *text, size_t length);

struct ahead_block {
    char *data;
    size_t length;
    struct text_marks marks;
    enum status status;
};

/* A zeroed value has not started. It serves one pass, and must be closed before its input. */
struct read_ahead {
    struct input *input;
    struct background thread;
    struct arena arena;
    struct ahead_block blocks[AHEAD_BLOCK_COUNT];
    struct hasher hasher; /* the caller's to read after the last block */
    char message[MESSAGE_BYTES];
};

/* False when it would not pay, or there is no room for it. */
bool read_ahead_start(struct read_ahead *ahead, struct input *input);
/* The next block, which must exist. The one before stays valid until read_ahead_advance(). */
enum status read_ahead_take(struct read_ahead *ahead, const struct ahead_block **block);
void read_ahead_advance(struct read_ahead *ahead);
void read_ahead_close(struct read_ahead *ahead);
