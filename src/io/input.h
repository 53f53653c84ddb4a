/* An artifact's bytes, whatever carried them. Pipes are spooled, and gzip, zstd and
 * UTF-16 are undone at open, so that readers see plain bytes that they can read twice.
 * Files are read with pread: a mapped file that shrinks would kill the process. */
#pragma once

#include "base/arena.h"
#include "base/diagnostics.h"

/* Enough to tell, later, whether a file is still the one that was read. */
struct fingerprint {
    bool is_file; /* false for a pipe, which cannot change once spooled */
    bool has_hash;
    uint64_t inode;
    uint64_t size_bytes;
    int64_t modified_ns;
    uint64_t hash; /* of the file as stored */
};

struct input {
    const char *path; /* borrowed; for messages, and for finding files beside it */
    struct diagnostics *diagnostics;
    uint64_t size_bytes;
    struct fingerprint fingerprint;
    /* Set when an encoding was cut short, or UTF-16 was invalid: the bytes are what came before. */
    const char *stream_damage;

    int descriptor;     /* -1 when the bytes are in `memory` */
    const char *memory; /* else null */
    bool is_decoded;    /* the bytes differ from the stored file's */
    bool has_hash;
    uint64_t hash;
    struct arena arena;
};

/* "-" is standard input. After a failure there is nothing to close. */
enum status input_open(struct input *input, const char *path, struct diagnostics *diagnostics);
/* Over bytes that the caller keeps alive; they are decoded as a file's would be. */
enum status input_open_memory(struct input *input, const char *name, struct slice bytes,
                              struct diagnostics *diagnostics);
void input_close(struct input *input);
/* Declares an input that is closed when it goes out of scope. */
#define SCRATCH_INPUT(name) SCOPED(input_close) struct input name = {.descriptor = -1}

/* Reads exactly `length` bytes, which must lie within `size_bytes`. */
enum status input_read(struct input *input, uint64_t offset, void *buffer, size_t length);
/* All the bytes, valid until input_close(). */
enum status input_load(struct input *input, struct slice *bytes);

/* The hash of the plain bytes. Free when a whole pass was made already. */
enum status input_hash(struct input *input, uint64_t *hash);
/* Records a whole pass's hash, or fails with STATUS_CHANGED when an earlier pass saw another. */
enum status input_confirm_hash(struct input *input, uint64_t hash);

enum status fail_changed(const char *path);
/* Compares the file at `path` with its fingerprint: by size and time, and with a `buffer` by
 * content too. Allocates nothing. */
enum status fingerprint_verify(const struct fingerprint *fingerprint, const char *path,
                               char *buffer, size_t buffer_bytes);
