/* Has the tracer follow a command, for the exit codes of a trace and, where there are no
 * tracepoints, for its system calls. */
#include "record/capture.h"
#include "record/tracer.h"

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    return options->wants_events && !is_attached(recording) &&
           (!options->wants_syscalls || options->uses_ptrace);
}

static enum status prepare(struct trial *trial)
{
    trial->plan.prepare = trial->options->wants_syscalls ? tracer_install_filter : NULL;
    return STATUS_OK;
}

static enum status start(struct trial *trial)
{
    const struct record_options *options = trial->options;
    struct tracer *tracer;
    TRY(ARENA_NEW(&trial->arena, tracer, 1));
    *tracer = (struct tracer){&trial->arena, trial->recording};
    int error = tracer_attach(tracer, trial->processes.items[0], options->wants_syscalls);
    int scope = error != 0 ? (int)proc_setting("kernel/yama/ptrace_scope", 0) : 0;
    if (error != 0 && options->wants_syscalls)
        return FAIL(STATUS_INPUT, "--syscalls needs ptrace, which is denied: %s; %s",
                    strerror(error),
                    scope > 1 ? "set kernel.yama.ptrace_scope to 1"
                              : "allow it in the seccomp profile, and run under no debugger");
    if (error != 0 && trial->recording->run_count == 0)
        note(options->read.diagnostics, "ptrace is denied (%s), so the trace has no exit codes",
             strerror(error));
    trial->tracer = error == 0 ? tracer : NULL;
    return STATUS_OK;
}

static enum status stop(struct trial *trial)
{
    if (trial->tracer)
        tracer_detach_all(trial->tracer);
    return STATUS_OK;
}

const struct capture ptrace_capture = {is_wanted, .prepare = prepare, .start = start, .stop = stop};
