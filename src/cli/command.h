/* A command is described once: parsing, help, the man page and completions all follow from the
 * description. Each flag names the field that receives it, and the field's type says how it is
 * parsed. The flags that several commands take go to `struct shared_flags`; a command's own go to
 * the `struct flags` that its file defines. The invocation's arena owns them all. */
#pragma once

#include "analyze/query.h"
#include "io/output.h"

/* A whole number, 0 or more. */
struct count {
    bool is_given;
    uint64_t value;
};

static inline uint64_t count_or(struct count count, uint64_t otherwise)
{
    return count.is_given ? count.value : otherwise;
}

struct selection_flags {
    text_array where;
    const char *since, *until;
};

struct shared_flags {
    bool json, strict, quiet, help;
    const char *max_memory;
    struct count threads;
    /* Reading, finding binaries, and writing. */
    const char *from, *maps, *perfmap, *sysroot, *kallsyms, *output, *to;
    const char *ca_file;
    struct count url_timeout;
    text_array header, debug_dir, suppress;
    bool no_symbolize, no_cache, opens_page, embeds_source;
    /* The query. */
    struct selection_flags selection, base_selection;
    text_array focus, ignore, hide;
    const char *call_site, *sample_type, *by, *names;
    struct count max_nodes, leaf_frames, top;
    bool splits_inlines, no_inline, native, modules, aggregate_callees;
};

enum flag_kind {
    FLAG_SWITCH,
    FLAG_TEXT, /* the last value given, or null */
    FLAG_LIST, /* every value given, in order */
    FLAG_COUNT,
};

struct flag {
    const char *name;  /* without dashes; null ends a list */
    char letter;       /* or 0 */
    const char *value; /* its placeholder in help; null for a switch */
    const char *help;
    /* These come from OWN() or SHARED(). */
    bool is_shared;
    enum flag_kind kind;
    size_t offset;
};

#define FLAG_FIELD(type, field)                                                                    \
    _Generic(((type *)0)->field, bool: FLAG_SWITCH, const char *: FLAG_TEXT, text_array: FLAG_LIST, struct count: FLAG_COUNT), offsetof(type, field)
#define OWN(field) false, FLAG_FIELD(struct flags, field)
#define SHARED(field) true, FLAG_FIELD(struct shared_flags, field)
#define OWN_FLAGS(invocation) ((const struct flags *)(invocation)->own_flags)

struct flag_group {
    const char *title;
    const struct flag *flags;
};

struct example {
    const char *command; /* null ends a list */
    const char *effect;
};

/* Lists for a description, each with its end. */
#define FLAG_GROUP(title, ...)                                                                     \
    {                                                                                              \
        title, (const struct flag[])                                                               \
        {                                                                                          \
            __VA_ARGS__,                                                                           \
            {                                                                                      \
                0                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }
#define GROUPS(...) ((const struct flag_group *const[]){__VA_ARGS__, NULL})
#define EXAMPLES(...) ((const struct example[]){__VA_ARGS__, {0}})

struct invocation;

struct command {
    const char *name; /* one word, or two for a subcommand: "db add" */
    const char *operands;
    const char *summary;
    const char *description;
    /* Ends in null. The common flags come with every command. */
    const struct flag_group *const *groups;
    const struct example *examples;
    size_t flags_bytes; /* of its `struct flags` */
    unsigned operands_min;
    unsigned operands_max; /* OPERANDS_ANY for no limit */
    /* For commands that pass arguments on: flags end at the first operand, and may have one dash.
     */
    bool stops_at_operand;
    bool writes_all_it_reads; /* so -o may replace its only input */
    enum status (*run)(struct invocation *invocation);
};

#define OPERANDS_ANY UINT32_MAX

/* The one table. Ends in null. */
extern const struct command *const commands[];
extern const struct flag_group common_flags;

/* One run of a command. */
struct invocation {
    const struct command *command;
    struct arena arena;
    text_array operands;
    uint32_t operands_before_dashes; /* the count of all when there is no "--" */
    struct shared_flags flags;
    void *own_flags;
    struct query query, base_query; /* from the flags; they differ only in what they select */
    struct output *output;          /* standard output, flushed by main */
    struct diagnostics *diagnostics;
    unsigned threads;
    int program_status; /* a profiled program's own exit status, which wins when it is not 0 */
};

/* `arguments` follow the command's name. */
enum status invocation_parse(struct invocation *invocation, int count, char *const *arguments);

/* Finds `text` among `choices`, which end in null. Without `text`, `*position` stays. */
enum status flag_choose(const char *flag, const char *text, const char *const *choices,
                        unsigned *position);

/* Call before any output: with --strict, a warning so far is a failure. */
enum status invocation_require_clean(const struct invocation *invocation);
