#include "record/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/file.h"

const int stop_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

enum status relay_open(struct relay *relay)
{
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
    const char *hint =
        strchr(name, ' ') ? "; this is taken as one name, so write any arguments outside its quotes"
                          : "";
    if (working_directory && name[0] != '/' && strchr(name, '/'))
        TRY(arena_format(arena, &name, "%s/%s", working_directory, name));
    *path = name;
    if (strchr(name, '/'))
        return is_executable(name) ? STATUS_OK
                                   : FAIL(STATUS_INPUT, "%s: cannot be run: %s%s", name,
                                          strerror(is_directory(name) ? EISDIR : errno), hint);
    struct slice directories = slice_of(getenv("PATH") ? getenv("PATH") : "/usr/bin:/bin");
    for (struct slice directory; slice_take_until(&directories, ':', &directory);) {
        directory = directory.length > 0 ? directory : SLICE(".");
        TRY(arena_format(arena, path, "%.*s/%s", SLICE_FORMAT(directory), name));
        if (is_executable(*path))
            return STATUS_OK;
    }
    if (*hint)
        return FAIL(STATUS_INPUT, "%s: no such program on PATH%s", name, hint);
    return FAIL(STATUS_INPUT, "%s: no such program on PATH; for one in this directory write ./%s",
                name, name);
}

/* The pointers of `plan` hold in the spawner too, which is a copy of this process. */
struct request {
    struct spawn_plan plan;
    char environment[32 * 1024]; /* strings, up to an empty one */
};

/* With a request go the child's end of its channel, and then each stream that is set. */
struct parcel {
    struct msghdr message;
    struct iovec body;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(4 * sizeof(int))];
};

static void parcel_init(struct parcel *parcel, struct request *request)
{
    *parcel = (struct parcel){.body = {request, sizeof *request}};
    parcel->message = (struct msghdr){.msg_iov = &parcel->body,
                                      .msg_iovlen = 1,
                                      .msg_control = parcel->control,
                                      .msg_controllen = sizeof parcel->control};
}

/* Returns an errno value, if at all. */
static int become_program(struct request *request, const int *streams)
{
    const struct spawn_plan *plan = &request->plan;
    for (int i = 0; i < 3; i++)
        if (plan->streams[i] >= 0 && (dup2(*streams++, i) < 0 || fcntl(i, F_SETFD, 0) < 0))
            return errno;
    if (plan->working_directory && chdir(plan->working_directory) != 0)
        return errno;
    for (char *entry = request->environment; *entry; entry += strlen(entry) + 1)
        if (putenv(entry) != 0)
            return errno;
    struct arena arena = {0};
    char **arguments;
    if (ARENA_NEW(&arena, arguments, plan->arguments.count + 1) != STATUS_OK)
        return ENOMEM;
    memcpy(arguments, plan->arguments.items, plan->arguments.count * sizeof *arguments);
    int error = plan->prepare ? plan->prepare() : 0;
    if (error != 0)
        return error;
    execvp(plan->path, arguments);
    return errno;
}

static _Noreturn void await_release(struct request *request, const int *descriptors)
{
    if (recv(descriptors[0], &(char){0}, 1, 0) == 1) {
        signal(SIGPIPE, SIG_DFL);
        signal(SIGXFSZ, SIG_DFL);
        if (request->plan.relay)
            sigprocmask(SIG_SETMASK, &request->plan.relay->earlier_mask, NULL);
        int error = become_program(request, descriptors + 1);
        send(descriptors[0], &error, sizeof error, MSG_NOSIGNAL);
    }
    _exit(127);
}

/* Answers each request with the child's id, or with minus an errno value. */
static _Noreturn void serve(int channel)
{
    for (;;) {
        struct request request = {0};
        struct parcel parcel;
        parcel_init(&parcel, &request);
        if (recvmsg(channel, &parcel.message, MSG_CMSG_CLOEXEC) != sizeof request ||
            parcel.message.msg_flags & MSG_CTRUNC)
            _exit(0);
        const struct cmsghdr *header = (const void *)parcel.control;
        const int *descriptors = (const void *)CMSG_DATA(header);
        pid_t id = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
        if (id == 0) {
            close(channel);
            await_release(&request, descriptors);
        }
        id = id < 0 ? -errno : id;
        for (size_t i = 0; CMSG_LEN(i * sizeof(int)) < header->cmsg_len; i++)
            close(descriptors[i]);
        send(channel, &id, sizeof id, MSG_NOSIGNAL);
    }
}

static enum status fail_to_start(int error)
{
    return FAIL(STATUS_LIMIT, "cannot start a process: %s", strerror(error));
}

enum status spawner_open(struct child *spawner)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_to_start(errno);
    pid_t id = fork();
    int error = errno;
    if (id <= 0)
        close(ends[0]);
    if (id == 0)
        serve(ends[1]);
    close(ends[1]);
    if (id < 0)
        return fail_to_start(error);
    *spawner = (struct child){id, ends[0]};
    return STATUS_OK;
}

/* These two return the child's id, or minus an errno value. */
static pid_t ask_spawner(struct request *request, const int *descriptors, size_t count)
{
    const struct child *spawner = request->plan.spawner;
    struct parcel parcel;
    parcel_init(&parcel, request);
    struct cmsghdr *header = (void *)parcel.control;
    header->cmsg_len = CMSG_LEN(count * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), descriptors, count * sizeof(int));
    parcel.message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    pid_t id;
    if (sendmsg(spawner->channel, &parcel.message, MSG_NOSIGNAL) < 0)
        return -errno;
    return recv(spawner->channel, &id, sizeof id, 0) == sizeof id ? id : -ECHILD;
}

static pid_t fork_here(struct request *request, const int *descriptors, int our_end)
{
    pid_t id = fork();
    if (id != 0)
        return id < 0 ? -errno : id;
    close(our_end);
    await_release(request, descriptors);
}

enum status spawn_hold(struct arena *arena, const struct spawn_plan *plan, struct child *child)
{
    struct request *request;
    TRY(ARENA_NEW(arena, request, 1));
    request->plan = *plan;
    size_t used_bytes = 0;
    ARRAY_EACH (entry, plan->environment) {
        size_t size_bytes = strlen(*entry) + 1;
        if (used_bytes + size_bytes >= sizeof request->environment)
            return fail_to_start(E2BIG);
        memcpy(request->environment + used_bytes, *entry, size_bytes);
        used_bytes += size_bytes;
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_to_start(errno);
    int descriptors[4] = {ends[1]};
    size_t count = 1;
    for (size_t i = 0; i < COUNT_OF(plan->streams); i++)
        if (plan->streams[i] >= 0)
            descriptors[count++] = plan->streams[i];
    *child = (struct child){plan->spawner ? ask_spawner(request, descriptors, count)
                                          : fork_here(request, descriptors, ends[0]),
                            ends[0]};
    close(ends[1]);
    if (child->id > 0)
        return STATUS_OK;
    close(ends[0]);
    return fail_to_start(-child->id);
}

void spawn_release(const struct child *child)
{
    send(child->channel, "", 1, MSG_NOSIGNAL);
}

void spawn_cancel(const struct child *child)
{
    close(child->channel);
    kill(child->id, SIGKILL);
    /* Under ptrace it stops once more on its way out. */
    for (int status; waitpid(child->id, &status, 0) > 0 && WIFSTOPPED(status);)
        ptrace(PTRACE_CONT, child->id, 0, 0);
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
