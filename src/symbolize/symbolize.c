#include "symbolize/symbolize.h"

#include <stdio.h>

#include "io/file.h"

/* A location that waits for a name, sorted by its binary's path. */
struct request {
    uint64_t path;
    uint32_t location;
};

static enum status set_problem(struct profile *profile, struct mapping *mapping,
                               enum unresolved problem, const char *text)
{
    mapping->problem = problem;
    return profile_intern(profile, slice_of(text), &mapping->problem_text);
}

/* perf pads short ids with zeros. */
static bool build_ids_match(struct slice recorded, struct slice actual)
{
    if (actual.length == 0 || !slice_equal(slice_head(recorded, actual.length), actual))
        return false;
    for (size_t i = actual.length; i < recorded.length; i++)
        if (recorded.data[i] != '0')
            return false;
    return true;
}

/* A wrong build id bars the file. Without one there is only suspicion, and the names are used. */
static enum status check_identity(struct profile *profile, struct mapping *mapping,
                                  const struct elf_file *file, bool is_relocated, bool *is_usable)
{
    char text[MESSAGE_BYTES] = "";
    struct slice recorded = profile_text(profile, mapping->build_id);
    *is_usable = recorded.length == 0 || build_ids_match(recorded, file->build_id);
    if (!*is_usable)
        snprintf(text, sizeof text, "%s: was rebuilt: its build id is %s, the profile's %s",
                 file->path, file->build_id.length ? file->build_id.data : "absent", recorded.data);
    else if (recorded.length > 0 || is_relocated)
        text[0] = '\0';
    else if (mapping->recorded_ns != 0 && file->modified_ns > mapping->recorded_ns)
        snprintf(text, sizeof text, "%s: is newer than the profile, so names may be wrong",
                 file->path);
    else if (mapping->inode != 0 && mapping->inode != file->inode)
        snprintf(text, sizeof text,
                 "%s: is not the file that was mapped (its inode differs), so names may be wrong",
                 file->path);
    TRY(set_problem(profile, mapping, *text ? UNRESOLVED_BINARY_CHANGED : UNRESOLVED_NONE, text));
    if (recorded.length == 0 && !*text)
        TRY(profile_intern(profile, file->build_id, &mapping->build_id));
    return STATUS_OK;
}

static enum status name_location(struct binary *binary, struct profile *profile,
                                 struct location *location)
{
    struct mapping *mapping = &profile->mappings.items[location->mapping];
    uint64_t back = location->flags & LOCATION_RETURN_ADDRESS;
    uint64_t address;
    location->reason = UNRESOLVED_NO_SEGMENT;
    if (!elf_file_address(&binary->file,
                          location->address - back - mapping->start + mapping->file_offset,
                          &address))
        return STATUS_OK;
    location->object_address = address + back;
    struct resolution found;
    TRY(binary_resolve(binary, address, &found));
    location->reason = found.frame_count > 0 ? UNRESOLVED_NONE : UNRESOLVED_NO_SYMBOL;
    location->symbol_address = found.symbol_address;
    mapping->has_functions = true;
    if (found.frame_count > 0 && found.frames[0].line > 0)
        mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = true;
    TRY(profile_intern(profile, found.symbol, &location->symbol));
    return profile_add_source_frames(profile, found.frames, found.frame_count, &location->frame);
}

enum {
    UNCHECKED,
    USABLE,
    BARRED
};

/* `binary` is null when it could not be opened, for the reason in failure_message(). */
static enum status name_requests(struct binary *binary, enum unresolved problem,
                                 struct profile *profile, const struct request *requests,
                                 size_t count, uint8_t *verdicts)
{
    for (size_t i = 0; i < count; i++) {
        struct location *location = &profile->locations.items[requests[i].location];
        struct mapping *mapping = &profile->mappings.items[location->mapping];
        if (verdicts[location->mapping] == UNCHECKED) {
            bool is_usable = false;
            TRY(binary ? check_identity(profile, mapping, &binary->file,
                                        binary->options->sysroot != NULL, &is_usable)
                       : set_problem(profile, mapping, problem, failure_message()));
            verdicts[location->mapping] = is_usable ? USABLE : BARRED;
        }
        location->reason = mapping->problem;
        if (binary && verdicts[location->mapping] == USABLE)
            TRY(name_location(binary, profile, location));
    }
    return STATUS_OK;
}

static enum status symbolize_binary(const struct symbolize_options *options, struct arena *scratch,
                                    struct profile *profile, const struct request *requests,
                                    size_t count, uint8_t *verdicts)
{
    const char *path;
    TRY(arena_format(scratch, &path, "%s%s", options->sysroot ? options->sysroot : "",
                     profile_text(profile, (uint32_t)requests[0].path).data));
    progress(options->diagnostics, path, 0, 0);
    struct binary binary;
    enum status status = binary_open(&binary, options, path);
    if (status == STATUS_INPUT)
        return name_requests(
            NULL, file_exists(path) ? UNRESOLVED_BINARY_UNREADABLE : UNRESOLVED_BINARY_MISSING,
            profile, requests, count, verdicts);
    TRY(status);
    status = name_requests(&binary, UNRESOLVED_NONE, profile, requests, count, verdicts);
    binary_close(&binary);
    return status;
}

static bool names_a_file(struct slice path)
{
    return slice_starts_with(path, "/") && !slice_starts_with(path, "//") &&
           !slice_starts_with(path, "/memfd:") && !slice_starts_with(path, "/dev/zero") &&
           !slice_starts_with(path, "/SYSV");
}

static enum status symbolize_in(struct arena *scratch, const struct symbolize_options *options,
                                struct profile *profile)
{
    ARRAY(struct request) requests = {0};
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        uint32_t path = profile->mappings.items[location->mapping].path;
        if (location_is_named(location) || location->reason > UNRESOLVED_BINARY_UNREADABLE)
            continue;
        if (names_a_file(profile_text(profile, path)))
            TRY(ARRAY_PUSH(scratch, requests, (struct request){path, id}));
        else
            location->reason = location->mapping ? UNRESOLVED_NO_FILE : UNRESOLVED_NO_MAPPING;
    }
    TRY(ARRAY_SORT_BY_KEY(scratch, requests));
    uint8_t *verdicts;
    TRY(ARENA_NEW(scratch, verdicts, profile->mappings.count));
    for (size_t first = 0, end; first < requests.count; first = end) {
        end = ARRAY_COUNT_UP_TO(requests, requests.items[first].path);
        TRY(symbolize_binary(options, scratch, profile, requests.items + first, end - first,
                             verdicts));
    }
    return STATUS_OK;
}

enum status symbolize_profile(const struct symbolize_options *options, struct profile *profile)
{
    struct arena scratch = {0};
    enum status status =
        options->is_disabled ? STATUS_OK : symbolize_in(&scratch, options, profile);
    arena_deinit(&scratch);
    return status;
}
