/* Flags and operands, parsed by the command's description. */
#include "base/suggest.h"
#include "cli/inputs.h"
#include "io/url.h"

struct parser {
    struct invocation *invocation;
    char *const *next;
    char *const *end;
};

static const struct flag *find_in_group(const struct flag_group *group, struct slice name,
                                        char letter, struct suggestion *suggestion)
{
    for (const struct flag *flag = group->flags; flag->name; flag++) {
        if (letter ? flag->letter == letter : slice_is(name, flag->name))
            return flag;
        if (suggestion)
            suggestion_offer(suggestion, flag->name);
    }
    return NULL;
}

/* By `name`, or with an empty one by `letter`. Every flag is offered to `suggestion`. A command
 * that opens no binary still takes the flags for finding them, so a script can pass them to all. */
static const struct flag *find_flag(const struct command *command, struct slice name, char letter,
                                    struct suggestion *suggestion)
{
    const struct flag *flag = NULL;
    for (const struct flag_group *const *group = command->groups; !flag && group && *group; group++)
        flag = find_in_group(*group, name, letter, suggestion);
    flag = flag ? flag : find_in_group(&common_flags, name, letter, suggestion);
    return flag ? flag : find_in_group(&binary_flags, name, letter, NULL);
}

static enum status fail_unknown(const struct command *command, const char *argument)
{
    struct suggestion suggestion = {0};
    struct slice value;
    slice_cut(slice_of(argument + strspn(argument, "-")), '=', &suggestion.word, &value);
    const struct flag *exact = find_flag(command, suggestion.word, 0, &suggestion);
    suggestion.best = exact ? exact->name : suggestion.best;
    /* Without its value, which may be a token. */
    return FAIL(STATUS_USAGE, "%s: unknown flag '%.*s'; %s", command->name,
                (int)strcspn(argument, "="), argument,
                suggestion_text(&suggestion, "--", "see --help"));
}

/* An input may be a URL. From here on it has a name that is safe to show. */
static enum status conceal_if_input(struct invocation *invocation, const char **argument)
{
    for (const struct flag_group *const *group = invocation->command->groups; group && *group;
         group++)
        if (*group == &input_flags)
            return url_conceal(&invocation->arena, argument);
    /* No store is read from a URL, but the refusal names it. */
    struct slice name = slice_of(invocation->command->name);
    bool is_store = slice_is(name, "db merge") ||
                    (slice_starts_with(name, "db ") && invocation->operands.count == 0);
    return is_store ? url_conceal(&invocation->arena, argument) : STATUS_OK;
}

/* `attached` is the value that came in the same argument, or null. */
static enum status use_flag(struct parser *parser, const struct flag *flag, const char *attached)
{
    struct invocation *invocation = parser->invocation;
    if (attached && !flag->value) {
        /* Go's flag package, whose command lines we take, spells a switch "-inuse=true". */
        bool is_off = strcmp(attached, "false") == 0;
        if (!invocation->command->stops_at_operand || (!is_off && strcmp(attached, "true") != 0))
            return FAIL(STATUS_USAGE, "--%s takes no value", flag->name);
        if (is_off)
            return STATUS_OK;
    }
    if (!attached && flag->value) {
        if (parser->next == parser->end)
            return FAIL(STATUS_USAGE, "--%s needs a value: %s", flag->name, flag->value);
        attached = *parser->next++;
    }
    if (flag->value && strcmp(flag->value, "RUN") == 0)
        TRY(conceal_if_input(invocation, &attached));
    void *field = (flag->is_shared ? (char *)&invocation->flags : (char *)invocation->own_flags) +
                  flag->offset;
    struct count *count = field;
    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)field = true;
        return STATUS_OK;
    case FLAG_TEXT:
        *(const char **)field = attached;
        return STATUS_OK;
    case FLAG_LIST:
        return ARRAY_PUSH(&invocation->arena, *(text_array *)field, attached);
    default:
        count->is_given = slice_to_decimal(slice_of(attached), &count->value);
        return count->is_given ? STATUS_OK
                               : FAIL(STATUS_USAGE, "--%s: '%s' is not a whole number, 0 or more",
                                      flag->name, attached);
    }
}

static enum status parse_flag(struct parser *parser, const char *argument)
{
    const struct command *command = parser->invocation->command;
    bool is_long = argument[1] == '-';
    struct slice name, value;
    bool has_value = slice_cut(slice_of(argument + 1 + is_long), '=', &name, &value);
    const struct flag *flag = find_flag(command, name, 0, NULL);
    if (flag && (is_long || command->stops_at_operand))
        return use_flag(parser, flag, has_value ? name.data + name.length + 1 : NULL);
    if (flag || is_long)
        return fail_unknown(command, argument);
    for (const char *letter = argument + 1; *letter; letter++) {
        if (!(flag = find_flag(command, SLICE(""), *letter, NULL)))
            return fail_unknown(command, argument);
        if (flag->value)
            return use_flag(parser, flag, letter[1] ? letter + 1 + (letter[1] == '=') : NULL);
        TRY(use_flag(parser, flag, NULL));
    }
    return STATUS_OK;
}

enum status invocation_parse(struct invocation *invocation, int count, char *const *arguments)
{
    const struct command *command = invocation->command;
    struct parser parser = {invocation, arguments, arguments + count};
    bool has_dashes = false;
    if (!(invocation->own_flags = arena_allocate(&invocation->arena, 1, command->flags_bytes)))
        return STATUS_LIMIT;
    while (parser.next < parser.end) {
        const char *argument = *parser.next++;
        bool takes_flags =
            !has_dashes && !(command->stops_at_operand && invocation->operands.count > 0);
        if (takes_flags && strcmp(argument, "--") == 0) {
            has_dashes = true;
        } else if (takes_flags && argument[0] == '-' && argument[1] != '\0') {
            TRY(parse_flag(&parser, argument));
        } else {
            TRY(conceal_if_input(invocation, &argument));
            TRY(ARRAY_PUSH(&invocation->arena, invocation->operands, argument));
            invocation->operands_before_dashes += !has_dashes;
        }
    }
    uint32_t given = invocation->operands.count;
    if (invocation->flags.help ||
        (given >= command->operands_min && given <= command->operands_max))
        return STATUS_OK;
    return FAIL(STATUS_USAGE, "%s: too %s operands; usage: profctl %s %s", command->name,
                given < command->operands_min ? "few" : "many", command->name, command->operands);
}

enum status flag_choose(const char *flag, const char *text, const char *const *choices,
                        unsigned *position)
{
    if (!text)
        return STATUS_OK;
    struct suggestion suggestion = {.word = slice_of(text)};
    for (unsigned i = 0; choices[i]; i++) {
        if (strcmp(choices[i], text) == 0) {
            *position = i;
            return STATUS_OK;
        }
        suggestion_offer(&suggestion, choices[i]);
    }
    return FAIL(STATUS_USAGE, "%s: unknown value '%s'; %s", flag, text,
                suggestion_text(&suggestion, "", "see --help"));
}

enum status invocation_require_clean(const struct invocation *invocation)
{
    return invocation->flags.strict ? diagnostics_require_clean(invocation->diagnostics)
                                    : STATUS_OK;
}
