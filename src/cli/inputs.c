#include "cli/inputs.h"

#include "cli/open.h"
#include "cli/terminal.h"
#include "formats/save.h"
#include "io/file.h"

const struct flag_group input_flags = FLAG_GROUP(
    "Reading",
    {"from", 0, "FORMAT", "read file operands as FORMAT instead of detecting it", SHARED(from)},
    {"maps", 0, "PATH", "the /proc/PID/maps copy for raw addresses", SHARED(maps)},
    {"perfmap", 0, "PATH", "the perf map that names JIT code", SHARED(perfmap)},
    {"header", 0, "'NAME: VALUE'", "send this header when an input is a URL; repeatable",
     SHARED(header)},
    {"ca-file", 0, "FILE", "the certificates to trust for https", SHARED(ca_file)},
    {"url-timeout", 0, "N", "wait N seconds beyond a URL's own (default 60)", SHARED(url_timeout)});

const struct flag_group binary_flags = FLAG_GROUP(
    "Finding binaries",
    {"sysroot", 0, "DIR", "look for the profiled files under DIR", SHARED(sysroot)},
    {"debug-dir", 0, "DIR", "also look for debug files in DIR; repeatable", SHARED(debug_dir)},
    {"kallsyms", 0, "FILE", "name kernel addresses from this copy of /proc/kallsyms",
     SHARED(kallsyms)},
    {"no-symbolize", 0, NULL, "leave raw addresses unnamed", SHARED(no_symbolize)},
    {"no-cache", 0, NULL, "neither read nor write the cache of address indexes", SHARED(no_cache)});

const struct flag_group leak_flags =
    FLAG_GROUP("Leaks", {"suppress", 0, "FILE",
                         "leave out the leaks that FILE's leak:PATTERN lines match; repeatable",
                         SHARED(suppress)});

const struct flag_group output_flags =
    FLAG_GROUP("Writing",
               {"output", 'o', "FILE", "write FILE, in the format of its extension; - is stdout",
                SHARED(output)},
               {"to", 0, "FORMAT", "write FORMAT, whatever the extension", SHARED(to)});

enum status symbolize_options_from_flags(struct invocation *invocation,
                                         struct symbolize_options *options)
{
    *options = (struct symbolize_options){.sysroot = invocation->flags.sysroot,
                                          .kallsyms = invocation->flags.kallsyms,
                                          .is_disabled = invocation->flags.no_symbolize,
                                          .skips_cache = invocation->flags.no_cache,
                                          .threads = invocation->threads,
                                          .diagnostics = invocation->diagnostics};
    options->debug_directories = invocation->flags.debug_dir;
    ARRAY_EACH (directory, options->debug_directories)
        if (!is_directory(*directory))
            note(invocation->diagnostics, "--debug-dir: %s is no directory", *directory);
    return STATUS_OK;
}

enum status suppressions_from_flags(struct invocation *invocation,
                                    struct suppressions *suppressions)
{
    *suppressions = (struct suppressions){0};
    ARRAY_EACH (path, invocation->flags.suppress)
        TRY(suppressions_read(&invocation->arena, *path, invocation->diagnostics, suppressions));
    return STATUS_OK;
}

enum status read_options_from_flags(struct invocation *invocation, struct read_options *options)
{
    *options = (struct read_options){.format = invocation->flags.from,
                                     .maps_path = invocation->flags.maps,
                                     .perfmap_path = invocation->flags.perfmap,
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
    const char *path = invocation->flags.output;
    return !path || strcmp(path, "-") == 0;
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
    return invocation->command->writes_all_it_reads && !query_alters(&invocation->query) &&
           invocation->operands.count == 1;
}

enum status load_for_query(struct invocation *invocation, struct read_options options,
                           const struct query *query, text_array paths, struct loaded *loaded)
{
    const char *path = invocation->flags.output;
    struct suppressions suppressions;
    TRY(suppressions_from_flags(invocation, &suppressions));
    options.selection = selection_is_empty(&query->selection) ? NULL : &query->selection;
    enum status status = load_inputs(loaded, &options, paths.items, paths.count);
    terminal_clear_progress();
    TRY(status);
    if (suppressions.patterns.count > 0)
        TRY(suppress_run(&suppressions, &loaded->run, invocation->diagnostics));
    ARRAY_EACH (artifact, loaded->artifacts)
        if (!takes_standard_output(invocation) && is_same_file(path, (*artifact)->path) &&
            !is_replaceable(invocation, *artifact))
            return FAIL(STATUS_USAGE, "%s: is an input and would be overwritten; choose another -o",
                        path);
    return invocation_require_clean(invocation);
}

enum status output_format_from_flags(const struct invocation *invocation,
                                     const struct format **format)
{
    const char *path = invocation->flags.output, *name = invocation->flags.to;
    *format = NULL;
    return path || name ? format_find_writer(name, path, format) : STATUS_OK;
}

enum status require_free_output(const struct invocation *invocation)
{
    const struct shared_flags *flags = &invocation->flags;
    if (flags->json && (flags->to || flags->output) &&
        (takes_standard_output(invocation) || strcmp(flags->output, "/dev/stdout") == 0))
        return FAIL(STATUS_USAGE, "--json and %s both want standard output; give -o FILE",
                    flags->output ? "-o -" : "--to");
    return STATUS_OK;
}

enum status save_output(struct invocation *invocation, const struct format *format,
                        struct writing writing)
{
    const char *path = invocation->flags.output;
    writing.query = &invocation->query;
    writing.diagnostics = invocation->diagnostics;
    TRY(page_options_from_flags(invocation, &writing.page));
    if (!writing.workload)
        TRY(default_workload(&invocation->arena, invocation->operands.items[0], &writing.workload));
    return save_file(format, writing, path ? path : "-", invocation->flags.strict);
}
