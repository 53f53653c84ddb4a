#include "read/perf/stream.h"

#include <inttypes.h>
#include <zstd.h>

#include "io/shortage.h"
#include "read/perf/records.h"

enum {
    WINDOW_BYTES = 256 * 1024 /* four of the largest record */
};

struct window {
    char *bytes;
    size_t at, end;
};

struct stream {
    struct arena arena;
    struct input *input;
    struct damage *damage;
    record_handler *handle;
    void *context;
    struct hasher hasher;
    struct window stored;
    uint64_t read_offset; /* of `stored.end` */
    ZSTD_DStream *zstd;
    struct window unpacked;
    bool is_stopped;
};

static struct slice window_rest(const struct window *window)
{
    return (struct slice){window->bytes + window->at, window->end - window->at};
}

static void window_rewind(struct window *window)
{
    memmove(window->bytes, window->bytes + window->at, window->end - window->at);
    window->end -= window->at;
    window->at = 0;
}

/* Moves to `offset`, which is not behind us, with a whole record's worth of bytes if there is one.
 */
static inline enum status advance(struct stream *stream, uint64_t offset)
{
    struct window *window = &stream->stored;
    for (;;) {
        uint64_t ahead = stream->read_offset - MIN(offset, stream->read_offset);
        window->at = window->end - ahead;
        if (ahead > UINT16_MAX || stream->read_offset == stream->input->size_bytes)
            return STATUS_OK;
        window_rewind(window);
        size_t length =
            MIN(WINDOW_BYTES - window->end, stream->input->size_bytes - stream->read_offset);
        TRY(input_read(stream->input, stream->read_offset, window->bytes + window->end, length));
        hasher_add(&stream->hasher, window->bytes + window->end, length);
        window->end += length;
        stream->read_offset += length;
        progress(stream->input->diagnostics, stream->input->path, stream->read_offset,
                 stream->input->size_bytes);
    }
}

static void stop(struct stream *stream, uint64_t offset, const char *cause)
{
    damage_at_byte(stream->damage, offset, "%s; only the records before it are used", cause);
    stream->is_stopped = true;
}

/* False when `bytes` do not start with a whole record. */
static inline bool first_record(struct stream *stream, struct slice bytes, uint64_t offset,
                                struct slice *record)
{
    if (bytes.length < RECORD_HEADER_BYTES)
        return false;
    size_t size_bytes = record_header(bytes).size;
    if (size_bytes < RECORD_HEADER_BYTES)
        stop(stream, offset, "a record is damaged: its size is impossible");
    *record = slice_head(bytes, size_bytes);
    return !stream->is_stopped && record->length == size_bytes;
}

/* One zstd stream runs through all the compressed records, and a record can straddle two. */
static enum status unpack(struct stream *stream, struct slice packed, uint64_t offset)
{
    struct window *window = &stream->unpacked;
    if (!stream->zstd) {
        TRY(ARENA_NEW(&stream->arena, window->bytes, WINDOW_BYTES));
        if (!(stream->zstd = ZSTD_createDStream()))
            return fail_for_memory("zstd");
    }
    ZSTD_inBuffer from = {packed.data, packed.length, 0};
    for (bool has_more = true; has_more && !stream->is_stopped;) {
        window_rewind(window);
        ZSTD_outBuffer to = {window->bytes, WINDOW_BYTES, window->end};
        size_t result = ZSTD_decompressStream(stream->zstd, &to, &from);
        TRY(zstd_require_memory(result));
        if (ZSTD_isError(result))
            stop(stream, offset, "a compressed record is damaged");
        window->end = to.pos;
        has_more = from.pos < from.size || to.pos == to.size;
        for (struct slice record; first_record(stream, window_rest(window), offset, &record);) {
            window->at += record.length;
            TRY(stream->handle(stream->context, record, offset));
        }
    }
    return STATUS_OK;
}

/* Two kinds of record are followed by bytes that their size leaves out. */
static inline enum status take_record(struct stream *stream, struct slice record, uint64_t offset,
                                      uint64_t *trailing_bytes)
{
    struct cursor body = record_body(record);
    uint32_t type = record_header(record).type;
    *trailing_bytes = type == FILE_RECORD_TRACING_DATA ? cursor_u32(&body)
                      : type == FILE_RECORD_AUXTRACE   ? cursor_u64(&body)
                                                       : 0;
    if (type != FILE_RECORD_COMPRESSED && type != FILE_RECORD_COMPRESSED_PADDED)
        return stream->handle(stream->context, record, offset);
    uint64_t length = type == FILE_RECORD_COMPRESSED ? cursor_left(&body) : cursor_u64(&body);
    return unpack(stream, cursor_bytes(&body, length), offset);
}

static enum status read_all(struct stream *stream, uint64_t offset, uint64_t end)
{
    uint64_t size_bytes = stream->input->size_bytes;
    TRY(ARENA_NEW(&stream->arena, stream->stored.bytes, WINDOW_BYTES));
    while (offset < end && !stream->is_stopped) {
        struct slice record;
        uint64_t trailing_bytes;
        TRY(advance(stream, offset));
        if (first_record(stream, slice_head(window_rest(&stream->stored), end - offset), offset,
                         &record)) {
            TRY(take_record(stream, record, offset, &trailing_bytes));
            offset += record.length + MIN(trailing_bytes, size_bytes);
        } else if (!stream->is_stopped) {
            stop(stream, MIN(offset, size_bytes), "the file is cut short");
        }
    }
    if (!stream->is_stopped && (offset > size_bytes || stream->unpacked.at < stream->unpacked.end))
        stop(stream, MIN(offset, size_bytes), "the file is cut short");
    TRY(advance(stream, size_bytes));
    return input_confirm_hash(stream->input, hasher_value(&stream->hasher));
}

enum status stream_records(struct input *input, uint64_t start, uint64_t end, struct damage *damage,
                           record_handler *handle, void *context)
{
    struct stream stream = {.input = input, .damage = damage, .handle = handle, .context = context};
    hasher_init(&stream.hasher);
    enum status status = read_all(&stream, start, end);
    ZSTD_freeDStream(stream.zstd);
    arena_deinit(&stream.arena);
    return status;
}
