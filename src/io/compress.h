/* Compresses an output block by block. Each block becomes a gzip member or a zstd frame of its own,
 * which every decoder joins again. All memory is taken when the compressor is opened, so the sealed
 * ingest can write through one. */
#pragma once

#include "base/arena.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTANDARD,
};

/* A zeroed value is closed. */
struct compressor {
    struct libdeflate_compressor *gzip;
    struct ZSTD_CCtx_s *zstd;
    char *packed;
    size_t block_bytes, packed_bytes;
};

/* What a name that ends in .jsonl.gz or .jsonl.zst asks for. */
enum compression compression_of_name(const char *path);

/* With COMPRESSION_NONE it stays closed. Needs compressor_close() after a failure too. */
enum status compressor_open(struct compressor *compressor, struct arena *arena,
                            enum compression compression, size_t block_bytes);
void compressor_close(struct compressor *compressor);
/* `block` has at most `block_bytes`. The result lasts until the next call; empty on failure. */
struct slice compressor_pack(struct compressor *compressor, struct slice block);
