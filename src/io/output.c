#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "base/vector.h"
#include "io/file.h"

enum {
    SYNC_STEP_BYTES = 8 * 1024 * 1024
};

void output_init(struct output *output, int descriptor, const char *name, char *buffer,
                 size_t buffer_bytes)
{
    *output =
        (struct output){.capacity_bytes = buffer_bytes, .descriptor = descriptor, .name = name};
    output->buffer = buffer;
}

void output_init_memory(struct output *output, struct arena *arena)
{
    *output = (struct output){.descriptor = -1, .arena = arena, .name = "memory"};
}

/* Returns an errno value. */
static int write_packed(const struct output *output, struct slice rest)
{
    struct compressor *compressor = output->compressor;
    int error = 0;
    while (rest.length > 0 && error == 0) {
        bool packs = compressor && compressor->packed;
        struct slice block = packs ? slice_head(rest, compressor->block_bytes) : rest;
        rest = slice_skip(rest, block.length);
        block = packs ? compressor_pack(compressor, block) : block;
        error =
            block.length ? file_write_all(output->descriptor, block.data, block.length) : ENOMEM;
    }
    return error;
}

static char *block_of(const struct write_behind *behind, uint64_t job)
{
    return behind->memory + job % BEHIND_BLOCK_COUNT * behind->output->capacity_bytes;
}

static void write_block(void *context, uint64_t job)
{
    struct write_behind *behind = context;
    if (behind->error == 0)
        behind->error =
            write_packed(behind->output, (struct slice){block_of(behind, job),
                                                        behind->lengths[job % BEHIND_BLOCK_COUNT]});
}

bool write_behind_start(struct write_behind *behind)
{
    return background_start(&behind->thread, write_block, behind);
}

void output_use_thread(struct output *output, struct write_behind *behind)
{
    behind->output = output;
    behind->memory = output->buffer;
    behind->error = 0;
    output->behind = behind;
    output->capacity_bytes /= BEHIND_BLOCK_COUNT;
    output->buffer = block_of(behind, behind->thread.asked_count);
}

static void write_through(struct output *output, const void *data, size_t length)
{
    output->flushed_bytes += length;
    if (output->error == 0)
        output->error = write_packed(output, (struct slice){data, length});
}

/* Afterwards the thread, if there is one, has at most `pending_count` blocks left to write. */
static void empty_buffer(struct output *output, uint64_t pending_count)
{
    struct write_behind *behind = output->behind;
    if (behind) {
        behind->lengths[behind->thread.asked_count % BEHIND_BLOCK_COUNT] =
            output->error == 0 ? output->length : 0;
        background_ask(&behind->thread);
        background_wait(&behind->thread, pending_count);
        output->buffer = block_of(behind, behind->thread.asked_count);
        output->flushed_bytes += output->length;
        output->error = output->error != 0 ? output->error : behind->error;
    } else {
        write_through(output, output->buffer, output->length);
    }
    /* Only a hint: the final fsync() reports any failure. */
    if (output->will_be_synced && output->flushed_bytes % SYNC_STEP_BYTES < output->length &&
        output->flushed_bytes >= SYNC_STEP_BYTES)
        sync_file_range(output->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    output->length = 0;
}

static bool grow(struct output *output, size_t needed)
{
    size_t grown = MAX(MAX(needed, output->capacity_bytes * 2), 256);
    char *buffer = arena_resize(output->arena, output->buffer, output->capacity_bytes, grown);
    if (!buffer) {
        output->error = ENOMEM;
        return false;
    }
    output->buffer = buffer;
    output->capacity_bytes = grown;
    return true;
}

void output_overflow(struct output *output, const void *data, size_t length)
{
    if (length == 0)
        return;
    if (output->arena) {
        if (output->error != 0 || !grow(output, output->length + length + 1))
            return;
    } else {
        /* Writes that end on a round offset cost the kernel less. */
        size_t room = MIN(length, output->capacity_bytes - output->length);
        if (room > 0)
            memcpy(output->buffer + output->length, data, room);
        output->length += room;
        data = (const char *)data + room;
        length -= room;
        empty_buffer(output, length >= output->capacity_bytes ? 0 : BEHIND_BLOCK_COUNT - 1);
        if (length >= output->capacity_bytes) {
            write_through(output, data, length);
            return;
        }
    }
    memcpy(output->buffer + output->length, data, length);
    output->length += length;
}

enum status output_flush(struct output *output)
{
    if (output->arena)
        return output->error == 0
                   ? STATUS_OK
                   : FAIL(STATUS_LIMIT, "out of memory; raise --max-memory, or the system's limit");
    empty_buffer(output, 0);
    if (output->error == 0)
        return STATUS_OK;
    return FAIL(output->error == EPIPE ? STATUS_CLOSED : STATUS_LIMIT, "%s: cannot write: %s",
                output->name, strerror(output->error));
}

enum status output_contents(struct output *output, struct slice *contents)
{
    output_char(output, '\0');
    TRY(output_flush(output));
    *contents = (struct slice){output->buffer, --output->length};
    return STATUS_OK;
}

/* A number below 100,000,000 as eight bytes, each the value of a digit, the first digit lowest.
 * Each step halves all parts at once, dividing by multiplication. */
static uint64_t spread_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
    return tens | (pairs - 10 * tens) << 8;
}

void output_unsigned(struct output *output, uint64_t value)
{
    if (value < 100000000 && sizeof(uint64_t) < output->capacity_bytes - output->length) {
        uint64_t spread = spread_digits((uint32_t)value);
        unsigned zeros = (unsigned)__builtin_ctzll(spread | 1ULL << 56) / 8;
        spread = (spread | UINT64_MAX / 255 * '0') >> 8 * zeros;
        memcpy(output->buffer + output->length, &spread, sizeof spread);
        output->length += sizeof spread - zeros;
        return;
    }
    size_t length = 1;
    for (uint64_t bound = 10; length < 20 && value >= bound; bound *= 10)
        length++;
    char spare[20];
    bool fits = length < output->capacity_bytes - output->length;
    char *digits = fits ? output->buffer + output->length : spare;
    for (size_t i = length; i > 0; value /= 10)
        digits[--i] = (char)('0' + value % 10);
    if (fits)
        output->length += length;
    else
        output_overflow(output, spare, length);
}

void output_signed(struct output *output, int64_t value)
{
    if (value < 0)
        output_char(output, '-');
    output_unsigned(output, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void output_hex(struct output *output, uint64_t value)
{
    char digits[16];
    size_t start = sizeof digits;
    do
        digits[--start] = "0123456789abcdef"[value & 15];
    while ((value >>= 4) > 0);
    output_text(output, "0x");
    output_bytes(output, digits + start, sizeof digits - start);
}

void output_format(struct output *output, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < sizeof text)
        output_bytes(output, text, (size_t)length);
    else if (output->error == 0)
        output->error = EOVERFLOW;
}

/* The length of the character that starts `text`, or 0 when a terminal must not see it. */
static size_t printable_length(struct slice text)
{
    uint8_t lead = (uint8_t)text.data[0];
    if (lead < 0x80)
        return lead >= ' ' && lead != 0x7f;
    size_t length = utf8_character_length(text);
    return length == 2 && lead == 0xc2 && (uint8_t)text.data[1] < 0xa0 ? 0 : length;
}

/* Copies 8 bytes or more, and tells whether they are all printable ASCII, as nearly every name is.
 */
static bool copy_plain_ascii(char *to, struct slice text)
{
#ifdef HAS_VECTORS
    if (text.length >= VECTOR_BYTES) {
        vector marks = {0};
        for (size_t at = 0; at < text.length; at += VECTOR_BYTES) {
            size_t offset = MIN(at, text.length - VECTOR_BYTES);
            vector bytes = vector_load(text.data + offset);
            memcpy(to + offset, &bytes, sizeof bytes);
            marks |= (bytes < ' ') | (bytes == 0x7f);
        }
        return vector_mask(marks) == 0;
    }
#endif
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word, marks = 0;
    for (size_t at = 0; at < text.length; at += sizeof word) {
        size_t offset = MIN(at, text.length - sizeof word);
        memcpy(&word, text.data + offset, sizeof word);
        memcpy(to + offset, &word, sizeof word);
        marks |= word | (word + ones) | (word - ' ' * ones);
    }
    return (marks & 0x80 * ones) == 0;
}

void output_printable(struct output *output, struct slice text)
{
    if (text.length >= sizeof(uint64_t) && text.length < output->capacity_bytes - output->length &&
        copy_plain_ascii(output->buffer + output->length, text)) {
        output->length += text.length;
        return;
    }
    while (text.length > 0) {
        size_t run = 0;
        for (size_t step; run < text.length && (step = printable_length(slice_skip(text, run)));)
            run += step;
        output_bytes(output, text.data, run);
        if (run < text.length)
            output_format(output, "\\x%02x", (uint8_t)text.data[run]);
        text = slice_skip(text, run + 1);
    }
}
