/* What a store holds, as its manifests say. A manifest is named after its contents, like a block,
 * so putting a new one in place is what makes a change happen, and the files of two stores can lie
 * in one directory: the store is then their union. Everything here lives in the caller's arena. */
#pragma once

#include "store/block.h"

/* Says that a directory is a store, and of which version. In version 1 it was the manifest. */
#define MARKER_NAME "profctl-store"
#define LOCK_NAME "lock"
#define BLOCK_SUFFIX ".block"
#define MANIFEST_SUFFIX ".manifest"

/* A run that is gone, and that no merge brings back. */
struct tombstone {
    uint64_t id;
    int64_t time_ns;
    bool is_expired; /* then only up to that time, and `db merge` does not pass it on */
};

typedef ARRAY(struct listing) listing_array;

struct manifest {
    uint64_t version;
    uint64_t identity;    /* random: tells this store's exports from another's */
    uint64_t expired_ns;  /* the time of the latest entry that has expired; 0 for none */
    listing_array blocks; /* oldest first */
    ARRAY(struct tombstone) tombstones;
    text_array paths;     /* of the manifests that were read */
    uint64_t fingerprint; /* changes whenever the store does */
    bool is_union;        /* of several listings, so a run may be there twice, or be gone */
    bool is_damaged; /* it failed for that, not for its version or a file that would not open */
};

bool store_detect(const char *directory);
/* After a failure, `manifest` holds what could be read. */
enum status manifest_read(struct arena *arena, const char *directory, struct manifest *manifest);
/* Puts the manifest in place, and then removes those that it was read from. */
enum status manifest_write(struct arena *arena, const char *directory, struct manifest *manifest);
/* Lists every block file that is there, in place of those that the manifest names. */
enum status manifest_list_files(struct arena *arena, const char *directory,
                                struct manifest *manifest);

enum status block_path(struct arena *arena, const char *directory, struct listing listing,
                       const char **path);
/* False when `name` is not a block's. */
bool block_name_parse(struct slice name, struct listing *listing);
bool is_manifest_name(struct slice name);
/* Puts a file in place whole, and returns once it and its name are on the disk. */
enum status store_put_file(const char *directory, const char *path, struct slice bytes);
/* 64 random bits. */
uint64_t store_random(void);
