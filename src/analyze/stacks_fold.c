/* The step that folds an interpreter's native frames into the Python frames that they ran. */
#include "analyze/stacks.h"
#include "symbolize/python/names.h"

bool stacks_have_python(const struct profile *profile)
{
    ARRAY_EACH (mapping, profile->mappings)
        if (slice_is(profile_text(profile, mapping->object), PYTHON_OBJECT))
            return true;
    return false;
}

static bool is_python(const struct profile *profile, const struct location *location)
{
    return slice_is(profile_object_name(profile, location), PYTHON_OBJECT);
}

/* "python", "python3.12" or "libpython3.12.so.1.0". */
static bool is_only_an_interpreter(struct slice object)
{
    slice_take(&object, "lib");
    return slice_take(&object, "python") && (object.length == 0 || is_digit(object.data[0]));
}

/* In a program that has CPython linked in, only names tell the two apart. */
static bool has_interpreter_name(const struct profile *profile, const struct location *location)
{
    uint32_t function = profile->frames.items[location->frame].function;
    struct slice name = profile_text(
        profile, location->symbol ? location->symbol : profile->functions.items[function].name);
    return slice_starts_with(name, "_Py") || slice_starts_with(name, "Py");
}

enum status stacks_fold_interpreter(struct profile *profile, struct arena *scratch)
{
    uint32_t count = profile->stacks.count, *folded, *replacements;
    bool *runs_python, *holds_python; /* by the string of an object, and by stack */
    TRY(ARENA_NEW(scratch, folded, count));
    TRY(ARENA_NEW(scratch, replacements, count));
    TRY(ARENA_NEW(scratch, holds_python, count));
    TRY(ARENA_NEW(scratch, runs_python, profile->strings.texts.count));
    const struct location *locations = profile->locations.items;
    const struct mapping *mappings = profile->mappings.items;
    for (uint32_t id = 1; id < count; id++) {
        struct stack_node node = profile->stacks.items[id];
        const struct location *caller = &locations[profile->stacks.items[node.parent].location];
        holds_python[id] = is_python(profile, &locations[node.location]);
        if (holds_python[id] && caller->mapping != 0 && !is_python(profile, caller))
            runs_python[mappings[caller->mapping].object] = true;
        holds_python[id] |= holds_python[node.parent];
    }
    for (uint32_t id = 1; id < count; id++) {
        struct stack_node node = profile->stacks.items[id];
        const struct location *location = &locations[node.location];
        folded[id] = folded[node.parent];
        if (!is_only_an_interpreter(profile_object_name(profile, location)) &&
            !(runs_python[mappings[location->mapping].object] &&
              has_interpreter_name(profile, location)))
            TRY(profile_add_stack(profile, folded[id], node.location, &folded[id]));
        /* Where no Python ran, as while the interpreter starts, there is nothing to fold into. */
        replacements[id] = holds_python[id] ? folded[id] : id;
    }
    return stacks_replace(profile, replacements);
}
