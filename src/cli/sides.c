#include "cli/sides.h"

#include "cli/selection.h"
#include "cli/terminal.h"

/* Only a store gives measurements a time and labels. */
static void note_unselected(const struct side *side, struct diagnostics *diagnostics,
                            const char *prefix)
{
    ARRAY_EACH (source, side->loaded.dataset.sources) {
        if (strcmp((*source)->format, "store") == 0 ||
            (*source)->benchmarks.series.count + (*source)->row_benchmarks.series.count == 0)
            continue;
        note(diagnostics,
             "%s: is in no store, so its benchmarks count whatever --%swhere, --%ssince and "
             "--%suntil say",
             (*source)->path, prefix, prefix, prefix);
        return;
    }
}

enum status side_load(struct side *side, struct invocation *invocation, struct read_options options,
                      const char *prefix, const char *const *paths, size_t count)
{
    TRY(selection_from_flags(invocation, prefix, &side->selection));
    options.selection = side->selection;
    options.skips_labels = true;
    enum status status = load_inputs(&side->loaded, &options, paths, count);
    terminal_clear_progress();
    TRY(status);
    if (side->selection)
        note_unselected(side, invocation->diagnostics, prefix);
    return protect_inputs(invocation, &side->loaded);
}

enum status side_profile(struct side *side, struct invocation *invocation, struct profile **profile)
{
    TRY(dataset_select_profile(&side->loaded.dataset, side->selection, invocation->diagnostics,
                               profile));
    *profile = *profile && (*profile)->sample_types.count > 0 ? *profile : NULL;
    return STATUS_OK;
}

static bool asks_for(const struct invocation *invocation, const char *name, const char *extension)
{
    const char *to = flag_value(invocation, "to");
    return to ? strcmp(to, name) == 0
              : slice_ends_with(slice_of(flag_value(invocation, "output")), extension);
}

enum status outcome_format(const struct invocation *invocation, const struct printers *printers,
                           const char *const *names, struct format *own,
                           const struct format **format)
{
    bool is_json = asks_for(invocation, "json", ".json");
    *own = (struct format){.name = is_json ? "json" : "text",
                           .write = is_json ? printers->json : printers->text};
    *format = own;
    if (!is_json && !asks_for(invocation, "text", ".txt"))
        TRY(output_format_from_flags(invocation, format));
    if (*format && !is_json && flag_given(invocation, "json") && takes_standard_output(invocation))
        return FAIL(STATUS_USAGE, "--json and --to both want standard output; add -o FILE");
    if (!*format || *format == own)
        return STATUS_OK;
    for (const char *const *name = names; *name; name++)
        if (strcmp((*format)->name, *name) == 0)
            return STATUS_OK;
    return FAIL(STATUS_USAGE, "%s cannot write %s; it writes text, json, %s and %s",
                invocation->command->name, (*format)->name, names[0], names[1]);
}

enum status outcome_write(struct invocation *invocation, const struct printers *printers,
                          const struct format *format, struct writing writing)
{
    TRY(invocation_require_clean(invocation));
    if (format)
        TRY(save_output(invocation, format, writing));
    if (format && takes_standard_output(invocation))
        return STATUS_OK;
    writing.output = invocation->output;
    writing.scratch = &invocation->arena;
    return (flag_given(invocation, "json") ? printers->json : printers->text)(&writing);
}
