#include "store/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/sort.h"
#include "base/time.h"
#include "io/directory.h"
#include "io/file.h"
#include "io/replace.h"
#include "io/shortage.h"

enum {
    HASH_DIGITS = 16,
    /* Only a writer that replaces the manifest during each attempt can use these up. */
    READ_ATTEMPTS = 20,
};

/* One reading of a directory. */
struct reader {
    struct arena *arena;
    const char *directory;
    struct manifest *manifest;
    struct map listed;   /* the numbers of the blocks */
    uint64_t bytes;      /* of the blocks of the file at hand */
    uint64_t identity;   /* likewise */
    uint64_t most_bytes; /* of any file so far */
    bool has_moved;      /* a writer came between the listing and the reading */
    bool is_damage;      /* of the failure at hand */
    bool has_damage;
};

bool store_detect(const char *directory)
{
    char path[PATH_MAX];
    struct stat state;
    return snprintf(path, sizeof path, "%s/" MARKER_NAME, directory) < PATH_MAX &&
           stat(path, &state) == 0 && S_ISREG(state.st_mode);
}

uint64_t store_random(void)
{
    uint64_t bits;
    return getrandom(&bits, sizeof bits, 0) < 0 ? hash_integer((uint64_t)time_now_ns()) : bits;
}

enum status block_path(struct arena *arena, const char *directory, struct listing listing,
                       const char **path)
{
    char name[32];
    snprintf(name, sizeof name,
             listing.is_numbered ? "%08" PRIu64 BLOCK_SUFFIX : "%016" PRIx64 BLOCK_SUFFIX,
             listing.number);
    return path_join(arena, slice_of(directory), slice_of(name), path);
}

static bool is_hash_name(struct slice name, const char *suffix, uint64_t *hash)
{
    return slice_is(slice_skip(name, HASH_DIGITS), suffix) &&
           slice_to_hex(slice_head(name, HASH_DIGITS), hash);
}

bool block_name_parse(struct slice name, struct listing *listing)
{
    *listing = (struct listing){0};
    listing->is_numbered = !is_hash_name(name, BLOCK_SUFFIX, &listing->number);
    return !listing->is_numbered ||
           (slice_take_decimal(&name, &listing->number) && slice_is(name, BLOCK_SUFFIX));
}

bool is_manifest_name(struct slice name)
{
    return is_hash_name(name, MANIFEST_SUFFIX, &(uint64_t){0});
}

/* Only what was read and is wrong, or is missing, is damage. A file that cannot be read may be
 * sound. */
static enum status as_damage(struct reader *reader, enum status status)
{
    reader->is_damage = true;
    return status;
}

/* Goes on after damage, so that a repair knows of every removal that can still be read. */
static enum status pass_damage(struct reader *reader, enum status status)
{
    if (!reader->is_damage)
        return status;
    reader->is_damage = false;
    reader->has_damage = true;
    return STATUS_OK;
}

/* Through one descriptor, since a writer may replace the file meanwhile. */
static enum status read_whole(struct reader *reader, const char *path, struct slice *text)
{
    SCOPED(file_close) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0 && errno == ENOENT) {
        reader->has_moved = true;
        return as_damage(reader, fail_to("open", path));
    }
    if (descriptor < 0)
        return fail_to("open", path);
    struct stat state;
    char *bytes;
    if (fstat(descriptor, &state) != 0)
        return fail_to("read", path);
    TRY(ARENA_NEW(reader->arena, bytes, (size_t)state.st_size + 1));
    text->data = bytes;
    return file_read_at(descriptor, path, 0, bytes, (size_t)state.st_size, &text->length);
}

static bool take_number(struct slice *line, uint64_t *value)
{
    return slice_to_decimal(slice_take_word(line), value);
}

static enum status list_once(struct reader *reader, struct listing listing)
{
    if (map_get(&reader->listed, listing.number, &(uint64_t){0}))
        return STATUS_OK;
    TRY(map_put(reader->arena, &reader->listed, listing.number, 1));
    return ARRAY_PUSH(reader->arena, reader->manifest->blocks, listing);
}

static enum status parse_line(struct reader *reader, struct slice line, bool is_numbered,
                              bool *is_valid)
{
    struct manifest *manifest = reader->manifest;
    struct slice word = slice_take_word(&line), first = slice_take_word(&line);
    *is_valid = true;
    if (slice_is(word, "identity")) {
        *is_valid = slice_to_hex(first, &reader->identity);
    } else if (slice_is(word, "expired")) {
        uint64_t time_ns;
        *is_valid = slice_to_decimal(first, &time_ns) && time_ns <= INT64_MAX;
        manifest->expired_ns = MAX(manifest->expired_ns, *is_valid ? time_ns : 0);
    } else if (slice_is(word, "block")) {
        struct listing listing = {.is_numbered = is_numbered};
        *is_valid = (is_numbered ? slice_to_decimal : slice_to_hex)(first, &listing.number) &&
                    take_number(&line, &listing.additions) &&
                    take_number(&line, &listing.size_bytes);
        reader->bytes += listing.size_bytes;
        return *is_valid ? list_once(reader, listing) : STATUS_OK;
    } else if (slice_is(word, "removed") || slice_is(word, "aged")) {
        struct tombstone gone = {.is_expired = slice_is(word, "aged")};
        *is_valid =
            slice_to_hex(first, &gone.id) && slice_to_signed(slice_take_word(&line), &gone.time_ns);
        return *is_valid ? ARRAY_PUSH(reader->arena, manifest->tombstones, gone) : STATUS_OK;
    }
    return STATUS_OK;
}

static enum status fail_damaged(struct reader *reader, const char *path, uint64_t line,
                                const char *cause)
{
    return as_damage(reader,
                     FAIL(STATUS_INPUT,
                          "%s:%" PRIu64 ": %s; `profctl db compact --repair` lists the blocks anew",
                          path, line, cause));
}

static enum status parse_version(struct reader *reader, const char *path, struct slice text,
                                 uint64_t *version)
{
    if (!slice_take(&text, MARKER_NAME " ") || !slice_take_decimal(&text, version) || !*version)
        return fail_damaged(reader, path, 1, "wrong magic: this is no manifest of a profile store");
    if (*version <= STORE_VERSION)
        return STATUS_OK;
    return FAIL(STATUS_INPUT,
                "%s:1: the store has version %" PRIu64
                ", newer than this profctl's %d; upgrade profctl",
                path, *version, STORE_VERSION);
}

/* Lines are summed without their ends, so that a checkout that changes those does no harm. */
static enum status parse_lines(struct reader *reader, const char *path, struct slice text)
{
    struct slice line;
    uint64_t version, number = 0, checksum;
    TRY(parse_version(reader, path, text, &version));
    struct hasher hasher;
    hasher_init(&hasher);
    while (slice_take_until(&text, '\n', &line)) {
        line = slice_trim(line);
        number++;
        if (slice_take(&line, "checksum "))
            return slice_to_hex(line, &checksum) && checksum == hasher_value(&hasher) &&
                           slice_trim(text).length == 0
                       ? STATUS_OK
                       : fail_damaged(reader, path, number, "wrong checksum");
        hasher_add(&hasher, line.data, line.length);
        hasher_add(&hasher, "\n", 1);
        bool is_valid;
        TRY(parse_line(reader, line, version == 1, &is_valid));
        if (!is_valid)
            return fail_damaged(reader, path, number,
                                text.length > 0 ? "the line is damaged"
                                                : "wrong size: the manifest is cut short");
    }
    return fail_damaged(reader, path, number, "wrong size: the manifest is cut short");
}

/* A union has the identity of its largest part. */
static enum status parse(struct reader *reader, const char *path, struct slice text)
{
    struct manifest *manifest = reader->manifest;
    reader->bytes = reader->identity = 0;
    enum status status = parse_lines(reader, path, text);
    if (reader->identity != 0 && (manifest->identity == 0 || reader->bytes > reader->most_bytes)) {
        manifest->identity = reader->identity;
        reader->most_bytes = reader->bytes;
    }
    manifest->fingerprint += hash_bytes(text.data, text.length);
    return status;
}

static enum status read_marker(struct reader *reader)
{
    struct manifest *manifest = reader->manifest;
    const char *path;
    struct slice text;
    if (!store_detect(reader->directory))
        return as_damage(
            reader, FAIL(STATUS_INPUT, "%s: %s; `profctl db add` makes a store", reader->directory,
                         file_exists(reader->directory) ? "not a profile store" : "no such store"));
    TRY(path_join(reader->arena, slice_of(reader->directory), SLICE(MARKER_NAME), &path));
    TRY(read_whole(reader, path, &text));
    uint64_t version;
    TRY(parse_version(reader, path, text, &version));
    if (version == 1)
        TRY(parse(reader, path, text));
    else if (slice_trim(text).length != strlen(MARKER_NAME " 2"))
        return fail_damaged(reader, path, 1, "wrong magic: something follows the version");
    manifest->version = version;
    return STATUS_OK;
}

static enum status list_files(struct reader *reader, const text_array *names, bool only_numbered)
{
    ARRAY_EACH (name, *names) {
        struct listing listing;
        struct stat state;
        const char *path;
        if (!block_name_parse(slice_of(*name), &listing) || (only_numbered && !listing.is_numbered))
            continue;
        TRY(path_join(reader->arena, slice_of(reader->directory), slice_of(*name), &path));
        if (stat(path, &state) != 0) {
            TRY(errno == ENOENT ? STATUS_OK : fail_to("open", path));
            continue;
        }
        listing.size_bytes = (uint64_t)state.st_size;
        reader->manifest->fingerprint += hash_integer(listing.number);
        reader->manifest->is_union = true;
        TRY(list_once(reader, listing));
    }
    return STATUS_OK;
}

enum status manifest_list_files(struct arena *arena, const char *directory,
                                struct manifest *manifest)
{
    text_array names;
    manifest->blocks.count = 0;
    TRY(directory_list(arena, directory, &names));
    return list_files(&(struct reader){arena, directory, manifest}, &names, false);
}

static enum status read_directory(struct reader *reader)
{
    struct manifest *manifest = reader->manifest;
    TRY(pass_damage(reader, read_marker(reader)));
    if (reader->has_damage && !is_directory(reader->directory))
        return STATUS_INPUT;
    text_array names;
    TRY(directory_list(reader->arena, reader->directory, &names));
    ARRAY_EACH (name, names) {
        const char *path;
        struct slice text;
        if (!is_manifest_name(slice_of(*name)))
            continue;
        TRY(path_join(reader->arena, slice_of(reader->directory), slice_of(*name), &path));
        TRY(ARRAY_PUSH(reader->arena, manifest->paths, path));
        enum status read = read_whole(reader, path, &text);
        TRY(pass_damage(reader, read == STATUS_OK ? parse(reader, path, text) : read));
    }
    if ((manifest->is_damaged = reader->has_damage))
        return STATUS_INPUT;
    manifest->is_union = manifest->paths.count + (manifest->version == 1) > 1;
    if (manifest->version == 1)
        return STATUS_OK;
    reader->has_moved = manifest->is_damaged = manifest->paths.count == 0;
    if (reader->has_moved)
        return FAIL(STATUS_INPUT,
                    "%s: the manifest is missing; `profctl db compact --repair` lists the blocks "
                    "anew",
                    reader->directory);
    /* Of a store of version 1, onto which a later one was copied. */
    return list_files(reader, &names, true);
}

enum status manifest_read(struct arena *arena, const char *directory, struct manifest *manifest)
{
    for (unsigned attempt = 1;; attempt++) {
        *manifest = (struct manifest){0};
        struct reader reader = {arena, directory, manifest};
        enum status status = read_directory(&reader);
        if (!reader.has_moved || attempt == READ_ATTEMPTS)
            return status;
    }
}

enum status store_put_file(const char *directory, const char *path, struct slice bytes)
{
    char buffer[4096];
    struct replacement replacement;
    if (replacement_begin(&replacement, path, buffer, sizeof buffer) != STATUS_OK)
        return FAIL(STATUS_LIMIT, "%s: cannot write: %s", path, strerror(errno));
    output_slice(&replacement.output, bytes);
    TRY(replacement_end(&replacement, STATUS_OK));
    SCOPED(file_close) int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if ((descriptor < 0 || fsync(descriptor) != 0) && errno != EINVAL)
        return FAIL(STATUS_LIMIT, "%s: written, but not known to be on the disk: %s", path,
                    strerror(errno));
    return STATUS_OK;
}

/* Of those for one run, the one that covers the most comes first. */
static int compare_tombstones(const void *a_item, const void *b_item)
{
    const struct tombstone *a = a_item, *b = b_item;
    int order = ORDER(a->id, b->id);
    order = order ? order : ORDER(a->is_expired, b->is_expired);
    return order ? order : ORDER(b->time_ns, a->time_ns);
}

static void put_lines(struct output *output, struct manifest *manifest)
{
    output_format(output, MARKER_NAME " %d\nidentity %016" PRIx64 "\n", STORE_VERSION,
                  manifest->identity);
    if (manifest->expired_ns != 0)
        output_format(output, "expired %" PRIu64 "\n", manifest->expired_ns);
    ARRAY_SORT(manifest->tombstones, compare_tombstones);
    ARRAY_EACH (gone, manifest->tombstones)
        if (gone == manifest->tombstones.items || gone->id != gone[-1].id ||
            (!gone->is_expired && gone->time_ns != gone[-1].time_ns))
            output_format(output, "%s %016" PRIx64 " %" PRId64 "\n",
                          gone->is_expired ? "aged" : "removed", gone->id, gone->time_ns);
    ARRAY_EACH (listing, manifest->blocks)
        output_format(output, "block %016" PRIx64 " %" PRIu64 " %" PRIu64 "\n", listing->number,
                      listing->additions, listing->size_bytes);
}

enum status manifest_write(struct arena *arena, const char *directory, struct manifest *manifest)
{
    struct output output;
    struct slice text;
    const char *path, *marker;
    output_init_memory(&output, arena);
    put_lines(&output, manifest);
    TRY(output_contents(&output, &text));
    uint64_t checksum = hash_bytes(text.data, text.length);
    output_format(&output, "checksum %016" PRIx64 "\n", checksum);
    TRY(output_contents(&output, &text));
    TRY(arena_format(arena, &path, "%016" PRIx64 MANIFEST_SUFFIX, checksum));
    TRY(path_join(arena, slice_of(directory), slice_of(path), &path));
    TRY(store_put_file(directory, path, text));
    TRY(path_join(arena, slice_of(directory), SLICE(MARKER_NAME), &marker));
    if (manifest->version != STORE_VERSION)
        TRY(store_put_file(directory, marker, SLICE(MARKER_NAME " 2\n")));
    manifest->version = STORE_VERSION;
    manifest->is_union = false;
    /* One that stays does no harm: its union with the new one is the new one. */
    ARRAY_EACH (old, manifest->paths)
        if (strcmp(*old, path) != 0)
            unlink(*old);
    manifest->paths.count = 0;
    return ARRAY_PUSH(arena, manifest->paths, path);
}
