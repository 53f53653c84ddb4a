#include "cli/workload.h"

#include <sys/stat.h>

#include "base/path.h"
#include "codec/json.h"
#include "formats/load.h"

/* A directory's structured.jsonl is not loaded when its artifacts are there. */
static enum status read_ingested_name(struct arena *arena, const char *directory, const char **name)
{
    const char *path;
    struct stat state;
    *name = NULL;
    TRY(path_join(arena, slice_of(directory), SLICE(STRUCTURED_FILE_NAME), &path));
    if (stat(path, &state) != 0 || !S_ISREG(state.st_mode))
        return STATUS_OK;
    struct input input;
    struct lines lines;
    struct line line;
    struct json envelope;
    struct json_error error;
    struct slice text = {0};
    TRY(input_open(&input, path, NULL));
    lines_init(&lines, &input, arena, NULL);
    enum status status = lines_next(&lines, &line) && json_parse(line.text, &envelope, &error)
                             ? json_text(arena, json_member(envelope, "workload"), &text)
                             : lines_finish(&lines);
    input_close(&input);
    TRY(status);
    return text.length > 0 ? arena_format(arena, name, "%.*s", SLICE_FORMAT(text)) : STATUS_OK;
}

static enum status list_names(struct invocation *invocation, const struct catalog *catalog,
                              const struct dataset *run, text_array *names)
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
                            const struct dataset *run, const char **name,
                            const struct workload **workload)
{
    if ((*name = flag_value(invocation, "workload"))) {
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
    if (!*workload && flag_given(invocation, "config"))
        note(invocation->diagnostics, "%s: has no workload '%s'; name one with --workload",
             catalog->path, *name);
    return STATUS_OK;
}
