#include "compare/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"
#include "base/units.h"
#include "io/directory.h"
#include "io/file.h"
#include "io/output.h"

enum {
    LOOK_INTERVAL_MS = 1,
    IDLE_INTERVAL_MS = 250,
    GRACE_NS = 1000 * 1000 * 1000, /* between a signal to stop and SIGKILL */
    TAIL_BYTES = 600,
    TAIL_LINES = 10,
};

/* What came while the relay was closed. */
static volatile sig_atomic_t caught_signal;

static void catch_signal(int number)
{
    caught_signal = number;
}

enum status launcher_open(struct launcher *launcher)
{
    *launcher = (struct launcher){0};
    TRY(relay_open(&launcher->relay));
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        sigaction(stop_signals[i], NULL, &launcher->earlier_actions[i]);
        if (launcher->earlier_actions[i].sa_handler != SIG_IGN)
            sigaction(stop_signals[i],
                      &(struct sigaction){.sa_handler = catch_signal, .sa_flags = SA_RESTART},
                      NULL);
    }
    return STATUS_OK;
}

void launcher_pause(struct launcher *launcher)
{
    relay_close(&launcher->relay);
    caught_signal = launcher_stop_signal(launcher);
}

enum status launcher_resume(struct launcher *launcher)
{
    TRY(relay_open(&launcher->relay));
    return caught_signal ? STATUS_CLOSED : STATUS_OK;
}

int launcher_stop_signal(const struct launcher *launcher)
{
    return launcher->relay.stop_signal ? launcher->relay.stop_signal : caught_signal;
}

static void end_spawner(struct launcher *launcher)
{
    if (launcher->spawner.id != 0)
        spawn_cancel(&launcher->spawner);
    launcher->spawner = (struct child){0};
}

enum status launcher_renew_spawner(struct launcher *launcher)
{
    end_spawner(launcher);
    return spawner_open(&launcher->spawner);
}

void launcher_close(struct launcher *launcher)
{
    end_spawner(launcher);
    launcher_pause(launcher);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaction(stop_signals[i], &launcher->earlier_actions[i], NULL);
}

/* It counts in user space, from the next exec on, in children too. Returns a descriptor, or -1. */
static int open_counter(pid_t process)
{
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_HARDWARE,
                                    .config = PERF_COUNT_HW_INSTRUCTIONS,
                                    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                   PERF_FORMAT_TOTAL_TIME_RUNNING,
                                    .disabled = 1,
                                    .enable_on_exec = 1,
                                    .inherit = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &event, process, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool has_instruction_counter(void)
{
    int descriptor = open_counter(0);
    return descriptor >= 0 && close(descriptor) == 0;
}

static enum status read_counter(int descriptor, struct launch *launch)
{
    struct {
        uint64_t count, enabled_ns, running_ns;
    } reading;
    if (descriptor < 0 || read(descriptor, &reading, sizeof reading) != sizeof reading ||
        reading.count == 0 || reading.running_ns < reading.enabled_ns - reading.enabled_ns / 1000)
        return FAIL(STATUS_INPUT,
                    "%s: the instruction counter did not count all of its run; stop other users "
                    "of the counters, or on a hybrid processor pin profctl to one kind of core",
                    launch->path);
    launch->instructions = reading.count;
    return STATUS_OK;
}

struct running {
    struct launch *launch;
    struct child child;
    int counter;
    uint64_t start_ns;
    uint64_t earlier_delay_ns; /* while it was held */
    bool has_ended;
};

/* A process group of its own lets us stop all that it started. */
static int lead_group(void)
{
    return setpgid(0, 0) == 0 ? 0 : errno;
}

/* A file is opened anew, so that each program has its own place in it. */
static int open_input(const struct launch *launch)
{
    struct stat state;
    bool is_file =
        launch->is_measured && fstat(STDIN_FILENO, &state) == 0 && S_ISREG(state.st_mode);
    int descriptor = open(is_file ? "/proc/self/fd/0" : "/dev/null", O_RDONLY | O_CLOEXEC);
    if (is_file && descriptor >= 0)
        lseek(descriptor, lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET);
    return descriptor;
}

static enum status offer_directory(struct arena *arena, const char *path, text_array *environment)
{
    const char *entry;
    TRY(directory_remove(path));
    TRY(directory_make(path));
    TRY(arena_format(arena, &entry, "PROFCTL_RUN_DIR=%s", path));
    return ARRAY_PUSH(arena, *environment, entry);
}

static enum status hold(struct launcher *launcher, struct running *running)
{
    SCRATCH_ARENA(scratch);
    const struct launch *launch = running->launch;
    struct spawn_plan plan = {.path = launch->path,
                              .arguments = launch->arguments,
                              .working_directory = launch->working_directory,
                              .streams = {open_input(launch), -1, -1},
                              .relay = &launcher->relay,
                              .spawner = launch->is_measured && !launch->is_younger_than_spawner
                                             ? &launcher->spawner
                                             : NULL,
                              .prepare = lead_group};
    enum status status =
        plan.streams[0] >= 0
            ? STATUS_OK
            : FAIL(STATUS_INPUT, "<stdin>: cannot be opened again: %s", strerror(errno));
    for (size_t i = 0; i < 2; i++) {
        const char *path = launch->output_paths[i];
        plan.streams[1 + i] = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
        if (plan.streams[1 + i] < 0)
            status = FAIL(STATUS_LIMIT, "%s: cannot be written: %s", path, strerror(errno));
    }
    if (status == STATUS_OK && launch->results_directory)
        status = offer_directory(&scratch, launch->results_directory, &plan.environment);
    if (status == STATUS_OK)
        status = spawn_hold(&scratch, &plan, &running->child);
    for (size_t i = 0; i < COUNT_OF(plan.streams); i++)
        if (plan.streams[i] >= 0)
            close(plan.streams[i]);
    TRY(status);
    running->counter = launch->counts_instructions ? open_counter(running->child.id) : -1;
    return STATUS_OK;
}

/* The processor that the scheduler gave us is as free as any. */
static enum status share_processor(const struct running *pair)
{
    cpu_set_t one;
    int processor = sched_getcpu();
    CPU_ZERO(&one);
    CPU_SET((size_t)MAX(processor, 0), &one);
    for (size_t i = 0; i < 2; i++)
        if (sched_setaffinity(pair[i].child.id, sizeof one, &one) != 0)
            return FAIL(STATUS_LIMIT,
                        "cannot pin a program to a processor: %s; use --method interleaved",
                        strerror(errno));
    return STATUS_OK;
}

/* The scheduler's account is read before the process is reaped, while /proc still has it.
 * `late_ns` is how long we ourselves stood in line after it ended. */
static void reap(struct running *running, uint64_t late_ns)
{
    struct launch *launch = running->launch;
    siginfo_t end = {0};
    if (waitid(P_PID, (id_t)running->child.id, &end, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        end.si_pid == 0)
        return;
    uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC) - running->start_ns;
    struct schedule schedule = observe_schedule(running->child.id);
    wall_ns -= MIN(late_ns, wall_ns - MIN(wall_ns, schedule.running_ns));
    struct rusage usage;
    wait4(running->child.id, &launch->wait_status, 0, &usage);
    uint64_t cpu_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
    bool was_alone = schedule.running_ns >= cpu_ns - cpu_ns / 50 && schedule.running_ns > 0;
    launch->metrics[PROCESS_TIME] = wall_ns;
    launch->metrics[PROCESS_CPU_TIME] = cpu_ns;
    launch->metrics[PROCESS_PEAK_MEMORY] = (uint64_t)usage.ru_maxrss * 1024;
    launch->wait_count = (uint64_t)usage.ru_nvcsw;
    uint64_t delay_ns = schedule.delay_ns - running->earlier_delay_ns;
    launch->delay_ns = was_alone ? (int64_t)MIN(delay_ns, wall_ns - MIN(wall_ns, cpu_ns)) : -1;
    running->has_ended = true;
}

static void signal_all(const struct running *runnings, size_t count, int number)
{
    for (size_t i = 0; i < count; i++)
        if (kill(-runnings[i].child.id, number) != 0 && !runnings[i].has_ended)
            kill(runnings[i].child.id, number);
}

static void watch(struct launcher *launcher, struct running *runnings, size_t count,
                  uint64_t limit_ns)
{
    uint64_t deadline_ns = limit_ns ? runnings[0].start_ns + limit_ns : UINT64_MAX;
    bool is_stopping = false;
    while (!runnings[0].has_ended || !runnings[count - 1].has_ended) {
        uint64_t delay_ns = observe_schedule(getpid()).delay_ns;
        bool was_woken =
            poll(&(struct pollfd){launcher->relay.descriptor, POLLIN, 0}, 1,
                 runnings[0].launch->conduct ? LOOK_INTERVAL_MS : IDLE_INTERVAL_MS) > 0;
        delay_ns = observe_schedule(getpid()).delay_ns - delay_ns;
        relay_take(&launcher->relay, 0);
        for (size_t i = 0; i < count; i++) {
            if (!runnings[i].has_ended)
                reap(&runnings[i], was_woken && count == 1 ? delay_ns : 0);
            if (!runnings[i].has_ended && runnings[i].launch->conduct)
                observe(runnings[i].child.id, runnings[i].launch->conduct);
        }
        if (launcher->relay.stop_signal != 0 && !is_stopping) {
            is_stopping = true;
            deadline_ns = clock_ns(CLOCK_MONOTONIC) + GRACE_NS;
            signal_all(runnings, count, launcher->relay.stop_signal);
        }
        if (clock_ns(CLOCK_MONOTONIC) <= deadline_ns)
            continue;
        for (size_t i = 0; i < count; i++)
            if (!runnings[i].has_ended)
                runnings[i].launch->exceeded_limit_ns = limit_ns;
        signal_all(runnings, count, SIGKILL);
    }
    if (is_stopping)
        signal_all(runnings, count, SIGKILL);
}

enum status launch_all(struct launcher *launcher, struct launch *const *launches, size_t count,
                       uint64_t limit_ns)
{
    struct running runnings[2] = {{.launch = launches[0]}, {.launch = launches[count - 1]}};
    relay_take(&launcher->relay, 0);
    enum status status = launcher_stop_signal(launcher) ? STATUS_CLOSED : STATUS_OK;
    size_t held = 0;
    while (status == STATUS_OK && held < count &&
           (status = hold(launcher, &runnings[held])) == STATUS_OK)
        held++;
    if (status == STATUS_OK && count == 2)
        status = share_processor(runnings);
    if (status != STATUS_OK) {
        /* The later child holds a copy of the earlier's channel. */
        while (held > 0)
            spawn_cancel(&runnings[--held].child);
        return status;
    }
    /* So that all start from rest, and have waited equally often. */
    for (size_t i = 0; i < count && launches[i]->is_measured; i++)
        await_sleep(runnings[i].child.id);
    for (size_t i = 0; i < count; i++) {
        launches[i]->exceeded_limit_ns = 0;
        runnings[i].earlier_delay_ns = observe_schedule(runnings[i].child.id).delay_ns;
        runnings[i].start_ns = clock_ns(CLOCK_MONOTONIC);
        spawn_release(&runnings[i].child);
    }
    watch(launcher, runnings, count, limit_ns);
    for (size_t i = 0; i < count; i++) {
        enum status finish = spawn_finish(&runnings[i].child, launches[i]->path);
        if (finish == STATUS_OK && launches[i]->counts_instructions &&
            launches[i]->wait_status == 0)
            finish = read_counter(runnings[i].counter, launches[i]);
        if (runnings[i].counter >= 0)
            close(runnings[i].counter);
        status = status == STATUS_OK ? finish : status;
    }
    return launcher_stop_signal(launcher) ? STATUS_CLOSED : status;
}

/* Adds the last lines of a file, indented. */
static void put_tail(struct output *text, const char *path)
{
    char buffer[TAIL_BYTES];
    size_t length = 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    off_t size_bytes = lseek(descriptor, 0, SEEK_END);
    if (file_read_at(descriptor, path, (uint64_t)MAX(size_bytes - TAIL_BYTES, 0), buffer,
                     sizeof buffer, &length) != STATUS_OK)
        length = 0;
    close(descriptor);
    struct slice all = slice_trim((struct slice){buffer, length}), before = all, line;
    for (int i = 0; i < TAIL_LINES && before.length > 0; i++)
        before.length = slice_cut_last(before, '\n', &before, &line) ? before.length : 0;
    for (all = slice_skip(all, before.length + (before.length > 0));
         slice_take_until(&all, '\n', &line);) {
        output_text(text, "\n  ");
        output_printable(text, line);
    }
}

enum status launch_require_success(const struct launch *launch, const char *what)
{
    if (launch->wait_status == 0)
        return STATUS_OK;
    SCRATCH_ARENA(scratch);
    struct output tail;
    struct slice text;
    output_init_memory(&tail, &scratch);
    put_tail(&tail, launch->output_paths[0]);
    if (strcmp(launch->output_paths[0], launch->output_paths[1]) != 0)
        put_tail(&tail, launch->output_paths[1]);
    TRY(output_contents(&tail, &text));
    /* The end says the most, and a message has only so much room. */
    text = slice_skip(text, text.length - MIN(text.length, MESSAGE_BYTES * 3 / 4));
    const char *end;
    if (launch->exceeded_limit_ns == 0)
        TRY(arena_format(&scratch, &end, "%s", spawn_describe_end(launch->wait_status).text));
    else
        TRY(arena_format(&scratch, &end,
                         "was killed as hung after %s (a longer --max-time waits longer)",
                         format_quantity((double)launch->exceeded_limit_ns, SLICE("ns")).text));
    return FAIL(STATUS_INPUT, "%s %s%s%.*s", what, end,
                text.length > 0 ? "; its last output:" : ", and printed nothing",
                SLICE_FORMAT(text));
}
