/* Buffered writing to a descriptor or to memory. A failure is sticky, so a writer emits its whole
 * document and asks output_flush() once. Over a descriptor nothing here allocates. */
#pragma once

#include "base/background.h"
#include "io/compress.h"

enum {
    BEHIND_BLOCK_COUNT = 4
};

/* A second thread that compresses and writes full blocks while the next is filled. */
struct write_behind {
    struct background thread;
    const struct output *output;
    char *memory;
    size_t lengths[BEHIND_BLOCK_COUNT];
    _Atomic int error;
};

struct output {
    char *buffer;
    size_t capacity_bytes;
    size_t length;
    uint64_t flushed_bytes;
    int descriptor;                /* -1 for memory */
    struct arena *arena;           /* where a memory output grows */
    const char *name;              /* for messages */
    struct compressor *compressor; /* may be set, for a descriptor; a closed one does nothing */
    struct write_behind *behind;   /* or null */
    bool will_be_synced;           /* so its bytes are sent on to the disk early */
    int error;                     /* the first errno value */
};

void output_init(struct output *output, int descriptor, const char *name, char *buffer,
                 size_t buffer_bytes);
void output_init_memory(struct output *output, struct arena *arena);
/* Starts the thread, which background_stop() ends. False when there is none to be had. */
bool write_behind_start(struct write_behind *behind);
/* Divides a new output's buffer into blocks for the thread. After output_flush() it is idle. */
void output_use_thread(struct output *output, struct write_behind *behind);
/* Writes what is buffered and reports the first failure. A closed pipe is STATUS_CLOSED. */
enum status output_flush(struct output *output);
/* What a memory output holds, followed by a zero byte. Valid until the next write. */
enum status output_contents(struct output *output, struct slice *contents);

void output_overflow(struct output *output, const void *data, size_t length);

static inline void output_bytes(struct output *output, const void *data, size_t length)
{
    if (length < output->capacity_bytes - output->length && length > 0) {
        memcpy(output->buffer + output->length, data, length);
        output->length += length;
    } else {
        output_overflow(output, data, length);
    }
}

static inline void output_slice(struct output *output, struct slice text)
{
    output_bytes(output, text.data, text.length);
}

static inline void output_text(struct output *output, const char *text)
{
    output_bytes(output, text, strlen(text));
}

static inline void output_char(struct output *output, char c)
{
    output_bytes(output, &c, 1);
}

void output_unsigned(struct output *output, uint64_t value);
void output_signed(struct output *output, int64_t value);
/* Lower case, with "0x". */
void output_hex(struct output *output, uint64_t value);
/* For numbers and our own words, up to 4 KiB. Users' text goes through an escaping writer. */
void output_format(struct output *output, const char *format, ...) PRINTF_LIKE(2);
/* Users' text for a terminal: control characters and broken UTF-8 are shown as \xNN. */
void output_printable(struct output *output, struct slice text);
