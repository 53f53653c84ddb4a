/* Reads and examines the blocks of a large file on a second thread, ahead of the one that parses
 * them. When that one would have to wait, it takes on a later block itself. */
#pragma once

#include "base/background.h"
#include "io/digest.h"
#include "io/input.h"

enum {
    AHEAD_BLOCK_BYTES = 256 * 1024,
    /* Free before each block, for the end of the one before. */
    AHEAD_ROOM_BYTES = 32 * 1024,
    AHEAD_BLOCK_COUNT = 8,
    /* A smaller file is read before a thread has paid for itself. */
    AHEAD_MIN_BYTES = 4 * 1024 * 1024,
};

struct ahead_block {
    char *data;
    size_t length;
    struct text_marks marks;
    struct digest digest;
    enum status status;
    char message[MESSAGE_BYTES];
    _Atomic bool is_ready;
};

/* A zeroed value has not started. It serves one pass, and must be closed before its input. */
struct read_ahead {
    struct input *input;
    digest_function *digester;
    struct background thread;
    struct arena arena;
    struct ahead_block blocks[AHEAD_BLOCK_COUNT];
    _Atomic uint64_t begun_count; /* of blocks, by either thread */
    uint64_t taken_count;
};

/* False when it would not pay, or there is no room for it. `digester` may be null. */
bool read_ahead_start(struct read_ahead *ahead, struct input *input, digest_function *digester);
/* The next block, which must exist. The one before stays valid until read_ahead_advance(). */
enum status read_ahead_take(struct read_ahead *ahead, const struct ahead_block **taken);
void read_ahead_advance(struct read_ahead *ahead);
void read_ahead_close(struct read_ahead *ahead);
