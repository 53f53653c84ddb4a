#include "cli/help.h"

#include <stdio.h>

void help_overview(struct output *output, const char *prefix)
{
    output_text(
        output,
        "profctl tells whether a change made a program slower, and which function did it.\n\n"
        "Usage: profctl COMMAND [FLAG...] [OPERAND...]\n\nCommands:\n");
    for (const struct command *const *command = commands; *command; command++)
        if (slice_starts_with(slice_of((*command)->name), prefix))
            output_format(output, "  %-12s  %s\n", (*command)->name, (*command)->summary);
    output_text(output, "\nExamples:\n");
    for (const struct command *const *command = commands; *command; command++)
        if (slice_starts_with(slice_of((*command)->name), prefix))
            output_format(output, "  %s\n", (*command)->examples[0].command);
    output_text(output, "\nExit status: 0 done, 1 a check failed, 2 wrong usage, 3 bad input, "
                        "4 a limit or a failed write.\n"
                        "`profctl COMMAND --help` shows a command's flags.\n");
}

struct flag_spelling flag_spelling(const struct flag *flag)
{
    char letter[5] = "    ";
    if (flag->letter)
        snprintf(letter, sizeof letter, "-%c, ", flag->letter);
    struct flag_spelling spelling;
    snprintf(spelling.text, sizeof spelling.text, "%s--%s%s%s", letter, flag->name,
             flag->value ? " " : "", flag->value ? flag->value : "");
    return spelling;
}

static void put_group(struct output *output, const struct flag_group *group)
{
    output_format(output, "\n%s:\n", group->title);
    for (const struct flag *flag = group->flags; flag->name; flag++)
        output_format(output, "  %-32s %s\n", flag_spelling(flag).text, flag->help);
}

void help_command(struct output *output, const struct command *command)
{
    output_format(output, "Usage: profctl %s [FLAG...] %s\n\n%s\n", command->name,
                  command->operands, command->description);
    for (const struct flag_group *const *group = command->groups; group && *group; group++)
        put_group(output, *group);
    put_group(output, &common_flags);
    output_text(output, "\nExamples:\n");
    for (const struct example *example = command->examples; example->command; example++)
        output_format(output, "  %s\n      %s\n", example->command, example->effect);
}
