#include "cli/db.h"

#include "base/sort.h"

enum status require_whole_runs(const struct invocation *invocation)
{
    const struct selection *selection = &invocation->query.selection;
    if (selection->since.kind == MOMENT_OFFSET || selection->until.kind == MOMENT_OFFSET)
        return FAIL(STATUS_USAGE, "%s selects whole runs; give a time or an age, not an offset",
                    invocation->command->name);
    return STATUS_OK;
}

enum status with_store(struct invocation *invocation, store_user *use)
{
    TRY(require_whole_runs(invocation));
    SCOPED(store_close) struct store store = {0};
    struct damage damage = {invocation->diagnostics, invocation->operands.items[0]};
    TRY(store_open(&store, damage.path));
    TRY(store_load(&store, &damage));
    TRY(store_select(&store, &invocation->query.selection, SELECT_ENTRIES));
    TRY(invocation_require_clean(invocation));
    return use(invocation, &store, &damage);
}

enum status labels_parse(struct arena *arena, const text_array *texts, pair_array *labels)
{
    ARRAY_EACH (text, *texts) {
        struct text_pair label;
        /* --where could not name a key that holds "!". */
        if (!slice_cut(slice_of(*text), '=', &label.key, &label.value) || label.key.length == 0 ||
            slice_contains(label.key, "!") || slice_trim(label.key).length < label.key.length)
            return FAIL(STATUS_USAGE, "--label: '%s' is not KEY=VALUE", *text);
        if (label.value.length == 0)
            return FAIL(STATUS_USAGE, "--label: '%s' has no value; is a variable unset?", *text);
        ARRAY_EACH (known, *labels)
            if (slice_equal(known->key, label.key))
                return FAIL(STATUS_USAGE, "--label: '%.*s' is given twice",
                            SLICE_FORMAT(label.key));
        TRY(ARRAY_PUSH(arena, *labels, label));
    }
    ARRAY_SORT(*labels, compare_leading_slices);
    return STATUS_OK;
}
