#include "cli/sides.h"

#include <stdio.h>

#include "analyze/check.h"

enum status side_load(struct invocation *invocation, struct read_options options,
                      const struct query *query, text_array paths, struct loaded *side)
{
    const char *prefix = query == &invocation->base_query ? "base-" : "";
    options.skips_labels = true;
    TRY(load_for_query(invocation, options, query, paths, side));
    /* Only a store gives measurements a time and labels. */
    ARRAY_EACH (source, side->run.sources) {
        if (selection_is_empty(&query->selection) || (*source)->is_stored ||
            (*source)->benchmarks.series.count + (*source)->row_benchmarks.series.count == 0)
            continue;
        note(invocation->diagnostics,
             "%s: is in no store, so its benchmarks count whatever --%swhere, --%ssince and "
             "--%suntil say",
             (*source)->path, prefix, prefix, prefix);
        break;
    }
    return STATUS_OK;
}

enum status side_select(struct query query, const struct loaded *side, struct answer *answer)
{
    query.sample_type = NULL; /* it must suit both sides */
    TRY(query_select(&query, &side->run, answer));
    answer->profile =
        answer->profile && answer->profile->sample_types.count > 0 ? answer->profile : NULL;
    return STATUS_OK;
}

static bool asks_for(const struct invocation *invocation, const char *name, const char *extension)
{
    const char *to = invocation->flags.to;
    return to ? strcmp(to, name) == 0
              : slice_ends_with(slice_of(invocation->flags.output), extension);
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
    TRY(is_json ? STATUS_OK : require_free_output(invocation));
    if (!*format || *format == own)
        return STATUS_OK;
    char listed[128] = "text, json";
    for (const char *const *name = names; *name; name++) {
        if (strcmp((*format)->name, *name) == 0)
            return STATUS_OK;
        size_t length = strlen(listed);
        snprintf(listed + length, sizeof listed - length, "%s%s", name[1] ? ", " : " and ", *name);
    }
    return FAIL(STATUS_USAGE, "%s cannot write %s; it writes %s", invocation->command->name,
                (*format)->name, listed);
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
    return (invocation->flags.json ? printers->json : printers->text)(&writing);
}

enum status verdict_write(struct invocation *invocation, const struct printers *printers,
                          const struct format *format, struct writing writing)
{
    enum status status = outcome_write(invocation, printers, format, writing);
    /* A reader that left early must not turn a failed gate into a quiet success. */
    TRY(status == STATUS_CLOSED ? STATUS_OK : status);
    return writing.checks->failure_count > 0 ? STATUS_CHECK_FAILED : STATUS_OK;
}
