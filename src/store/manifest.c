#include "store/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "io/file.h"
#include "io/replace.h"

bool store_detect(const char *directory)
{
    char path[PATH_MAX];
    struct stat state;
    return snprintf(path, sizeof path, "%s/" MANIFEST_NAME, directory) < PATH_MAX &&
           stat(path, &state) == 0 && S_ISREG(state.st_mode);
}

enum status block_path(struct arena *arena, const char *directory, uint64_t number,
                       const char **path)
{
    char name[32];
    snprintf(name, sizeof name, "%08" PRIu64 BLOCK_SUFFIX, number);
    return path_join(arena, slice_of(directory), slice_of(name), path);
}

bool block_number(struct slice name, uint64_t *number)
{
    return slice_take_decimal(&name, number) && slice_is(name, BLOCK_SUFFIX);
}

/* Through one descriptor, since a writer may replace the file meanwhile. */
static enum status read_whole(struct arena *arena, const char *path, struct slice *text)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(STATUS_INPUT, "%s: cannot open: %s", path, strerror(errno));
    struct stat state;
    size_t size_bytes = fstat(descriptor, &state) == 0 ? (size_t)state.st_size : 0;
    char *bytes;
    enum status status = ARENA_NEW(arena, bytes, size_bytes + 1);
    if (status == STATUS_OK)
        status = file_read_at(descriptor, path, 0, bytes, size_bytes, &text->length);
    text->data = bytes;
    close(descriptor);
    return status;
}

static bool take_number(struct slice *line, uint64_t *value)
{
    return slice_to_decimal(slice_take_word(line), value);
}

static enum status parse_line(struct arena *arena, struct slice line, struct manifest *manifest,
                              bool *is_valid)
{
    struct slice word = slice_take_word(&line);
    struct listing listing;
    *is_valid = true;
    if (slice_is(word, "identity")) {
        *is_valid = slice_to_hex(slice_take_word(&line), &manifest->identity);
    } else if (slice_is(word, "next")) {
        *is_valid = take_number(&line, &manifest->next_number);
    } else if (slice_is(word, "expired")) {
        *is_valid = take_number(&line, &manifest->expired_ns) && manifest->expired_ns <= INT64_MAX;
    } else if (slice_is(word, "block")) {
        *is_valid = take_number(&line, &listing.number) && take_number(&line, &listing.additions) &&
                    take_number(&line, &listing.size_bytes) &&
                    listing.number < manifest->next_number;
        return *is_valid ? ARRAY_PUSH(arena, manifest->blocks, listing) : STATUS_OK;
    }
    return STATUS_OK;
}

static enum status fail_damaged(const char *path, uint64_t line, const char *cause)
{
    return FAIL(STATUS_INPUT,
                "%s:%" PRIu64 ": %s; `profctl db compact --repair` lists the blocks anew", path,
                line, cause);
}

/* Lines are summed without their ends, so that a checkout that changes those does no harm. */
static enum status parse(struct arena *arena, const char *path, struct slice text,
                         struct manifest *manifest)
{
    struct slice line, head = text;
    uint64_t version, number = 0, checksum;
    if (!slice_take(&head, MANIFEST_NAME " ") || !slice_take_decimal(&head, &version))
        return fail_damaged(path, 1, "wrong magic: this is no manifest of a profile store");
    manifest->is_newer = version > STORE_VERSION;
    if (manifest->is_newer)
        return FAIL(STATUS_INPUT,
                    "%s:1: the store has version %" PRIu64
                    ", newer than this profctl's %d; upgrade profctl",
                    path, version, STORE_VERSION);
    struct hasher hasher;
    hasher_init(&hasher);
    while (slice_take_until(&text, '\n', &line)) {
        line = slice_trim(line);
        number++;
        if (slice_take(&line, "checksum "))
            return slice_to_hex(line, &checksum) && checksum == hasher_value(&hasher) &&
                           slice_trim(text).length == 0
                       ? STATUS_OK
                       : fail_damaged(path, number, "wrong checksum");
        hasher_add(&hasher, line.data, line.length);
        hasher_add(&hasher, "\n", 1);
        bool is_valid;
        TRY(parse_line(arena, line, manifest, &is_valid));
        if (!is_valid)
            return fail_damaged(path, number, "the line is damaged");
    }
    return fail_damaged(path, number, "wrong size: the manifest is cut short");
}

enum status manifest_read(struct arena *arena, const char *directory, struct manifest *manifest)
{
    *manifest = (struct manifest){0};
    if (!store_detect(directory))
        return FAIL(STATUS_INPUT, "%s: %s; `profctl db add` makes a store", directory,
                    file_exists(directory) ? "not a profile store" : "no such store");
    const char *path;
    struct slice text;
    TRY(path_join(arena, slice_of(directory), SLICE(MANIFEST_NAME), &path));
    TRY(read_whole(arena, path, &text));
    return parse(arena, path, text, manifest);
}

enum status store_put_file(const char *directory, const char *path, struct slice bytes)
{
    char buffer[4096];
    struct replacement replacement;
    if (replacement_begin(&replacement, path, buffer, sizeof buffer) != STATUS_OK)
        return FAIL(STATUS_LIMIT, "%s: cannot write: %s", path, strerror(errno));
    output_slice(&replacement.output, bytes);
    TRY(replacement_end(&replacement, STATUS_OK));
    int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
    if (descriptor >= 0)
        close(descriptor);
    if (error != 0 && error != EINVAL)
        return FAIL(STATUS_LIMIT, "%s: written, but not known to be on the disk: %s", path,
                    strerror(error));
    return STATUS_OK;
}

enum status manifest_write(struct arena *arena, const char *directory,
                           const struct manifest *manifest)
{
    struct output output;
    output_init_memory(&output, arena);
    output_format(&output, MANIFEST_NAME " %d\nidentity %016" PRIx64 "\nnext %" PRIu64 "\n",
                  STORE_VERSION, manifest->identity, manifest->next_number);
    if (manifest->expired_ns != 0)
        output_format(&output, "expired %" PRIu64 "\n", manifest->expired_ns);
    ARRAY_EACH (listing, manifest->blocks)
        output_format(&output, "block %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", listing->number,
                      listing->additions, listing->size_bytes);
    struct slice text;
    TRY(output_contents(&output, &text));
    output_format(&output, "checksum %016" PRIx64 "\n", hash_bytes(text.data, text.length));
    TRY(output_contents(&output, &text));
    const char *path;
    TRY(path_join(arena, slice_of(directory), SLICE(MANIFEST_NAME), &path));
    return store_put_file(directory, path, text);
}
