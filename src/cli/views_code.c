/* The views that show code: its source, or its instructions. */
#include "cli/views.h"

static enum status listing_options_from_flags(const struct report *report, const char *flag,
                                              const char *pattern, struct listing_options *options)
{
    struct invocation *invocation = report->invocation;
    *options = (struct listing_options){.limit = report->view.limit,
                                        .source_directories = OWN_FLAGS(invocation)->source_dir,
                                        .diagnostics = invocation->diagnostics};
    TRY(symbolize_options_from_flags(invocation, &options->symbolize));
    options->symbolize.diagnostics = NULL;
    return regex_compile(&invocation->arena, slice_of(pattern), flag, &options->regex);
}

enum status show_listing(struct report *report)
{
    struct invocation *invocation = report->invocation;
    struct listing_options options;
    listing functions = {0};
    const char *pattern = OWN_FLAGS(invocation)->list;
    TRY(listing_options_from_flags(report, "--list", pattern, &options));
    TRY(listing_build(&functions, &invocation->arena, report->answer->profile, &report->options,
                      &options));
    TRY(invocation_require_clean(invocation));
    if (functions.count == 0)
        note_no_match(report, "--list", pattern);
    view_write_listing(&report->view, &functions);
    return STATUS_OK;
}

enum status show_disassembly(struct report *report)
{
    struct invocation *invocation = report->invocation;
    struct listing_options options;
    disassembly functions = {0};
    const char *pattern = OWN_FLAGS(invocation)->disasm;
    TRY(listing_options_from_flags(report, "--disasm", pattern, &options));
    TRY(disassembly_build(&functions, &invocation->arena, report->answer->profile, &report->options,
                          &options));
    TRY(invocation_require_clean(invocation));
    if (functions.count == 0)
        note_no_match(report, "--disasm", pattern);
    view_write_disassembly(&report->view, &functions);
    return STATUS_OK;
}
