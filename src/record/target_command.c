/* A command as a target: starts it, ends it on time, and accounts for what it leaves running. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/time.h"
#include "record/exit_clock.h"
#include "record/target.h"
#include "record/tracer.h"

enum {
    /* A busy tracee must not keep us from the captures and the signals. */
    STOPS_PER_TURN = 64,
    /* A helper that ends with the command, such as the far end of its pipe, is no survivor. */
    SURVIVOR_GRACE_MS = 150,
    KILL_AFTER_SECONDS = 5,
    SURVIVORS_NAMED_MAX = 5,
};

struct command_run {
    struct child child;
    struct exit_clock clock;
    struct rusage earlier;       /* of all the children that we had reaped before */
    uint64_t end_ns;             /* of the command itself; 0 while it runs */
    uint64_t terminated_ns;      /* when --duration ran out, else 0 */
    process_state_array members; /* what is left once the command has ended */
    bool has_told, was_killed;
    enum status status;
};

static enum status check(const struct record_options *options, struct recording *recording)
{
    (void)options;
    return program_find(&recording->arena, recording->working_directory,
                        recording->command.items[0], &recording->program_path);
}

static void choose_input(struct trial *trial)
{
    struct stat state;
    if (!trial->tools->is_repeated)
        return;
    if (fstat(STDIN_FILENO, &state) == 0 && S_ISREG(state.st_mode))
        lseek(STDIN_FILENO, trial->tools->input_offset, SEEK_SET);
    else
        trial->plan.streams[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static enum status hold(struct trial *trial)
{
    struct command_run *run;
    struct spawn_plan *plan = &trial->plan;
    TRY(ARENA_NEW(&trial->arena, run, 1));
    TRY(ARRAY_PUSH(&trial->arena, trial->processes, 0));
    trial->target_state = run;
    plan->path = trial->recording->program_path;
    plan->arguments = trial->recording->command;
    plan->working_directory = trial->recording->working_directory;
    plan->relay = &trial->tools->relay;
    plan->spawner = &trial->tools->family.spawner;
    choose_input(trial);
    getrusage(RUSAGE_CHILDREN, &run->earlier);
    TRY(spawn_hold(&trial->arena, plan, &run->child));
    trial->processes.items[0] = run->child.id;
    if (is_sampled(trial->options))
        exit_clock_start(&run->clock, run->child.id);
    return STATUS_OK;
}

static void release(struct trial *trial)
{
    spawn_release(&((struct command_run *)trial->target_state)->child);
}

static void cancel(struct trial *trial)
{
    struct command_run *run = trial->target_state;
    spawn_cancel(&run->child);
    exit_clock_stop(&run->clock);
}

static uint64_t cpu_ns(const struct rusage *usage)
{
    return timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime);
}

/* With --wait the metrics cover every process, and else the command and those that it waited for.
 */
static void note_end(struct trial *trial, pid_t id, int wait_status, const struct rusage *usage)
{
    struct command_run *run = trial->target_state;
    struct execution *result = &trial->recording->last_run;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), *metrics = result->metrics;
    uint64_t end_ns = id == run->child.id ? exit_clock_stop(&run->clock) : now_ns;
    if (id == run->child.id || trial->options->waits_for_all) {
        metrics[PROCESS_TIME] = MAX(metrics[PROCESS_TIME], end_ns - MIN(end_ns, trial->start_ns));
        result->end_ns = trial->start_ns + metrics[PROCESS_TIME];
        metrics[PROCESS_PEAK_MEMORY] =
            MAX(metrics[PROCESS_PEAK_MEMORY], (uint64_t)usage->ru_maxrss * 1024);
    }
    if (id != run->child.id)
        return;
    metrics[PROCESS_CPU_TIME] = cpu_ns(usage);
    result->wait_status = wait_status;
    run->end_ns = now_ns;
}

/* Whether a process has ended. */
static bool reap(struct trial *trial)
{
    bool has_ended = false;
    trial->is_busy = true;
    for (int i = 0, wait_status; i < STOPS_PER_TURN && trial->is_busy; i++) {
        struct rusage usage;
        pid_t id = wait4(-1, &wait_status, WNOHANG | __WALL, &usage);
        trial->is_busy = id > 0;
        if (id > 0 && !WIFSTOPPED(wait_status)) {
            note_end(trial, id, wait_status, &usage);
            has_ended = true;
        }
        if (id > 0 && trial->tracer)
            tracer_handle(trial->tracer, id, wait_status);
    }
    return has_ended;
}

static void list_members(struct trial *trial)
{
    struct command_run *run = trial->target_state;
    run->members.count = 0;
    if (run->status == STATUS_OK)
        run->status = family_list(&trial->tools->family, &trial->arena, &run->members);
}

static void signal_members(struct trial *trial, int number)
{
    list_members(trial);
    ARRAY_EACH (member, ((struct command_run *)trial->target_state)->members)
        kill(member->id, number);
}

/* The command is asked first, so that it can end its children in its own way. */
static void end_on_time(struct trial *trial, uint64_t now_ns)
{
    struct command_run *run = trial->target_state;
    uint64_t duration_ns = trial->options->duration_ns;
    if (duration_ns == 0 || now_ns - trial->start_ns < duration_ns)
        return;
    if (run->terminated_ns == 0) {
        run->terminated_ns = now_ns;
        if (run->end_ns == 0)
            kill(run->child.id, SIGTERM);
        else
            signal_members(trial, SIGTERM);
    } else if (now_ns - run->terminated_ns > KILL_AFTER_SECONDS * NANOSECONDS_PER_SECOND) {
        run->was_killed = true;
        signal_members(trial, SIGKILL);
    }
}

/* A process under the filter cannot make its calls without us, so it is followed to its end. */
static bool waits_for_members(struct trial *trial, uint64_t now_ns)
{
    struct command_run *run = trial->target_state;
    bool is_filtered = trial->tracer && trial->options->wants_syscalls;
    bool is_interrupted = trial->tools->relay.stop_signal != 0;
    if (is_filtered && is_interrupted)
        tracer_end_all(trial->tracer);
    if (now_ns - run->end_ns < SURVIVOR_GRACE_MS * 1000000ULL)
        return true;
    if (!is_filtered && (is_interrupted || !(trial->options->waits_for_all || run->terminated_ns)))
        return false;
    if (!run->has_told && !trial->options->waits_for_all && !run->terminated_ns)
        note(trial->options->read.diagnostics,
             "waiting for the processes that the program left running; Ctrl-C ends them");
    run->has_told = true;
    return true;
}

static bool is_over(struct trial *trial)
{
    struct command_run *run = trial->target_state;
    bool was_running = run->end_ns == 0;
    relay_take(&trial->tools->relay, was_running ? run->child.id : 0);
    bool has_news = reap(trial);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (run->end_ns != 0 && was_running && run->terminated_ns != 0)
        signal_members(trial, SIGTERM);
    else if (run->end_ns != 0 && has_news)
        list_members(trial);
    if (run->end_ns != 0 && (run->members.count == 0 || !waits_for_members(trial, now_ns)))
        return true;
    end_on_time(trial, now_ns);
    return false;
}

static void warn_of_survivors(const struct trial *trial)
{
    const struct execution *result = &trial->recording->last_run;
    char names[SURVIVORS_NAMED_MAX * 32 + 8] = "";
    uint32_t count = result->survivors.count;
    for (uint32_t i = 0; i < MIN(count, SURVIVORS_NAMED_MAX); i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s (%d)", i ? ", " : "",
                 result->survivors.items[i].name, result->survivors.items[i].id);
    warning(trial->options->read.diagnostics,
            "%s: %u %s still running when the command had ended: %s%s; what %s next is not "
            "recorded; give --wait to wait",
            trial->recording->directory, count, count == 1 ? "process was" : "processes were",
            names, count > SURVIVORS_NAMED_MAX ? ", ..." : "", count == 1 ? "it does" : "they do");
}

static enum status note_survivors(struct trial *trial, struct cpu_use *use)
{
    struct command_run *run = trial->target_state;
    struct recording *recording = trial->recording;
    if (run->members.count > 0)
        list_members(trial);
    TRY(run->status);
    ARRAY_EACH (member, run->members) {
        struct survivor survivor = {member->id};
        memcpy(survivor.name, member->name, sizeof survivor.name);
        use->total_ns += member->user_ns + member->kernel_ns + member->children_ns;
        use->kernel_ns += member->kernel_ns;
        if (!member->is_zombie)
            TRY(ARRAY_PUSH(&recording->arena, recording->last_run.survivors, survivor));
    }
    if (recording->last_run.survivors.count > 0 && !recording->has_told_of_survivors) {
        warn_of_survivors(trial);
        recording->has_told_of_survivors = trial->tools->has_survivors = true;
    }
    return family_disown(&trial->tools->family, run->members);
}

/* Whatever the program makes of SIGTERM is its way to stop; a crash is still a crash. */
static void excuse_termination(struct trial *trial)
{
    const struct command_run *run = trial->target_state;
    struct execution *result = &trial->recording->last_run;
    int number = WIFSIGNALED(result->wait_status) ? WTERMSIG(result->wait_status) : 0;
    result->was_ended_on_time = run->terminated_ns != 0;
    if (result->was_ended_on_time && run->end_ns >= run->terminated_ns &&
        (number == 0 || number == SIGTERM || (number == SIGKILL && run->was_killed)))
        result->wait_status = 0;
    if (run->was_killed)
        note(trial->options->read.diagnostics,
             "%s: the program was killed, as it still ran %d seconds after SIGTERM",
             trial->recording->directory, KILL_AFTER_SECONDS);
}

static enum status finish(struct trial *trial)
{
    struct command_run *run = trial->target_state;
    struct recording *recording = trial->recording;
    enum status status = spawn_finish(&run->child, recording->program_path);
    if (status != STATUS_OK) { /* it never became the program, so the status is not the program's */
        recording->last_run.wait_status = 0;
        return status;
    }
    excuse_termination(trial);
    struct rusage all;
    getrusage(RUSAGE_CHILDREN, &all);
    struct cpu_use use = {cpu_ns(&all) - cpu_ns(&run->earlier),
                          timeval_ns(all.ru_stime) - timeval_ns(run->earlier.ru_stime)};
    if (trial->options->waits_for_all)
        recording->last_run.metrics[PROCESS_CPU_TIME] = use.total_ns;
    TRY(note_survivors(trial, &use));
    if (!trial->is_warmup) {
        recording->cpu_use.total_ns += use.total_ns;
        recording->cpu_use.kernel_ns += use.kernel_ns;
    }
    return STATUS_OK;
}

const struct target command_target = {check, hold, release, cancel, is_over, finish};
