#include "codec/parquet/deltas.h"

#include "codec/parquet/thrift.h"

static void start_miniblock(struct deltas *deltas)
{
    struct cursor *cursor = &deltas->cursor;
    if (cursor_left(&deltas->widths) == 0) {
        deltas->least = (uint64_t)thrift_zigzag(cursor);
        deltas->widths = cursor_part(cursor, deltas->miniblocks_per_block);
    }
    deltas->width_bits = cursor_u8(&deltas->widths);
    if (deltas->width_bits > 64) {
        deltas->width_bits = 0;
        cursor_fail(cursor);
    }
    deltas->packed = cursor_part(cursor, deltas->values_per_miniblock / 8 * deltas->width_bits);
    deltas->left_in_miniblock = deltas->values_per_miniblock;
    deltas->bits = deltas->bit_count = 0;
}

struct deltas deltas_take(struct cursor *page)
{
    uint64_t values_per_block = cursor_uleb(page), miniblocks = cursor_uleb(page);
    struct deltas deltas = {.miniblocks_per_block = miniblocks, .left = cursor_uleb(page)};
    deltas.value = (uint64_t)thrift_zigzag(page);
    deltas.values_per_miniblock = miniblocks > 0 ? values_per_block / miniblocks : 0;
    if (values_per_block > UINT32_MAX || deltas.values_per_miniblock == 0 ||
        deltas.values_per_miniblock % 8 != 0)
        cursor_fail(page);
    deltas.cursor = *page;
    /* Nothing states the size, so the end is found by walking the miniblocks. */
    struct deltas walk = deltas;
    for (; walk.left > 1 && !walk.cursor.failed;
         walk.left -= MIN(walk.left, walk.left_in_miniblock))
        start_miniblock(&walk);
    *page = walk.cursor;
    return deltas;
}

uint64_t deltas_next(struct deltas *deltas)
{
    if (deltas->left == 0 || deltas->cursor.failed) {
        cursor_fail(&deltas->cursor);
        return 0;
    }
    deltas->left--;
    if (!deltas->has_begun) {
        deltas->has_begun = true;
        return deltas->value;
    }
    if (deltas->left_in_miniblock == 0)
        start_miniblock(deltas);
    deltas->left_in_miniblock--;
    const __typeof__(deltas->bits) one = 1;
    for (; deltas->bit_count < deltas->width_bits; deltas->bit_count += 8)
        deltas->bits |= (one * cursor_u8(&deltas->packed)) << deltas->bit_count;
    deltas->value += deltas->least + (uint64_t)(deltas->bits & ((one << deltas->width_bits) - 1));
    deltas->bits >>= deltas->width_bits;
    deltas->bit_count -= deltas->width_bits;
    return deltas->value;
}
