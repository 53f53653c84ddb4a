#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "io/decode.h"
#include "io/shortage.h"

enum {
    BLOCK_BYTES = 64 * 1024,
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

static void start_member(struct inflate_state *state, uint8_t *stored, size_t length)
{
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
    state->next_in = stored;
    state->avail_in = (uint32_t)length;
}

bool gunzip_exactly(struct slice stored, char *plain, size_t plain_bytes)
{
    struct inflate_state state;
    start_member(&state, (uint8_t *)stored.data, stored.length);
    state.next_out = (uint8_t *)plain;
    state.avail_out = (uint32_t)plain_bytes;
    return isal_inflate_stateless(&state) == ISAL_DECOMP_OK && state.total_out == plain_bytes;
}

enum status decompress_gzip(struct input *input, struct spool *spool)
{
    uint8_t stored[BLOCK_BYTES], plain[2 * BLOCK_BYTES];
    struct inflate_state state;
    limit_expansion(spool);
    start_member(&state, NULL, 0);
    for (uint64_t offset = 0;;) {
        size_t length = state.avail_in;
        if (length == 0) {
            TRY(read_block(input, &offset, state.next_in = stored, &length));
            state.avail_in = (uint32_t)length;
        }
        if (state.block_state == ISAL_BLOCK_FINISH && length == 0)
            return STATUS_OK;
        if (state.block_state == ISAL_BLOCK_FINISH)
            start_member(&state, state.next_in, length);
        state.next_out = plain;
        state.avail_out = sizeof plain;
        int result = isal_inflate(&state);
        /* A bad checksum leaves no part that can be trusted. */
        if (result < 0)
            return FAIL(STATUS_INPUT, "%s: byte %llu: the gzip stream is damaged%s; copy it again",
                        input->path, (unsigned long long)(offset - state.avail_in),
                        result == ISAL_INCORRECT_CHECKSUM ? " (its checksum is wrong)" : "");
        TRY(spool_write(spool, plain, sizeof plain - state.avail_out));
        if (length == 0 && state.avail_out > 0 && state.block_state != ISAL_BLOCK_FINISH) {
            input->stream_damage = "the gzip stream is cut short";
            return STATUS_OK;
        }
    }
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
            TRY(zstd_require_memory(wanted));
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
        return fail_for_memory("zstd");
    enum status status = expand_frames(input, spool, context);
    ZSTD_freeDCtx(context);
    return status;
}
