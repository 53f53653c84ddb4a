#include "read/perf/generated.h"

#include <inttypes.h>

#include "base/path.h"
#include "io/file.h"
#include "io/mapped.h"
#include "read/perf/stacks.h"
#include "symbolize/jit_history.h"

struct naming_by_time {
    struct tasks *tasks;
    const struct perf_session_options *options;
    struct arena *scratch;
    ARRAY(struct jit_history *) dumps;
    struct map dump_by_pid;
    const struct jit_history **contested; /* by location; null for the others */
    bool has_contested;
};

static bool is_dump(struct slice path)
{
    struct slice name = path_base(path);
    uint64_t pid;
    return slice_take(&name, "jit-") && slice_take_decimal(&name, &pid) && slice_is(name, ".dump");
}

/* A runtime maps its jitdump file, so that the recording says where that is. */
static enum status load_dump(struct naming_by_time *naming, struct slice recorded, uint32_t pid,
                             bool is_monotonic)
{
    const struct damage *source = naming->options->damage;
    const char *path;
    TRY(path_join(naming->scratch, path_directory(slice_of(source->path)), path_base(recorded),
                  &path));
    if (!file_exists(path))
        TRY(arena_format(naming->scratch, &path, "%s%s",
                         slice_of(naming->options->symbolize->sysroot).data, recorded.data));
    struct mapped_file file;
    if (mapped_open(&file, path) != STATUS_OK) {
        warning(source->diagnostics,
                "%s, so the generated code of process %" PRIu32
                " may have no names; put the file beside %s",
                failure_message(), pid, source->path);
        return STATUS_OK;
    }
    struct jit_history *history;
    struct damage damage = {.diagnostics = source->diagnostics, .path = path};
    enum status status = jit_history_new(naming->scratch, &history);
    if (status == STATUS_OK) {
        history->is_untimed = !is_monotonic;
        status = jit_history_add_dump(history, file.bytes, &damage);
    }
    mapped_close(&file);
    TRY(status);
    damage_finish(&damage);
    TRY(map_put(naming->scratch, &naming->dump_by_pid, pid, naming->dumps.count));
    return ARRAY_PUSH(naming->scratch, naming->dumps, history);
}

static enum status name_site(struct naming_by_time *naming, struct jit_site *site, uint32_t pid)
{
    const struct perf_runtimes *runtimes = naming->options->runtimes;
    uint64_t position;
    const struct jit_history *histories[] = {
        map_get(&naming->dump_by_pid, pid, &position) ? naming->dumps.items[position] : NULL,
        runtimes ? runtimes->find_history(runtimes->context, pid) : NULL};
    struct profile *profile = naming->tasks->profile;
    for (size_t i = 0; i < COUNT_OF(histories) && !site->is_settled; i++) {
        struct source_frame frame;
        if (!histories[i])
            continue;
        enum jit_finding finding = jit_history_find(
            histories[i], site->address - (site->flags & LOCATION_RETURN_ADDRESS), &frame);
        site->has_history = true;
        /* A runtime has read its own perf map, if the one in /tmp is its own. */
        site->is_settled = finding != JIT_NOTHING || i > 0;
        if (finding == JIT_FOUND)
            TRY(jit_name_location(profile, frame, &profile->locations.items[site->location]));
        if (finding == JIT_CONTESTED)
            naming->contested[site->location] = histories[i], naming->has_contested = true;
    }
    return STATUS_OK;
}

static enum status name_stripped_code(struct naming_by_time *naming)
{
    const struct perf_runtimes *runtimes = naming->options->runtimes;
    struct profile *profile = naming->tasks->profile;
    const struct jit_history **histories; /* by mapping */
    TRY(ARENA_NEW(naming->scratch, histories, profile->mappings.count));
    ARRAY_EACH (announced, naming->tasks->announced) {
        const struct jit_history *history =
            runtimes->find_history(runtimes->context, (*announced)->pid);
        if ((*announced)->id != 0 && history && history->stripped_path &&
            slice_is(profile_text(profile, (*announced)->mapping.path), history->stripped_path))
            histories[(*announced)->id] = history;
    }
    ARRAY_EACH (location, profile->locations) {
        struct source_frame frame;
        if (histories[location->mapping] &&
            jit_history_find(histories[location->mapping],
                             location->address - (location->flags & LOCATION_RETURN_ADDRESS),
                             &frame) == JIT_FOUND)
            TRY(jit_name_location(profile, frame, location));
    }
    return STATUS_OK;
}

static enum status name_row(struct naming_by_time *naming, struct sample *sample,
                            index_array *frames, bool *is_named)
{
    struct profile *profile = naming->tasks->profile;
    frames->count = 0;
    *is_named = true;
    for (uint32_t node = sample->stack; node != 0; node = profile->stacks.items[node].parent) {
        uint32_t id = profile->stacks.items[node].location;
        const struct jit_history *history = naming->contested[id];
        struct location location = profile->locations.items[id];
        struct source_frame frame;
        if (history && sample->time_ns != SAMPLE_UNTIMED &&
            jit_history_find_at(history,
                                location.address - (location.flags & LOCATION_RETURN_ADDRESS),
                                (uint64_t)sample->time_ns, &frame))
            TRY(jit_rename(profile, frame, &id));
        else if (history)
            *is_named = false;
        TRY(ARRAY_PUSH(naming->scratch, *frames, id));
    }
    return profile_add_stack_leaf_first(profile, frames->items, frames->count, &sample->stack);
}

enum status generated_code_name(struct tasks *tasks, struct tally *tally,
                                const struct perf_session_options *options, bool is_monotonic)
{
    SCRATCH_ARENA(scratch);
    struct naming_by_time naming = {tasks, options, &scratch};
    if (options->symbolize->is_disabled || options->perfmap_path || tasks->jit_sites.count == 0)
        return STATUS_OK;
    TRY(options->runtimes ? name_stripped_code(&naming) : STATUS_OK);
    ARRAY_EACH (announced, tasks->announced) {
        struct slice path = profile_text(tasks->profile, (*announced)->mapping.path);
        if (is_dump(path) && !map_get(&naming.dump_by_pid, (*announced)->pid, &(uint64_t){0}))
            TRY(load_dump(&naming, path, (*announced)->pid, is_monotonic));
    }
    TRY(ARENA_NEW(&scratch, naming.contested, tasks->profile->locations.count));
    ARRAY_EACH (site, tasks->jit_sites) {
        TRY(name_site(&naming, site, site->pid));
        TRY(name_site(&naming, site, site->mapped_by_pid));
    }
    index_array frames = {0};
    uint64_t unnamed = 0;
    for (uint32_t i = 0; naming.has_contested && i < tally->rows.count; i++) {
        bool is_named;
        TRY(name_row(&naming, &tally->rows.items[i].sample, &frames, &is_named));
        unnamed += is_named ? 0 : (uint64_t)tally->rows.items[i].count;
    }
    if (unnamed > 0 && !options->is_live)
        warning(options->damage->diagnostics,
                "%s: %" PRIu64
                " samples are in code that was replaced, and have no time that tells "
                "which it was; record with `perf record -k mono`",
                options->damage->path, unnamed);
    return STATUS_OK;
}
