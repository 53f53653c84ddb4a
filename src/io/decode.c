#include "io/decode.h"

#include "base/utf8.h"

enum {
    HEAD_BYTES = 4096,
    BLOCK_BYTES = 32 * 1024,
    LAYERS_MAX = 4
};

typedef enum status decoder(struct input *input, struct spool *spool);

static enum status transcode_utf16(struct input *input, struct spool *spool, size_t high_byte)
{
    uint8_t block[BLOCK_BYTES];
    char text[BLOCK_BYTES * 2];
    uint32_t pending = 0;
    for (uint64_t offset = 0; offset < input->size_bytes; offset += sizeof block) {
        size_t length = MIN(sizeof block, input->size_bytes - offset);
        TRY(input_read(input, offset, block, length));
        size_t used = 0;
        for (size_t i = 0; i + 1 < length; i += 2) {
            uint32_t unit = (uint32_t)block[i + high_byte] << 8 | block[i + 1 - high_byte];
            if (pending && !is_low_surrogate(unit))
                used += utf8_encode(REPLACEMENT_CHARACTER, text + used);
            if (pending && is_low_surrogate(unit))
                used += utf8_encode(join_surrogates(pending, unit), text + used);
            else if (!is_high_surrogate(unit))
                used += utf8_encode(unit, text + used);
            pending = is_high_surrogate(unit) ? unit : 0;
        }
        TRY(spool_write(spool, text, used));
    }
    if (pending || input->size_bytes % 2)
        input->stream_damage = "the UTF-16 text is cut short inside a character";
    return STATUS_OK;
}

static enum status transcode_utf16_little(struct input *input, struct spool *spool)
{
    return transcode_utf16(input, spool, 1);
}

static enum status transcode_utf16_big(struct input *input, struct spool *spool)
{
    return transcode_utf16(input, spool, 0);
}

static enum status replace_carriage_returns(struct input *input, struct spool *spool)
{
    char block[BLOCK_BYTES];
    bool follows_return = false;
    for (uint64_t offset = 0; offset < input->size_bytes; offset += sizeof block) {
        size_t length = MIN(sizeof block, input->size_bytes - offset);
        TRY(input_read(input, offset, block, length));
        size_t used = 0;
        for (size_t i = 0; i < length; i++) {
            char c = block[i];
            if (c != '\n' || !follows_return)
                block[used++] = (char)(c == '\r' ? '\n' : c);
            follows_return = c == '\r';
        }
        TRY(spool_write(spool, block, used));
    }
    return STATUS_OK;
}

static bool is_text_byte(char c)
{
    return (uint8_t)c >= ' ' || is_space(c) || c == '\033';
}

/* Without a byte order mark, UTF-16 shows as ASCII with a zero beside each character. */
static bool looks_like_utf16(struct slice head, size_t high_byte)
{
    head = slice_head(head, 32);
    for (size_t i = 0; i + 1 < head.length; i += 2)
        if (head.data[i + high_byte] != 0 || !is_text_byte(head.data[i + 1 - high_byte]))
            return false;
    return head.length >= 4;
}

static bool ends_lines_with_returns(struct slice head)
{
    for (size_t i = 0; i < head.length; i++)
        if (head.data[i] == '\n' || !is_text_byte(head.data[i]))
            return false;
    return head.length > 0 && memchr(head.data, '\r', MIN(head.length, HEAD_BYTES - 1));
}

static decoder *find_decoder(struct slice head)
{
    if (slice_starts_with(head, "\x1f\x8b"))
        return decompress_gzip;
    bool is_skippable_frame = head.length >= 4 && (head.data[0] & 0xf0) == 0x50 &&
                              slice_starts_with(slice_skip(head, 1), "\x2a\x4d\x18");
    if (slice_starts_with(head, "\x28\xb5\x2f\xfd") || is_skippable_frame)
        return decompress_zstd;
    if (slice_starts_with(head, "\xff\xfe") || looks_like_utf16(head, 1))
        return transcode_utf16_little;
    if (slice_starts_with(head, "\xfe\xff") || looks_like_utf16(head, 0))
        return transcode_utf16_big;
    return ends_lines_with_returns(head) ? replace_carriage_returns : NULL;
}

enum status decode_input(struct input *input)
{
    for (int layer = 0;; layer++) {
        char head[HEAD_BYTES];
        size_t length = MIN(sizeof head, input->size_bytes);
        TRY(input_read(input, 0, head, length));
        decoder *decode = find_decoder((struct slice){head, length});
        if (!decode)
            return STATUS_OK;
        if (layer == LAYERS_MAX)
            return FAIL(STATUS_LIMIT, "%s: is wrapped in more than %d encodings; unpack it first",
                        input->path, LAYERS_MAX);
        uint64_t stored_hash;
        TRY(input_hash(input, &stored_hash));
        TRY(spool_replace(input, decode));
        input->is_decoded = true;
    }
}
