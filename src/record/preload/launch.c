/* Announces each program that is started, so that one which never loads the library is missed. */
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "record/preload/preload.h"

static struct {
    __typeof__(execve) *execve, *execvpe;
    __typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
} next;

#define FIND(name) (next.name = (__typeof__(next.name))dlsym(RTLD_NEXT, #name))
#define NEXT(name) (next.name ? next.name : FIND(name))

static struct ledger_process process_named(const char *path)
{
    struct ledger_process process = {(uint32_t)getpid()};
    const char *name = basename(path ? path : "");
    memcpy(process.name, name, strnlen(name, sizeof process.name));
    return process;
}

struct ledger_process process_identity(void)
{
    return process_named(program_invocation_name);
}

/* The entry has no kind yet. Null when there is no ledger, or no room. */
static struct ledger_program *append_program(const char *path)
{
    struct ledger_program *program = ledger ? ledger_append(sizeof *program) : NULL;
    if (program)
        program->process = process_named(path);
    return program;
}

static void settle(struct ledger_program *program, pid_t process_id, enum ledger_kind kind)
{
    if (!program)
        return;
    program->process.id = (uint32_t)process_id;
    program->entry.kind = kind;
}

void launch_start(void)
{
    FIND(execve), FIND(execvpe); /* now, since a forked child may find the loader locked */
    bool is_missed = ledger && ledger->counts_allocations && !allocator_is_reached();
    settle(append_program(program_invocation_name), getpid(),
           is_missed ? LEDGER_OWN_MALLOC : LEDGER_LOADED);
}

static int replace(__typeof__(execve) *hidden, const char *path, char *const *arguments,
                   char *const *environment)
{
    struct ledger_program *program = append_program(path);
    settle(program, getpid(), LEDGER_LAUNCHED);
    ending_by_exec(true);
    int result = hidden(path, arguments, environment);
    ending_by_exec(false);
    settle(program, 0, LEDGER_UNFINISHED);
    return result;
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return replace(NEXT(execve), path, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return replace(NEXT(execve), path, arguments, environ);
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return replace(NEXT(execvpe), name, arguments, environment);
}

EXPORT int execvp(const char *name, char *const arguments[])
{
    return replace(NEXT(execvpe), name, arguments, environ);
}

/* The list goes on the stack, since the child of a vfork must not allocate. */
#define DEFINE_EXEC_BY_LIST(name, hidden, has_environment)                                         \
    EXPORT int name(const char *path, const char *first, ...)                                      \
    {                                                                                              \
        va_list list;                                                                              \
        size_t count = 1;                                                                          \
        va_start(list, first);                                                                     \
        for (const char *word = first; word; word = va_arg(list, const char *))                    \
            count++;                                                                               \
        va_end(list);                                                                              \
        char **arguments = alloca(count * sizeof *arguments);                                      \
        va_start(list, first);                                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            arguments[i] = i == 0 ? (char *)first : va_arg(list, char *);                          \
        char *const *environment = (has_environment) ? va_arg(list, char *const *) : environ;      \
        va_end(list);                                                                              \
        return replace(NEXT(hidden), path, arguments, environment);                                \
    }
DEFINE_EXEC_BY_LIST(execl, execve, false)
DEFINE_EXEC_BY_LIST(execle, execve, true)
DEFINE_EXEC_BY_LIST(execlp, execvpe, false)

/* The entry takes its place first, so that it comes before the child's own. */
#define DEFINE_SPAWN(name)                                                                         \
    EXPORT int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,     \
                    const posix_spawnattr_t *attributes, char *const arguments[],                  \
                    char *const environment[])                                                     \
    {                                                                                              \
        struct ledger_program *program = append_program(path);                                     \
        pid_t unwanted;                                                                            \
        child = child ? child : &unwanted;                                                         \
        __typeof__(name) *hidden = NEXT(name);                                                     \
        int error = hidden(child, path, actions, attributes, arguments, environment);              \
        if (error == 0)                                                                            \
            settle(program, *child, LEDGER_LAUNCHED);                                              \
        return error;                                                                              \
    }
DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)
