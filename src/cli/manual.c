/* The man page, from the command and format tables. */
#include "cli/help.h"
#include "formats/table.h"

static void put_roff(struct output *output, const char *text)
{
    output_text(output, "\\&"); /* so that no text is taken for a request */
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            output_text(output, *text == '-' ? "\\-" : "\\e");
        else if (*text == '\'' || *text == '`')
            output_text(output, *text == '`' ? "\\(ga" : "\\(aq");
        else
            output_char(output, (char)(*text == '\n' ? ' ' : *text));
    }
}

static void put_item(struct output *output, const char *term, const char *meaning)
{
    output_text(output, ".TP\n\\fB");
    put_roff(output, term);
    output_text(output, "\\fR\n");
    put_roff(output, meaning);
    output_char(output, '\n');
}

static void put_flags(struct output *output, const struct flag_group *group)
{
    for (const struct flag *flag = group->flags; flag->name; flag++)
        put_item(output, flag_spelling(flag).text + (flag->letter ? 0 : 4), flag->help);
}

static void put_command(struct output *output, const struct command *command)
{
    output_format(output, ".SS profctl %s ", command->name);
    put_roff(output, command->operands);
    output_char(output, '\n');
    put_roff(output, command->description);
    output_char(output, '\n');
    for (const struct flag_group *const *group = command->groups; group && *group; group++)
        put_flags(output, *group);
    output_text(output, ".PP\nExamples:\n");
    for (const struct example *example = command->examples; example->command; example++)
        put_item(output, example->command, example->effect);
}

static enum status run(struct invocation *invocation)
{
    struct output *output = invocation->output;
    output_text(output,
                ".TH PROFCTL 1 \"\" \"profctl " PROFCTL_VERSION "\"\n.nh\n.ad l\n"
                ".SH NAME\nprofctl \\- tell whether a change made a program slower, and where\n"
                ".SH SYNOPSIS\n.B profctl\nCOMMAND [FLAG...] [OPERAND...]\n"
                ".SH DESCRIPTION\nAny command takes any input that holds what it needs. The "
                "format is found from content,\n\\- is standard input, gzip and zstd are opened, "
                "and several inputs merge. These flags go with every command:\n");
    put_flags(output, &common_flags);
    output_text(output, ".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++)
        put_command(output, *command);
    output_text(output, ".SH FORMATS\n");
    for (const struct format *format = formats; format < formats + format_count; format++)
        put_item(output, format->name, format->summary);
    output_text(output, ".SH EXIT STATUS\n");
    put_item(output, "0", "done");
    put_item(output, "1", "a check failed");
    put_item(output, "2", "wrong usage");
    put_item(output, "3", "input is missing, bad, or changed while being read");
    put_item(output, "4", "a limit, memory, or a failed write");
    output_text(output,
                ".PP\nrecord and wasm exit with the program's own status when that is not 0.\n"
                ".SH ENVIRONMENT\n");
    put_item(output, "NO_COLOR", "when set, there is no colour");
    put_item(output, "TMPDIR", "where large decompressed inputs and pipes are kept");
    put_item(output, "XDG_CACHE_HOME", "the symbol cache is its profctl directory");
    put_item(output, "DEBUGINFOD_URLS", "servers to ask for debug information");
    output_text(output,
                ".SH SEE ALSO\nThe manual's other pages are installed in share/doc/profctl.\n");
    return STATUS_OK;
}

const struct command manual_command = {
    .name = "manual",
    .operands = "",
    .summary = "print the man page",
    .description = "Prints profctl(1) as roff.",
    .examples = EXAMPLES({"profctl manual | man -l -", "read it without installing it"}),
    .run = run,
};
