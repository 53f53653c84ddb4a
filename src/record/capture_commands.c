#include "base/sort.h"
#include "base/time.h"
#include "read/perf/records.h"
#include "record/capture.h"
#include "record/commands.h"
#include "record/sampler.h"

enum {
    COMMAND_MAX_BYTES = 512,
    /* The kernel reports an exec a little before the arguments are in place. */
    RETRY_NS = 200000,
    PATIENCE_MS = 100,
};

/* From this time on, a process runs `text`, or else what its parent did. */
struct command_change {
    uint64_t time_ns;
    pid_t process_id, parent_id;
    struct slice text;
    bool is_unread;
    uint32_t earlier; /* the process's change before, plus one */
};

struct commands {
    struct arena arena; /* the lookout's */
    ARRAY(struct command_change) changes;
    uint32_t first_unread;
    struct map latest_by_process; /* a position plus one */
    pid_t starting;               /* the command's process, until its first exec */
    struct slice given;           /* that command */
};

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)recording;
    return options->wants_cpu || options->wants_wall;
}

/* Words are joined by spaces, as ps shows them. False when there are none. */
static bool read_command(struct commands *commands, pid_t id, struct slice *text)
{
    char buffer[COMMAND_MAX_BYTES];
    struct slice line = proc_read(id, "cmdline", buffer, sizeof buffer);
    for (size_t i = 0; i < line.length; i++)
        if (buffer[i] == '\0')
            buffer[i] = ' ';
    line = slice_trim(line);
    return line.length > 0 && arena_copy(&commands->arena, line, text) == STATUS_OK;
}

static enum status note_exec(struct commands *commands, struct command_change change,
                             struct slice name)
{
    for (uint32_t i = commands->first_unread; i < commands->changes.count; i++) {
        struct command_change *other = &commands->changes.items[i];
        if (other->process_id == change.process_id && other->time_ns < change.time_ns)
            other->is_unread = false; /* /proc now shows the next program */
    }
    change.is_unread = change.process_id != commands->starting;
    change.text = commands->given;
    TRY(change.is_unread ? arena_copy(&commands->arena, name, &change.text) : STATUS_OK);
    commands->starting = change.is_unread ? commands->starting : 0;
    return ARRAY_PUSH(&commands->arena, commands->changes, change);
}

/* Out of memory, a process goes without the label. */
static void see(void *context, enum stream stream, struct slice record)
{
    enum {
        TRAILER_TIME_FROM_END = 24
    };
    struct commands *commands = context;
    if (stream != STREAM_TASKS)
        return;
    struct perf_event_header header = record_header(record);
    struct task_change task = record_task_change(record);
    struct command_change change = {.process_id = (pid_t)task.pid};
    memcpy(&change.time_ns, record.data + record.length - TRAILER_TIME_FROM_END, 8);
    if (header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        note_exec(commands, change, padded_text(slice_skip(record, RECORD_HEADER_BYTES + 8)));
    } else if (header.type == PERF_RECORD_FORK && task.pid != task.parent_pid) {
        change.parent_id = (pid_t)task.parent_pid;
        (void)ARRAY_PUSH(&commands->arena, commands->changes, change);
    }
}

static uint64_t look(void *context, struct backlog *backlog, uint64_t now_ns)
{
    (void)backlog;
    struct commands *commands = context;
    for (uint32_t i = commands->first_unread; i < commands->changes.count; i++) {
        struct command_change *change = &commands->changes.items[i];
        struct process_state state;
        change->is_unread = change->is_unread &&
                            !read_command(commands, change->process_id, &change->text) &&
                            now_ns < change->time_ns + PATIENCE_MS * 1000000ULL &&
                            proc_read_state(change->process_id, &state) && !state.is_zombie;
        commands->first_unread += i == commands->first_unread && !change->is_unread;
    }
    return commands->first_unread < commands->changes.count ? now_ns + RETRY_NS : UINT64_MAX;
}

static enum status open_commands(const struct record_options *options, struct recording *recording)
{
    (void)options;
    TRY(ARENA_NEW(&recording->arena, recording->commands, 1));
    struct commands *commands = recording->commands;
    const char *text = "";
    for (uint32_t i = 0; i < recording->command.count && strlen(text) < COMMAND_MAX_BYTES; i++)
        TRY(arena_format(&recording->arena, &text, "%s%s%s", text, i ? " " : "",
                         recording->command.items[i]));
    commands->given = slice_head(slice_of(text), COMMAND_MAX_BYTES);
    return recording->sampler
               ? sampler_add_lookout(recording->sampler, (struct lookout){commands, see, look})
               : STATUS_OK;
}

/* The timer hears of no fork or exec, so it labels the command's own process alone. */
static enum status start(struct trial *trial)
{
    struct commands *commands = trial->recording->commands;
    ARRAY_EACH (id, trial->processes) {
        struct command_change change = {0, *id, .text = commands->given};
        if (is_attached(trial->recording))
            read_command(commands, *id, &change.text);
        else
            commands->starting = *id, change.time_ns = clock_ns(CLOCK_MONOTONIC);
        TRY(ARRAY_PUSH(&commands->arena, commands->changes, change));
    }
    return STATUS_OK;
}

static enum status save(const struct record_options *options, struct recording *recording)
{
    (void)options;
    struct commands *commands = recording->commands;
    TRY(ARRAY_SORT_BY_KEY(&commands->arena, commands->changes));
    for (uint32_t i = 0; i < commands->changes.count; i++) {
        struct command_change *change = &commands->changes.items[i];
        uint64_t earlier = 0, parent = 0;
        if (map_get(&commands->latest_by_process, (uint64_t)change->parent_id, &parent))
            change->text = commands->changes.items[parent - 1].text;
        map_get(&commands->latest_by_process, (uint64_t)change->process_id, &earlier);
        change->earlier = (uint32_t)earlier;
        TRY(map_put(&commands->arena, &commands->latest_by_process, (uint64_t)change->process_id,
                    i + 1));
    }
    return STATUS_OK;
}

static struct slice command_at(const struct commands *commands, uint64_t process_id,
                               uint64_t time_ns)
{
    uint64_t latest;
    if (!map_get(&commands->latest_by_process, process_id, &latest))
        return SLICE("");
    const struct command_change *change = &commands->changes.items[latest - 1];
    while (change->earlier != 0 && change->time_ns > time_ns)
        change = &commands->changes.items[change->earlier - 1];
    return change->text;
}

enum status commands_label(const struct recording *recording, struct profile *profile)
{
    uint32_t key;
    TRY(profile_intern(profile, SLICE(LABEL_PROCESS_ID), &key));
    ARRAY_EACH (sample, profile->samples) {
        const struct label *process = &profile->labels.items[sample->labels];
        while (process->key != key && process->next != 0)
            process = &profile->labels.items[process->next];
        struct slice text = command_at(recording->commands, (uint64_t)process->number,
                                       recording->start_ns + (uint64_t)sample->time_ns);
        struct label label = {0};
        if (process->key != key || text.length == 0)
            continue;
        TRY(profile_intern(profile, text, &label.text));
        TRY(profile_push_label(profile, "command", label, &sample->labels));
    }
    return STATUS_OK;
}

static void close_commands(struct recording *recording)
{
    if (recording->commands)
        arena_deinit(&recording->commands->arena);
}

const struct capture commands_capture = {is_wanted, .open = open_commands, .start = start,
                                         .save = save, .close = close_commands};
