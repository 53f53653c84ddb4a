#include "symbolize/search.h"

#include <libdeflate.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/path.h"
#include "io/file.h"
#include "symbolize/debuginfod.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

struct hunt {
    struct file_search search;
    const char *sysroot;
    struct slice id;                /* the one wanted, when not empty */
    const struct elf_file *linking; /* the binary whose .gnu_debuglink is followed, or null */
    uint32_t checksum;
    char rejection[MESSAGE_BYTES]; /* why a file that was there did not count */
    enum status status;
};

static struct hunt hunt_for(struct file_search search, struct slice id)
{
    return (struct hunt){search, slice_of(search.options->sysroot).data, id};
}

/* DWARF 5's .debug_sup: a version, a flag, the other file's name, and an id that both hold. */
static struct slice read_supplement_link(const struct elf_file *file, struct slice *id)
{
    struct cursor link = elf_cursor(file, elf_file_section(file, ".debug_sup"));
    cursor_skip(&link, 3);
    struct slice name = cursor_string(&link);
    *id = cursor_bytes(&link, cursor_uleb(&link));
    return name;
}

static enum status open_candidate(struct hunt *hunt, const char *path)
{
    struct elf_file *file = hunt->search.found;
    TRY(arena_format(hunt->search.arena, &path, "%s", path));
    TRY(elf_file_open(file, hunt->search.arena, path));
    struct slice id = file->build_id;
    if (id.length == 0) {
        read_supplement_link(file, &id);
        TRY(build_id_text(hunt->search.arena, id, &id));
    }
    if (hunt->id.length > 0 && !build_ids_match(hunt->id, id))
        return FAIL(STATUS_INPUT, "%s: belongs to another build: its id is not %s", path,
                    hunt->id.data);
    if (hunt->linking && file->mapped.inode == hunt->linking->mapped.inode)
        elf_file_close(file);
    else if (hunt->linking &&
             libdeflate_crc32(0, file->bytes.data, file->bytes.length) != hunt->checksum)
        return FAIL(STATUS_INPUT, "%s: its CRC is not the one in .gnu_debuglink", path);
    else
        mapped_forget(&file->mapped, file->bytes);
    return STATUS_OK;
}

/* Does nothing once the hunt is over. */
PRINTF_LIKE(2) static void try_path(struct hunt *hunt, const char *format, ...)
{
    if (hunt->search.found->elf || hunt->status != STATUS_OK)
        return;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX || !file_exists(path) || is_directory(path))
        return;
    enum status status = open_candidate(hunt, path);
    if (status != STATUS_OK)
        elf_file_close(hunt->search.found);
    if (status == STATUS_INPUT)
        snprintf(hunt->rejection, sizeof hunt->rejection, "%s", failure_message());
    else
        hunt->status = status;
}

static void try_debug_directories(struct hunt *hunt, struct slice directory, struct slice name)
{
    ARRAY_EACH (root, hunt->search.options->debug_directories)
        try_path(hunt, "%s/%.*s/%.*s", *root, SLICE_FORMAT(directory), SLICE_FORMAT(name));
    try_path(hunt, "%s" SYSTEM_DEBUG_DIRECTORY "/%.*s/%.*s", hunt->sysroot, SLICE_FORMAT(directory),
             SLICE_FORMAT(name));
    if (*hunt->sysroot)
        try_path(hunt, SYSTEM_DEBUG_DIRECTORY "/%.*s/%.*s", SLICE_FORMAT(directory),
                 SLICE_FORMAT(name));
}

static void try_build_id(struct hunt *hunt, const char *suffix)
{
    char name[256];
    if (hunt->id.length <= 2)
        return;
    snprintf(name, sizeof name, "%.2s/%.200s%s", hunt->id.data, hunt->id.data + 2, suffix);
    try_debug_directories(hunt, SLICE(".build-id"), slice_of(name));
}

static void try_server(struct hunt *hunt, enum served_file kind)
{
    const char *path = NULL;
    if (!hunt->search.found->elf && hunt->status == STATUS_OK &&
        !hunt->search.options->skips_servers)
        hunt->status = debuginfod_fetch(hunt->search.arena, kind, hunt->id,
                                        hunt->search.options->diagnostics, &path);
    if (path)
        try_path(hunt, "%s", path);
}

/* Tries `name` in the directory of `file`, both as it was reached and with links followed. */
static void try_beside(struct hunt *hunt, const struct elf_file *file, const char *folder,
                       struct slice name)
{
    char real[PATH_MAX];
    const char *paths[] = {file->path, realpath(file->path, real)};
    for (size_t i = 0; i < COUNT_OF(paths) && paths[i]; i++)
        try_path(hunt, "%.*s/%s%.*s", SLICE_FORMAT(path_directory(slice_of(paths[i]))), folder,
                 SLICE_FORMAT(name));
}

/* A name alone does not show that a file belongs to a binary, which its giver may not expect. */
static void note_unproven(const struct symbolize_options *options, struct slice path,
                          const char *suffix)
{
    char candidate[PATH_MAX];
    ARRAY_EACH (root, options->debug_directories) {
        snprintf(candidate, sizeof candidate, "%s/%.*s%s", *root, SLICE_FORMAT(path_base(path)),
                 suffix);
        if (file_exists(candidate))
            note(options->diagnostics, "%s: is not used for %.*s, for want of %s", candidate,
                 SLICE_FORMAT(path),
                 *suffix ? "a build id or a debug link; add one with objcopy --add-gnu-debuglink"
                         : "a build id in the profile; give it under --sysroot DIR");
    }
}

enum status search_copy(struct file_search search, struct slice path, struct slice build_id)
{
    struct hunt hunt = hunt_for(search, build_id);
    if (build_id.length == 0) {
        note_unproven(search.options, path, "");
        return STATUS_OK;
    }
    try_build_id(&hunt, "");
    /* The layout of perf's ~/.debug. */
    try_build_id(&hunt, slice_is(path, "[vdso]") ? "/vdso" : "/elf");
    try_debug_directories(&hunt, SLICE("."), path_base(path));
    try_server(&hunt, SERVED_EXECUTABLE);
    return hunt.status;
}

static void try_debug_link(struct hunt *hunt, const struct elf_file *binary)
{
    struct cursor link = elf_cursor(binary, elf_file_section(binary, ".gnu_debuglink"));
    struct slice name = cursor_string(&link);
    cursor_skip(&link, -cursor_offset(&link) % 4);
    hunt->checksum = cursor_u32(&link);
    if (link.failed || name.length == 0)
        return;
    struct slice id = hunt->id;
    hunt->linking = binary;
    hunt->id = SLICE("");
    try_beside(hunt, binary, "", name);
    try_beside(hunt, binary, ".debug/", name);
    char real[PATH_MAX], real_root[PATH_MAX];
    struct slice directory = path_directory(slice_of(realpath(binary->path, real)));
    if (realpath(hunt->sysroot, real_root))
        slice_take(&directory, real_root);
    try_debug_directories(hunt, directory, name);
    try_debug_directories(hunt, SLICE("."), name);
    hunt->linking = NULL;
    hunt->id = id;
}

enum status search_debug_file(struct file_search search, const struct elf_file *binary)
{
    struct hunt hunt = hunt_for(search, binary->build_id);
    try_build_id(&hunt, ".debug");
    try_build_id(&hunt, "/debug");
    try_debug_link(&hunt, binary);
    try_server(&hunt, SERVED_DEBUG_FILE);
    if (binary->build_id.length == 0 && !elf_file_find_section(binary, ".gnu_debuglink", NULL))
        note_unproven(search.options, slice_of(binary->path), ".debug");
    if (!search.found->elf && hunt.rejection[0])
        warning(search.options->diagnostics,
                "%s, so it is not used for %s; give the right debug file with --debug-dir DIR",
                hunt.rejection, binary->path);
    return hunt.status;
}

enum status search_alternate(struct file_search search, const struct elf_file *debug_file)
{
    struct cursor link = elf_cursor(debug_file, elf_file_section(debug_file, ".gnu_debugaltlink"));
    struct slice name = cursor_string(&link), id = cursor_bytes(&link, cursor_left(&link));
    if (name.length == 0)
        name = read_supplement_link(debug_file, &id);
    if (name.length == 0)
        return STATUS_OK;
    TRY(build_id_text(search.arena, id, &id));
    struct hunt hunt = hunt_for(search, id);
    struct slice below = name;
    if (slice_take(&below, SYSTEM_DEBUG_DIRECTORY))
        try_debug_directories(&hunt, SLICE("."), below);
    if (slice_starts_with(name, "/"))
        try_path(&hunt, "%s%s", hunt.sysroot, name.data);
    try_beside(&hunt, debug_file, "", slice_starts_with(name, "/") ? path_base(name) : name);
    try_build_id(&hunt, ".debug");
    try_debug_directories(&hunt, SLICE("."), path_base(name));
    try_server(&hunt, SERVED_DEBUG_FILE);
    if (!search.found->elf && hunt.status == STATUS_OK)
        warning(search.options->diagnostics,
                "%s: its dwz file %s is missing%s, so some frames lack names; give it with "
                "--debug-dir DIR",
                debug_file->path, name.data, hunt.rejection[0] ? " or of another build" : "");
    return hunt.status;
}

enum status search_package(struct file_search search, const struct elf_file *file)
{
    struct hunt hunt = hunt_for(search, SLICE(""));
    char name[NAME_MAX + 8];
    snprintf(name, sizeof name, "%.*s.dwp", SLICE_FORMAT(path_base(slice_of(file->path))));
    try_beside(&hunt, file, "", slice_of(name));
    try_debug_directories(&hunt, SLICE("."), slice_of(name));
    char real[PATH_MAX];
    if (realpath(file->path, real))
        try_path(&hunt, "%s.dwp", real);
    return hunt.status;
}

enum status search_split(struct file_search search, const struct elf_file *file,
                         struct slice directory, struct slice name)
{
    struct hunt hunt = hunt_for(search, SLICE(""));
    const char *path;
    TRY(path_join(search.arena, slice_starts_with(name, "/") ? SLICE("") : directory, name, &path));
    try_debug_directories(&hunt, SLICE("."), name);
    try_debug_directories(&hunt, SLICE("."), path_base(name));
    if (*path == '/')
        try_path(&hunt, "%s%s", hunt.sysroot, path);
    try_path(&hunt, "%s", path);
    try_beside(&hunt, file, "", name);
    try_beside(&hunt, file, "", path_base(name));
    return hunt.status;
}
