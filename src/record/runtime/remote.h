/* Reads another process's memory through a cache of small blocks. A walk along pointers would cost
 * a system call for each, so a visit starts by fetching, in one call, the blocks that the visit
 * before it used: two samples of one thread are much alike. */
#pragma once

#include <sys/types.h>

#include "base/slice.h"

enum {
    REMOTE_BLOCK_BYTES = 512,
    REMOTE_BLOCKS_MAX = 1000, /* one call takes no more than IOV_MAX */
};

/* A zeroed value is ready for remote_visit(). */
struct remote {
    pid_t pid;
    int error; /* an errno value, when this visit was refused */
    uint32_t count;
    uint64_t addresses[REMOTE_BLOCKS_MAX];
    bool is_used[REMOTE_BLOCKS_MAX];
    uint64_t known_address; /* of `known` */
    struct slice known;     /* bytes that the caller has already; a visit empties it */
    uint32_t latest;        /* the position of the block that was read last */
    uint16_t slots[2048];   /* by the hash of an address, a position plus one */
    char blocks[REMOTE_BLOCKS_MAX][REMOTE_BLOCK_BYTES];
};

/* Forgets what was read before. */
void remote_visit(struct remote *remote, pid_t pid);
/* `context` is a struct remote. False unless every byte could be read. */
bool remote_read(void *context, uint64_t address, void *buffer, size_t size_bytes);
/* Past the cache: compares what the process has at `address` now with `bytes`. Yields the distance
 * from the first byte that differs to after the last; SIZE_MAX when it cannot be read. */
size_t remote_changed_bytes(pid_t pid, uint64_t address, struct slice bytes);
