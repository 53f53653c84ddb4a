/* A block: an immutable file of checksummed sections, an index of them, and a footer. */
#pragma once

#include <stdatomic.h>

#include "store/entry.h"

enum {
    /* Rises when an older reader would misread a store. */
    STORE_VERSION = 2,
    /* Rises when optional columns or sections are added. An older profctl reads such a block, but
     * does not rewrite it, which would drop them. */
    STORE_REVISION = 0,
};

/* These numbers are stored. */
enum section_kind {
    SECTION_ENTRIES = 1,
    SECTION_BENCHMARKS = 2, /* only in version 1 */
    SECTION_STRINGS = 3,
    SECTION_FUNCTIONS = 4,
    SECTION_FRAMES = 5,
    SECTION_LOCATIONS = 6,
    SECTION_MAPPINGS = 7,
    SECTION_LABELS = 8,
    SECTION_STACKS = 9,
    SECTION_SAMPLES = 10,
    SECTION_SERIES = 11,
    SECTION_MEDIANS = 12,
    SECTION_TIMINGS = 13,
    SECTION_KIND_END,
};

const char *section_kind_name(uint32_t kind);

/* Partitions and chunks count from 1; 0 stands for the whole block, or the whole partition. */
struct section_key {
    uint32_t kind;
    uint32_t partition;
    uint32_t chunk;
};

struct section {
    struct section_key key;
    uint64_t rows;
    uint64_t offset;
    uint64_t size_bytes;
    uint64_t checksum;
};

typedef ARRAY(struct section) section_array;

struct block_writer {
    struct arena *arena;
    struct output bytes;
    section_array sections;
    uint32_t version;
};

void block_writer_init(struct block_writer *writer, struct arena *arena);
enum status block_put_section(struct block_writer *writer, struct section_key key,
                              struct columns_out *out);
/* Adds the index and the footer. `*bytes` lives in the writer's arena. */
enum status block_finish(struct block_writer *writer, struct slice *bytes);

/* What the manifest says of a block. */
struct listing {
    uint64_t number;    /* the hash of its bytes, unless it is numbered */
    uint64_t additions; /* how many `db add`s it stands for; 0 when that is not known */
    uint64_t size_bytes;
    bool is_numbered; /* named by a counter, as in version 1 */
};

struct block {
    struct listing listing;
    const char *path;
    int descriptor;             /* -1 when the file is missing */
    bool is_newer;              /* it failed to load for its version, not for damage */
    bool is_foreign;            /* it lies in a store that is being merged in */
    atomic_bool has_read_error; /* the system failed a read, which says nothing of its bytes */
    uint32_t version, revision;
    struct arena arena;
    section_array sections;
    entry_array entries; /* by time */
};

/* Reads the footer, the index and the entries. Here and below, STATUS_INPUT is damage
 * unless block_may_be_sound(). */
enum status block_load(struct block *block);
void block_close(struct block *block);

static inline bool block_may_be_sound(const struct block *block)
{
    return block->is_newer || block->has_read_error;
}

/* Reads a section's bytes and checks their checksum. Several threads may read one block. */
enum status block_read_section(struct block *block, const struct section *section,
                               struct arena *arena, struct slice *packed);

/* The whole file, with every section's checksum checked. */
enum status block_read_whole(struct block *block, struct arena *arena, struct slice *bytes);

/* Reads the table's rows from `in`, and says which column is the last that it knows. */
typedef enum status table_decoder(struct columns_in *in, void *context, unsigned *last_column);

/* Unpacks a section into `arena` and decodes it. A failure names the block and the section. */
enum status block_decode(struct block *block, struct section_key key, struct arena *arena,
                         table_decoder *decode, void *context);
