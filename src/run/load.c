#include "run/load.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "io/directory.h"
#include "io/file.h"
#include "io/shortage.h"
#include "io/url.h"
#include "model/events.h"
#include "read/record.h"
#include "run/repeats.h"
#include "symbolize/symbolize.h"

struct loader {
    struct loaded *loaded;
    const struct read_options *options;
    listed_file_array listed; /* by the record.jsonl of the directory in hand */
};

static enum status add_artifact(struct loader *loader, const char *path, bool is_operand)
{
    struct loaded *loaded = loader->loaded;
    struct listed_file listed = {0};
    ARRAY_EACH (file, loader->listed)
        listed = slice_is(path_base(slice_of(path)), file->name) ? *file : listed;
    struct artifact *artifact;
    TRY(ARENA_NEW(&loaded->run.arena, artifact, 1));
    TRY(ARRAY_PUSH(&loaded->run.arena, loaded->artifacts, artifact));
    *artifact =
        (struct artifact){.path = path, .is_operand = is_operand, .outdated_hash = listed.hash};
    TRY(artifact_read(artifact, loader->options, &loaded->run));
    loaded->artifacts.count -= artifact->format == NULL;
    if (artifact->source && listed.name && listed.role != ROLE_OUTDATED) {
        artifact->source->is_recorded = true;
        artifact->source->repeats = listed.repeats;
    }
    return STATUS_OK;
}

static bool is_ingested_name(const char *name)
{
    struct slice rest = slice_of(name);
    return slice_take(&rest, STRUCTURED_FILE_NAME) &&
           (rest.length == 0 || slice_is(rest, ".gz") || slice_is(rest, ".zst"));
}

/* A pipe or socket that merely lies in the directory would block us. */
static bool is_file_or_directory(const char *path)
{
    struct stat state;
    return stat(path, &state) == 0 && (S_ISREG(state.st_mode) || S_ISDIR(state.st_mode));
}

/* perf sets its previous recording aside under this name, and never reads it again. */
static bool is_set_aside(struct slice name, const text_array *names)
{
    if (!slice_ends_with(name, ".data.old"))
        return false;
    ARRAY_EACH (other, *names)
        if (slice_is(slice_head(name, name.length - strlen(".old")), *other))
            return true;
    return false;
}

/* Adds the entries that have the name `fixed`, or with null those that have no fixed name. */
static enum status add_entries(struct loader *loader, const char *directory,
                               const text_array *names, const struct fixed_name *fixed)
{
    const char *chosen = NULL;
    ARRAY_EACH (name, *names) {
        if (fixed_name_find(slice_of(*name)) != fixed || (*name)[0] == '.' ||
            is_ingested_name(*name))
            continue;
        const char *path;
        TRY(path_join(&loader->loaded->run.arena, slice_of(directory), slice_of(*name), &path));
        if (fixed && chosen)
            note(loader->options->diagnostics, "%s: skipped as a compressed copy of %s", path,
                 chosen);
        else if (is_set_aside(slice_of(*name), names))
            note(loader->options->diagnostics, "%s: skipped as an earlier run's recording", path);
        else if (fixed || is_file_or_directory(path))
            TRY(add_artifact(loader, chosen = path, false));
    }
    return STATUS_OK;
}

static enum status add_directory(struct loader *loader, const char *directory, const char **stored)
{
    struct loaded *loaded = loader->loaded;
    text_array names;
    TRY(directory_list(&loaded->run.arena, directory, &names));
    uint32_t earlier = loaded->artifacts.count;
    TRY(record_read_files(&loaded->run.arena, directory, &loader->listed));
    for (size_t i = 0; i < COUNT_OF(fixed_names); i++)
        TRY(add_entries(loader, directory, &names, &fixed_names[i]));
    TRY(add_entries(loader, directory, &names, NULL));
    ARRAY_EACH (name, names) {
        struct stat state;
        const char *path;
        if (*stored || !is_ingested_name(*name))
            continue;
        TRY(path_join(&loaded->run.arena, slice_of(directory), slice_of(*name), &path));
        *stored =
            stat(path, &state) == 0 && S_ISREG(state.st_mode) && state.st_size > 0 ? path : NULL;
    }
    if (!*stored || loaded->artifacts.count > earlier)
        return STATUS_OK;
    const char *only = *stored;
    *stored = NULL;
    return add_artifact(loader, only, true);
}

static bool lacks_names(const struct profile *profile)
{
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        if (profile->mappings.items[location->mapping].problem != UNRESOLVED_NONE ||
            (!location_is_named(location) && location->reason != UNRESOLVED_NO_SYMBOL))
            return true;
    }
    return false;
}

/* A directory's structured.jsonl, read when a profile first needs it. */
struct stored_names {
    const char *path;
    struct run run;
    bool is_read;
};

static enum status restore_names(struct stored_names *stored, struct source *source)
{
    if (!stored->is_read) {
        struct artifact artifact = {.path = stored->path, .is_operand = true};
        struct read_options options = {.format = "structured", .streams_rows = true};
        enum status status = artifact_read(&artifact, &options, &stored->run);
        artifact_close(&artifact);
        stored->is_read = true;
        TRY(status);
    }
    ARRAY_EACH (copy, stored->run.sources)
        if ((*copy)->profile && (*copy)->hash == source->hash)
            return symbolize_from_stored(source, (*copy)->profile);
    return STATUS_OK;
}

static enum status symbolize_sources(struct loader *loader, uint32_t first,
                                     struct stored_names *stored)
{
    const struct read_options *options = loader->options;
    const struct run *run = &loader->loaded->run;
    for (uint32_t i = first; i < run->sources.count && !options->skips_profiles; i++) {
        struct source *source = run->sources.items[i];
        if (!source->profile)
            continue;
        TRY(symbolize_profile(&options->symbolize, source->profile));
        if (stored->path && (source->lost_share > 0 || lacks_names(source->profile)))
            TRY(restore_names(stored, source));
        TRY(demangle_profile(source->profile));
    }
    return STATUS_OK;
}

static enum status tell_what_is_lacking(const struct source *source,
                                        struct diagnostics *diagnostics)
{
    ARRAY_EACH (caveat, source->caveats)
        (caveat->is_warning ? warning : note)(diagnostics, "%s", caveat->text);
    return source->profile ? symbolize_warn(source->profile, source->path, diagnostics) : STATUS_OK;
}

/* Whether two traces are one recording is judged by their profiles and hashes too, which a trace
 * that was left in its file does not have yet. */
static enum status prepare_rival_traces(struct loaded *loaded, uint32_t first_artifact)
{
    struct artifact **start = loaded->artifacts.items + first_artifact;
    uint32_t count = loaded->artifacts.count - first_artifact, trace_count = 0;
    for (uint32_t i = 0; i < count; i++)
        trace_count += start[i]->source && start[i]->source->trace;
    for (uint32_t i = 0; i < count && trace_count > 1; i++) {
        struct source *source = start[i]->source;
        if (!source || !source->trace || !source->trace->stream || source->profile)
            continue;
        TRY(trace_sum_samples(source->trace));
        TRY(artifact_identify(&(struct artifact){.path = start[i]->path}, &source->hash));
        source->profile = source->trace->profile;
    }
    return STATUS_OK;
}

static enum status add_operand(struct loader *loader, const char *path)
{
    const struct read_options *options = loader->options;
    struct run *run = &loader->loaded->run;
    uint32_t first = run->sources.count, first_artifact = loader->loaded->artifacts.count;
    bool is_run = is_directory(path) && !format_detect_directory(path);
    TRY(shortage_take());
    struct stored_names stored = {0};
    loader->listed.count = 0;
    TRY(is_run ? add_directory(loader, path, &stored.path) : add_artifact(loader, path, true));
    if (run->sources.count > first + 1)
        TRY(prepare_rival_traces(loader->loaded, first_artifact));
    enum status status = symbolize_sources(loader, first, &stored);
    run_deinit(&stored.run);
    TRY(status);
    if (run->sources.count > first + 1) {
        struct neighbours neighbours = {run->sources.items + first, run->sources.count - first,
                                        &run->arena, options->diagnostics};
        TRY(resolve_echoes(&neighbours, is_run));
        TRY(is_run ? resolve_repeated_profiles(&neighbours) : STATUS_OK);
        TRY(is_run ? resolve_repeated_results(&neighbours) : STATUS_OK);
    }
    for (uint32_t i = first; i < run->sources.count && !options->skips_profiles; i++)
        if (run->sources.items[i]->profile || run->sources.items[i]->trace)
            TRY(tell_what_is_lacking(run->sources.items[i], options->diagnostics));
    return STATUS_OK;
}

enum status load_inputs(struct loaded *loaded, const struct read_options *options,
                        const char *const *paths, size_t count)
{
    struct loader loader = {loaded, options};
    for (size_t i = 0; i < count; i++)
        TRY(add_operand(&loader, paths[i]));
    return STATUS_OK;
}

void loaded_deinit(struct loaded *loaded)
{
    ARRAY_EACH (artifact, loaded->artifacts)
        artifact_close(*artifact);
    run_deinit(&loaded->run);
    *loaded = (struct loaded){0};
}

enum status default_workload(struct arena *arena, const char *path, const char **workload)
{
    struct slice directory = slice_of(path), rest;
    if (url_is_name(path)) {
        slice_cut(slice_of(strstr(path, "://") + 3), '/', &directory, &rest);
        return arena_format(arena, workload, "%.*s", SLICE_FORMAT(directory));
    }
    if (!is_directory(path))
        TRY(arena_copy(arena, path_directory(directory), &directory));
    struct slice name = path_base(directory);
    char resolved[PATH_MAX];
    if ((slice_is(name, ".") || slice_is(name, "..")) && realpath(directory.data, resolved))
        name = path_base(slice_of(resolved));
    return arena_format(arena, workload, "%.*s", SLICE_FORMAT(name));
}
