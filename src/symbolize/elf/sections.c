/* Section contents, decompressed: zlib and zstd, GNU's older .zdebug names, and xz. */
#include <assert.h>
#include <inttypes.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <lzma.h>
#include <stdio.h>
#include <zstd.h>

#include "base/parallel.h"
#include "io/shortage.h"
#include "symbolize/elf/file.h"
#include "symbolize/slab.h"

enum {
    REQUESTS_MAX = 16,
    COMPRESSION_ZSTD = 2, /* older <elf.h> lack it */
    ZLIB_RATIO_MAX = 1100,
    ZSTD_RATIO_MAX = 50000,
    STREAM_STEP_BYTES = 4 * 1024 * 1024,
    XZ_MEMORY_MAX_BYTES = 256 * 1024 * 1024
};

struct packed_section {
    const char *name;
    struct slice *bytes; /* the request's */
    uint64_t file_offset;
    uint32_t compression;
    struct slice stored;
    char *plain;
    uint64_t plain_bytes;
};

struct unpacking {
    const struct elf_file *file;
    struct packed_section sections[REQUESTS_MAX];
    size_t count;
};

static enum status fail_damaged(const struct elf_file *file, const char *name, uint64_t offset)
{
    return FAIL(STATUS_INPUT, "%s: byte %" PRIu64 ": section %s is cut short or damaged",
                file->path, offset, name);
}

static enum status unpack(void *context, size_t job, unsigned worker)
{
    (void)worker;
    const struct unpacking *unpacking = context;
    const struct packed_section *section = &unpacking->sections[job];
    struct slice stored = section->stored;
    bool is_whole;
    if (section->compression == COMPRESSION_ZSTD) {
        size_t result =
            ZSTD_decompress(section->plain, section->plain_bytes, stored.data, stored.length);
        TRY(zstd_require_memory(result));
        is_whole = result == section->plain_bytes;
    } else {
        struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
        if (!inflater)
            return fail_for_memory("libdeflate");
        is_whole = libdeflate_zlib_decompress(inflater, stored.data, stored.length, section->plain,
                                              section->plain_bytes, NULL) == LIBDEFLATE_SUCCESS;
        libdeflate_free_decompressor(inflater);
    }
    mapped_forget(&unpacking->file->mapped, stored);
    return is_whole ? STATUS_OK
                    : fail_damaged(unpacking->file, section->name, section->file_offset);
}

static void take_compression_header(const struct elf_file *file, bool is_gnu, struct cursor *stored,
                                    struct packed_section *section)
{
    if (is_gnu) {
        stored->is_big_endian = true;
        section->compression = slice_is(cursor_bytes(stored, 4), "ZLIB") ? ELFCOMPRESS_ZLIB : 0;
        section->plain_bytes = cursor_u64(stored);
        return;
    }
    section->compression = cursor_u32(stored);
    cursor_skip(stored, file->address_bytes - 4U);
    section->plain_bytes = cursor_uint(stored, file->address_bytes);
    cursor_skip(stored, file->address_bytes); /* alignment */
}

/* Sets the request's bytes, or queues the section when it is compressed. */
static enum status locate(struct unpacking *unpacking, struct section_request request)
{
    const struct elf_file *file = unpacking->file;
    GElf_Shdr header;
    char gnu_name[64];
    snprintf(gnu_name, sizeof gnu_name, ".z%s", request.name + 1);
    *request.bytes = SLICE("");
    bool is_gnu = !elf_file_find_section(file, request.name, &header);
    if (is_gnu && !elf_file_find_section(file, gnu_name, &header))
        return STATUS_OK;
    *request.bytes = elf_file_stored_bytes(file, &header);
    if (request.bytes->length != header.sh_size)
        return fail_damaged(file, request.name, header.sh_offset);
    if (!is_gnu && !(header.sh_flags & SHF_COMPRESSED))
        return STATUS_OK;
    struct cursor stored = elf_cursor(file, *request.bytes);
    struct packed_section section = {request.name, request.bytes, header.sh_offset};
    take_compression_header(file, is_gnu, &stored, &section);
    section.stored = cursor_bytes(&stored, cursor_left(&stored));
    uint64_t ratio = section.compression == ELFCOMPRESS_ZLIB   ? ZLIB_RATIO_MAX
                     : section.compression == COMPRESSION_ZSTD ? ZSTD_RATIO_MAX
                                                               : 0;
    if (section.plain_bytes >= ratio * section.stored.length)
        return fail_damaged(file, request.name, header.sh_offset);
    unpacking->sections[unpacking->count++] = section;
    return STATUS_OK;
}

enum status elf_file_sections(const struct elf_file *file, const struct section_request *requests,
                              size_t count, unsigned threads)
{
    assert(count <= REQUESTS_MAX);
    struct unpacking unpacking = {.file = file};
    for (size_t i = 0; i < count; i++)
        TRY(locate(&unpacking, requests[i]));
    uint64_t total_bytes = 0;
    for (size_t i = 0; i < unpacking.count; i++)
        total_bytes += unpacking.sections[i].plain_bytes + SLAB_ALIGNMENT;
    struct slab slab = {.arena = file->arena, .step_bytes = total_bytes};
    for (size_t i = 0; i < unpacking.count; i++) {
        struct packed_section *section = &unpacking.sections[i];
        if (!(section->plain = slab_take(&slab, section->plain_bytes)))
            return STATUS_LIMIT;
        *section->bytes = (struct slice){section->plain, section->plain_bytes};
    }
    return parallel_for(threads, unpacking.count, unpack, &unpacking);
}

struct slice elf_file_section(const struct elf_file *file, const char *name)
{
    struct slice bytes;
    struct section_request request = {name, &bytes};
    return elf_file_sections(file, &request, 1, 1) == STATUS_OK ? bytes : SLICE("");
}

enum status section_stream_open(struct section_stream *stream, const struct elf_file *file,
                                const char *name)
{
    struct slice bytes;
    struct unpacking unpacking = {.file = file};
    *stream = (struct section_stream){file};
    TRY(locate(&unpacking, (struct section_request){name, &bytes}));
    if (unpacking.count == 0)
        return STATUS_OK;
    if (unpacking.sections[0].compression == COMPRESSION_ZSTD) {
        if (!(stream->zstd = ZSTD_createDCtx()))
            return fail_for_memory("zstd");
    } else {
        TRY(ARENA_NEW(file->arena, stream->inflater, 1));
        isal_inflate_init(stream->inflater);
        stream->inflater->crc_flag = ISAL_ZLIB;
    }
    stream->stored = unpacking.sections[0].stored;
    stream->plain_bytes = unpacking.sections[0].plain_bytes;
    return STATUS_OK;
}

/* Fills what it can of `to`, from a part of the stored bytes. */
static enum status decompress_some(struct section_stream *stream, ZSTD_outBuffer *to)
{
    ZSTD_inBuffer from = {stream->stored.data, MIN(stream->stored.length, STREAM_STEP_BYTES), 0};
    size_t filled_bytes = to->pos;
    bool is_sound;
    if (stream->zstd) {
        size_t result = ZSTD_decompressStream(stream->zstd, to, &from);
        TRY(zstd_require_memory(result));
        is_sound = !ZSTD_isError(result);
        stream->has_ended = result == 0;
    } else {
        struct inflate_state *state = stream->inflater;
        uint32_t room_bytes = (uint32_t)MIN(to->size - to->pos, UINT32_MAX);
        state->next_in = (uint8_t *)from.src;
        state->avail_in = (uint32_t)from.size;
        state->next_out = (uint8_t *)to->dst + to->pos;
        state->avail_out = room_bytes;
        is_sound = isal_inflate(state) == ISAL_DECOMP_OK;
        from.pos = from.size - state->avail_in;
        to->pos += room_bytes - state->avail_out;
        stream->has_ended = state->block_state == ISAL_BLOCK_FINISH;
    }
    stream->stored = slice_skip(stream->stored, from.pos);
    if ((stream->unforgotten_bytes += from.pos) >= STREAM_STEP_BYTES) {
        mapped_forget(
            &stream->file->mapped,
            slice_between(stream->stored.data - stream->unforgotten_bytes, stream->stored.data));
        stream->unforgotten_bytes = 0;
    }
    return is_sound && (from.pos > 0 || to->pos > filled_bytes || stream->has_ended) ? STATUS_OK
                                                                                     : STATUS_INPUT;
}

enum status section_stream_read(struct section_stream *stream, char *bytes, size_t length)
{
    ZSTD_outBuffer to = {.size = length};
    to.dst = bytes;
    while (to.pos < length && !stream->has_ended)
        TRY(decompress_some(stream, &to));
    if (to.pos < length)
        return STATUS_INPUT;
    if ((stream->read_bytes += length) < stream->plain_bytes)
        return STATUS_OK;
    /* The checksum follows the last byte. */
    char spare;
    to = (ZSTD_outBuffer){&spare, 1, 0};
    while (to.pos == 0 && !stream->has_ended)
        TRY(decompress_some(stream, &to));
    return to.pos == 0 && stream->read_bytes == stream->plain_bytes ? STATUS_OK : STATUS_INPUT;
}

void section_stream_close(struct section_stream *stream)
{
    ZSTD_freeDCtx(stream->zstd);
    *stream = (struct section_stream){0};
}

enum status elf_file_debug_data(const struct elf_file *file, struct slice *bytes)
{
    *bytes = SLICE("");
    GElf_Shdr header;
    if (!elf_file_find_section(file, ".gnu_debugdata", &header))
        return STATUS_OK;
    struct slice stored = elf_file_stored_bytes(file, &header);
    lzma_stream stream = {.next_in = (const uint8_t *)stored.data, .avail_in = stored.length};
    ARRAY(uint8_t) plain = {0};
    enum status status = STATUS_OK;
    lzma_ret result = lzma_stream_decoder(&stream, XZ_MEMORY_MAX_BYTES, 0);
    while (result == LZMA_OK &&
           (status = ARRAY_RESERVE(file->arena, plain, 64 * 1024)) == STATUS_OK) {
        stream.next_out = plain.items + plain.count;
        stream.avail_out = plain.capacity - plain.count;
        result = lzma_code(&stream, LZMA_FINISH);
        plain.count = (uint32_t)stream.total_out;
    }
    lzma_end(&stream);
    TRY(result == LZMA_MEM_ERROR ? fail_for_memory("liblzma") : status);
    *bytes = (struct slice){(const char *)plain.items, plain.count};
    return result == LZMA_STREAM_END ? STATUS_OK
                                     : fail_damaged(file, ".gnu_debugdata", header.sh_offset);
}
