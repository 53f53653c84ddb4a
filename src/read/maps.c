#include "read/maps.h"

#include "base/path.h"
#include "io/file.h"

bool maps_parse_line(struct slice line, struct mapping *mapping, struct slice *permissions,
                     struct slice *path)
{
    struct slice range = slice_take_word(&line);
    *permissions = slice_take_word(&line);
    bool is_valid = slice_take_hex(&range, &mapping->start) && slice_take(&range, "-") &&
                    slice_to_hex(range, &mapping->limit) && mapping->start < mapping->limit &&
                    permissions->length == 4 &&
                    slice_to_hex(slice_take_word(&line), &mapping->file_offset) &&
                    slice_contains(slice_take_word(&line), ":") &&
                    slice_to_decimal(slice_take_word(&line), &mapping->inode);
    *path = path_without_deleted(slice_trim(line));
    return is_valid;
}

enum status maps_add_line(struct address_space *space, struct slice line, int64_t recorded_ns,
                          bool *is_valid)
{
    struct mapping mapping = {.recorded_ns = recorded_ns};
    struct slice permissions, path;
    if (!(*is_valid = maps_parse_line(line, &mapping, &permissions, &path)))
        return STATUS_OK;
    TRY(profile_intern(space->profile, permissions, &mapping.permissions));
    TRY(profile_intern(space->profile, path, &mapping.path));
    struct region region = {mapping.start, mapping.limit};
    TRY(ARENA_NEW(space->arena, region.announced, 1));
    region.announced->mapping = mapping;
    return address_space_map(space, region);
}

static enum status try_stem(struct arena *arena, struct slice stem, const char **path)
{
    if (*path)
        return STATUS_OK;
    TRY(arena_format(arena, path, "%.*s.maps", SLICE_FORMAT(stem)));
    *path = file_exists(*path) ? *path : NULL;
    return STATUS_OK;
}

/* STEM.EXT.maps comes first: it can belong to no other file. */
enum status maps_find(struct reading *reading, const char **path)
{
    *path = reading->options->maps_path;
    struct slice name = slice_of(reading->input->path);
    struct slice stem, extension;
    TRY(try_stem(reading->scratch, name, path));
    if (slice_ends_with(name, ".gz") || slice_ends_with(name, ".zst")) {
        slice_cut_last(name, '.', &name, &extension);
        TRY(try_stem(reading->scratch, name, path));
    }
    if (slice_contains(path_base(name), ".") && slice_cut_last(name, '.', &stem, &extension))
        TRY(try_stem(reading->scratch, stem, path));
    return STATUS_OK;
}

/* Without its line end, a line is whole only if its path visibly is. */
static enum status is_whole(struct arena *scratch, struct slice line, bool *result)
{
    struct mapping mapping;
    struct slice permissions, path;
    *result = false;
    if (!maps_parse_line(line, &mapping, &permissions, &path))
        return STATUS_OK;
    TRY(arena_copy(scratch, path, &path));
    *result = slice_ends_with(path, "]") || (file_exists(path.data) && !is_directory(path.data));
    return STATUS_OK;
}

enum status maps_load(struct reading *reading, const char *path, struct address_space *space)
{
    SCRATCH_INPUT(input);
    TRY(input_open(&input, path, reading->options->diagnostics));
    struct damage damage = {.diagnostics = input.diagnostics, .path = input.path};
    if (input.stream_damage)
        damage_flaw(&damage, 0, "%s", input.stream_damage);
    struct lines lines;
    lines_init(&lines, &input, reading->scratch, &damage);
    for (struct line line; lines_next(&lines, &line);) {
        if (slice_trim(line.text).length == 0)
            continue;
        bool is_valid = true;
        if (line.is_unfinished)
            TRY(is_whole(reading->scratch, line.text, &is_valid));
        if (is_valid)
            TRY(maps_add_line(space, line.text, reading->input->fingerprint.modified_ns,
                              &is_valid));
        if (!is_valid)
            damage_at_line(&damage, line.number, "%s; skipped",
                           line.is_unfinished ? "the last line is cut short"
                                              : "expected a line of /proc/PID/maps");
    }
    damage_finish(&damage);
    if (input.size_bytes == 0)
        damage_flaw(&damage, 0, "the file is empty, so no address has a name");
    return lines_finish(&lines);
}
