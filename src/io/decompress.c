#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#include "io/decode.h"

enum {
    BLOCK_BYTES = 64 * 1024,
    GZIP_WINDOW_BITS = 15 + 16,
    ONE_SHOT_MAX_BYTES = 2 * 1024 * 1024,
    /* The scratch file may itself be in memory, so --max-memory bounds it too, loosely. */
    EXPANSION_PER_MEMORY_BYTE = 64,
};

static void limit_expansion(struct spool *spool)
{
    if (memory_capacity() < spool->limit_bytes / EXPANSION_PER_MEMORY_BYTE)
        spool->limit_bytes = memory_capacity() * EXPANSION_PER_MEMORY_BYTE;
}

static enum status read_block(struct input *input, uint64_t *offset, void *block, size_t *length)
{
    *length = MIN(BLOCK_BYTES, input->size_bytes - *offset);
    TRY(input_read(input, *offset, block, *length));
    *offset += *length;
    progress(input->diagnostics, input->path, *offset, input->size_bytes);
    return STATUS_OK;
}

/* libdeflate is faster than zlib, but only takes a small, whole, single member. */
static bool inflate_at_once(struct input *input, struct spool *spool)
{
    struct slice stored;
    uint32_t length;
    if (input->size_bytes < 18 || input->size_bytes > ONE_SHOT_MAX_BYTES ||
        input_load(input, &stored) != STATUS_OK)
        return false;
    memcpy(&length, stored.data + stored.length - sizeof length, sizeof length);
    char *room = spool_claim(spool, length);
    struct libdeflate_decompressor *decompressor = room ? libdeflate_alloc_decompressor() : NULL;
    if (!decompressor)
        return false;
    size_t consumed = 0;
    bool is_done = libdeflate_gzip_decompress_ex(decompressor, stored.data, stored.length, room,
                                                 length, &consumed, NULL) == LIBDEFLATE_SUCCESS &&
                   consumed == stored.length;
    libdeflate_free_decompressor(decompressor);
    spool->size_bytes = is_done ? length : 0;
    return is_done;
}

static enum status inflate_members(struct input *input, struct spool *spool, z_stream *stream)
{
    uint8_t stored[BLOCK_BYTES];
    uint8_t plain[BLOCK_BYTES];
    int result = Z_OK;
    for (uint64_t offset = 0;;) {
        if (stream->avail_in == 0) {
            size_t length;
            TRY(read_block(input, &offset, stored, &length));
            stream->next_in = stored;
            stream->avail_in = (uInt)length;
        }
        if (result == Z_STREAM_END) {
            if (stream->avail_in == 0)
                return STATUS_OK;
            inflateReset(stream);
        }
        stream->next_out = plain;
        stream->avail_out = sizeof plain;
        result = inflate(stream, Z_NO_FLUSH);
        TRY(spool_write(spool, plain, sizeof plain - stream->avail_out));
        if (result == Z_BUF_ERROR) {
            input->stream_damage = "the gzip stream is cut short";
            return STATUS_OK;
        }
        /* A bad checksum leaves no part that can be trusted. */
        if (result != Z_OK && result != Z_STREAM_END)
            return FAIL(STATUS_INPUT,
                        "%s: byte %llu: the gzip stream is damaged (%s); copy it again",
                        input->path, (unsigned long long)(offset - stream->avail_in),
                        stream->msg ? stream->msg : "no cause given");
    }
}

enum status decompress_gzip(struct input *input, struct spool *spool)
{
    limit_expansion(spool);
    if (inflate_at_once(input, spool))
        return STATUS_OK;
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return FAIL(STATUS_LIMIT, "%s: out of memory for gzip", input->path);
    enum status status = inflate_members(input, spool, &stream);
    inflateEnd(&stream);
    return status;
}

static enum status expand_frames(struct input *input, struct spool *spool, ZSTD_DCtx *context)
{
    uint8_t stored[BLOCK_BYTES];
    uint8_t plain[BLOCK_BYTES];
    size_t wanted = 0;
    for (uint64_t offset = 0; offset < input->size_bytes;) {
        ZSTD_inBuffer from = {.src = stored};
        TRY(read_block(input, &offset, stored, &from.size));
        ZSTD_outBuffer to;
        do {
            to = (ZSTD_outBuffer){plain, sizeof plain, 0};
            wanted = ZSTD_decompressStream(context, &to, &from);
            if (ZSTD_isError(wanted))
                return FAIL(STATUS_INPUT,
                            "%s: byte %llu: the zstd stream is damaged (%s); copy it again",
                            input->path, (unsigned long long)(offset - from.size + from.pos),
                            ZSTD_getErrorName(wanted));
            TRY(spool_write(spool, plain, to.pos));
        } while (from.pos < from.size || (to.pos == to.size && wanted != 0));
    }
    if (wanted != 0)
        input->stream_damage = "the zstd stream is cut short";
    return STATUS_OK;
}

enum status decompress_zstd(struct input *input, struct spool *spool)
{
    limit_expansion(spool);
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        return FAIL(STATUS_LIMIT, "%s: out of memory for zstd", input->path);
    enum status status = expand_frames(input, spool, context);
    ZSTD_freeDCtx(context);
    return status;
}
