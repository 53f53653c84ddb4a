#include "io/compress.h"

#include <libdeflate.h>
#include <zstd.h>

enum {
    GZIP_LEVEL = 6,
    ZSTD_LEVEL = 3,
};

enum compression compression_of_name(const char *path)
{
    return slice_ends_with(slice_of(path), ".jsonl.gz")    ? COMPRESSION_GZIP
           : slice_ends_with(slice_of(path), ".jsonl.zst") ? COMPRESSION_ZSTANDARD
                                                           : COMPRESSION_NONE;
}

enum status compressor_open(struct compressor *compressor, struct arena *arena,
                            enum compression compression, size_t block_bytes)
{
    size_t bound =
        MAX(libdeflate_gzip_compress_bound(NULL, block_bytes), ZSTD_compressBound(block_bytes));
    *compressor = (struct compressor){.block_bytes = block_bytes, .packed_bytes = bound};
    if (compression == COMPRESSION_NONE)
        return STATUS_OK;
    TRY(ARENA_NEW(arena, compressor->packed, bound));
    if (compression == COMPRESSION_GZIP &&
        (compressor->gzip = libdeflate_alloc_compressor(GZIP_LEVEL)))
        return STATUS_OK;
    /* Zstandard takes its memory at the first block, by that block's size. */
    char *zeros;
    TRY(ARENA_NEW(arena, zeros, block_bytes));
    if (compression == COMPRESSION_ZSTANDARD && (compressor->zstd = ZSTD_createCCtx()) &&
        compressor_pack(compressor, (struct slice){zeros, block_bytes}).length > 0)
        return STATUS_OK;
    return FAIL(STATUS_LIMIT, "out of memory for compression");
}

void compressor_close(struct compressor *compressor)
{
    libdeflate_free_compressor(compressor->gzip);
    ZSTD_freeCCtx(compressor->zstd);
    *compressor = (struct compressor){0};
}

struct slice compressor_pack(struct compressor *compressor, struct slice block)
{
    char *packed = compressor->packed;
    size_t room = compressor->packed_bytes;
    size_t length = compressor->gzip ? libdeflate_gzip_compress(compressor->gzip, block.data,
                                                                block.length, packed, room)
                                     : ZSTD_compressCCtx(compressor->zstd, packed, room, block.data,
                                                         block.length, ZSTD_LEVEL);
    return (struct slice){packed, length <= room ? length : 0};
}
