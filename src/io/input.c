#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/time.h"
#include "io/decode.h"
#include "io/file.h"
#include "io/shortage.h"
#include "io/url.h"

enum {
    BLOCK_BYTES = 64 * 1024
};

enum status fail_changed(const char *path)
{
    return FAIL(STATUS_CHANGED,
                "%s: input changed while it was being read; let its writer finish, then run again",
                path);
}

static struct fingerprint fingerprint_of(const struct stat *state)
{
    return (struct fingerprint){
        .is_file = true,
        .inode = state->st_ino,
        .size_bytes = (uint64_t)state->st_size,
        .modified_ns = (int64_t)timespec_ns(state->st_mtim),
    };
}

static enum status copy_stream(struct input *input, struct spool *spool)
{
    char block[BLOCK_BYTES];
    for (;;) {
        ssize_t got = read(input->descriptor, block, sizeof block);
        if (got == 0)
            return STATUS_OK;
        if (got < 0 && errno != EINTR)
            return fail_to("read", input->path);
        TRY(spool_write(spool, block, (size_t)MAX(got, 0)));
        progress(input->diagnostics, input->path, spool->size_bytes, 0);
    }
}

static enum status measure(struct input *input, bool is_standard_input)
{
    struct stat state;
    if (fstat(input->descriptor, &state) != 0)
        return fail_to("read", input->path);
    if (S_ISDIR(state.st_mode))
        return FAIL(STATUS_INPUT, "%s: is a directory; name a file", input->path);
    /* Files in /proc claim to be empty, so an empty file is read as a stream too. */
    if (is_standard_input || !S_ISREG(state.st_mode) || state.st_size == 0) {
        TRY(spool_replace(input, copy_stream));
        if (is_standard_input || !S_ISREG(state.st_mode) || input->size_bytes > 0)
            return STATUS_OK;
    }
    input->fingerprint = fingerprint_of(&state);
    input->size_bytes = input->fingerprint.size_bytes;
    return STATUS_OK;
}

static enum status decode_or_close(struct input *input, enum status status)
{
    if (status == STATUS_OK)
        status = decode_input(input);
    if (status != STATUS_OK)
        input_close(input);
    return status;
}

enum status input_open(struct input *input, const char *path, struct diagnostics *diagnostics)
{
    if (url_is_name(path)) {
        *input = (struct input){.path = path, .diagnostics = diagnostics, .descriptor = -1};
        return decode_or_close(input, spool_replace(input, url_download));
    }
    bool is_standard_input = strcmp(path, "-") == 0;
    *input = (struct input){
        .path = is_standard_input ? "<stdin>" : path,
        .diagnostics = diagnostics,
        .descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                        : open(path, O_RDONLY | O_CLOEXEC),
    };
    if (input->descriptor < 0 && status_of_error(errno) == STATUS_LIMIT)
        return fail_to("open", input->path);
    if (input->descriptor < 0)
        return FAIL(STATUS_INPUT, "%s: cannot open: %s; check the path", input->path,
                    strerror(errno));
    return decode_or_close(input, measure(input, is_standard_input));
}

enum status input_open_memory(struct input *input, const char *name, struct slice bytes,
                              struct diagnostics *diagnostics)
{
    *input = (struct input){.path = name,
                            .diagnostics = diagnostics,
                            .size_bytes = bytes.length,
                            .descriptor = -1,
                            .memory = bytes.data ? bytes.data : ""};
    return decode_or_close(input, STATUS_OK);
}

void input_close(struct input *input)
{
    file_close(&input->descriptor);
    input->memory = NULL;
    arena_deinit(&input->arena);
}

enum status input_read(struct input *input, uint64_t offset, void *buffer, size_t length)
{
    if (offset > input->size_bytes || length > input->size_bytes - offset)
        return FAIL(STATUS_INPUT,
                    "%s: byte %" PRIu64 ": %zu bytes are needed, but the file ends at %" PRIu64
                    "; it is cut short or damaged",
                    input->path, offset, length, input->size_bytes);
    if (length == 0)
        return STATUS_OK;
    if (input->memory) {
        memcpy(buffer, input->memory + offset, length);
        return STATUS_OK;
    }
    size_t got;
    TRY(file_read_at(input->descriptor, input->path, offset, buffer, length, &got));
    return got == length ? STATUS_OK : fail_changed(input->path);
}

enum status input_load(struct input *input, struct slice *bytes)
{
    if (!input->memory) {
        char *data;
        TRY(ARENA_NEW(&input->arena, data, input->size_bytes));
        TRY(input_read(input, 0, data, input->size_bytes));
        input->memory = data;
    }
    *bytes = (struct slice){input->memory, input->size_bytes};
    return STATUS_OK;
}

enum status input_confirm_hash(struct input *input, uint64_t hash)
{
    if (input->has_hash && input->hash != hash)
        return fail_changed(input->path);
    input->has_hash = true;
    input->hash = hash;
    if (!input->is_decoded) {
        input->fingerprint.has_hash = true;
        input->fingerprint.hash = hash;
    }
    return STATUS_OK;
}

static enum status hash_file(int descriptor, const char *path, char *buffer, size_t buffer_bytes,
                             uint64_t *hash)
{
    struct hasher hasher;
    hasher_init(&hasher);
    size_t got = buffer_bytes;
    for (uint64_t offset = 0; got == buffer_bytes; offset += got) {
        TRY(file_read_at(descriptor, path, offset, buffer, buffer_bytes, &got));
        hasher_add(&hasher, buffer, got);
    }
    *hash = hasher_value(&hasher);
    return STATUS_OK;
}

enum status input_hash(struct input *input, uint64_t *hash)
{
    char block[BLOCK_BYTES];
    if (input->has_hash)
        *hash = input->hash;
    else if (input->memory)
        *hash = hash_bytes(input->memory, input->size_bytes);
    else
        TRY(hash_file(input->descriptor, input->path, block, sizeof block, hash));
    return input_confirm_hash(input, *hash);
}

enum status fingerprint_verify(const struct fingerprint *fingerprint, const char *path,
                               char *buffer, size_t buffer_bytes)
{
    if (!fingerprint->is_file)
        return STATUS_OK;
    struct stat state;
    if (stat(path, &state) != 0)
        return fail_changed(path);
    struct fingerprint now = fingerprint_of(&state);
    if (now.inode != fingerprint->inode || now.size_bytes != fingerprint->size_bytes ||
        now.modified_ns != fingerprint->modified_ns)
        return fail_changed(path);
    if (buffer_bytes == 0 || !fingerprint->has_hash)
        return STATUS_OK;
    SCOPED(file_close) int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_changed(path);
    TRY(hash_file(descriptor, path, buffer, buffer_bytes, &now.hash));
    return now.hash == fingerprint->hash ? STATUS_OK : fail_changed(path);
}
