/* `db remove` and `db label`. */
#include <inttypes.h>

#include "cli/db.h"
#include "cli/query.h"
#include "cli/terminal.h"
#include "store/identity.h"
#include "store/update.h"
#include "store/views/views.h"

struct flags {
    text_array id, label;
    bool dry_run;
};

/* The runs that change, which are printed only once they have. */
struct changed {
    struct output text; /* their JSON, or the cell at hand */
    struct json_writer json;
    struct grid grid;
    bool is_json;
};

static enum status add_run(void *context, const struct entry *entry)
{
    struct changed *changed = context;
    if (changed->is_json) {
        json_open(&changed->json, NULL, '{');
        entry_write_json_run(&changed->json, entry);
        json_close(&changed->json, '}');
        return STATUS_OK;
    }
    TRY(grid_add(&changed->grid, slice_of(time_to_second(entry->time_ns).text)));
    TRY(grid_add(&changed->grid, slice_of(run_id_text(entry->origin.id).text)));
    labels_write_text(&changed->text, &entry->labels);
    return grid_take(&changed->grid, &changed->text);
}

static enum status summarize(struct output *output, const struct edit *edit,
                             struct changed *changed)
{
    bool removes = edit->labels.count == 0;
    if (changed->is_json) {
        struct slice runs;
        TRY(output_contents(&changed->text, &runs));
        struct json_writer json = json_begin(output);
        json_put_bool(&json, "dry_run", edit->is_dry);
        json_put_unsigned(&json, "selected", edit->selected);
        json_put_unsigned(&json, removes ? "removed" : "labelled", edit->changed);
        json_open(&json, "runs", '[');
        output_slice(output, runs);
        json_close(&json, ']');
        json_end(&json);
        return STATUS_OK;
    }
    if (edit->changed > 0)
        grid_write(output, &changed->grid, false);
    static const char *const verbs[2][2] = {{"labelled", "would label"},
                                            {"removed", "would remove"}};
    output_format(output, "%s %" PRIu64 " run%s%s", verbs[removes][edit->is_dry], edit->changed,
                  plural(edit->changed), removes ? "" : " with ");
    labels_write_text(output, &edit->labels);
    if (edit->selected > edit->changed)
        output_format(output, "; %" PRIu64 " had that already", edit->selected - edit->changed);
    output_char(output, '\n');
    return STATUS_OK;
}

static enum status run(struct invocation *invocation)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    const char *path = invocation->operands.items[0];
    struct changed changed = {.grid = {&invocation->arena, "lll"},
                              .is_json = invocation->flags.json};
    struct edit edit = {&invocation->query.selection, flags->id, .is_dry = flags->dry_run,
                        .report = add_run, .context = &changed};
    TRY(require_whole_runs(invocation));
    if (selection_is_empty(edit.selection) && edit.ids.count == 0)
        return FAIL(STATUS_USAGE, "%s: say which runs, with --where, --since, --until or --id",
                    invocation->command->name);
    TRY(labels_parse(&invocation->arena, &flags->label, &edit.labels));
    output_init_memory(&changed.text, &invocation->arena);
    changed.json.output = &changed.text;
    TRY(grid_add_row(&changed.grid, (const char *const[]){"time", "id", "labels before"}));
    TRY(store_edit(path, &edit, invocation->diagnostics));
    terminal_clear_progress();
    if (edit.selected == 0)
        warning(invocation->diagnostics, "%s: nothing stored is selected; see `profctl db list`",
                path);
    TRY(edit.selected == 0 ? invocation_require_clean(invocation) : STATUS_OK);
    return summarize(invocation->output, &edit, &changed);
}

static bool has_empty_value(const struct condition *condition)
{
    struct slice values = condition->values;
    return values.length == 0 ||
           (!condition->regex && (slice_starts_with(values, ",") || slice_ends_with(values, ",") ||
                                  slice_contains(values, ",,")));
}

/* KEY= selects the runs without that label, and KEY=~ all: seldom what a removal meant. */
static enum status run_remove(struct invocation *invocation)
{
    ARRAY_EACH (condition, invocation->query.selection.conditions)
        if (has_empty_value(condition))
            return FAIL(
                STATUS_USAGE,
                "--where: '%.*s' has an empty value; is a variable unset? For the runs without "
                "that label, write KEY=~^$",
                SLICE_FORMAT(condition->key));
    return run(invocation);
}

static enum status run_label(struct invocation *invocation)
{
    if (OWN_FLAGS(invocation)->label.count == 0)
        return FAIL(STATUS_USAGE, "db label needs --label KEY=VALUE, the label to set");
    return run(invocation);
}

static const struct flag_group edit_flags = FLAG_GROUP(
    "Changing",
    {"id", 0, "ID", "the run with this id, or added under this key; repeatable", OWN(id)},
    {"dry-run", 0, NULL, "say what would change, and change nothing", OWN(dry_run)});

static const struct flag_group label_flags = FLAG_GROUP(
    "Labelling", {"label", 0, "KEY=VALUE", "a label to add or replace; repeatable", OWN(label)});

const struct command db_remove_command = {
    .name = "db remove",
    .operands = "STORE",
    .summary = "remove runs from a store",
    .description = "Removes the whole runs that all of --where, --since, --until and --id select; "
                   "one at least is needed. A removed run does not come back through a merge.",
    .groups = GROUPS(&edit_flags, &selection_flags),
    .examples = EXAMPLES(
        {"profctl db remove profiles --where host=noisy --dry-run", "see what would be removed"}),
    .operands_min = 1,
    .operands_max = 1,
    .flags_bytes = sizeof(struct flags),
    .run = run_remove,
};

const struct command db_label_command = {
    .name = "db label",
    .operands = "STORE",
    .summary = "set labels of stored runs",
    .description = "Sets labels of the runs that all of --where, --since, --until and --id select; "
                   "one at least is needed. In a merge, each label's latest edit stands.",
    .groups = GROUPS(&label_flags, &edit_flags, &selection_flags),
    .examples = EXAMPLES({"profctl db label profiles --where branch=master --label branch=main",
                          "follow a renamed branch"}),
    .operands_min = 1,
    .operands_max = 1,
    .flags_bytes = sizeof(struct flags),
    .run = run_label,
};
