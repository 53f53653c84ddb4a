#include "cli/db.h"

#include "base/time.h"

enum status with_store(struct invocation *invocation, store_user *use)
{
    const struct selection *selection = &invocation->query.selection;
    if (selection->since.kind == MOMENT_OFFSET || selection->until.kind == MOMENT_OFFSET)
        return FAIL(STATUS_USAGE, "%s selects whole runs; give a time or an age, not an offset",
                    invocation->command->name);
    struct store store;
    struct damage damage = {invocation->diagnostics, invocation->operands.items[0]};
    enum status status = store_open(&store, damage.path);
    if (status == STATUS_OK)
        status = store_load(&store, &damage);
    if (status == STATUS_OK)
        status = store_select(&store, selection, SELECT_ENTRIES);
    if (status == STATUS_OK)
        status = invocation_require_clean(invocation);
    if (status == STATUS_OK)
        status = use(invocation, &store, &damage);
    store_close(&store);
    return status;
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
