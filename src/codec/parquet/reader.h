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

bool parquet_detect(struct slice first_bytes);
enum status parquet_open(struct parquet_file *file, struct arena *arena, struct input *input);
/* Null, or empty, when there is none. */
const struct parquet_leaf *parquet_find_leaf(const struct parquet_file *file, const char *name);
struct slice parquet_find_key(const struct parquet_file *file, const char *name);

/* One value, or the absence of one. A null or empty list is one entry that is no item. */
struct parquet_entry {
    bool is_null;
    bool is_item;
    bool is_negative;
    uint64_t integer;
    struct slice text; /* valid until the next entry is read */
    /* For a value of the dictionary, a word that starts as 0 and is the caller's; else null. */
    uint32_t *memo;
};

struct parquet_word {
    struct slice text;
    uint64_t integer;
    uint32_t memo;
};

/* Walks one leaf in one row group, a page at a time. */
struct parquet_column {
    struct parquet_file *file;
    struct arena *arena;
    const struct parquet_leaf *leaf;
    const struct parquet_chunk *chunk;
    struct cursor pages;
    uint64_t page_offset;
    uint64_t chunk_left, page_left; /* entries */
    ARRAY(struct parquet_word) dictionary;
    ARRAY(char) plain;
    int64_t encoding; /* of the page's values */
    struct runs repetitions, definitions, indices;
    struct cursor values;
    struct deltas integers, prefix_lengths; /* for text, `integers` are the lengths */
    ARRAY(char) text;                       /* the latest, whose start the next one may share */
    size_t stream_bytes;
    uint32_t next_repetition; /* of the entry that comes next, while `page_left` is not 0 */
};

enum status parquet_column_open(struct parquet_column *column, struct parquet_file *file,
                                struct arena *arena, const struct parquet_group *group,
                                const struct parquet_leaf *leaf);
enum status parquet_column_next(struct parquet_column *column, struct parquet_entry *entry);
/* Whether the next entry is another item of the same row's list. */
enum status parquet_column_continues(struct parquet_column *column, bool *continues);
/* Fails unless every entry was read. */
enum status parquet_column_finish(struct parquet_column *column);
