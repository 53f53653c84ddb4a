/* A section's table, as numbered columns of varints and text. docs/store-format.md defines each
 * coding. Column numbers are part of the format: one is never reused or changed. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "io/output.h"

enum {
    COLUMNS_MAX = 48
};

/* What the delta and reference codings remember. */
struct column_history {
    uint64_t previous;
    uint32_t highest;
};

struct columns_out {
    struct output columns[COLUMNS_MAX];
    struct column_history history[COLUMNS_MAX];
    uint64_t rows;
    bool is_noisy; /* it holds measurements, on which slow compression gains nothing */
};

void columns_out_init(struct columns_out *out, struct arena *arena);
void column_put(struct columns_out *out, unsigned column, uint64_t value);
void column_put_signed(struct columns_out *out, unsigned column, int64_t value);
void column_put_delta(struct columns_out *out, unsigned column, uint64_t value);
/* An id in another table: shortest for none, for the next new id, and for a repeat. */
void column_put_reference(struct columns_out *out, unsigned column, uint32_t id);
void column_put_fixed(struct columns_out *out, unsigned column, uint64_t value);
void column_put_real(struct columns_out *out, unsigned column, double value);
/* Any double, exactly; short when it has few decimal digits. */
void column_put_decimal(struct columns_out *out, unsigned column, double value);
void column_put_text(struct columns_out *out, unsigned column, struct slice text);
/* Appends the table to `packed` as one zstd frame. */
enum status columns_pack(struct columns_out *out, struct output *packed);

/* A read that fails yields zero and is remembered, so a decoder asks columns_are_whole() once. */
struct columns_in {
    struct cursor columns[COLUMNS_MAX];
    struct column_history history[COLUMNS_MAX];
};

/* The columns, and every text read from them, live in `arena`. A bad frame is STATUS_INPUT. */
enum status columns_unpack(struct columns_in *in, struct arena *arena, struct slice packed);
/* Every column was read to its end, and no further. Columns above `last` are a later writer's. */
bool columns_are_whole(const struct columns_in *in, unsigned last);

/* Column 1 has something for every row. */
static inline bool columns_have_row(const struct columns_in *in)
{
    return cursor_left(&in->columns[1]) > 0;
}

static inline void columns_fail(struct columns_in *in)
{
    cursor_fail(&in->columns[1]);
}

static inline uint64_t column_get(struct columns_in *in, unsigned column)
{
    return cursor_uleb(&in->columns[column]);
}

static inline int64_t unzigzag(uint64_t code)
{
    return (int64_t)(code >> 1 ^ (0 - (code & 1)));
}

static inline int64_t column_get_signed(struct columns_in *in, unsigned column)
{
    return unzigzag(column_get(in, column));
}

static inline uint64_t column_get_delta(struct columns_in *in, unsigned column)
{
    return in->history[column].previous += (uint64_t)column_get_signed(in, column);
}

/* `value` when it is below `limit`; otherwise the table is damaged. */
static inline uint32_t columns_bound(struct columns_in *in, uint64_t value, uint64_t limit)
{
    if (value < limit && value <= UINT32_MAX)
        return (uint32_t)value;
    columns_fail(in);
    return 0;
}

static inline uint32_t column_get_below(struct columns_in *in, unsigned column, uint64_t limit)
{
    return columns_bound(in, column_get(in, column), limit);
}

/* A number of items, each of which takes at least a byte of `item_column`. */
static inline uint32_t column_get_count(struct columns_in *in, unsigned column,
                                        unsigned item_column)
{
    return column_get_below(in, column, cursor_left(&in->columns[item_column]) + 1);
}

uint32_t column_get_reference(struct columns_in *in, unsigned column, uint32_t limit);
uint64_t column_get_fixed(struct columns_in *in, unsigned column);
double column_get_real(struct columns_in *in, unsigned column);
double column_get_decimal(struct columns_in *in, unsigned column);
/* Passes over `count` varints. */
void column_skip(struct columns_in *in, unsigned column, uint32_t count);
/* Followed by a zero byte. */
struct slice column_get_text(struct columns_in *in, unsigned column);
