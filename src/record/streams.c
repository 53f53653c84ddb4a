#include "record/streams.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/time.h"
#include "io/file.h"
#include "model/calls.h"
#include "read/perf/session.h"
#include "record/proc.h"
#include "record/registers.h"
#include "record/rings.h"
#include "record/tracefs.h"

enum {
    /* These come a thousand times as fast as samples, and each takes this much of a ring. */
    FAULT_STACK_BYTES = 8192,
    CALL_STACK_BYTES = 16384,
    FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, since Linux 6.0 */
    PLAIN_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
    STACK_FIELDS = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
};

/* Unprivileged, the kernel must be left out of the call chain as well as of the counting. */
static struct perf_event_attr software_event(uint64_t config, bool sees_kernel)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = config,
        .sample_period = 1,
        .sample_type =
            PLAIN_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN | STACK_FIELDS,
        .sample_regs_user = perf_session_register_mask(),
        .sample_stack_user = FAULT_STACK_BYTES,
        .disabled = 1,
        .inherit = 1,
        .exclude_hv = 1,
        .exclude_kernel = !sees_kernel,
        .exclude_callchain_kernel = !sees_kernel,
        .exclude_callchain_user = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC, /* as for the events that we time ourselves */
    };
}

struct perf_event_attr stream_ring_owner(void)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_DUMMY, false);
    attr.inherit = 0;
    return attr;
}

int streams_probe(pid_t process)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_CPU_CLOCK, false);
    return rings_try(&attr, process);
}

static bool may_see_kernel(void)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_CPU_CLOCK, true);
    return rings_try(&attr, 0) == 0;
}

/* Raw samples of tracepoints need a lower kernel.perf_event_paranoid than the kernel's frames do.
 */
static bool may_open_tracepoints(void)
{
    SCRATCH_ARENA(scratch);
    struct tracepoint *tracepoint;
    if (tracefs_find(&scratch, "raw_syscalls", "sys_enter", &tracepoint) != STATUS_OK ||
        !tracepoint)
        return false;
    struct perf_event_attr attr = software_event(tracepoint->id, true);
    attr.type = PERF_TYPE_TRACEPOINT;
    attr.sample_type |= PERF_SAMPLE_RAW;
    return rings_try(&attr, 0) == 0;
}

static enum status refuse_without_events(const char *flag, int error)
{
    int level = (int)proc_setting("kernel/perf_event_paranoid", 2);
    if (level > 2 && (error == EACCES || error == EPERM))
        return FAIL(STATUS_INPUT,
                    "%s needs perf_event_open, and kernel.perf_event_paranoid is %d; set it to 2, "
                    "or record with CAP_PERFMON",
                    flag, level);
    return FAIL(STATUS_INPUT,
                "%s needs perf_event_open, which is denied: %s; allow it in the container's "
                "seccomp profile, as --cap-add PERFMON does for Docker",
                flag, strerror(error));
}

enum status streams_settle(struct record_options *options, bool is_attach)
{
    struct diagnostics *diagnostics = options->read.diagnostics;
    if (!is_sampled(options))
        return STATUS_OK;
    int error = options->uses_timer ? 0 : streams_probe(0);
    if (error != 0 && (is_attach || options->wants_wall))
        return refuse_without_events(is_attach ? "--pid" : "--wall", error);
    if (error != 0)
        note(diagnostics,
             "perf_event_open is not available (%s), so the CPU is sampled with a timer instead",
             strerror(error));
    options->uses_timer |= error != 0;
    if (options->uses_timer && options->wants_events)
        warning(diagnostics, "without perf_event_open the trace has no context switches and no "
                             "page faults");
    if (options->wants_events && !options->uses_ptrace)
        options->uses_ptrace = options->uses_timer || !may_open_tracepoints();
    if (is_attach && options->wants_syscalls && options->uses_ptrace)
        return FAIL(STATUS_INPUT,
                    "--syscalls with --pid needs tracepoints, which this user may not open; attach "
                    "as root, or set kernel.perf_event_paranoid to -1 and make /sys/kernel/tracing "
                    "readable");
    return STATUS_OK;
}

/* A processor with two kinds of core has a counter for each, and one would miss the other's. */
static void choose_cpu_event(struct perf_event_attr *attr, uint64_t frequency_hz)
{
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    attr->sample_period = NANOSECONDS_PER_SECOND / frequency_hz;
    struct perf_event_attr cycles = *attr;
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    cycles.freq = 1;
    cycles.sample_freq = frequency_hz;
    cycles.sample_type |= PERF_SAMPLE_PERIOD;
    if (file_exists("/sys/bus/event_source/devices/cpu") && rings_try(&cycles, 0) == 0)
        *attr = cycles;
}

/* Leaves the stream as it is where the kernel lacks the tracepoint. */
static enum status use_tracepoint(struct arena *arena, struct stream_plan *stream,
                                  const char *system, const char *name, enum ring_kind ring,
                                  uint64_t fields)
{
    TRY(tracefs_find(arena, system, name, &stream->tracepoint));
    if (!stream->tracepoint)
        return STATUS_OK;
    stream->ring = ring;
    stream->attr.type = PERF_TYPE_TRACEPOINT;
    stream->attr.config = stream->tracepoint->id;
    stream->attr.sample_type = fields;
    return STATUS_OK;
}

/* The calls that end a thread or a process tell its exit code. */
static enum status choose_calls(struct arena *arena, struct stream_plan *streams)
{
    const char *filter = "";
    for (enum traced_call call = 0; call < CALL_COUNT; call++)
        TRY(arena_format(arena, &filter, "%s%sid==%u", filter, call ? "||" : "",
                         traced_call_number(call, HOST_IS_X86_64)));
    streams[STREAM_CALL_EXITS].filter = streams[STREAM_CALL_STACKS].filter = filter;
    TRY(arena_format(arena, &streams[STREAM_CALL_ENTRIES].filter, "%s||id==%d||id==%d", filter,
                     SYS_exit, SYS_exit_group));
    /* One register is asked for, as its width tells a 32-bit program, whose calls differ. */
    streams[STREAM_CALL_ENTRIES].attr.sample_regs_user = 1;
    TRY(use_tracepoint(arena, &streams[STREAM_CALL_ENTRIES], "raw_syscalls", "sys_enter",
                       RING_FACTS, PLAIN_FIELDS | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER));
    TRY(use_tracepoint(arena, &streams[STREAM_CALL_EXITS], "raw_syscalls", "sys_exit", RING_FACTS,
                       PLAIN_FIELDS | PERF_SAMPLE_RAW));
    return use_tracepoint(arena, &streams[STREAM_CALL_STACKS], "raw_syscalls", "sys_enter",
                          RING_CALL_STACKS, PLAIN_FIELDS | STACK_FIELDS);
}

static enum status choose_tracepoints(struct arena *arena, struct stream_plan *streams)
{
    uint64_t fault_fields = streams[STREAM_FAULTS].attr.sample_type | PERF_SAMPLE_RAW;
    /* The kernel's frames of a user's fault are those of the tracepoint, and say nothing. */
    TRY(use_tracepoint(arena, &streams[STREAM_FAULTS], "exceptions", "page_fault_user", RING_FAULTS,
                       fault_fields & ~(uint64_t)(PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN)));
    TRY(use_tracepoint(arena, &streams[STREAM_KERNEL_FAULTS], "exceptions", "page_fault_kernel",
                       RING_FAULTS, fault_fields));
    TRY(use_tracepoint(arena, &streams[STREAM_IO_SUBMISSIONS], "io_uring", "io_uring_submit_req",
                       RING_FACTS, PLAIN_FIELDS | PERF_SAMPLE_RAW));
    if (!streams[STREAM_IO_SUBMISSIONS].tracepoint) /* its name before Linux 6.4 */
        TRY(use_tracepoint(arena, &streams[STREAM_IO_SUBMISSIONS], "io_uring",
                           "io_uring_submit_sqe", RING_FACTS, PLAIN_FIELDS | PERF_SAMPLE_RAW));
    return use_tracepoint(arena, &streams[STREAM_IO_COMPLETIONS], "io_uring", "io_uring_complete",
                          RING_FACTS, PLAIN_FIELDS | PERF_SAMPLE_RAW);
}

static enum status choose_events(struct arena *arena, const struct record_options *options,
                                 struct stream_plan *streams)
{
    if (!options->is_stack_size_chosen) {
        streams[STREAM_FAULTS].attr.sample_stack_user = FAULT_STACK_BYTES;
        streams[STREAM_KERNEL_FAULTS].attr.sample_stack_user = FAULT_STACK_BYTES;
        streams[STREAM_CALL_STACKS].attr.sample_stack_user = CALL_STACK_BYTES;
    }
    streams[STREAM_FAULTS].ring = RING_FAULTS;
    streams[STREAM_FAULTS].attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    streams[STREAM_SWITCH_STACKS].attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    if (!streams[STREAM_CPU].attr.exclude_kernel)
        streams[STREAM_SWITCH_STACKS].ring = RING_SWITCH_STACKS;
    if (options->uses_ptrace)
        return STATUS_OK;
    TRY(choose_tracepoints(arena, streams));
    return options->wants_syscalls ? choose_calls(arena, streams) : STATUS_OK;
}

enum status streams_choose(struct arena *arena, const struct record_options *options,
                           bool is_attach, struct stream_plan streams[STREAM_COUNT])
{
    struct perf_event_attr like = software_event(PERF_COUNT_SW_DUMMY, may_see_kernel());
    like.read_format = FORMAT_LOST;
    if (rings_try(&like, 0) != 0)
        like.read_format = 0;
    like.enable_on_exec = !is_attach;
    like.sample_stack_user = options->stack_bytes;
    for (enum stream i = 0; i < STREAM_COUNT; i++)
        streams[i] = (struct stream_plan){like};
    streams[STREAM_CPU].ring = RING_CPU;
    choose_cpu_event(&streams[STREAM_CPU].attr, options->frequency_hz);
    streams[STREAM_HANDOVERS].ring = RING_CPU;
    streams[STREAM_HANDOVERS].attr.context_switch = 1;
    streams[STREAM_HANDOVERS].attr.enable_on_exec = 0;
    struct perf_event_attr *tasks = &streams[STREAM_TASKS].attr;
    streams[STREAM_TASKS].ring = RING_TASKS;
    tasks->mmap = tasks->mmap2 = tasks->comm = tasks->comm_exec = tasks->task = 1;
    streams[STREAM_WAITS].attr.sample_regs_user = REGISTERS_OF_A_WAIT;
    if (options->wants_events || options->wants_wall) {
        streams[STREAM_SWITCHES].ring = RING_FACTS;
        streams[STREAM_SWITCHES].attr.context_switch = 1;
    }
    return options->wants_events ? choose_events(arena, options, streams) : STATUS_OK;
}
