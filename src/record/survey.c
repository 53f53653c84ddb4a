#include "record/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/library.h"
#include "record/proc.h"
#include "record/rings.h"
#include "record/spawn.h"
#include "record/tracefs.h"

#define NODE_REMEDY                                                                                \
    "install Node.js 18.17 or later (apt install nodejs), or name one in PROFCTL_NODE"
#define TRACEFS "/sys/kernel/tracing"

enum {
    VERSION_WAIT_MS = 20000
};

struct survey {
    struct arena *arena;
    finding_array *findings;
    int sampling_error; /* of the plainest event, which every other needs too */
};

/* The first line of a file or of a program's output. */
struct first_line {
    char text[128];
    int error;
};

PRINTF_LIKE(4)
static enum status add(struct survey *survey, const char *name, bool is_ok, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct finding finding = {name, is_ok};
    TRY(arena_format(survey->arena, &finding.message, "%s", message));
    return ARRAY_PUSH(survey->arena, *survey->findings, finding);
}

#define YES(name, ...) add(survey, name, true, __VA_ARGS__)
#define NO(name, ...) add(survey, name, false, __VA_ARGS__)

/* Closes `descriptor`, which is negative when it could not be opened. */
static struct first_line take_first_line(int descriptor)
{
    struct first_line line = {0};
    if (descriptor < 0 || read(descriptor, line.text, sizeof line.text - 1) < 0)
        line.error = errno;
    if (descriptor >= 0)
        close(descriptor);
    line.text[strcspn(line.text, "\n")] = '\0';
    return line;
}

static struct first_line read_first_line(const char *path)
{
    return take_first_line(open(path, O_RDONLY | O_CLOEXEC));
}

static int try_event(uint32_t type, uint64_t config, bool sees_kernel)
{
    return rings_try(
        &(struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                  .type = type,
                                  .config = config,
                                  .sample_type = type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0,
                                  .disabled = true,
                                  .exclude_kernel = !sees_kernel,
                                  .exclude_hv = true},
        0);
}

static enum status survey_sampling(struct survey *survey)
{
    int error = survey->sampling_error =
        try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, false);
    if (error == 0)
        return YES("perf_event_open",
                   "record samples any program, and traces its switches and faults");
    const char *remedy = "use a kernel that has perf events, outside any sandbox that hides them";
    if (error == EACCES && proc_setting("kernel/perf_event_paranoid", 0) > 2)
        remedy = "run `sudo sysctl kernel.perf_event_paranoid=2`";
    else if (error == EACCES || error == EPERM)
        remedy = "allow the call in this container or sandbox (Docker: --cap-add PERFMON)";
    return NO("perf_event_open", "%s, so record samples with a timer; %s", strerror(error), remedy);
}

static enum status survey_counters(struct survey *survey)
{
    const char *name = "hardware_counters";
    int error = try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false);
    if (error == 0)
        return YES(name, "the processor counts instructions");
    if (survey->sampling_error != 0)
        return NO(name, "they need perf_event_open; allow that first, or install valgrind to count "
                        "instructions");
    return NO(name, "%s; use a machine that has them, or install valgrind to count instructions",
              error == ENOENT ? "there are none, as on most virtual machines" : strerror(error));
}

static enum status survey_kernel_frames(struct survey *survey)
{
    const char *name = "kernel_frames";
    if (survey->sampling_error != 0)
        return NO(name, "they need perf_event_open; allow that first");
    int error = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true);
    if (error != 0)
        return NO(name,
                  "%s, so stacks end where the kernel begins; run as root, or `sudo sysctl "
                  "kernel.perf_event_paranoid=1`",
                  strerror(error));
    /* Hidden addresses read as zeros, but so do the first few of any list on some machines. */
    FILE *symbols = fopen("/proc/kallsyms", "re");
    bool has_address = false;
    for (char line[1024]; symbols && !has_address && fgets(line, sizeof line, symbols);)
        has_address = strtoull(line, NULL, 16) != 0;
    if (symbols)
        fclose(symbols);
    return has_address
               ? YES(name, "stacks go on into the kernel")
               : NO(name, "/proc/kallsyms gives no addresses, so they have no names; run as root "
                          "with `sysctl kernel.kptr_restrict=0`, or give --kallsyms");
}

static enum status survey_tracepoints(struct survey *survey)
{
    const char *name = "tracepoints";
    if (survey->sampling_error != 0)
        return NO(name, "they need perf_event_open; allow that first");
    int unread = read_first_line(TRACEFS "/events/raw_syscalls/sys_enter/format").error;
    struct tracepoint *found;
    TRY(tracefs_find(survey->arena, "raw_syscalls", "sys_enter", &found));
    if (!found && unread == ENOENT)
        return NO(name, TRACEFS " lists none, so --syscalls takes the slower ptrace; run `sudo "
                                "mount -t tracefs tracefs " TRACEFS "`, on a kernel that has it");
    int error = found ? try_event(PERF_TYPE_TRACEPOINT, found->id, true) : unread ? unread : EPERM;
    return error == 0 ? YES(name, "system calls can be traced without ptrace")
                      : NO(name, "%s, so --syscalls takes the slower ptrace; run as root",
                           strerror(error));
}

static enum status survey_ptrace(struct survey *survey)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return FAIL(STATUS_LIMIT, "cannot start a process: %s", strerror(errno));
    if (child == 0) { /* It lives until the pipe closes. */
        close(ends[1]);
        _exit(take_first_line(ends[0]).error);
    }
    int error = ptrace(PTRACE_SEIZE, child, 0, 0) == 0 ? 0 : errno;
    close(ends[0]);
    spawn_cancel(&(struct child){.id = child, .channel = ends[1]});
    if (error == 0)
        return YES("ptrace",
                   "record follows the exits and system calls of the programs that it starts");
    long scope = proc_setting("kernel/yama/ptrace_scope", 0);
    return NO("ptrace", "%s, so a trace may lack exit codes and system calls; %s", strerror(error),
              scope == 2  ? "run as root, or `sudo sysctl kernel.yama.ptrace_scope=1`"
              : scope > 2 ? "boot with kernel.yama.ptrace_scope below 2"
                          : "leave any debugger, or allow the call in this container (Docker: "
                            "--cap-add SYS_PTRACE)");
}

/* What `path --version` prints. It is empty when the program does not start, or hangs. */
static struct first_line ask_version(const char *path)
{
    int ends[2];
    struct first_line version = {0};
    if (pipe2(ends, O_CLOEXEC) != 0)
        return version;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    error =
        error ? error
              : posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    struct child child = {.channel = ends[0]};
    error = error ? error
                  : posix_spawn(&child.id, path, &actions, NULL,
                                (char *[]){(char *)path, "--version", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error != 0) {
        close(ends[0]);
        return version;
    }
    if (poll(&(struct pollfd){ends[0], POLLIN}, 1, VERSION_WAIT_MS) > 0)
        version = take_first_line(dup(ends[0]));
    spawn_cancel(&child);
    return version;
}

static enum status survey_node(struct survey *survey)
{
    const char *name = getenv("PROFCTL_NODE"), *path;
    name = name && *name ? name : "node";
    if (program_find(survey->arena, NULL, name, &path) != STATUS_OK)
        return NO("node", "%s was not found, so wasm cannot run guests; " NODE_REMEDY, name);
    struct first_line version = ask_version(path);
    char *rest;
    unsigned long major = strtoul(version.text + 1, &rest, 10);
    if (version.text[0] != 'v' || *rest != '.')
        return NO("node", "%s gives no version of Node.js, so wasm cannot run guests; " NODE_REMEDY,
                  path);
    /* As in wasm/host/loader.js. */
    if (major < 18 || major == 19 || (major == 18 && strtoul(rest + 1, NULL, 10) < 17))
        return NO("node", "%s is %s, which has WASI only behind a flag; " NODE_REMEDY, path,
                  version.text);
    return YES("node", "wasm runs guests under %s, %s", path, version.text);
}

static enum status survey_valgrind(struct survey *survey)
{
    const char *path;
    if (program_find(survey->arena, NULL, "valgrind", &path) != STATUS_OK)
        return NO(
            "valgrind",
            "it was not found, so only hardware counters can count instructions; install valgrind");
    struct first_line version = ask_version(path);
    return slice_starts_with(slice_of(version.text), "valgrind-")
               ? YES("valgrind", "%s, %s, counts instructions where the processor does not", path,
                     version.text)
               : NO("valgrind",
                    "%s gives no version, so it cannot count instructions; install valgrind again",
                    path);
}

static enum status survey_libraries(struct survey *survey)
{
    for (enum library library = 0; library < LIBRARY_COUNT; library++) {
        const struct library_description *description = library_describe(library);
        const char *name;
        TRY(arena_format(survey->arena, &name, "lib%s", description->name));
        TRY(library_load(library, NULL, 0) == STATUS_OK ? YES(name, "for %s", description->purpose)
                                                        : NO(name, "%s", failure_message()));
    }
    return STATUS_OK;
}

enum status survey_machine(struct arena *arena, finding_array *findings)
{
    static enum status (*const steps[])(struct survey *) = {
        survey_sampling,    survey_counters, survey_kernel_frames, survey_ptrace,
        survey_tracepoints, survey_node,     survey_valgrind,      survey_libraries,
    };
    struct survey survey = {arena, findings};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        TRY(steps[i](&survey));
    return STATUS_OK;
}
