/* Running processes as a target. They are never stopped, traced or signalled: all that watches them
 * is descriptors of ours, which the kernel closes however profctl ends. */
#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/time.h"
#include "record/streams.h"
#include "record/target.h"

struct attached_process {
    int descriptor; /* readable once it has ended; -1 on a kernel without them */
    bool has_ended;
    struct process_state first, last;
    uint64_t peak_memory_bytes;
};

static enum status refuse(pid_t id, int error)
{
    char buffer[4096];
    struct slice status = proc_read(id, "status", buffer, sizeof buffer);
    struct slice users = proc_status_field(status, "Uid:");
    bool is_ours = true;
    for (uint64_t user; slice_to_decimal(slice_take_word(&users), &user);)
        is_ours &= user == getuid();
    return FAIL(STATUS_INPUT, "process %d: cannot be attached to: %s; %s", id, strerror(error),
                is_ours ? "it is not dumpable (PR_SET_DUMPABLE, or fs.suid_dumpable after a change "
                          "of user or group), or a security module forbids it; attach as root"
                        : "it belongs to another user; attach as that user, or with "
                          "CAP_PERFMON and CAP_SYS_PTRACE");
}

/* The stacks of waiting threads are read from their memory, which needs more rights than sampling.
 */
static enum status check_memory(pid_t id)
{
    char buffer[256];
    if (proc_read(id, "syscall", buffer, sizeof buffer).length > 0 ||
        (errno != EPERM && errno != EACCES))
        return STATUS_OK;
    int error = errno, scope = (int)proc_setting("kernel/yama/ptrace_scope", 0);
    if (scope == 0)
        return refuse(id, error);
    return FAIL(STATUS_INPUT,
                "process %d: --wall cannot read its stacks, as kernel.yama.ptrace_scope is %d; set "
                "that to 0, attach with CAP_SYS_PTRACE, or have profctl start the program",
                id, scope);
}

static enum status check_process(const struct record_options *options, pid_t id)
{
    char buffer[4096];
    struct process_state state;
    uint64_t leader = 0;
    if (!proc_read_state(id, &state) || state.is_zombie)
        return FAIL(STATUS_INPUT, "process %d: is not running; see `ps` for its id", id);
    slice_to_decimal(proc_status_field(proc_read(id, "status", buffer, sizeof buffer), "Tgid:"),
                     &leader);
    if (leader != (uint64_t)id)
        return FAIL(STATUS_USAGE, "process %d: is a thread of process %d; give that to --pid", id,
                    (int)leader);
    int error = streams_probe(id);
    if (error != 0 && error != ESRCH) /* its first thread may have ended before the others */
        return refuse(id, error);
    return options->wants_wall ? check_memory(id) : STATUS_OK;
}

static enum status tell_of_children(const struct record_options *options,
                                    const struct recording *recording, pid_t id)
{
    SCRATCH_ARENA(scratch);
    process_state_array children = {0};
    pid_array excluded = {0};
    TRY(ARRAY_PUSH(&scratch, excluded, getpid()));
    ARRAY_EACH (other, recording->attached)
        TRY(ARRAY_PUSH(&scratch, excluded, *other));
    TRY(proc_list_descendants(&scratch, id, excluded, &children));
    if (children.count > 0)
        note(options->read.diagnostics,
             "process %d: the %u processes that it started earlier, such as %s (%d), are not "
             "sampled; add them to --pid",
             id, children.count, children.items[0].name, children.items[0].id);
    return STATUS_OK;
}

static enum status check(const struct record_options *options, struct recording *recording)
{
    ARRAY_EACH (id, recording->attached) {
        TRY(check_process(options, *id));
        TRY(tell_of_children(options, recording, *id));
    }
    struct slice words;
    TRY(proc_load(&recording->arena, recording->attached.items[0], "cmdline", &words));
    for (struct slice word; slice_take_until(&words, '\0', &word);) {
        TRY(arena_copy(&recording->arena, word, &word));
        TRY(ARRAY_PUSH(&recording->arena, recording->command, word.data));
    }
    return STATUS_OK;
}

static enum status hold(struct trial *trial)
{
    struct attached_process *processes;
    trial->processes = trial->recording->attached;
    TRY(ARENA_NEW(&trial->arena, processes, trial->processes.count));
    trial->target_state = processes;
    trial->target_descriptor = epoll_create1(EPOLL_CLOEXEC);
    for (uint32_t i = 0; i < trial->processes.count; i++) {
        processes[i].descriptor = (int)syscall(SYS_pidfd_open, trial->processes.items[i], 0);
        epoll_ctl(trial->target_descriptor, EPOLL_CTL_ADD, processes[i].descriptor,
                  &(struct epoll_event){EPOLLIN, {.u32 = i}});
    }
    return STATUS_OK;
}

static void forget(struct attached_process *process)
{
    if (!process->has_ended && process->descriptor >= 0)
        close(process->descriptor);
    process->has_ended = true;
}

/* What a process used cannot be read once its parent has reaped it, so it is read at every turn. */
static void look_at(pid_t id, struct attached_process *process)
{
    char buffer[4096];
    uint64_t peak_kib;
    struct slice peak = proc_status_field(proc_read(id, "status", buffer, sizeof buffer), "VmHWM:");
    if (slice_take_decimal(&peak, &peak_kib))
        process->peak_memory_bytes = MAX(process->peak_memory_bytes, peak_kib * 1024);
    if (!proc_read_state(id, &process->last) || process->last.is_zombie)
        forget(process);
}

static void release(struct trial *trial)
{
    struct attached_process *processes = trial->target_state;
    for (uint32_t i = 0; i < trial->processes.count; i++) {
        look_at(trial->processes.items[i], &processes[i]);
        processes[i].first = processes[i].last;
    }
    if (trial->options->duration_ns == 0)
        note(trial->options->read.diagnostics, "attached; Ctrl-C ends the recording");
}

static void cancel(struct trial *trial)
{
    struct attached_process *processes = trial->target_state;
    for (uint32_t i = 0; i < trial->processes.count; i++)
        forget(&processes[i]);
    if (trial->target_descriptor >= 0)
        close(trial->target_descriptor);
}

static bool is_over(struct trial *trial)
{
    struct attached_process *processes = trial->target_state;
    struct execution *result = &trial->recording->last_run;
    struct epoll_event ended;
    bool has_news = epoll_wait(trial->target_descriptor, &ended, 1, 0) == 1, are_all_gone = true;
    for (uint32_t i = 0; i < trial->processes.count; i++) {
        if (!processes[i].has_ended)
            look_at(trial->processes.items[i], &processes[i]);
        if (has_news && ended.data.u32 == i)
            forget(&processes[i]);
        are_all_gone &= processes[i].has_ended;
    }
    relay_take(&trial->tools->relay, 0);
    uint64_t duration_ns = trial->options->duration_ns;
    result->metrics[PROCESS_TIME] = clock_ns(CLOCK_MONOTONIC) - trial->start_ns;
    result->was_ended_on_time = duration_ns != 0 && result->metrics[PROCESS_TIME] >= duration_ns;
    return are_all_gone || result->was_ended_on_time || trial->tools->relay.stop_signal != 0;
}

/* A child that is reaped now may have worked before the attach, so samples are not held to that. */
static enum status finish(struct trial *trial)
{
    const struct attached_process *processes = trial->target_state;
    uint64_t *metrics = trial->recording->last_run.metrics;
    struct cpu_use *use = &trial->recording->cpu_use;
    for (uint32_t i = 0; i < trial->processes.count; i++) {
        const struct process_state *first = &processes[i].first, *last = &processes[i].last;
        uint64_t kernel_ns = last->kernel_ns - first->kernel_ns;
        uint64_t own_ns = last->user_ns - first->user_ns + kernel_ns;
        use->kernel_ns += kernel_ns;
        use->total_ns += own_ns;
        metrics[PROCESS_CPU_TIME] += own_ns + last->children_ns - first->children_ns;
        metrics[PROCESS_PEAK_MEMORY] =
            MAX(metrics[PROCESS_PEAK_MEMORY], processes[i].peak_memory_bytes);
    }
    cancel(trial);
    return STATUS_OK;
}

const struct target attach_target = {check, hold, release, cancel, is_over, finish};
