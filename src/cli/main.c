/* Finds the command, runs it, and turns its status into the exit code. */
#include <signal.h>
#include <unistd.h>

#include "base/suggest.h"
#include "base/units.h"
#include "cli/help.h"
#include "cli/open.h"
#include "cli/query.h"
#include "cli/terminal.h"
#include "io/url.h"

enum {
    DEFAULT_URL_TIMEOUT_S = 60
};

/* How many of `words` spell the command's name: 0, 1 or 2. */
static int match_command(const struct command *command, int count, char *const *words)
{
    struct slice first, second;
    bool has_two = slice_cut(slice_of(command->name), ' ', &first, &second);
    if (count < 1 + has_two || !slice_is(first, words[0]) ||
        (has_two && !slice_is(second, words[1])))
        return 0;
    return 1 + has_two;
}

static bool is_help_word(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static enum status reject_command(struct invocation *invocation, int count, char *const *words,
                                  bool wants_help)
{
    const char *group, *name = words[0];
    TRY(arena_format(&invocation->arena, &group, "%s ", words[0]));
    bool is_group = false;
    for (const struct command *const *command = commands; *command; command++)
        is_group |= slice_starts_with(slice_of((*command)->name), group);
    if (is_group && (count == 1 || is_help_word(words[1]))) {
        help_overview(invocation->output, group);
        return count > 1 || wants_help ? STATUS_OK
                                       : FAIL(STATUS_USAGE, "%s needs a subcommand", words[0]);
    }
    if (is_group)
        TRY(arena_format(&invocation->arena, &name, "%s%s", group, words[1]));
    struct suggestion suggestion = {.word = slice_of(name)};
    for (const struct command *const *command = commands; *command; command++)
        suggestion_offer(&suggestion, (*command)->name);
    return FAIL(STATUS_USAGE, "unknown command '%s'; %s", name,
                suggestion_text(&suggestion, "", "see `profctl --help`"));
}

static enum status apply_common_flags(struct invocation *invocation)
{
    terminal_attach(invocation->diagnostics, invocation->flags.quiet);
    invocation->threads = (unsigned)MIN(invocation->flags.threads.value, UINT16_MAX);
    url_configure(
        (struct url_options){invocation->flags.header, invocation->flags.ca_file,
                             count_or(invocation->flags.url_timeout, DEFAULT_URL_TIMEOUT_S)});
    const char *size = invocation->flags.max_memory;
    struct number bytes;
    if (!size)
        return STATUS_OK;
    if (!parse_quantity(slice_of(size), DIMENSION_BYTES, &bytes) || bytes.real < 1)
        return FAIL(STATUS_USAGE, "--max-memory: '%s' is not a size such as 512MiB", size);
    memory_set_capacity((uint64_t)MIN(bytes.real, 0x1p62));
    return STATUS_OK;
}

static enum status dispatch(struct invocation *invocation, int count, char *const *words)
{
    if (count > 0 && (strcmp(words[0], "--version") == 0 || strcmp(words[0], "version") == 0)) {
        output_text(invocation->output, "profctl " PROFCTL_VERSION "\n");
        return STATUS_OK;
    }
    bool wants_help = count > 0 && is_help_word(words[0]);
    count -= wants_help;
    words += wants_help;
    if (count <= 0) {
        help_overview(invocation->output, "");
        return wants_help ? STATUS_OK : FAIL(STATUS_USAGE, "a command is needed");
    }
    const struct command *const *command = commands;
    int used = 0;
    while (*command && (used = match_command(*command, count, words)) == 0)
        command++;
    if (!(invocation->command = *command))
        return reject_command(invocation, count, words, wants_help);
    if (!wants_help)
        TRY(invocation_parse(invocation, count - used, words + used));
    if (wants_help || invocation->flags.help) {
        help_command(invocation->output, *command);
        return STATUS_OK;
    }
    TRY(apply_common_flags(invocation));
    TRY(query_from_flags(invocation));
    return run_and_open(invocation);
}

int main(int argc, char **argv)
{
    /* A closed pipe or a file size limit must show as a failed write, so that files stay whole. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    static char buffer[64 * 1024];
    struct output output;
    output_init(&output, STDOUT_FILENO, "<stdout>", buffer, sizeof buffer);
    struct diagnostics diagnostics = {0};
    struct invocation invocation = {.output = &output, .diagnostics = &diagnostics};
    /* A link named addr2line stands in for that program, so its name is the command's place. */
    bool is_addr2line = argc > 0 && slice_ends_with(slice_of(argv[0]), "addr2line");
    if (is_addr2line)
        argv[0] = (char *)"symbolize";
    enum status status = dispatch(&invocation, argc - !is_addr2line, argv + !is_addr2line);
    terminal_clear_progress();
    if (status > STATUS_CHECK_FAILED && status != STATUS_CLOSED)
        terminal_error(failure_message());
    if (output_flush(&output) == STATUS_LIMIT && status <= STATUS_CHECK_FAILED) {
        terminal_error(failure_message());
        status = STATUS_LIMIT;
    }
    arena_deinit(&invocation.arena);
    if (invocation.program_status != 0)
        return invocation.program_status;
    return status == STATUS_CHANGED ? STATUS_INPUT : status == STATUS_CLOSED ? 0 : (int)status;
}
