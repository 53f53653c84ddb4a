#include "record/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/file.h"

enum status relay_open(struct relay *relay)
{
    static const int stop_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        struct sigaction action; /* what nohup has turned off stays off */
        if (sigaction(stop_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, stop_signals[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&signals, SIGCHLD);
    *relay = (struct relay){.descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (relay->descriptor < 0)
        return FAIL(STATUS_LIMIT, "cannot watch for signals: %s", strerror(errno));
    sigprocmask(SIG_BLOCK, &signals, &relay->earlier_mask);
    return STATUS_OK;
}

void relay_take(struct relay *relay, pid_t child)
{
    struct signalfd_siginfo arrived[8];
    ssize_t length = read(relay->descriptor, arrived, sizeof arrived);
    for (ssize_t i = 0; i < length / (ssize_t)sizeof *arrived; i++) {
        int number = (int)arrived[i].ssi_signo;
        if (number == SIGCHLD)
            continue;
        relay->stop_signal = number;
        if (child != 0 && (arrived[i].ssi_code != SI_KERNEL || number == SIGHUP))
            kill(child, number);
    }
}

void relay_close(struct relay *relay)
{
    relay_take(relay, 0);
    close(relay->descriptor);
    sigprocmask(SIG_SETMASK, &relay->earlier_mask, NULL);
}

static bool is_executable(const char *path)
{
    return access(path, X_OK) == 0 && !is_directory(path);
}

enum status program_find(struct arena *arena, const char *working_directory, const char *name,
                         const char **path)
{
    if (working_directory && name[0] != '/' && strchr(name, '/'))
        TRY(arena_format(arena, &name, "%s/%s", working_directory, name));
    *path = name;
    if (strchr(name, '/'))
        return is_executable(name) ? STATUS_OK
                                   : FAIL(STATUS_INPUT, "%s: cannot be run: %s", name,
                                          strerror(is_directory(name) ? EISDIR : errno));
    struct slice directories = slice_of(getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin");
    for (struct slice directory; slice_take_until(&directories, ':', &directory);) {
        directory = directory.length > 0 ? directory : SLICE(".");
        TRY(arena_format(arena, path, "%.*s/%s", SLICE_FORMAT(directory), name));
        if (is_executable(*path))
            return STATUS_OK;
    }
    return FAIL(STATUS_INPUT, "%s: no such program on PATH; for one in this directory write ./%s",
                name, name);
}

static enum status build_environment(struct arena *arena, text_array added, text_array *whole)
{
    for (char **entry = environ; *entry; entry++) {
        bool is_replaced = false;
        ARRAY_EACH (other, added)
            is_replaced |= strncmp(*entry, *other, strcspn(*other, "=") + 1) == 0;
        if (!is_replaced)
            TRY(ARRAY_PUSH(arena, *whole, *entry));
    }
    ARRAY_EACH (entry, added)
        TRY(ARRAY_PUSH(arena, *whole, *entry));
    return ARRAY_PUSH(arena, *whole, NULL);
}

/* Returns an errno value, if at all. */
static int become_program(const struct spawn_plan *plan, const char **arguments,
                          const char **environment)
{
    for (int i = 0; i < 3; i++)
        if (plan->streams[i] >= 0 && (dup2(plan->streams[i], i) < 0 || fcntl(i, F_SETFD, 0) < 0))
            return errno;
    if (plan->working_directory && chdir(plan->working_directory) != 0)
        return errno;
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (plan->relay)
        sigprocmask(SIG_SETMASK, &plan->relay->earlier_mask, NULL);
    int error = plan->prepare ? plan->prepare() : 0;
    if (error != 0)
        return error;
    execvpe(plan->path, (char **)arguments, (char **)environment);
    return errno;
}

enum status spawn_hold(struct arena *arena, const struct spawn_plan *plan, struct child *child)
{
    const char **arguments;
    text_array environment = {0};
    TRY(ARENA_NEW(arena, arguments, plan->arguments.count + 1));
    memcpy(arguments, plan->arguments.items, plan->arguments.count * sizeof *arguments);
    TRY(build_environment(arena, plan->environment, &environment));
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(STATUS_LIMIT, "%s: cannot be started: %s", plan->path, strerror(errno));
    *child = (struct child){fork(), ends[0]};
    int error = errno;
    if (child->id == 0) {
        close(ends[0]);
        if (recv(ends[1], &(char){0}, 1, 0) == 1) {
            error = become_program(plan, arguments, environment.items);
            send(ends[1], &error, sizeof error, MSG_NOSIGNAL);
        }
        _exit(127);
    }
    close(ends[1]);
    if (child->id > 0)
        return STATUS_OK;
    close(ends[0]);
    return FAIL(STATUS_LIMIT, "%s: cannot be started: %s", plan->path, strerror(error));
}

void spawn_release(const struct child *child)
{
    send(child->channel, "", 1, MSG_NOSIGNAL);
}

void spawn_cancel(const struct child *child)
{
    close(child->channel);
    kill(child->id, SIGKILL);
    for (int status; waitpid(child->id, &status, 0) > 0 && WIFSTOPPED(status);)
        continue;
}

enum status spawn_finish(const struct child *child, const char *path)
{
    int error;
    bool has_failed = recv(child->channel, &error, sizeof error, MSG_DONTWAIT) == sizeof error;
    close(child->channel);
    if (!has_failed)
        return STATUS_OK;
    return FAIL(STATUS_INPUT, "%s: cannot be run: %s%s", path, strerror(error),
                error == ENOENT ? "; is its interpreter installed?" : "");
}

int spawn_exit_code(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

struct end_text spawn_describe_end(int wait_status)
{
    struct end_text end;
    if (WIFSIGNALED(wait_status))
        snprintf(end.text, sizeof end.text, "was killed by signal %d (%s)", WTERMSIG(wait_status),
                 strsignal(WTERMSIG(wait_status)));
    else
        snprintf(end.text, sizeof end.text, "exited with status %d", WEXITSTATUS(wait_status));
    return end;
}
