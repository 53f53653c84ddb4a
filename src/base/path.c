#include "base/path.h"

static struct slice without_trailing_slashes(struct slice path)
{
    while (path.length > 1 && path.data[path.length - 1] == '/')
        path.length--;
    return path;
}

struct slice path_base(struct slice path)
{
    struct slice directory, base;
    path = without_trailing_slashes(path);
    return slice_cut_last(path, '/', &directory, &base) && base.length > 0 ? base : path;
}

struct slice path_directory(struct slice path)
{
    struct slice directory, base;
    if (!slice_cut_last(without_trailing_slashes(path), '/', &directory, &base))
        return SLICE(".");
    return directory.length > 0 ? directory : SLICE("/");
}

enum status path_join(struct arena *arena, struct slice directory, struct slice name,
                      const char **path)
{
    directory = without_trailing_slashes(directory);
    if (slice_is(directory, "."))
        directory = SLICE("");
    bool needs_slash =
        directory.length > 0 && !slice_is(directory, "/") && !slice_starts_with(name, "/");
    return arena_format(arena, path, "%.*s%s%.*s", SLICE_FORMAT(directory), needs_slash ? "/" : "",
                        SLICE_FORMAT(name));
}

struct slice path_without_deleted(struct slice path)
{
    static const char mark[] = " (deleted)";
    return slice_ends_with(path, mark) ? slice_head(path, path.length - strlen(mark)) : path;
}
