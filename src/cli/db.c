#include "cli/db.h"

#include "base/time.h"

enum status with_store(struct invocation *invocation, store_user *use)
{
    const struct selection *selection = &invocation->query.selection;
    if (selection->since.kind == MOMENT_OFFSET || selection->until.kind == MOMENT_OFFSET)
        return FAIL(STATUS_USAGE, "%s selects whole runs; give a time or an age, not an offset",
                    invocation->command->name);
    SCOPED(store_close) struct store store = {0};
    struct damage damage = {invocation->diagnostics, invocation->operands.items[0]};
    TRY(store_open(&store, damage.path));
    TRY(store_load(&store, &damage));
    TRY(store_select(&store, selection, SELECT_ENTRIES));
    TRY(invocation_require_clean(invocation));
    return use(invocation, &store, &damage);
}

void labels_write_text(struct output *output, const pair_array *labels)
{
    ARRAY_EACH (label, *labels) {
        output_text(output, label > labels->items ? " " : "");
        output_printable(output, label->key);
        output_char(output, '=');
        output_printable(output, label->value);
    }
}

void entry_write_json_place(struct json_writer *json, const struct entry *entry)
{
    json_put_text(json, "time", time_format(entry->time_ns).text);
    json_put_signed(json, "time_ns", entry->time_ns);
    json_open(json, "labels", '{');
    ARRAY_EACH (label, entry->labels) {
        json_put_key(json, label->key);
        json_put_string(json, NULL, label->value);
    }
    json_close(json, '}');
}
