#include "symbolize/python/names.h"

#include "base/path.h"

static bool is_library_root(struct slice folder)
{
    return slice_is(folder, "site-packages") || slice_is(folder, "dist-packages") ||
           (slice_take(&folder, "python3") &&
            (slice_starts_with(folder, ".") || slice_ends_with(folder, ".zip")));
}

static struct slice without_suffix(struct slice text, const char *suffix)
{
    return slice_ends_with(text, suffix) ? slice_head(text, text.length - strlen(suffix)) : text;
}

/* Its folders are still divided by slashes. */
static struct slice module_of(struct slice file)
{
    if (slice_take(&file, "<frozen "))
        return without_suffix(file, ">");
    struct slice path = without_suffix(without_suffix(file, "/__init__.py"), ".py");
    struct slice module = path_base(path);
    for (struct slice folder; slice_cut(path, '/', &folder, &path);)
        module = is_library_root(folder) ? path : module;
    return module;
}

enum status python_function_name(struct arena *arena, struct slice file, struct slice own_name,
                                 struct slice *name)
{
    struct slice module = module_of(file);
    bool is_top_level = slice_is(own_name, "<module>") && module.length > 0;
    const char *text;
    TRY(arena_format(arena, &text, "%.*s%s%.*s", SLICE_FORMAT(module),
                     is_top_level || module.length == 0 ? "" : ".",
                     SLICE_FORMAT(slice_head(own_name, is_top_level ? 0 : own_name.length))));
    for (char *at = (char *)text; at < text + module.length; at++)
        if (*at == '/')
            *at = '.';
    *name = slice_of(text);
    return STATUS_OK;
}

enum status python_version_advice(struct arena *arena, uint64_t hex_version, const char **advice)
{
    const char *version = "older than 3.11";
    if (hex_version != 0)
        TRY(arena_format(arena, &version, "%s%u.%u",
                         python_version_find(hex_version) ? "a free-threaded " : "version ",
                         (unsigned)(hex_version >> 24 & 255), (unsigned)(hex_version >> 16 & 255)));
    return arena_format(arena, advice,
                        "it is %s, so it shows only its C functions; Python frames need "
                        "CPython " PYTHON_VERSIONS_TEXT ", with the GIL",
                        version);
}

enum status python_add_location(struct profile *profile, const struct python_place *place,
                                uint32_t *location)
{
    SCRATCH_ARENA(scratch);
    struct mapping mapping = {.has_functions = true,
                              .has_filenames = true,
                              .has_line_numbers = true,
                              .has_inline_frames = true};
    struct source_frame frame = {SLICE(PYTHON_UNREAD_NAME)};
    struct location added = {0};
    if (place) {
        frame = (struct source_frame){
            .file = slice_of(place->file), .line = place->line, .start_line = place->first_line};
        TRY(python_function_name(&scratch, frame.file, slice_of(place->name), &frame.function));
    }
    TRY(profile_intern(profile, SLICE(PYTHON_OBJECT), &mapping.path));
    mapping.object = mapping.path;
    TRY(profile_add_mapping(profile, mapping, &added.mapping));
    TRY(profile_add_source_frames(profile, &frame, 1, &added.frame));
    return profile_add_location(profile, added, location);
}
