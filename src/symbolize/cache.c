#include "symbolize/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/sort.h"
#include "base/time.h"
#include "base/units.h"
#include "io/directory.h"

enum {
    DEFAULT_SIZE_BYTES = 1024 * 1024 * 1024,
    BUFFER_BYTES = 256 * 1024
};

struct cache_header {
    char magic[8]; /* ends in the version, which changes with the layout or content of an index */
    uint64_t fingerprint;
};

static struct cache_header header_of(const struct cache_entry *entry)
{
    return (struct cache_header){"profidx2", entry->fingerprint};
}

enum status cache_open(struct cache_entry *entry, struct arena *arena, struct slice build_id,
                       uint64_t fingerprint)
{
    *entry = (struct cache_entry){.fingerprint = fingerprint};
    struct slice base = slice_of(getenv("XDG_CACHE_HOME")), home = slice_of(getenv("HOME"));
    /* The XDG specification has relative paths ignored. */
    base = slice_starts_with(base, "/") ? base : SLICE("");
    if (build_id.length == 0 || base.length + home.length == 0)
        return STATUS_OK;
    TRY(arena_format(arena, &entry->path, "%s%s/profctl/%.128s.index",
                     base.length ? base.data : home.data, base.length ? "" : "/.cache",
                     build_id.data));
    /* The access time says when an entry was last used, however the file system is mounted. */
    utimensat(AT_FDCWD, entry->path, (struct timespec[]){{0, UTIME_NOW}, {0, UTIME_OMIT}}, 0);
    struct cache_header header = header_of(entry);
    if (mapped_open(&entry->file, entry->path) == STATUS_OK &&
        slice_equal(slice_head(entry->file.bytes, sizeof header),
                    (struct slice){(const char *)&header, sizeof header}))
        entry->saved = slice_skip(entry->file.bytes, sizeof header);
    return STATUS_OK;
}

void cache_close(struct cache_entry *entry)
{
    mapped_close(&entry->file);
}

static uint64_t size_limit_bytes(void)
{
    struct number size;
    if (!parse_quantity(slice_of(getenv("PROFCTL_CACHE_SIZE")), DIMENSION_BYTES, &size) ||
        size.real < 0)
        return DEFAULT_SIZE_BYTES;
    return (uint64_t)MIN(size.real, 0x1p62);
}

struct cached_file {
    uint64_t used_ns;
    uint64_t bytes;
    const char *path;
};

/* What a killed run left half written counts as an entry too, and so goes in time. */
static enum status trim(struct arena *scratch, const char *directory)
{
    text_array names;
    TRY(directory_list(scratch, directory, &names));
    ARRAY(struct cached_file) files = {0};
    uint64_t total_bytes = 0;
    ARRAY_EACH (name, names) {
        struct cached_file file;
        struct stat state;
        TRY(path_join(scratch, slice_of(directory), slice_of(*name), &file.path));
        if (!strstr(*name, ".index") || lstat(file.path, &state) != 0)
            continue;
        file.used_ns = timespec_ns(state.st_atim);
        total_bytes += file.bytes = (uint64_t)state.st_size;
        TRY(ARRAY_PUSH(scratch, files, file));
    }
    TRY(ARRAY_SORT_BY_KEY(scratch, files));
    uint64_t limit_bytes = size_limit_bytes();
    for (uint32_t i = 0; i < files.count && total_bytes > limit_bytes; i++) {
        unlink(files.items[i].path);
        total_bytes -= files.items[i].bytes;
    }
    return STATUS_OK;
}

/* Not synced, unlike a user's file: checksums catch what a crash leaves. */
static enum status store(struct arena *scratch, const struct cache_entry *entry,
                         struct dwarf *dwarf)
{
    struct slice directory;
    const char *temporary;
    char *buffer;
    TRY(arena_copy(scratch, path_directory(slice_of(entry->path)), &directory));
    TRY(arena_format(scratch, &temporary, "%s.XXXXXX", entry->path));
    TRY(ARENA_NEW(scratch, buffer, BUFFER_BYTES));
    TRY(directory_make(directory.data));
    int descriptor = mkostemp((char *)temporary, O_CLOEXEC);
    if (descriptor < 0)
        return STATUS_LIMIT;
    struct output output;
    output_init(&output, descriptor, temporary, buffer, BUFFER_BYTES);
    struct cache_header header = header_of(entry);
    output_bytes(&output, &header, sizeof header);
    bool is_whole = dwarf_save(dwarf, &output) == STATUS_OK && output_flush(&output) == STATUS_OK;
    if (close(descriptor) != 0 || !is_whole || output.flushed_bytes > size_limit_bytes() ||
        rename(temporary, entry->path) != 0)
        unlink(temporary);
    return trim(scratch, directory.data);
}

void cache_store(const struct cache_entry *entry, struct dwarf *dwarf)
{
    struct arena scratch = {0};
    if (entry->path)
        store(&scratch, entry, dwarf);
    arena_deinit(&scratch);
}
