/* Node.js writes a line to its perf map for each piece of code that it makes. It frees code and
 * uses the addresses again, so the map is read as it grows, which gives each line a time. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/time.h"
#include "record/proc.h"
#include "record/runtime/runtime.h"

enum {
    TICKS_PER_SWEEP = 16,
    LINE_BYTES_MAX = 16384,
};

struct node {
    const char *map_path;
    uint64_t read_bytes, read_ns, tick_count;
    bool owns_map, owns_logs;
    char first_directory[PATH_MAX], last_directory[PATH_MAX];
};

static void read_link(const struct instance *instance, const char *name, char target[PATH_MAX])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", instance->pid, name);
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    if (length > 0)
        target[length] = '\0';
}

/* With a perf map, V8 also starts a log for each thread in the working directory, and NODE_OPTIONS
 * may not hold the flag that would send it elsewhere. */
static bool is_log(const struct instance *instance, struct slice name)
{
    char ending[32];
    snprintf(ending, sizeof ending, "-%d-v8.log", instance->own_pid);
    return slice_starts_with(name, "isolate-0x") && slice_ends_with(name, ending);
}

static void remove_logs_in(const struct instance *instance, const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (struct dirent *entry; (entry = readdir(directory));)
        if (is_log(instance, slice_of(entry->d_name)))
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

/* The logs go while the program runs, so that it does not find them among its own files. */
static void sweep(const struct instance *instance, struct node *node)
{
    char now[PATH_MAX] = "";
    remove_logs_in(instance, node->last_directory);
    read_link(instance, "cwd", now);
    if (now[0] != '\0')
        memcpy(node->last_directory, now, sizeof now);
}

/* Whether the user wants V8's log. Its flags come before the script, which may have a --log-level.
 */
static enum status find_log_flag(const struct instance *instance, bool *is_found)
{
    SCRATCH_ARENA(scratch);
    struct slice words, word;
    TRY(proc_load(&scratch, instance->pid, "cmdline", &words));
    slice_take_until(&words, '\0', &word);
    for (*is_found = false; slice_take_until(&words, '\0', &word) && !slice_ends_with(word, "js");)
        *is_found |= slice_is(word, "--prof") || slice_starts_with(word, "--log");
    return STATUS_OK;
}

static enum status start(struct instance *instance)
{
    struct node *node;
    bool asks_for_map, asks_for_log;
    TRY(ARENA_NEW(&instance->arena, node, 1));
    TRY(jit_history_new(&instance->arena, &instance->history));
    instance->history->stripped_path = instance->is_stripped ? instance->path : NULL;
    TRY(instance_perf_map(instance, &node->map_path));
    TRY(instance_was_given(instance, "--perf-basic-prof", &asks_for_map));
    node->owns_map = instance->is_flagged && !asks_for_map;
    TRY(find_log_flag(instance, &asks_for_log));
    node->owns_logs = instance->is_flagged && !asks_for_log;
    read_link(instance, "cwd", node->first_directory);
    memcpy(node->last_directory, node->first_directory, PATH_MAX);
    instance->state = node;
    instance->is_started = true;
    return STATUS_OK;
}

/* What is new in the map was not there at `since_ns`. */
static enum status read_new_lines(struct instance *instance, int descriptor, uint64_t since_ns)
{
    struct node *node = instance->state;
    char buffer[LINE_BYTES_MAX];
    for (ssize_t length;
         (length = pread(descriptor, buffer, sizeof buffer, (off_t)node->read_bytes)) > 0;) {
        struct slice lines, unfinished;
        if (!slice_cut_last((struct slice){buffer, (size_t)length}, '\n', &lines, &unfinished) &&
            length < LINE_BYTES_MAX)
            break;
        node->read_bytes += MIN(lines.length + 1, (size_t)length);
        for (struct slice line; slice_take_until(&lines, '\n', &line);)
            TRY(jit_history_add_line(instance->history, line, since_ns));
    }
    return STATUS_OK;
}

static enum status tick(struct instance *instance)
{
    struct node *node = instance->state;
    uint64_t previous_ns = node->read_ns;
    node->read_ns = clock_ns(CLOCK_MONOTONIC);
    if (node->owns_logs && node->tick_count++ % TICKS_PER_SWEEP == 0)
        sweep(instance, node);
    if (node->read_bytes == 0 && !instance_wrote(instance, node->map_path))
        return STATUS_OK;
    int descriptor = open(node->map_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return STATUS_OK;
    enum status status =
        read_new_lines(instance, descriptor, node->read_bytes > 0 ? previous_ns : 0);
    close(descriptor);
    return status;
}

/* The code for one bytecode, like many builtins, has no frame. The frame pointer then skips the
 * function that runs it, whose return address is still on top of the stack. */
static enum status weave(struct instance *instance, struct stacks *stacks, const void *snapshot)
{
    (void)snapshot;
    const struct unwound_frame *frames = stacks->unwound.items;
    uint64_t caller = stacks->top_return_address;
    if (frames[0].has_rule || (stacks->unwound.count > 1 && frames[1].pc == caller) ||
        !jit_history_has_function_at(instance->history, caller - 1) ||
        jit_history_has_function_at(instance->history, frames[0].pc))
        return STATUS_OK;
    uint32_t location;
    TRY(tasks_locate(stacks->tasks, stacks->process, caller, true, &location));
    return stacks_insert(stacks, stacks->kernel_depth + 1, location);
}

static enum status stop(struct instance *instance)
{
    const struct node *node = instance->state;
    TRY(tick(instance));
    if (node->read_bytes == 0)
        instance->advice = "it writes no perf map, so its JavaScript has no names; start it with "
                           "--perf-basic-prof --interpreted-frames-native-stack";
    return STATUS_OK;
}

static void clean(struct instance *instance)
{
    const struct node *node = instance->state;
    if (node->owns_map)
        unlink(node->map_path);
    if (node->owns_logs) {
        remove_logs_in(instance, node->first_directory);
        remove_logs_in(instance, node->last_directory);
    }
}

const struct runtime node_runtime = {
    .name = "Node.js",
    .symbols = {"node_module_register"},
    .variable = "NODE_OPTIONS",
    .options = "--perf-basic-prof --interpreted-frames-native-stack",
    .start = start,
    .tick = tick,
    .weave = weave,
    .stop = stop,
    .clean = clean,
};
