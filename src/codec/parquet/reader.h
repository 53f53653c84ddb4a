/* Reads the Parquet that pyarrow, DuckDB and arrow-rs write: integers, strings and lists of them;
 * pages of both versions in the plain, dictionary, delta and byte stream encodings; Snappy, gzip
 * and zstd. Any other feature is refused by name. A failure's message holds the cause alone, and
 * `fault_offset` its place. */
#pragma once

#include "base/array.h"
#include "codec/parquet/deltas.h"
#include "codec/parquet/format.h"
#include "codec/parquet/parquet.h"
#include "codec/parquet/runs.h"
#include "io/input.h"

/* A column that holds values. One that is nested has the name of its outermost field. */
struct parquet_leaf {
    struct slice name;
    int64_t physical;
    bool is_unsigned;
    const char *refusal; /* the feature that keeps us from reading it, or null */
    uint32_t defined_level;
    uint32_t item_level; /* from this definition level on, a list has an item; 0 when no list */
};

struct parquet_chunk {
    struct slice name; /* of its outermost field */
    uint64_t offset;
    uint64_t size_bytes;
    uint64_t entry_count;
    int64_t codec;
    const char *refusal;
};

struct parquet_group {
    uint64_t row_count;
    struct parquet_chunk *chunks; /* one for each leaf */
};

struct parquet_file {
    struct input *input;
    ARRAY(struct parquet_leaf) leaves;
    ARRAY(struct parquet_group) groups;
    ARRAY(struct parquet_key) keys;
    struct slice created_by;
    uint64_t fault_offset;
    bool is_refused; /* the failure was a feature that we lack, not damage */
};

static inline size_t parquet_integer_bytes(const struct parquet_leaf *leaf)
{
    return leaf->physical == PHYSICAL_INT64 ? 8 : 4;
}

/* The value that an integer's stored bits stand for. */
static inline uint64_t parquet_widen(const struct parquet_leaf *leaf, uint64_t bits)
{
    if (leaf->physical == PHYSICAL_INT64)
        return bits;
    return leaf->is_unsigned ? (uint32_t)bits : (uint64_t)(int64_t)(int32_t)bits;
}

bool parquet_detect(struct slice first_bytes);
enum status parquet_open(struct parquet_file *file, struct arena *arena, struct input *input);
/* Null, or empty, when there is none. */
const struct parquet_leaf *parquet_find_leaf(const struct parquet_file *file, const char *name);
struct slice parquet_find_key(const struct parquet_file *file, const char *name);

/* A text, with a word that starts as 0 and is the caller's. Entries that have a text from the
 * dictionary share its word. */
struct parquet_word {
    struct slice text;
    uint32_t memo;
};

enum {
    PARQUET_BATCH_MAX = 512
};

/* Consecutive entries of a column. An entry is a value or the absence of one; a null or empty list
 * is one entry that is no item. Valid until the column's next batch. */
struct parquet_batch {
    uint32_t entry_count, value_count;
    uint16_t places[PARQUET_BATCH_MAX];   /* of each value among the entries, unless in a list */
    uint64_t integers[PARQUET_BATCH_MAX]; /* the values; signed ones are cast */
    struct parquet_word *words[PARQUET_BATCH_MAX]; /* or these */
    /* For a list, each entry's levels. Repetition 0 starts a row. */
    uint32_t repetitions[PARQUET_BATCH_MAX], definitions[PARQUET_BATCH_MAX];
    struct parquet_word loose_words[PARQUET_BATCH_MAX];
};

typedef ARRAY(char) parquet_buffer;

/* Walks one leaf in one row group, and holds a page at a time. Zero it at first: opening it again
 * keeps its buffers. */
struct parquet_column {
    struct parquet_file *file;
    struct arena *arena;
    const struct parquet_leaf *leaf;
    const struct parquet_chunk *chunk;
    struct {
        parquet_buffer stored, plain, dictionary;
        parquet_buffer text; /* the latest, whose start the next one may share */
        ARRAY(struct parquet_word) words;
        ARRAY(uint64_t) integers;
    } buffers;
    struct cursor pages; /* over `stored` */
    uint64_t pages_offset, page_offset;
    uint64_t chunk_left, page_left; /* entries */
    uint32_t dictionary_count;
    int64_t encoding; /* of the page's values */
    struct runs repetitions, definitions, indices;
    struct cursor values;
    struct deltas integers, prefix_lengths; /* for text, `integers` are the lengths */
    size_t stream_bytes;
};

/* Pages, in column.c. */

enum status parquet_column_open(struct parquet_column *column, struct parquet_file *file,
                                struct arena *arena, const struct parquet_group *group,
                                const struct parquet_leaf *leaf);
/* Goes on to a page that has entries left. */
enum status parquet_column_advance(struct parquet_column *column);
/* For a column that was just opened. If its pages have checksums, checks those and passes over all
 * entries without decompressing them. Otherwise does nothing. */
enum status parquet_column_skim(struct parquet_column *column);
enum status parquet_column_fail(struct parquet_column *column, const char *cause);

static inline bool parquet_column_has_more(const struct parquet_column *column)
{
    return column->page_left > 0 || column->chunk_left > 0;
}

/* Entries, in batch.c. */

/* Takes from one to `count` entries. */
enum status parquet_column_take(struct parquet_column *column, size_t count,
                                struct parquet_batch *batch);
/* For a column that was just opened and whose values are not needed: finds what damage it can. */
enum status parquet_column_check(struct parquet_column *column, uint64_t row_count,
                                 struct parquet_batch *spare);
/* Fails unless every entry was taken, and the caller has no `unused_count` of them left. */
enum status parquet_column_finish(struct parquet_column *column, size_t unused_count);
