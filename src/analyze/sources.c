#include "analyze/sources.h"

#include <sys/stat.h>

#include "analyze/listing.h"
#include "base/path.h"
#include "io/lines.h"

/* libiberty has it, but installs no header for it. */
void *md5_buffer(const char *bytes, size_t length, void *digest);

static bool is_regular_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

/* `*path` is null when the file is nowhere. */
static enum status find_path(const struct sources *sources, struct slice name, const char **path)
{
    ARRAY_EACH (directory, sources->directories) {
        struct slice tail = name, component;
        slice_take(&tail, "/");
        do {
            TRY(path_join(sources->images->arena, slice_of(*directory), tail, path));
            if (is_regular_file(*path))
                return STATUS_OK;
        } while (slice_cut(tail, '/', &component, &tail));
    }
    *path = is_regular_file(name.data) ? name.data : NULL;
    return STATUS_OK;
}

/* `*checksum` is empty unless the compiler recorded one, as clang does. A file that was edited
 * after `*built_ns` may differ; that is 0 when nothing tells. */
static enum status find_evidence(const struct sources *sources, struct slice name,
                                 const struct location *location, struct slice *checksum,
                                 int64_t *built_ns)
{
    struct binary *binary;
    uint64_t address;
    *checksum = SLICE("");
    *built_ns = sources->profile->time_ns;
    TRY(images_find_binary(sources->images, sources->profile, location, &binary, &address));
    if (!binary)
        return STATUS_OK;
    int64_t modified_ns = binary->file.mapped.modified_ns;
    *built_ns = *built_ns != 0 ? MIN(*built_ns, modified_ns) : modified_ns;
    return binary_find_checksum(binary, address, name, checksum);
}

static enum status check_age(const struct sources *sources, struct slice name,
                             const struct location *location, struct source_file *file)
{
    struct slice checksum;
    int64_t built_ns;
    struct mapped_file mapped;
    uint64_t digest[2];
    TRY(find_evidence(sources, name, location, &checksum, &built_ns));
    TRY(mapped_open(&mapped, file->path));
    if (checksum.length > 0)
        md5_buffer(mapped.bytes.data, mapped.bytes.length, digest);
    bool is_doubted = checksum.length > 0
                          ? !slice_equal(checksum, (struct slice){(char *)digest, sizeof digest})
                          : built_ns != 0 && mapped.modified_ns > built_ns;
    mapped_close(&mapped);
    if (!is_doubted)
        return STATUS_OK;
    file->doubt =
        checksum.length > 0
            ? "differs from the file that was compiled, so the lines may be the wrong ones"
        : built_ns == sources->profile->time_ns
            ? "is newer than the profile, so its lines may have moved"
            : "is newer than the binary, so its lines may have moved";
    warning(sources->diagnostics, "%s: %s; " SOURCE_REMEDY, file->path, file->doubt);
    return STATUS_OK;
}

static enum status load(const struct sources *sources, struct slice name,
                        const struct location *location, struct source_file *file)
{
    struct arena *arena = sources->images->arena;
    TRY(find_path(sources, name, &file->path));
    if (!file->path) {
        note(sources->diagnostics, "%s: no such source file; --source-dir DIR can find it",
             name.data);
        return STATUS_OK;
    }
    struct slice text;
    enum status status = text_load_file(arena, file->path, &text);
    if (status == STATUS_INPUT) {
        note(sources->diagnostics, "%s", failure_message());
        file->path = NULL;
        return STATUS_OK;
    }
    TRY(status);
    for (struct slice line; slice_take_until(&text, '\n', &line);)
        TRY(ARRAY_PUSH(arena, file->lines, line));
    return check_age(sources, name, location, file);
}

enum status sources_find(struct sources *sources, struct slice name,
                         const struct location *location, struct source_file **file)
{
    struct arena *arena = sources->images->arena;
    uint32_t id;
    TRY(strings_intern(arena, &sources->names, name, &id));
    while (sources->files.count <= id)
        TRY(ARRAY_PUSH(arena, sources->files, NULL));
    if ((*file = sources->files.items[id]))
        return STATUS_OK;
    TRY(ARENA_NEW(arena, *file, 1));
    sources->files.items[id] = *file;
    return id != 0 ? load(sources, strings_text(&sources->names, id), location, *file) : STATUS_OK;
}

void sources_warn_of_end(const struct sources *sources, struct source_file *file,
                         struct slice function)
{
    if (!file->has_ended_early)
        warning(sources->diagnostics,
                "%s: ends before the profile's lines in %.*s; it has changed since", file->path,
                SLICE_FORMAT(function));
    file->has_ended_early = true;
}
