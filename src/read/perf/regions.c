/* The half of tasks.h that deals with addresses. */
#include <inttypes.h>

#include "base/path.h"
#include "read/perf/tasks.h"
#include "symbolize/jit_map.h"

/* An id of zeros is none. */
static enum status intern_build_id(struct tasks *tasks, struct slice bytes, uint32_t *id)
{
    struct slice text = SLICE("");
    if (bytes.length > 0)
        TRY(build_id_text(tasks->arena, bytes, &text));
    return profile_intern(tasks->profile, strspn(text.data, "0") < text.length ? text : SLICE(""),
                          id);
}

enum status tasks_add_build_id(struct tasks *tasks, struct slice path, struct slice bytes)
{
    uint32_t path_id, build_id;
    TRY(profile_intern(tasks->profile, path_without_deleted(path), &path_id));
    TRY(intern_build_id(tasks, bytes, &build_id));
    return map_put(tasks->arena, &tasks->build_id_by_path, path_id, build_id);
}

static bool is_anonymous(struct slice path)
{
    static const char *const prefixes[] = {
        "//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (slice_starts_with(path, prefixes[i]))
            return true;
    return path.length == 0;
}

/* Modules are named from kallsyms too, so they keep only their name as an object. */
static enum status describe_kernel_code(struct profile *profile, struct slice path,
                                        struct mapping *mapping)
{
    TRY(profile_intern(profile, SLICE(KERNEL_PATH), &mapping->path));
    if (slice_starts_with(path, "[kernel"))
        return STATUS_OK;
    struct slice name = path, rest;
    const char *object;
    if (!slice_starts_with(path, "[")) {
        slice_cut(path_base(path), '.', &name, &rest);
        TRY(arena_format(&profile->arena, &object, "[%.*s]", SLICE_FORMAT(name)));
        name = slice_of(object);
    }
    mapping->file_offset = 0;
    return profile_intern(profile, name, &mapping->object);
}

static enum status announce(struct tasks *tasks, struct process *process,
                            const struct map_event *event, struct region *region)
{
    struct profile *profile = tasks->profile;
    struct slice path = path_without_deleted(event->path);
    TRY(ARENA_NEW(tasks->arena, region->announced, 1));
    TRY(ARRAY_PUSH(tasks->arena, tasks->announced, region->announced));
    struct announced_mapping *added = region->announced;
    *added = (struct announced_mapping){
        .mapping = {event->start, region->limit, event->file_offset, .inode = event->inode,
                    .recorded_ns = tasks->recorded_ns},
        .pid = process->pid,
    };
    TRY(intern_build_id(tasks, event->build_id, &added->mapping.build_id));
    TRY(profile_intern(profile, event->symbol, &added->symbol));
    if (process == &tasks->kernel) {
        TRY(describe_kernel_code(profile, path, &added->mapping));
        if (added->mapping.object != 0)
            added->mapping.build_id = 0;
        return STATUS_OK;
    }
    added->is_anonymous = is_anonymous(path);
    bool is_file = !added->is_anonymous && slice_starts_with(path, "/");
    added->is_program = is_file && !process->has_program;
    process->has_program |= is_file;
    if (!slice_is(path, "//anon"))
        TRY(profile_intern(profile, path, &added->mapping.path));
    if (is_file || added->is_anonymous)
        TRY(profile_intern(profile, event->permissions, &added->mapping.permissions));
    return STATUS_OK;
}

enum status tasks_map(struct tasks *tasks, struct process *process, const struct map_event *event)
{
    struct region region = {event->start,
                            event->start + MIN(event->length, UINT64_MAX - event->start)};
    if (region.start == region.limit)
        return STATUS_OK;
    if (slice_contains(event->permissions, "x"))
        TRY(announce(tasks, process, event, &region));
    process->generation = tasks->generation += 2;
    return address_space_map(&process->space, region);
}

static enum status use_mapping(struct tasks *tasks, struct announced_mapping *announced)
{
    struct mapping *mapping = &announced->mapping;
    uint64_t build_id;
    if (announced->id != 0)
        return STATUS_OK;
    if (mapping->build_id == 0 && mapping->object == 0 &&
        map_get(&tasks->build_id_by_path, mapping->path, &build_id))
        mapping->build_id = (uint32_t)build_id;
    return announced_mapping_use(announced, tasks->profile);
}

/* Two processes can have different code at one address, so each gets a location of its own. */
static enum status locate_jit_site(struct tasks *tasks, struct jit_site site, uint32_t *location)
{
    struct profile *profile = tasks->profile;
    uint32_t id;
    site.location = profile->locations.count;
    TRY(INTERN(tasks->arena, &tasks->jit_index, tasks->jit_sites, &site,
               offsetof(struct jit_site, location), &id));
    *location = tasks->jit_sites.items[id].location;
    struct location added = {site.address, .mapping = site.mapping, .flags = site.flags};
    if (*location != site.location)
        return STATUS_OK;
    while (tasks->is_jit_site.count <= site.location)
        TRY(ARRAY_PUSH(tasks->arena, tasks->is_jit_site, false));
    tasks->is_jit_site.items[site.location] = true;
    return ARRAY_PUSH(&profile->arena, profile->locations, added);
}

enum status tasks_locate_uncached(struct tasks *tasks, const struct process *process,
                                  uint64_t address, bool is_return_address, uint32_t *location)
{
    struct location added = {address, .flags = is_return_address ? LOCATION_RETURN_ADDRESS : 0};
    struct announced_mapping *found =
        address_space_find(&process->space, address - is_return_address);
    struct announced_mapping elsewhere = {.mapping = {.limit = UINT64_MAX}};
    if (!found && process == &tasks->kernel) {
        TRY(profile_intern(tasks->profile, SLICE(KERNEL_PATH), &elsewhere.mapping.path));
        found = &elsewhere;
    }
    if (found) {
        TRY(use_mapping(tasks, found));
        added.mapping = found->id;
        added.symbol = found->symbol;
    }
    if (added.symbol != 0) {
        struct source_frame frame = {.function = profile_text(tasks->profile, added.symbol)};
        TRY(profile_add_source_frames(tasks->profile, &frame, 1, &added.frame));
    }
    if (found && !found->is_anonymous)
        return profile_add_location(tasks->profile, added, location);
    return locate_jit_site(tasks,
                           (struct jit_site){address, added.mapping, process->pid, added.flags,
                                             .mapped_by_pid = found ? found->pid : process->pid},
                           location);
}

static void put_program_first(struct tasks *tasks)
{
    struct profile *profile = tasks->profile;
    uint32_t program = 0;
    ARRAY_EACH (announced, tasks->announced)
        if (program == 0 && (*announced)->is_program)
            program = (*announced)->id;
    if (program <= 1)
        return;
    struct mapping first = profile->mappings.items[1];
    profile->mappings.items[1] = profile->mappings.items[program];
    profile->mappings.items[program] = first;
    ARRAY_EACH (location, profile->locations)
        if (location->mapping == 1 || location->mapping == program)
            location->mapping = program + 1 - location->mapping;
}

struct jit_naming {
    struct tasks *tasks;
    struct diagnostics *diagnostics;
    const char *source, *perfmap_path;
    ARRAY(struct jit_map *) maps; /* null for a process without one */
    struct map map_by_pid;
};

static enum status name_from_map(struct jit_naming *naming, uint32_t pid, uint32_t location,
                                 bool *has_map)
{
    struct arena *arena = naming->tasks->arena;
    struct profile *profile = naming->tasks->profile;
    const char *path = naming->perfmap_path;
    uint64_t key = path ? 0 : pid, position = naming->maps.count;
    if (location_is_named(&profile->locations.items[location]))
        return STATUS_OK;
    if (!map_get(&naming->map_by_pid, key, &position)) {
        struct jit_map *map = NULL;
        if (!path)
            TRY(jit_map_find(arena, naming->source, pid, &path));
        if (path)
            TRY(jit_map_load(arena, path, naming->diagnostics, &map));
        position = naming->maps.count;
        TRY(map_put(arena, &naming->map_by_pid, key, position));
        TRY(ARRAY_PUSH(arena, naming->maps, map));
    }
    const struct jit_map *map = naming->maps.items[position];
    *has_map |= map != NULL;
    return map ? jit_map_name_location(map, profile, location) : STATUS_OK;
}

enum status tasks_finish(struct tasks *tasks, const struct symbolize_options *options,
                         const char *source, const char *perfmap_path)
{
    put_program_first(tasks);
    if (options->is_disabled)
        return STATUS_OK;
    struct jit_naming naming = {tasks, options->diagnostics, source, perfmap_path};
    const struct jit_site *unmapped = NULL;
    ARRAY_EACH (site, tasks->jit_sites) {
        bool has_map = site->has_history;
        if (site->is_settled)
            continue;
        TRY(name_from_map(&naming, site->pid, site->location, &has_map));
        TRY(name_from_map(&naming, site->mapped_by_pid, site->location, &has_map));
        if (!has_map && site->mapping != 0 && !unmapped)
            unmapped = site;
    }
    if (unmapped)
        note(options->diagnostics,
             "%s: process %" PRIu32 " ran generated code, and no perf-%" PRIu32
             ".map names it; have its runtime write one, or give --perfmap PATH",
             source, unmapped->pid, unmapped->pid);
    return STATUS_OK;
}
