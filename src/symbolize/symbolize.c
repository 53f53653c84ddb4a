/* Groups a profile's raw addresses by binary, and checks that each binary is the profiled one. */
#include "symbolize/symbolize.h"

#include <stdio.h>
#include <unistd.h>

#include "io/file.h"
#include "symbolize/search.h"

/* A location that waits for a name. */
struct request {
    uint64_t key; /* first its binary's path and build id, then its linked address */
    uint32_t location;
};

/* The requests of one binary. */
struct group {
    const struct symbolize_options *options;
    struct arena *scratch;
    struct profile *profile;
    struct request *requests;
    size_t count;
    struct mapping mapping; /* the first request's, as it was recorded */
    struct slice path;
    struct slice build_id;
    enum unresolved problem;
    char problem_text[MESSAGE_BYTES];
};

static struct location *location_of(const struct group *group, size_t request)
{
    return &group->profile->locations.items[group->requests[request].location];
}

/* Without a build id there is only suspicion, and the names are used. */
static const char *find_suspicion(const struct mapping *mapping, const struct mapped_file *file)
{
    if (mapping->recorded_ns != 0 && file->modified_ns > mapping->recorded_ns)
        return "is newer than the profile";
    if (mapping->inode != 0 && mapping->inode != file->inode)
        return "is not the file that was mapped (its inode differs)";
    return NULL;
}

/* Records on a mapping what is known of its file. `binary` is null when none can be used. */
static enum status mark_mapping(const struct group *group, const struct binary *binary,
                                struct mapping *mapping)
{
    char text[MESSAGE_BYTES];
    const char *suspicion = NULL;
    bool lacks_id = binary && binary->file.mapped.guard && group->build_id.length == 0;
    if (lacks_id && !group->options->sysroot && !group->options->find_file)
        suspicion = find_suspicion(mapping, &binary->file.mapped);
    if (suspicion)
        snprintf(text, sizeof text, "%s: %s, so names may be wrong", binary->path, suspicion);
    else if (lacks_id && mapping->build_id == 0)
        TRY(profile_intern(group->profile, binary->file.build_id, &mapping->build_id));
    mapping->problem = suspicion ? UNRESOLVED_BINARY_CHANGED : group->problem;
    return profile_intern(group->profile, slice_of(suspicion ? text : group->problem_text),
                          &mapping->problem_text);
}

static enum status mark_mappings(const struct group *group, const struct binary *binary)
{
    for (size_t i = 0, marked = 0; i < group->count; i++) {
        struct location *location = location_of(group, i);
        if (location->mapping != marked)
            TRY(mark_mapping(group, binary,
                             &group->profile->mappings.items[marked = location->mapping]));
        location->reason = binary           ? UNRESOLVED_NO_SEGMENT
                           : group->problem ? group->problem
                                            : UNRESOLVED_NO_FILE;
    }
    return STATUS_OK;
}

/* Go writes a mapping without bounds when it knows none; its addresses are then as linked. */
bool symbolize_linked_address(const struct binary *binary, const struct mapping *mapping,
                              uint64_t pc, uint64_t *address)
{
    *address = pc;
    if (mapping->start == 0 && mapping->file_offset == 0 &&
        (mapping->limit == 0 || mapping->limit == UINT64_MAX))
        return true;
    return binary->file.elf &&
           elf_file_address(&binary->file, pc - mapping->start + mapping->file_offset, address);
}

enum status symbolize_location(struct binary *binary, uint64_t address, struct profile *profile,
                               struct location *location)
{
    struct mapping *mapping = &profile->mappings.items[location->mapping];
    struct resolution found;
    TRY(binary_resolve(binary, address, &found));
    location->object_address = address + (location->flags & LOCATION_RETURN_ADDRESS);
    location->reason = found.frame_count > 0 ? UNRESOLVED_NONE : UNRESOLVED_NO_SYMBOL;
    location->symbol_address = found.symbol_address;
    mapping->has_functions = true;
    if (found.frame_count > 0 && found.frames[0].line > 0)
        mapping->has_filenames = mapping->has_line_numbers = mapping->has_inline_frames = true;
    TRY(profile_intern(profile, found.symbol, &location->symbol));
    return profile_add_source_frames(profile, found.frames, found.frame_count, &location->frame);
}

static enum status name_group(struct group *group, struct binary *binary)
{
    TRY(mark_mappings(group, binary));
    size_t count = 0;
    uint64_t *addresses;
    TRY(ARENA_NEW(group->scratch, addresses, group->count));
    for (size_t i = 0; i < group->count; i++) {
        const struct location *location = location_of(group, i);
        if (!symbolize_linked_address(
                binary, &group->profile->mappings.items[location->mapping],
                location->address - (location->flags & LOCATION_RETURN_ADDRESS), &addresses[count]))
            continue;
        group->requests[count] = (struct request){addresses[count], group->requests[i].location};
        count++;
    }
    TRY(binary_prepare(binary, addresses, count, true));
    TRY(sort_by_key(group->scratch, group->requests, count, sizeof *group->requests));
    for (size_t i = 0; i < count; i++)
        TRY(symbolize_location(binary, group->requests[i].key, group->profile,
                               location_of(group, i)));
    return binary_check(binary);
}

/* Without an id, a vdso of the size of ours is taken for it. */
static enum status open_vdso(struct group *group, struct binary *binary)
{
    TRY(binary_open_vdso(binary, group->options));
    uint64_t slack_bytes = group->mapping.limit - group->mapping.start - binary->file.bytes.length;
    if (build_ids_match(group->build_id, binary->file.build_id))
        return STATUS_OK;
    if (group->build_id.length == 0 && !group->options->sysroot &&
        group->mapping.start > UINT32_MAX && slack_bytes < 2 * (uint64_t)sysconf(_SC_PAGESIZE)) {
        note(group->options->diagnostics,
             "[vdso]: the profile has no build id for it; its names are this kernel's");
        return STATUS_OK;
    }
    binary_close(binary);
    return STATUS_INPUT;
}

/* A wrong build id bars the file. */
static enum status open_recorded(struct group *group, struct binary *binary)
{
    const struct symbolize_options *options = group->options;
    const char *path = options->find_file ? options->find_file(options->find_file_context,
                                                               group->path, group->mapping.inode)
                                          : NULL;
    if (!path)
        TRY(arena_format(group->scratch, &path, "%s%s", slice_of(options->sysroot).data,
                         group->path.data));
    progress(group->options->diagnostics, path, 0, 0);
    enum status status = binary_open(binary, group->options, path);
    group->problem = file_exists(path) ? UNRESOLVED_BINARY_UNREADABLE : UNRESOLVED_BINARY_MISSING;
    if (status == STATUS_OK && group->build_id.length > 0 &&
        !build_ids_match(group->build_id, binary->file.build_id)) {
        struct slice actual = binary->file.build_id;
        status = FAIL(STATUS_INPUT, "%s: was rebuilt: its build id is %s, the profile's %s", path,
                      actual.length ? actual.data : "absent", group->build_id.data);
        group->problem = UNRESOLVED_BINARY_CHANGED;
        binary_close(binary);
    }
    if (status == STATUS_OK)
        group->problem = UNRESOLVED_NONE;
    else
        snprintf(group->problem_text, sizeof group->problem_text, "%s", failure_message());
    return status;
}

static enum status open_copy(struct group *group, struct binary *binary)
{
    struct elf_file copy = {0};
    TRY(search_copy((struct file_search){group->scratch, group->options, &copy}, group->path,
                    group->build_id));
    if (!copy.elf)
        return STATUS_INPUT;
    elf_file_close(&copy);
    TRY(binary_open(binary, group->options, copy.path));
    note(group->options->diagnostics, "%s: named from %s, which has the profile's build id",
         group->path.data, copy.path);
    group->problem = UNRESOLVED_NONE;
    group->problem_text[0] = '\0';
    return STATUS_OK;
}

static enum status open_binary(struct group *group, uint32_t mapping, struct binary *binary)
{
    group->mapping = group->profile->mappings.items[mapping];
    group->path = profile_text(group->profile, group->mapping.path);
    group->build_id = profile_text(group->profile, group->mapping.build_id);
    /* pprof allows any text here, such as Go's own kind of id. */
    if (strspn(group->build_id.data, "0123456789abcdefABCDEF") < group->build_id.length)
        group->build_id = SLICE("");
    TRY(arena_copy(&group->profile->arena, group->build_id, &group->build_id));
    for (char *digit = (char *)group->build_id.data; *digit; digit++)
        *digit |= 0x20; /* lower case, as in the names of debug files */
    enum status status =
        slice_is(group->path, "[vdso]") ? open_vdso(group, binary) : open_recorded(group, binary);
    return status == STATUS_INPUT ? open_copy(group, binary) : status;
}

/* Asks again about locations that were looked up when their binary had no debug information. What
 * they have stays, unless there is some by now. */
static enum status improve_group(struct group *group)
{
    struct symbolize_options options = *group->options;
    struct binary binary;
    options.skips_frames = false;
    options.diagnostics = NULL;
    group->options = &options;
    enum status status = open_binary(group, location_of(group, 0)->mapping, &binary);
    if (status != STATUS_OK)
        return status == STATUS_INPUT ? STATUS_OK : status;
    bool has_more = binary.debug_file.elf || (binary.file.elf && has_debug_info(&binary.file));
    for (size_t i = 0; has_more && i < group->count && status == STATUS_OK; i++) {
        struct location *location = location_of(group, i), better = *location;
        uint64_t address = better.object_address - (better.flags & LOCATION_RETURN_ADDRESS);
        status = symbolize_location(&binary, address, group->profile, &better);
        *location = status == STATUS_OK && location_is_named(&better) ? better : *location;
    }
    if (status == STATUS_OK)
        status = binary_check(&binary);
    binary_close(&binary);
    return status;
}

static enum status symbolize_group(struct group *group)
{
    struct binary binary;
    enum status status = open_binary(group, location_of(group, 0)->mapping, &binary);
    if (status == STATUS_INPUT)
        return mark_mappings(group, NULL);
    TRY(status);
    status = name_group(group, &binary);
    binary_close(&binary);
    return status;
}

/* A histogram's report has fixed words for every mapping that is no file. */
static bool has_binary(const struct profile *profile, const struct mapping *mapping)
{
    struct slice path = profile_text(profile, mapping->path);
    if (slice_is(path, "[vdso]"))
        return !profile->is_histogram;
    if (!slice_starts_with(path, "/"))
        return mapping->permissions == 0 && path.length > 0 && file_exists(path.data);
    return !slice_starts_with(path, "//") && !slice_starts_with(path, "/memfd:") &&
           !slice_starts_with(path, "/dev/zero") && !slice_starts_with(path, "/SYSV") &&
           !slice_starts_with(path, "/anon_hugepage");
}

enum status symbolize_open_mapping(struct arena *scratch, const struct symbolize_options *options,
                                   struct profile *profile, uint32_t mapping, struct binary *binary)
{
    return has_binary(profile, &profile->mappings.items[mapping])
               ? open_binary(&(struct group){options, scratch, profile}, mapping, binary)
               : STATUS_INPUT;
}

typedef ARRAY(struct request) request_array;

static enum status each_group(struct group like, request_array requests,
                              enum status (*serve)(struct group *))
{
    TRY(ARRAY_SORT_BY_KEY(like.scratch, requests));
    for (size_t first = 0, count; first < requests.count; first += count) {
        struct request *rest = requests.items + first;
        count = count_keys_up_to(rest, requests.count - first, sizeof *rest, rest->key);
        TRY(serve(&(struct group){like.options, like.scratch, like.profile, rest, count}));
    }
    return STATUS_OK;
}

enum status symbolize_profile(const struct symbolize_options *options, struct profile *profile)
{
    if (options->is_disabled)
        return STATUS_OK;
    SCRATCH_ARENA(scratch);
    TRY(symbolize_kernel(options, profile));
    bool *has_binaries;
    TRY(ARENA_NEW(&scratch, has_binaries, profile->mappings.count));
    for (uint32_t id = 1; id < profile->mappings.count; id++)
        has_binaries[id] = has_binary(profile, &profile->mappings.items[id]);
    request_array unnamed = {0}, without_lines = {0};
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        const struct mapping *mapping = &profile->mappings.items[location->mapping];
        struct request request = {(uint64_t)mapping->path << 32 | mapping->build_id, id};
        bool is_in_binary = has_binaries[location->mapping];
        if (is_in_binary && location->object_address && mapping->build_id &&
            !mapping->has_line_numbers)
            TRY(ARRAY_PUSH(&scratch, without_lines, request));
        else if (location_is_named(location) || location->reason > UNRESOLVED_BINARY_UNREADABLE)
            continue;
        else if (is_in_binary && !is_kernel_location(profile, location))
            TRY(ARRAY_PUSH(&scratch, unnamed, request));
        else
            location->reason = location->mapping ? UNRESOLVED_NO_FILE : UNRESOLVED_NO_MAPPING;
    }
    TRY(each_group((struct group){options, &scratch, profile}, unnamed, symbolize_group));
    return each_group((struct group){options, &scratch, profile}, without_lines, improve_group);
}
