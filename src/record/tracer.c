#include "record/tracer.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"
#include "model/calls.h"
#include "record/capture.h"
#include "record/preload/ledger.h"
#include "record/registers.h"
#include "record/sampler.h"
#include "record/spawn.h"

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

enum {
    DETACH_PATIENCE_MS = 1000,
    SYSCALL_STOP = SIGTRAP | 0x80,
};

/* A value of `threads`. Process ids have at most 22 bits. */
union tracee {
    uint64_t word;
    struct {
        uint32_t name;
        uint32_t process_id : 24;
        uint32_t call : 8; /* the one it is in, or CALL_COUNT */
    };
};

int tracer_install_filter(void)
{
    struct sock_filter code[4 + 2 * CALL_COUNT + 1] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    };
    struct sock_filter *at = code + 4;
    for (enum traced_call call = 0; call < CALL_COUNT; call++) {
        *at++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
                                             traced_call_number(call, HOST_IS_X86_64), 0, 1);
        *at++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE);
    }
    *at = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog program = {COUNT_OF(code), code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        return errno;
    return 0;
}

static void keep_failure(struct tracer *tracer, enum status status)
{
    capture_note_status(tracer->recording, &events_capture, status);
}

static union tracee describe_thread(struct tracer *tracer, pid_t id)
{
    char text[512];
    struct slice status = proc_read(id, "status", text, sizeof text);
    uint64_t process_id = (uint64_t)id;
    slice_to_decimal(proc_status_field(status, "Tgid:"), &process_id);
    union tracee thread = {.process_id = process_id & 0xffffff, .call = CALL_COUNT};
    keep_failure(tracer, profile_intern(&tracer->recording->cpu, proc_status_field(status, "Name:"),
                                        &thread.name));
    return thread;
}

static void store(struct tracer *tracer, pid_t id, union tracee thread)
{
    keep_failure(tracer, map_put(tracer->arena, &tracer->threads, (uint64_t)id, thread.word));
}

int tracer_attach(struct tracer *tracer, pid_t child, bool is_filtered)
{
    long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                   PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD;
    if (is_filtered)
        options |= PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL;
    if (ptrace(PTRACE_SEIZE, child, 0, options) != 0)
        return errno;
    store(tracer, child, describe_thread(tracer, child));
    return 0;
}

static struct event new_event(uint8_t type, pid_t id, union tracee thread)
{
    return (struct event){.ts_ns = clock_ns(CLOCK_MONOTONIC),
                          .type = type,
                          .cpu = EVENT_CPU_UNKNOWN,
                          .pid = (uint32_t)id,
                          .tgid = thread.process_id,
                          .process_name = thread.name};
}

static void emit(struct tracer *tracer, const struct event *event)
{
    keep_failure(tracer, recording_put_event(tracer->recording, event));
}

static void enter_call(struct tracer *tracer, pid_t id, union tracee *thread)
{
    struct __ptrace_syscall_info call = {0};
    if (ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof call, &call) <= 0)
        return;
    enum traced_call which = traced_call_find(call.seccomp.nr, HOST_IS_X86_64);
    thread->call = call.seccomp.args[4] >> 32 == OWN_CALL_MARK ? CALL_COUNT : (uint8_t)which;
    if (thread->call == CALL_COUNT)
        return;
    struct event event = new_event(EVENT_SYSCALL_ENTER(which), id, *thread);
    struct recording *recording = tracer->recording;
    event_set_arguments(&event, which, call.seccomp.args);
    if (recording->sampler && !capture_has_failed(recording, &sampler_capture))
        capture_note_status(recording, &sampler_capture,
                            sampler_put_stopped(recording->sampler, event));
    else
        emit(tracer, &event);
}

static void leave_call(struct tracer *tracer, pid_t id, union tracee *thread)
{
    struct __ptrace_syscall_info call = {0};
    struct event event = new_event(EVENT_SYSCALL_EXIT(thread->call), id, *thread);
    if (thread->call < CALL_COUNT && ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof call, &call) > 0 &&
        call.op == PTRACE_SYSCALL_INFO_EXIT) {
        EVENT_SET(&event, ret, call.exit.rval);
        emit(tracer, &event);
    }
    thread->call = CALL_COUNT;
}

static pid_t event_message(pid_t id)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, id, 0, &message);
    return (pid_t)message;
}

static bool is_fork(int wait_status)
{
    int cause = wait_status >> 16;
    return cause == PTRACE_EVENT_FORK || cause == PTRACE_EVENT_VFORK || cause == PTRACE_EVENT_CLONE;
}

/* The child may not have stopped yet, or may have come and gone. */
static pid_t adopt_child(struct tracer *tracer, pid_t parent)
{
    pid_t child = event_message(parent);
    if (child > 0 && !map_get(&tracer->threads, (uint64_t)child, &(uint64_t){0}) &&
        waitid(P_PID, (id_t)child, &(siginfo_t){0},
               WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0)
        store(tracer, child, describe_thread(tracer, child));
    return child;
}

static void note_fork(struct tracer *tracer, pid_t id, union tracee thread)
{
    pid_t child = adopt_child(tracer, id);
    struct event event = new_event(EVENT_PROCESS_FORK, id, thread);
    EVENT_SET(&event, parent_pid, (uint32_t)id);
    EVENT_SET(&event, child_pid, (uint32_t)child);
    if (!tracer->recording->sampler) /* which has the forks too, in order with its samples */
        emit(tracer, &event);
}

/* A signal that the thread was about to get, or 0. */
static long pending_signal(int wait_status)
{
    return wait_status >> 16 == 0 && WSTOPSIG(wait_status) != SYSCALL_STOP ? WSTOPSIG(wait_status)
                                                                           : 0;
}

void tracer_handle(struct tracer *tracer, pid_t id, int wait_status)
{
    union tracee thread;
    if (!map_get(&tracer->threads, (uint64_t)id, &thread.word))
        thread = describe_thread(tracer, id);
    if (!WIFSTOPPED(wait_status)) {
        struct event event = new_event(EVENT_PROCESS_EXIT, id, thread);
        EVENT_SET(&event, exit_code, spawn_exit_code(wait_status));
        emit(tracer, &event);
        map_remove(&tracer->threads, (uint64_t)id, &thread.word);
        return;
    }
    int cause = wait_status >> 16;
    if (cause == PTRACE_EVENT_SECCOMP)
        enter_call(tracer, id, &thread);
    else if (WSTOPSIG(wait_status) == SYSCALL_STOP)
        leave_call(tracer, id, &thread);
    else if (is_fork(wait_status))
        note_fork(tracer, id, thread);
    else if (cause == PTRACE_EVENT_EXEC || cause == PTRACE_EVENT_EXIT)
        thread = describe_thread(tracer, id);
    /* A thread that calls exec takes over its leader's id. */
    if (cause == PTRACE_EVENT_EXEC)
        map_remove(&tracer->threads, (uint64_t)event_message(id), &(uint64_t){0});
    store(tracer, id, thread);
    if (cause == PTRACE_EVENT_STOP && WSTOPSIG(wait_status) != SIGTRAP)
        ptrace(PTRACE_LISTEN, id, 0, 0); /* stopped by job control, and so it stays */
    else
        ptrace(thread.call < CALL_COUNT ? PTRACE_SYSCALL : PTRACE_CONT, id, 0,
               pending_signal(wait_status));
}

static void for_each_thread(const struct tracer *tracer, void (*act)(pid_t))
{
    for (size_t i = 0; i < tracer->threads.capacity; i++)
        if (tracer->threads.entries[i].key != 0)
            act((pid_t)tracer->threads.entries[i].key);
}

static void end_thread(pid_t id)
{
    kill(id, SIGKILL);
}

void tracer_end_all(const struct tracer *tracer)
{
    for_each_thread(tracer, end_thread);
}

static void interrupt_thread(pid_t id)
{
    ptrace(PTRACE_INTERRUPT, id, 0, 0);
}

/* Only a stopped thread can be let go. One that does not stop, such as a leader that has ended
 * before its threads, is let go when profctl ends. */
void tracer_detach_all(struct tracer *tracer)
{
    for_each_thread(tracer, interrupt_thread);
    for (int idle_ms = 0, wait_status; tracer->threads.count > 0 && idle_ms < DETACH_PATIENCE_MS;) {
        pid_t id = waitpid(-1, &wait_status, WNOHANG | __WALL);
        if (id <= 0) {
            usleep(1000);
            idle_ms++;
            continue;
        }
        if (is_fork(wait_status))
            adopt_child(tracer, id);
        if (WIFSTOPPED(wait_status))
            ptrace(PTRACE_DETACH, id, 0, pending_signal(wait_status));
        map_remove(&tracer->threads, (uint64_t)id, &(uint64_t){0});
    }
}
