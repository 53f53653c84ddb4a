/* A temporary directory for one `compare`, and the checkouts in it. A checkout is a repository of
 * its own that borrows the user's objects, so the user's working tree, index and list of worktrees
 * never change, even if profctl is killed. The workspace's arena owns all paths. */
#pragma once

#include "compare/files.h"
#include "compare/launch.h"

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDE_COUNT,
};

extern const char *const side_names[SIDE_COUNT];

struct workspace {
    struct arena arena;
    struct launcher launcher;
    struct diagnostics *diagnostics;
    const char *directory;
    uint32_t contest_count; /* so far; each has a directory of its own */
    /* These are null without workspace_check_out(). */
    const char *repository;            /* the top of the user's working tree */
    const char *checkouts[SIDE_COUNT]; /* the copies of it */
};

/* Needs workspace_close() only after a success. */
enum status workspace_open(struct workspace *workspace, struct diagnostics *diagnostics);
/* Removes the directory. Returns the signal that asked to stop, or 0. */
int workspace_close(struct workspace *workspace);

/* Runs a command to its end, and fails unless it succeeds. `what` names it in that message. */
enum status workspace_run(struct workspace *workspace, const char *working_directory,
                          text_array command, const char *what);
/* The same for git, with the arguments up to a null. `*output`, unless null, is what it printed. */
enum status workspace_git(struct workspace *workspace, const char *working_directory,
                          const char *const *arguments, struct slice *output);
#define GIT(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `range` is BASE, BASE..NEW or BASE...NEW; without NEW, the working tree is copied. */
enum status workspace_check_out(struct workspace *workspace, const char *range);
/* The place in a side's checkout of `directory`, which is absolute, or null for ours. */
enum status workspace_map(struct workspace *workspace, enum side side, const char *directory,
                          const char **mapped);
/* Copies from `from` the files that `command` names and `to` lacks: inputs that are not in git. */
enum status workspace_supply(struct workspace *workspace, enum side side, text_array command,
                             const char *from, const char *to);
