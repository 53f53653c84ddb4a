/* Shell completions, from the command and format tables. */
#include "base/suggest.h"
#include "cli/command.h"
#include "formats/table.h"

typedef void flag_writer(struct output *output, const struct command *command,
                         const struct flag *flag);

static void put_each_flag(struct output *output, const struct command *command, flag_writer *put)
{
    for (const struct flag_group *const *next = command->groups;; next++) {
        const struct flag_group *group = next && *next ? *next : &common_flags;
        for (const struct flag *flag = group->flags; flag->name; flag++)
            put(output, command, flag);
        if (group == &common_flags)
            return;
    }
}

/* Text for the inside of single quotes. `specials` get a backslash. */
static void put_quoted(struct output *output, const char *text, const char *specials)
{
    for (; *text; text++) {
        if (strchr(specials, *text))
            output_char(output, '\\');
        if (*text == '\'')
            output_text(output, "'\\''");
        else
            output_char(output, *text);
    }
}

static bool has_choices(const struct flag *flag)
{
    return flag->value && (strcmp(flag->value, "FORMAT") == 0 ||
                           (strchr(flag->value, '|') && flag->value[0] >= 'a'));
}

/* The values that a flag takes, separated by spaces. */
static void put_choices(struct output *output, const struct flag *flag)
{
    if (strcmp(flag->value, "FORMAT") != 0) {
        for (const char *at = flag->value; *at; at++)
            output_char(output, (char)(*at == '|' ? ' ' : *at));
        return;
    }
    bool is_input = strcmp(flag->name, "from") == 0;
    for (const struct format *format = formats; format < formats + format_count; format++)
        if (is_input ? format->read != NULL : format->write != NULL)
            output_format(output, "%s ", format->name);
}

static void put_bash_choices(struct output *output, const struct command *command,
                             const struct flag *flag)
{
    if (!has_choices(flag))
        return;
    output_format(output, "    '%s '*' --%s ') words='", command->name, flag->name);
    put_choices(output, flag);
    output_format(output, "' ;;\n    '%s --%s ') words='", command->name, flag->name);
    put_choices(output, flag);
    output_text(output, "' ;;\n");
}

static void put_bash_flag(struct output *output, const struct command *command,
                          const struct flag *flag)
{
    (void)command;
    output_format(output, "--%s ", flag->name);
}

static void put_bash(struct output *output)
{
    output_text(output,
                "_profctl() {\n"
                "    local word=${COMP_WORDS[COMP_CWORD]} words= name before=\n"
                "    for name in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do before+=\"$name \"; done\n"
                "    case $before in\n");
    for (const struct command *const *command = commands; *command; command++) {
        put_each_flag(output, *command, put_bash_choices);
        output_format(output, "    '%s '*) [[ $word != -* ]] || words='", (*command)->name);
        put_each_flag(output, *command, put_bash_flag);
        output_text(output, "' ;;\n");
    }
    output_text(output, "    *) for name in");
    for (const struct command *const *command = commands; *command; command++)
        output_format(output, " '%s'", (*command)->name);
    output_text(output,
                "; do\n"
                "        [[ $name == \"$before\"* ]] || continue\n"
                "        name=${name#\"$before\"}\n"
                "        [[ \" $words \" == *\" ${name%% *} \"* ]] || words+=\" ${name%% *}\"\n"
                "    done ;;\n"
                "    esac\n"
                "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                "}\n"
                "complete -o default -F _profctl profctl\n");
}

/* Splits "db add" into its words. False when the previous command has the same first word. */
static bool split_name(const struct command *const *command, struct slice *first,
                       struct slice *second)
{
    slice_cut(slice_of((*command)->name), ' ', first, second);
    return second->length == 0 || command == commands ||
           strncmp(command[-1]->name, first->data, first->length + 1) != 0;
}

static void put_zsh_flag(struct output *output, const struct command *command,
                         const struct flag *flag)
{
    (void)command;
    output_format(output, " \\\n        '*--%s%s[", flag->name, flag->value ? "=" : "");
    put_quoted(output, flag->help, "[]\\");
    output_char(output, ']');
    if (has_choices(flag)) {
        output_text(output, ":value:(");
        put_choices(output, flag);
        output_char(output, ')');
    } else if (flag->value) {
        output_text(output, ":value:_files");
    }
    output_char(output, '\'');
}

static void put_zsh(struct output *output)
{
    struct slice first, second;
    output_text(output,
                "#compdef profctl\nlocal -a names\ncase \"${(j: :)words[2,CURRENT-1]} \" in\n");
    for (const struct command *const *command = commands; *command; command++) {
        int depth = strchr((*command)->name, ' ') ? 2 : 1;
        output_format(output, "'%s '*)\n    shift %d words\n    ((CURRENT -= %d))\n    _arguments",
                      (*command)->name, depth, depth);
        put_each_flag(output, *command, put_zsh_flag);
        output_text(output, " '*:file:_files'\n    return ;;\n");
    }
    output_text(output, "esac\n");
    for (const struct command *const *command = commands; *command; command++) {
        bool is_new = split_name(command, &first, &second);
        if (is_new && second.length > 0)
            output_format(output, "((CURRENT != 2)) || names+=(%.*s)\n", SLICE_FORMAT(first));
        if (second.length > 0)
            output_format(output,
                          "[[ $CURRENT$words[2] != 3%.*s ]] || names+=('%.*s:", SLICE_FORMAT(first),
                          SLICE_FORMAT(second));
        else
            output_format(output, "((CURRENT != 2)) || names+=('%.*s:", SLICE_FORMAT(first));
        put_quoted(output, (*command)->summary, "");
        output_text(output, "')\n");
    }
    output_text(output, "_describe command names\n");
}

static void put_fish_flag(struct output *output, const struct command *command,
                          const struct flag *flag)
{
    output_format(output, "complete -c profctl -n '__profctl_in %s' -l %s", command->name,
                  flag->name);
    if (flag->letter)
        output_format(output, " -s %c", flag->letter);
    if (has_choices(flag)) {
        output_text(output, " -x -a '");
        put_choices(output, flag);
        output_char(output, '\'');
    } else if (flag->value) {
        output_text(output, " -r");
    }
    output_text(output, " -d '");
    put_quoted(output, flag->help, "\\");
    output_text(output, "'\n");
}

static void put_fish(struct output *output)
{
    output_text(
        output,
        "function __profctl_in\n"
        "    string match -q -- \"$argv *\" (string join ' ' -- (commandline -opc)[2..] '' '')\n"
        "end\n"
        "function __profctl_after\n"
        "    set -l words (commandline -opc)\n"
        "    test \"$argv\" = \"$words[2..]\"\n"
        "end\n");
    for (const struct command *const *command = commands; *command; command++) {
        struct slice first, second;
        bool is_new = split_name(command, &first, &second);
        if (is_new && second.length > 0)
            output_format(output, "complete -c profctl -f -n __profctl_after -a %.*s\n",
                          SLICE_FORMAT(first));
        if (second.length == 0)
            second = first, first.length = 0;
        output_format(output, "complete -c profctl -f -n '__profctl_after %.*s' -a %.*s -d '",
                      SLICE_FORMAT(first), SLICE_FORMAT(second));
        put_quoted(output, (*command)->summary, "\\");
        output_text(output, "'\n");
        put_each_flag(output, *command, put_fish_flag);
    }
}

static enum status run(struct invocation *invocation)
{
    static const struct {
        const char *name;
        void (*put)(struct output *output);
    } shells[] = {{"bash", put_bash}, {"zsh", put_zsh}, {"fish", put_fish}};
    struct suggestion suggestion = {.word = slice_of(invocation->operands.items[0])};
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        if (slice_is(suggestion.word, shells[i].name)) {
            shells[i].put(invocation->output);
            return STATUS_OK;
        }
        suggestion_offer(&suggestion, shells[i].name);
    }
    return FAIL(STATUS_USAGE, "completion: unknown shell '%s'; %s", suggestion.word.data,
                suggestion_text(&suggestion, "", "give bash, zsh or fish"));
}

const struct command completion_command = {
    .name = "completion",
    .operands = "bash|zsh|fish",
    .summary = "print a shell's completions",
    .description = "Prints the script that completes profctl's commands, flags and formats.",
    .examples = EXAMPLES({"source <(profctl completion bash)", "complete in this shell"}),
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
