/* A command is described once. Parsing, help, the man page and completions are derived from the
 * description. */
#pragma once

#include "base/array.h"
#include "base/diagnostics.h"
#include "io/output.h"

struct flag {
    const char *name;  /* without dashes; null ends a list */
    char letter;       /* or 0 */
    const char *value; /* its placeholder in help; null for a switch */
    const char *help;
};

struct flag_group {
    const char *title;
    const struct flag *flags;
};

struct example {
    const char *command; /* null ends a list */
    const char *effect;
};

struct invocation;

struct command {
    const char *name; /* one word, or two for a subcommand: "db add" */
    const char *operands;
    const char *summary;
    const char *description;
    /* Ends in null. The common flags come with every command. */
    const struct flag_group *const *groups;
    const struct example *examples;
    unsigned operands_min;
    unsigned operands_max; /* OPERANDS_ANY for no limit */
    /* For commands that pass arguments on: flags end at the first operand, and may have one dash.
     */
    bool stops_at_operand;
    enum status (*run)(struct invocation *invocation);
};

#define OPERANDS_ANY UINT32_MAX

/* The one table. Ends in null. */
extern const struct command *const commands[];
extern const struct flag_group common_flags;

struct flag_use {
    const struct flag *flag;
    const char *value;
};

/* One run of a command. */
struct invocation {
    const struct command *command;
    struct arena arena;
    text_array operands;
    uint32_t operands_before_dashes; /* the count of all when there is no "--" */
    ARRAY(struct flag_use) flags;
    struct output *output; /* standard output, flushed by main */
    struct diagnostics *diagnostics;
    unsigned threads;
    int program_status; /* a profiled program's own exit status, which wins when it is not 0 */
};

/* `arguments` follow the command's name. */
enum status invocation_parse(struct invocation *invocation, int count, char *const *arguments);

bool flag_given(const struct invocation *invocation, const char *name);
/* The last value given, or null. */
const char *flag_value(const struct invocation *invocation, const char *name);
/* Appends every value given, in order. */
enum status flag_values(struct invocation *invocation, const char *name, text_array *values);
/* Each leaves `*value` alone when the flag was not given. */
enum status flag_count(const struct invocation *invocation, const char *name, uint64_t *value);
/* `choices` ends in null; `*value` becomes a position in it. */
enum status flag_choice(const struct invocation *invocation, const char *name,
                        const char *const *choices, unsigned *value);

/* Call before any output: with --strict, a warning so far is a failure. */
enum status invocation_require_clean(const struct invocation *invocation);
