#include "store/columns.h"

#include <math.h>
#include <zstd.h>

#include "codec/varint.h"
#include "io/shortage.h"

enum {
    REFERENCE_NONE = 0,
    REFERENCE_NEXT = 1,
    REFERENCE_REPEAT = 2,
    REFERENCE_OTHER = 3,
};

enum {
    /* zstd's slow levels pay on small tables only. */
    SMALL_TABLE_BYTES = 512 * 1024,
    SMALL_TABLE_LEVEL = 19,
    LARGE_TABLE_LEVEL = 9,
    NOISY_TABLE_LEVEL = 3,
    /* A column this long ends a zstd block, so that the next gets statistics of its own. */
    OWN_BLOCK_BYTES = 200,
    /* A block of 4 bytes can stand for 128 KiB, and none for more. */
    ZSTD_RATIO_MAX = 32 * 1024,
};

static uint64_t zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

void columns_out_init(struct columns_out *out, struct arena *arena)
{
    *out = (struct columns_out){0};
    for (unsigned column = 0; column < COLUMNS_MAX; column++)
        output_init_memory(&out->columns[column], arena);
}

void column_put(struct columns_out *out, unsigned column, uint64_t value)
{
    varint_put(&out->columns[column], value);
}

void column_put_signed(struct columns_out *out, unsigned column, int64_t value)
{
    column_put(out, column, zigzag(value));
}

void column_put_delta(struct columns_out *out, unsigned column, uint64_t value)
{
    column_put_signed(out, column, (int64_t)(value - out->history[column].previous));
    out->history[column].previous = value;
}

static uint32_t remember(struct column_history *history, uint32_t id)
{
    history->previous = id;
    history->highest = MAX(history->highest, id);
    return id;
}

void column_put_reference(struct columns_out *out, unsigned column, uint32_t id)
{
    struct column_history *history = &out->history[column];
    int64_t step = (int64_t)id - history->highest;
    column_put(out, column,
               id == 0                   ? REFERENCE_NONE
               : step == 1               ? REFERENCE_NEXT
               : id == history->previous ? REFERENCE_REPEAT
                                         : REFERENCE_OTHER + zigzag(step));
    if (id != 0)
        remember(history, id);
}

uint32_t column_get_reference(struct columns_in *in, unsigned column, uint32_t limit)
{
    struct column_history *history = &in->history[column];
    uint64_t code = column_get(in, column);
    if (code == REFERENCE_NONE)
        return 0;
    uint64_t step = code == REFERENCE_NEXT ? 1 : (uint64_t)unzigzag(code - REFERENCE_OTHER);
    uint64_t id = code == REFERENCE_REPEAT ? history->previous : history->highest + step;
    return remember(history, columns_bound(in, id, limit));
}

void column_put_fixed(struct columns_out *out, unsigned column, uint64_t value)
{
    output_bytes(&out->columns[column], &value, sizeof value);
}

uint64_t column_get_fixed(struct columns_in *in, unsigned column)
{
    return cursor_u64(&in->columns[column]);
}

void column_put_real(struct columns_out *out, unsigned column, double value)
{
    output_bytes(&out->columns[column], &value, sizeof value);
}

double column_get_real(struct columns_in *in, unsigned column)
{
    uint64_t bits = column_get_fixed(in, column);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void column_skip(struct columns_in *in, unsigned column, uint32_t count)
{
    /* A varint ends at each byte whose high bit is clear. The last few are read, to find a cut. */
    struct cursor *cursor = &in->columns[column];
    for (uint64_t word; count > sizeof word && cursor_left(cursor) >= sizeof word;) {
        memcpy(&word, cursor->at, sizeof word);
        cursor->at += sizeof word;
        count -= (uint32_t)((~word >> 7 & 0x0101010101010101) * 0x0101010101010101 >> 56);
    }
    for (; count > 0 && !cursor->failed; count--)
        column_get(in, column);
}

/* A decimal's low three bits are a position here, or one past the end for a `real` that follows. */
static const double decimal_scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};

void column_put_decimal(struct columns_out *out, unsigned column, double value)
{
    for (unsigned places = 0; places < COUNT_OF(decimal_scales); places++) {
        double digits = value * decimal_scales[places] + 0.5;
        if (signbit(value) || !(digits < 0x1p52))
            break;
        if ((double)(uint64_t)digits / decimal_scales[places] == value) {
            column_put(out, column, (uint64_t)digits << 3 | places);
            return;
        }
    }
    column_put(out, column, COUNT_OF(decimal_scales));
    column_put_real(out, column, value);
}

double column_get_decimal(struct columns_in *in, unsigned column)
{
    uint64_t code = column_get(in, column), places = code & 7;
    return places < COUNT_OF(decimal_scales) ? (double)(code >> 3) / decimal_scales[places]
                                             : column_get_real(in, column);
}

/* An end mark compresses better than a length, and lets a reader use the text in place. */
void column_put_text(struct columns_out *out, unsigned column, struct slice text)
{
    size_t zeros = 0;
    for (size_t i = 0; i < text.length; i++)
        zeros += text.data[i] == '\0';
    column_put(out, column, zeros);
    output_slice(&out->columns[column], text);
    output_char(&out->columns[column], '\0');
}

struct slice column_get_text(struct columns_in *in, unsigned column)
{
    struct cursor *cursor = &in->columns[column];
    uint64_t zeros = cursor_uleb(cursor);
    const char *start = cursor_string(cursor).data;
    for (; zeros > 0 && !cursor->failed; zeros--)
        cursor_string(cursor);
    return cursor->failed ? SLICE("") : slice_between(start, (const char *)cursor->at - 1);
}

static size_t compress_part(ZSTD_CCtx *context, struct slice part, ZSTD_EndDirective directive,
                            struct output *packed)
{
    ZSTD_inBuffer from = {part.data, part.length, 0};
    size_t pending;
    do {
        char buffer[16 * 1024];
        ZSTD_outBuffer to = {buffer, sizeof buffer, 0};
        pending = ZSTD_compressStream2(context, &to, &from, directive);
        output_bytes(packed, buffer, to.pos);
    } while (!ZSTD_isError(pending) &&
             (from.pos < from.size || (directive != ZSTD_e_continue && pending > 0)));
    return pending;
}

static bool compress_parts(ZSTD_CCtx *context, const struct slice *parts, size_t count,
                           bool is_noisy, struct output *packed)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += parts[i].length;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel,
                           is_noisy                     ? NOISY_TABLE_LEVEL
                           : total <= SMALL_TABLE_BYTES ? SMALL_TABLE_LEVEL
                                                        : LARGE_TABLE_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(context, total);
    for (size_t i = 0; i < count; i++) {
        bool ends_block = parts[i].length >= OWN_BLOCK_BYTES && i + 1 < count;
        if (ZSTD_isError(compress_part(context, parts[i],
                                       ends_block ? ZSTD_e_flush : ZSTD_e_continue, packed)))
            return false;
    }
    return !ZSTD_isError(compress_part(context, SLICE(""), ZSTD_e_end, packed));
}

enum status columns_pack(struct columns_out *out, struct output *packed)
{
    uint8_t heads[COLUMNS_MAX][2 * VARINT_MAX_BYTES];
    struct slice parts[2 * COLUMNS_MAX];
    size_t count = 0;
    for (unsigned column = 1; column < COLUMNS_MAX; column++) {
        struct slice bytes;
        TRY(output_flush(&out->columns[column]));
        if (out->columns[column].length == 0)
            continue;
        TRY(output_contents(&out->columns[column], &bytes));
        size_t length = varint_encode(column, heads[column]);
        length += varint_encode(bytes.length, heads[column] + length);
        parts[count++] = (struct slice){(const char *)heads[column], length};
        parts[count++] = bytes;
    }
    ZSTD_CCtx *context = ZSTD_createCCtx();
    bool is_packed = context && compress_parts(context, parts, count, out->is_noisy, packed);
    ZSTD_freeCCtx(context);
    return is_packed ? output_flush(packed) : fail_for_memory("zstd");
}

enum status columns_unpack(struct columns_in *in, struct arena *arena, struct slice packed)
{
    unsigned long long length = ZSTD_getFrameContentSize(packed.data, packed.length);
    if (length / ZSTD_RATIO_MAX > packed.length)
        return FAIL(STATUS_INPUT, "it is no zstd frame of a known size");
    char *plain;
    TRY(ARENA_NEW(arena, plain, length + 1));
    size_t result = ZSTD_decompress(plain, length, packed.data, packed.length);
    TRY(zstd_require_memory(result));
    if (result != length)
        return FAIL(STATUS_INPUT, "it does not decompress");
    *in = (struct columns_in){0};
    for (unsigned column = 0; column < COLUMNS_MAX; column++)
        in->columns[column] = cursor_over(SLICE(""));
    struct cursor cursor = cursor_over((struct slice){plain, length});
    while (cursor_left(&cursor) > 0) {
        uint64_t column = cursor_uleb(&cursor);
        struct cursor part = cursor_part(&cursor, cursor_uleb(&cursor));
        if (column < COLUMNS_MAX)
            in->columns[column] = part;
    }
    return cursor.failed ? FAIL(STATUS_INPUT, "a column is cut short") : STATUS_OK;
}

bool columns_are_whole(const struct columns_in *in, unsigned last)
{
    for (unsigned column = 1; column <= last; column++)
        if (in->columns[column].failed || cursor_left(&in->columns[column]) > 0)
            return false;
    return true;
}
