/* Which samples count at all: --where, --since and --until. Readers may use a selection to skip
 * work, and need not: selection_apply() follows, so a reader that selects by a label or a time must
 * leave that label on the samples and that time on the profile. A null selection admits all. */
#pragma once

#include "base/diagnostics.h"
#include "base/regex.h"
#include "model/profile.h"

/* KEY=VALUE[,VALUE…], KEY!=VALUE[,VALUE…], KEY=~REGEX or KEY!~REGEX. */
struct condition {
    struct slice key;
    struct slice values; /* separated by commas */
    struct regex *regex; /* searched, in place of `values` */
    bool is_negated;
};

enum moment_kind {
    MOMENT_NONE,
    MOMENT_ABSOLUTE, /* since 1970 */
    MOMENT_OFFSET,   /* into a recording */
};

struct moment {
    enum moment_kind kind;
    int64_t ns;
};

/* A zeroed value admits everything. Its regexes belong to one thread. */
struct selection {
    ARRAY(struct condition) conditions; /* all must hold */
    struct moment since;                /* included */
    struct moment until;                /* left out */
};

/* Bad text is STATUS_USAGE; `origin` (a flag) starts the message. `text` is borrowed. */
enum status selection_add_condition(struct selection *selection, struct arena *arena,
                                    struct slice text, const char *origin);
enum status moment_parse(struct slice text, int64_t now_ns, const char *origin,
                         struct moment *moment);

bool selection_has_times(const struct selection *selection);
bool selection_is_empty(const struct selection *selection);

/* Whether the condition holds when its key has this one value. A missing label is "". */
enum status condition_holds(const struct condition *condition, struct slice value, bool *holds);
/* For something `offset_ns` into a recording that began at `start_ns`. A whole profile counts at
 * its start: pass SAMPLE_UNTIMED, and bounds that are offsets are not asked. */
bool selection_admits_time(const struct selection *selection, int64_t start_ns, int64_t offset_ns);

/* Whether every condition holds for a set of labels that has each key at most once. */
enum status selection_admits_labels(const struct selection *selection,
                                    const struct profile *profile, uint32_t labels, bool *admits);
/* Whether the selection needs a date, and `start_ns` is none. */
bool selection_lacks_start(const struct selection *selection, int64_t start_ns);
/* Says that `count` samples are left out for want of a time, unless that is 0. */
void selection_warn_of_untimed(const struct selection *selection, uint64_t count, const char *path,
                               struct diagnostics *diagnostics);

/* Removes the samples that are not selected. Those whose time is needed and unknown go too, with a
 * warning that names `path`. */
enum status selection_apply(const struct selection *selection, struct profile *profile,
                            const char *path, struct diagnostics *diagnostics);
