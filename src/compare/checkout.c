/* The two checkouts of `compare --git`. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "compare/workspace.h"
#include "io/directory.h"
#include "io/file.h"
#include "io/replace.h"

enum {
    SUBMODULE_DEPTH_MAX = 16
};

/* A repository or submodule that is still to be copied. */
struct tree {
    const char *from, *to;
    const char *commit; /* null for the working tree */
    unsigned depth;
};

typedef ARRAY(struct tree) tree_array;

static enum status resolve(struct workspace *workspace, struct slice revision, const char **commit)
{
    const char *name;
    struct slice id;
    TRY(arena_format(&workspace->arena, &name, "%.*s^{commit}", SLICE_FORMAT(revision)));
    enum status status =
        workspace_git(workspace, NULL, GIT("rev-parse", "--verify", "--end-of-options", name), &id);
    if (status == STATUS_INPUT)
        return FAIL(STATUS_INPUT,
                    "--git: '%.*s' is no commit of %s; if the clone is shallow, fetch it first",
                    SLICE_FORMAT(revision), workspace->repository);
    TRY(status);
    *commit = id.data;
    return STATUS_OK;
}

static enum status resolve_range(struct workspace *workspace, const char *range,
                                 const char *commits[SIDE_COUNT])
{
    const char *dots = strstr(range, "..");
    if (!dots)
        return resolve(workspace, slice_of(range), &commits[SIDE_BASE]);
    bool wants_fork = dots[2] == '.';
    const char *new = dots + 2 + wants_fork;
    TRY(resolve(workspace, dots > range ? slice_between(range, dots) : SLICE("HEAD"),
                &commits[SIDE_BASE]));
    TRY(*new ? resolve(workspace, slice_of(new), &commits[SIDE_NEW]) : STATUS_OK);
    if (!wants_fork)
        return STATUS_OK;
    struct slice fork;
    TRY(workspace_git(workspace, NULL,
                      GIT("merge-base", commits[SIDE_BASE], *new ? commits[SIDE_NEW] : "HEAD"),
                      &fork));
    commits[SIDE_BASE] = fork.data;
    return STATUS_OK;
}

/* A hook or an alias runs with variables that would point every git command, a build's too, at the
 * user's repository and index. */
static enum status leave_repository(struct workspace *workspace)
{
    struct slice names, name;
    TRY(workspace_git(workspace, NULL, GIT("rev-parse", "--local-env-vars"), &names));
    while (slice_take_until(&names, '\n', &name)) {
        TRY(arena_copy(&workspace->arena, name, &name));
        if (!slice_starts_with(name, "GIT_CONFIG"))
            unsetenv(name.data);
    }
    return STATUS_OK;
}

/* `clone --shared` does not share the objects of a shallow repository, so they are named again. */
static enum status clone_tree(struct workspace *workspace, const struct tree *tree)
{
    struct slice objects;
    const char *path;
    char buffer[PATH_MAX];
    struct replacement alternates;
    TRY(workspace_git(
        workspace, NULL,
        GIT("clone", "--quiet", "--shared", "--no-checkout", "--", tree->from, tree->to), NULL));
    TRY(workspace_git(workspace, tree->from, GIT("rev-parse", "--git-path", "objects"), &objects));
    TRY(arena_format(&workspace->arena, &path, "%s/.git/objects/info/alternates", tree->to));
    TRY(replacement_begin(&alternates, path, buffer, sizeof buffer));
    if (!slice_starts_with(objects, "/"))
        output_format(&alternates.output, "%s/", tree->from);
    output_format(&alternates.output, "%s\n", objects.data);
    return replacement_end(&alternates, STATUS_OK);
}

static enum status tree_below(struct arena *arena, const struct tree *tree, struct slice name,
                              struct tree *below)
{
    *below = (struct tree){.depth = tree->depth + 1};
    TRY(path_join(arena, slice_of(tree->from), name, &below->from));
    return path_join(arena, slice_of(tree->to), name, &below->to);
}

static enum status add_submodule(struct workspace *workspace, const struct tree *submodule,
                                 tree_array *trees)
{
    const char *marker;
    TRY(arena_format(&workspace->arena, &marker, "%s/.git", submodule->from));
    if (file_exists(marker) && submodule->depth <= SUBMODULE_DEPTH_MAX)
        return ARRAY_PUSH(&workspace->arena, *trees, *submodule);
    note(workspace->diagnostics, "%s: this submodule is not checked out, so its copy is empty",
         submodule->from);
    return STATUS_OK;
}

static enum status check_out_commit(struct workspace *workspace, const struct tree *tree,
                                    tree_array *trees)
{
    struct slice entries, entry, facts, name;
    TRY(workspace_git(workspace, tree->to,
                      GIT("checkout", "--quiet", "--force", "--detach", tree->commit), NULL));
    TRY(workspace_git(workspace, tree->to, GIT("ls-tree", "-r", "-z", tree->commit), &entries));
    while (slice_take_until(&entries, '\0', &entry)) {
        struct tree submodule;
        if (!slice_take(&entry, "160000 commit ") || !slice_cut(entry, '\t', &facts, &name))
            continue;
        TRY(tree_below(&workspace->arena, tree, name, &submodule));
        TRY(arena_format(&workspace->arena, &submodule.commit, "%.*s", SLICE_FORMAT(facts)));
        TRY(add_submodule(workspace, &submodule, trees));
    }
    return STATUS_OK;
}

/* All that git does not ignore. Files keep their times, so a build finds the same ones stale. */
static enum status copy_working_tree(struct workspace *workspace, const struct tree *tree,
                                     tree_array *trees)
{
    struct slice head, names, name, previous = {0};
    TRY(workspace_git(workspace, tree->from, GIT("rev-parse", "--revs-only", "HEAD"), &head));
    if (head.length > 0) {
        TRY(workspace_git(workspace, tree->to, GIT("update-ref", "--no-deref", "HEAD", head.data),
                          NULL));
        TRY(workspace_git(workspace, tree->to, GIT("read-tree", "HEAD"), NULL));
    }
    TRY(workspace_git(workspace, tree->from,
                      GIT("ls-files", "-z", "--cached", "--others", "--exclude-standard"), &names));
    for (; slice_take_until(&names, '\0', &name); previous = name) {
        struct tree below;
        struct stat state;
        TRY(tree_below(&workspace->arena, tree, name, &below));
        /* A file with a conflict is listed once for each version, and TMPDIR may be in the tree. */
        if (slice_equal(name, previous) || lstat(below.from, &state) != 0 ||
            slice_starts_with(slice_of(below.from), workspace->directory))
            continue;
        TRY(S_ISDIR(state.st_mode) ? add_submodule(workspace, &below, trees)
                                   : copy_file(&workspace->arena, below.from, below.to));
    }
    return STATUS_OK;
}

enum status workspace_check_out(struct workspace *workspace, const char *range)
{
    /* Paths of one length, since a program may hold its own. */
    static const char *const names[] = {"old", "new"};
    const char *commits[SIDE_COUNT] = {0};
    struct slice top;
    TRY(workspace_git(workspace, NULL, GIT("rev-parse", "--show-toplevel"), &top));
    workspace->repository = top.data;
    TRY(resolve_range(workspace, range, commits));
    TRY(leave_repository(workspace));
    tree_array trees = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        TRY(arena_format(&workspace->arena, &workspace->checkouts[side], "%s/%s",
                         workspace->directory, names[side]));
        TRY(ARRAY_PUSH(&workspace->arena, trees,
                       (struct tree){top.data, workspace->checkouts[side], commits[side], 0}));
    }
    for (uint32_t i = 0; i < trees.count; i++) {
        struct tree tree = trees.items[i];
        progress(workspace->diagnostics, "checking out", i, trees.count);
        TRY(clone_tree(workspace, &tree));
        TRY((tree.commit ? check_out_commit : copy_working_tree)(workspace, &tree, &trees));
    }
    return STATUS_OK;
}

enum status workspace_map(struct workspace *workspace, enum side side, const char *directory,
                          const char **mapped)
{
    char working[PATH_MAX];
    struct slice rest = slice_of(directory ? directory : getcwd(working, sizeof working)),
                 whole = rest;
    if (!slice_take(&rest, workspace->repository) || (rest.length > 0 && rest.data[0] != '/'))
        return FAIL(STATUS_USAGE, "--git: %.*s is outside the repository %s", SLICE_FORMAT(whole),
                    workspace->repository);
    TRY(arena_format(&workspace->arena, mapped, "%s%.*s", workspace->checkouts[side],
                     SLICE_FORMAT(rest)));
    return is_directory(*mapped)
               ? STATUS_OK
               : FAIL(STATUS_INPUT, "%s: has no directory .%.*s; run from one that both sides have",
                      side_names[side], SLICE_FORMAT(rest));
}

enum status workspace_supply(struct workspace *workspace, enum side side, text_array command,
                             const char *from, const char *to)
{
    struct tree home = {.from = from ? from : ".", .to = to}, file;
    for (uint32_t i = 0; i < command.count; i++) {
        const char *word = command.items[i];
        struct slice flag, name = slice_of(word), parent;
        if (word[0] == '-' && !slice_cut(name, '=', &flag, &name))
            continue;
        if (slice_starts_with(name, workspace->repository) && side == SIDE_BASE)
            (i == 0 ? warning : note)(workspace->diagnostics,
                                      "%s: is in the working tree, so both sides use that one "
                                      "file; give a relative path for each side's own",
                                      name.data);
        if (i == 0 || name.length == 0 || name.data[0] == '/' || slice_contains(name, ".."))
            continue;
        TRY(tree_below(&workspace->arena, &home, name, &file));
        if (!file_exists(file.from) || file_exists(file.to))
            continue;
        TRY(arena_copy(&workspace->arena, path_directory(slice_of(file.to)), &parent));
        TRY(directory_make(parent.data));
        const char *words[] = {"cp", "-RHp", "--", file.from, file.to};
        TRY(workspace_run(workspace, NULL, (text_array){words, COUNT_OF(words)}, "cp"));
        note(workspace->diagnostics, "%s: has no %s, so it gets a copy of the working tree's",
             side_names[side], name.data);
    }
    return STATUS_OK;
}
