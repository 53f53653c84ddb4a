/* The one file of a store that changes. It lists the blocks that count, so replacing it is what
 * makes an addition or a compaction happen. */
#pragma once

#include "store/block.h"

#define MANIFEST_NAME "profctl-store"
#define LOCK_NAME "lock"
#define BLOCK_SUFFIX ".block"

struct manifest {
    uint64_t identity; /* random: tells this store's exports from another's */
    uint64_t next_number;
    uint64_t expired_ns;          /* the time of the latest entry that has expired; 0 for none */
    ARRAY(struct listing) blocks; /* oldest first */
    bool is_newer;                /* it failed to read for its version, not for damage */
};

bool store_detect(const char *directory);
enum status manifest_read(struct arena *arena, const char *directory, struct manifest *manifest);
enum status manifest_write(struct arena *arena, const char *directory,
                           const struct manifest *manifest);

enum status block_path(struct arena *arena, const char *directory, uint64_t number,
                       const char **path);
/* False when `name` is not a block's. */
bool block_number(struct slice name, uint64_t *number);
/* Puts a file in place whole, and returns once it and its name are on the disk. */
enum status store_put_file(const char *directory, const char *path, struct slice bytes);
