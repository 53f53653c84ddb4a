#include "io/decode.h"

#include <errno.h>
#include <iconv.h>

enum {
    BLOCK_BYTES = 32 * 1024,
    LAYERS_MAX = 4
};

typedef enum status decoder(struct input *input, struct spool *spool);

static enum status transcode(struct input *input, struct spool *spool, iconv_t converter)
{
    char stored[BLOCK_BYTES], text[2 * BLOCK_BYTES];
    const char *damage = NULL;
    for (uint64_t offset = 0; offset < input->size_bytes && !damage;) {
        size_t length = MIN(sizeof stored, input->size_bytes - offset);
        size_t left = length, room = sizeof text;
        char *from = stored, *to = text;
        TRY(input_read(input, offset, stored, length));
        if (iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno == EILSEQ)
            damage = "the UTF-16 text holds an invalid character, and ends there";
        else if (left == length)
            damage = "the UTF-16 text is cut short inside a character";
        TRY(spool_write(spool, text, sizeof text - room));
        offset += length - left;
    }
    /* A cut in an outer encoding is the cause of one here. */
    if (!input->stream_damage)
        input->stream_damage = damage;
    return STATUS_OK;
}

static enum status transcode_utf16(struct input *input, struct spool *spool)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) /* glibc says EINVAL when it has no memory to load the module. */
        return FAIL(STATUS_LIMIT, "%s: cannot decode UTF-16 here: %s; save the file as UTF-8",
                    input->path, strerror(errno));
    enum status status = transcode(input, spool, converter);
    iconv_close(converter);
    return status;
}

static decoder *find_decoder(struct slice head)
{
    if (slice_starts_with(head, "\x1f\x8b"))
        return decompress_gzip;
    bool is_skippable_frame = head.length >= 4 && (head.data[0] & 0xf0) == 0x50 &&
                              slice_starts_with(slice_skip(head, 1), "\x2a\x4d\x18");
    if (slice_starts_with(head, "\x28\xb5\x2f\xfd") || is_skippable_frame)
        return decompress_zstd;
    bool has_mark = slice_starts_with(head, "\xff\xfe") || slice_starts_with(head, "\xfe\xff");
    return has_mark ? transcode_utf16 : NULL;
}

bool is_encoded(struct slice head)
{
    return find_decoder(head) != NULL;
}

enum status decode_input(struct input *input)
{
    for (int layer = 0;; layer++) {
        char head[4];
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
