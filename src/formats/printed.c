#include "formats/printed.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "io/decode.h"
#include "io/file.h"
#include "model/run.h"

enum {
    BLOCK_BYTES = 64 * 1024,
    /* Compressed results are small. What is larger is the work of a compressor. */
    ENCODED_BYTES_MAX = 1024 * 1024,
};

static enum status classify_content(int descriptor, const char *path, enum printed_kind *kind)
{
    char block[BLOCK_BYTES];
    size_t length;
    struct stat state;
    if (fstat(descriptor, &state) != 0 || !S_ISREG(state.st_mode))
        return STATUS_OK;
    TRY(file_read_at(descriptor, path, 0, block, sizeof block, &length));
    bool needs_decoding = is_encoded((struct slice){block, length});
    *kind = needs_decoding && state.st_size > ENCODED_BYTES_MAX ? PRINTED_ARCHIVE
            : needs_decoding || memchr(block, '\0', length)     ? PRINTED_BINARY
                                                                : PRINTED_TEXT;
    if (needs_decoding || state.st_size <= PRINTED_LINES_MAX)
        return STATUS_OK;
    uint64_t count = 0;
    for (uint64_t offset = length; length > 0 && count <= PRINTED_LINES_MAX; offset += length) {
        for (const char *at = block; (at = memchr(at, '\n', length - (size_t)(at - block))); at++)
            count++;
        TRY(file_read_at(descriptor, path, offset, block, sizeof block, &length));
    }
    *kind = count > PRINTED_LINES_MAX ? PRINTED_ENDLESS : *kind;
    return STATUS_OK;
}

enum status printed_classify(struct arena *scratch, const char *path, enum printed_kind *kind)
{
    struct slice name = path_base(slice_of(path));
    const char *log;
    *kind = PRINTED_NOT;
    if (!slice_is(name, STDOUT_FILE_NAME) && !slice_is(name, STDERR_FILE_NAME))
        return STATUS_OK;
    TRY(path_join(scratch, path_directory(slice_of(path)), SLICE(RECORD_FILE_NAME), &log));
    int descriptor = file_exists(log) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0)
        return STATUS_OK;
    enum status status = classify_content(descriptor, path, kind);
    close(descriptor);
    return status;
}
