#include "cli/workload.h"

#include "base/path.h"
#include "read/rows.h"
#include "run/load.h"

/* A directory's structured.jsonl is not loaded when its artifacts are there. */
static enum status read_ingested_name(struct arena *arena, const char *directory, const char **name)
{
    const char *path;
    struct json envelope;
    struct slice text;
    *name = NULL;
    TRY(path_join(arena, slice_of(directory), SLICE(STRUCTURED_FILE_NAME), &path));
    TRY(read_first_row(arena, path, &envelope));
    TRY(json_text(arena, json_member(envelope, "workload"), &text));
    return text.length > 0 ? arena_format(arena, name, "%.*s", SLICE_FORMAT(text)) : STATUS_OK;
}

static enum status list_names(struct invocation *invocation, const struct catalog *catalog,
                              const struct run *run, text_array *names)
{
    struct arena *arena = &invocation->arena;
    bool is_described = false;
    ARRAY_EACH (source, run->sources) {
        if (!(*source)->workload)
            continue;
        is_described |= catalog_find(catalog, (*source)->workload) != NULL;
        TRY(ARRAY_PUSH(arena, *names, (*source)->workload));
    }
    if (is_described && invocation->operands.count == 1)
        return STATUS_OK;
    ARRAY_EACH (operand, invocation->operands) {
        const char *name;
        TRY(read_ingested_name(arena, *operand, &name));
        if (!name || !catalog_find(catalog, name))
            TRY(default_workload(arena, *operand, &name));
        TRY(ARRAY_PUSH(arena, *names, name));
    }
    return STATUS_OK;
}

enum status workload_of_run(struct invocation *invocation, const struct catalog *catalog,
                            bool is_catalog_named, const struct run *run, const char **name,
                            const struct workload **workload)
{
    if (*name) {
        *workload = catalog_find(catalog, *name);
        if (!catalog->path)
            note(invocation->diagnostics,
                 "--workload: there is no profctl.json here or above, so only the flags' rules "
                 "hold; give --config FILE");
        return *workload || !catalog->path ? STATUS_OK : catalog_fail_unknown(catalog, *name);
    }
    text_array names = {0};
    TRY(list_names(invocation, catalog, run, &names));
    *workload = NULL;
    ARRAY_EACH (candidate, names) {
        const struct workload *found = catalog_find(catalog, *candidate);
        if (found && *workload && found != *workload)
            return FAIL(STATUS_USAGE,
                        "check: the run is of both '%s' and '%s' of %s; check each on its own, or "
                        "choose with --workload",
                        (*workload)->name, found->name, catalog->path);
        *workload = found ? found : *workload;
        *name = *name ? *name : *candidate;
    }
    if (!*workload && is_catalog_named)
        note(invocation->diagnostics, "%s: has no workload '%s'; name one with --workload",
             catalog->path, *name);
    return STATUS_OK;
}
