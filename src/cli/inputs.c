#include "cli/inputs.h"

#include "analyze/events_select.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "formats/save.h"
#include "io/file.h"

const struct flag_group input_flags = {
    "Reading",
    (const struct flag[]){
        {"from", 0, "FORMAT", "read file operands as FORMAT instead of detecting it"},
        {"maps", 0, "PATH", "the /proc/PID/maps copy for raw addresses"},
        {"perfmap", 0, "PATH", "the perf map that names JIT code"},
        {0},
    },
};

const struct flag_group binary_flags = {
    "Finding binaries",
    (const struct flag[]){
        {"sysroot", 0, "DIR", "look for the profiled files under DIR"},
        {"debug-dir", 0, "DIR", "also look for debug files in DIR; repeatable"},
        {"kallsyms", 0, "FILE", "name kernel addresses from this copy of /proc/kallsyms"},
        {"no-symbolize", 0, NULL, "leave raw addresses unnamed"},
        {"no-cache", 0, NULL, "neither read nor write the cache of address indexes"},
        {0},
    },
};

const struct flag_group output_flags = {
    "Writing",
    (const struct flag[]){
        {"output", 'o', "FILE", "write FILE, in the format of its extension; - is stdout"},
        {"to", 0, "FORMAT", "write FORMAT, whatever the extension"},
        {0},
    },
};

enum status symbolize_options_from_flags(struct invocation *invocation,
                                         struct symbolize_options *options)
{
    *options = (struct symbolize_options){.sysroot = flag_value(invocation, "sysroot"),
                                          .kallsyms = flag_value(invocation, "kallsyms"),
                                          .is_disabled = flag_given(invocation, "no-symbolize"),
                                          .skips_cache = flag_given(invocation, "no-cache"),
                                          .threads = invocation->threads,
                                          .diagnostics = invocation->diagnostics};
    TRY(flag_values(invocation, "debug-dir", &options->debug_directories));
    ARRAY_EACH (directory, options->debug_directories)
        if (!is_directory(*directory))
            note(invocation->diagnostics, "--debug-dir: %s is no directory", *directory);
    return STATUS_OK;
}

enum status read_options_from_flags(struct invocation *invocation, struct read_options *options)
{
    *options = (struct read_options){.format = flag_value(invocation, "from"),
                                     .maps_path = flag_value(invocation, "maps"),
                                     .perfmap_path = flag_value(invocation, "perfmap"),
                                     .diagnostics = invocation->diagnostics};
    const struct format *format;
    if (options->format)
        TRY(format_find_reader(options->format, &format));
    /* -o may name a directory, and a command that wants a file says itself what is wrong. */
    options->wants_events = output_format_from_flags(invocation, &format) == STATUS_OK && format &&
                            format->needs_events;
    return symbolize_options_from_flags(invocation, &options->symbolize);
}

bool takes_standard_output(const struct invocation *invocation)
{
    const char *path = flag_value(invocation, "output");
    return !path || strcmp(path, "-") == 0;
}

/* Whether the flags leave samples or frames out, or add frames that were not recorded. */
static bool alters_profile(const struct invocation *invocation)
{
    const struct flag_group *groups[] = {&selection_flags, &filter_flags};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const struct flag *flag = groups[i]->flags; flag->name; flag++)
            if (flag_given(invocation, flag->name))
                return true;
    return flag_given(invocation, "leaf-frames") || flag_given(invocation, "aggregate-callees") ||
           flag_given(invocation, "by");
}

/* An earlier conversion that was not counted may go, and so may a file whose replacement holds all
 * that it held. Beside other operands it would be added to itself at each run of the command. */
static bool is_replaceable(const struct invocation *invocation, const struct artifact *artifact)
{
    const struct format *format;
    if (output_format_from_flags(invocation, &format) != STATUS_OK || format != artifact->format)
        return false;
    if (!artifact->is_operand && !artifact->source->profile)
        return true;
    return strcmp(invocation->command->name, "convert") == 0 && !alters_profile(invocation) &&
           invocation->operands.count == 1;
}

enum status protect_inputs(const struct invocation *invocation, const struct loaded *loaded)
{
    if (takes_standard_output(invocation))
        return STATUS_OK;
    const char *path = flag_value(invocation, "output");
    ARRAY_EACH (artifact, loaded->artifacts)
        if (is_same_file(path, (*artifact)->path) && !is_replaceable(invocation, *artifact))
            return FAIL(STATUS_USAGE, "%s: is an input and would be overwritten; choose another -o",
                        path);
    return STATUS_OK;
}

enum status with_loaded_operands(struct invocation *invocation, const struct read_options *options,
                                 enum status (*use)(struct invocation *, struct loaded *))
{
    struct loaded loaded = {0};
    enum status status =
        load_inputs(&loaded, options, invocation->operands.items, invocation->operands.count);
    terminal_clear_progress();
    if (status == STATUS_OK)
        status = protect_inputs(invocation, &loaded);
    if (status == STATUS_OK)
        status = invocation_require_clean(invocation);
    if (status == STATUS_OK)
        status = use(invocation, &loaded);
    loaded_deinit(&loaded);
    return status;
}

enum status output_format_from_flags(const struct invocation *invocation,
                                     const struct format **format)
{
    const char *path = flag_value(invocation, "output");
    const char *name = flag_value(invocation, "to");
    *format = NULL;
    return path || name ? format_find_writer(name, path, format) : STATUS_OK;
}

enum status profile_format_from_flags(const struct invocation *invocation,
                                      const struct format **format)
{
    TRY(output_format_from_flags(invocation, format));
    if (*format && flag_given(invocation, "json") && takes_standard_output(invocation))
        return FAIL(STATUS_USAGE, "--json and --to both want standard output; add -o FILE");
    return STATUS_OK;
}

/* The profile went through the same flags, so what there is to say of them was said. */
static enum status trace_from_flags(struct invocation *invocation, struct profile *storage,
                                    struct writing *writing)
{
    const struct selection *selection;
    struct filter filter;
    TRY(selection_from_flags(invocation, "", &selection));
    TRY(filter_from_flags(invocation, &filter));
    filter.naming.splits_inlines = true;
    return dataset_select_trace(writing->dataset, selection, &filter, NULL, storage,
                                &writing->trace);
}

enum status save_output(struct invocation *invocation, const struct format *format,
                        struct writing writing)
{
    const char *path = flag_value(invocation, "output");
    writing.diagnostics = invocation->diagnostics;
    writing.is_altered = alters_profile(invocation);
    if (!writing.workload)
        TRY(default_workload(&invocation->arena, invocation->operands.items[0], &writing.workload));
    struct profile storage = {0};
    enum status status = STATUS_OK;
    if (writing.dataset && (format->needs_events || format->carriage == CARRY_ENVELOPES))
        status = trace_from_flags(invocation, &storage, &writing);
    if (status == STATUS_OK)
        status = save_file(format, writing, path ? path : "-", flag_given(invocation, "strict"));
    profile_deinit(&storage);
    return status;
}
