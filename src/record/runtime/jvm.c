/* The JVM names its compiled code in a perf map, which it writes as it exits or when jcmd asks. An
 * interpreted frame holds its method on the copied stack, and that is named from the JVM's memory.
 */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/path.h"
#include "base/time.h"
#include "io/file.h"
#include "record/proc.h"
#include "record/runtime/hotspot.h"
#include "record/runtime/runtime.h"

enum {
    JCMD_PATIENCE_MS = 20000,
    JCMD_POLL_MS = 10,
};

struct jvm {
    struct hotspot hotspot;
    struct remote remote;
    bool has_interpreter, owns_map, keeps_frame_pointers, was_asked, has_first_map;
    const char *map_path;
    int64_t old_map_ns; /* when the map was written that we saw last */
    struct strings names;
    struct map name_by_method;
};

static int64_t modified_ns(const char *path)
{
    struct stat state;
    return stat(path, &state) == 0 ? (int64_t)timespec_ns(state.st_mtim) : 0;
}

static bool is_interpreted(const struct jvm *jvm, uint64_t pc)
{
    return pc >= jvm->hotspot.interpreter_start && pc < jvm->hotspot.interpreter_limit;
}

/* The interpreter's range is read each time, since it shrinks once the JVM has written it. */
static enum status tick(struct instance *instance)
{
    struct jvm *jvm = instance->state;
    remote_visit(&jvm->remote, instance->pid);
    jvm->has_interpreter |= hotspot_start(&jvm->hotspot, instance->symbols);
    return STATUS_OK;
}

/* Yields 0 when the frame has no method yet, or the JVM has gone. */
static enum status name_frame(struct instance *instance, uint64_t stack_address, struct slice stack,
                              uint64_t frame_pointer, uint32_t *name)
{
    struct jvm *jvm = instance->state;
    struct cursor slot = cursor_over(stack);
    cursor_seek(&slot, frame_pointer - HOTSPOT_METHOD_SLOT_BYTES - stack_address);
    uint64_t method = cursor_u64(&slot), known = 0;
    if (method != 0 && !map_get(&jvm->name_by_method, method, &known) && instance->gone_ns == 0) {
        SCRATCH_ARENA(scratch);
        struct slice text;
        remote_visit(&jvm->remote, instance->pid);
        TRY(hotspot_name_method(&jvm->hotspot, &scratch, method, &text));
        TRY(strings_intern(&instance->arena, &jvm->names, text, name));
        return *name ? map_put(&instance->arena, &jvm->name_by_method, method, *name) : STATUS_OK;
    }
    *name = (uint32_t)known;
    return STATUS_OK;
}

/* Stacks are unwound later, perhaps after the JVM has exited. So this learns the names now, of
 * whatever looks like an interpreted frame: a frame pointer below a return to the interpreter. */
static enum status glance(struct instance *instance, const struct sampled_thread *thread)
{
    struct jvm *jvm = instance->state;
    uint32_t name;
    if (is_interpreted(jvm, thread->pc))
        TRY(name_frame(instance, thread->stack_pointer, thread->stack, thread->frame_pointer,
                       &name));
    struct cursor words = cursor_over(thread->stack);
    for (uint64_t below = thread->frame_pointer, word; (word = cursor_u64(&words)), !words.failed;
         below = word)
        if (is_interpreted(jvm, word))
            TRY(name_frame(instance, thread->stack_pointer, thread->stack, below, &name));
    return STATUS_OK;
}

static enum status weave(struct instance *instance, struct stacks *stacks, const void *snapshot)
{
    (void)snapshot;
    struct jvm *jvm = instance->state;
    const struct unwound_frame *frames = stacks->unwound.items;
    for (uint32_t i = 0, name; i < stacks->unwound.count; i++) {
        if (!is_interpreted(jvm, frames[i].pc) ||
            frames[i].frame_pointer < frames[i].stack_pointer + HOTSPOT_METHOD_SLOT_BYTES)
            continue;
        TRY(name_frame(instance, frames[0].stack_pointer, stacks->sample->stack,
                       frames[i].frame_pointer, &name));
        if (name != 0)
            TRY(jit_rename(stacks->tasks->profile,
                           (struct source_frame){strings_text(&jvm->names, name)},
                           &stacks->frames.items[stacks->kernel_depth + i]));
    }
    return STATUS_OK;
}

/* The JVM's own jcmd when it has one: lib/server/libjvm.so lies beside bin/jcmd. Another user's
 * process does not get to choose what we run. */
static enum status find_jcmd(struct instance *instance, const char **path)
{
    struct slice home = path_directory(path_directory(path_directory(slice_of(instance->path))));
    TRY(path_join(&instance->arena, home, SLICE("bin/jcmd"), path));
    char process[32];
    struct stat state;
    snprintf(process, sizeof process, "/proc/%d", instance->pid);
    *path = stat(process, &state) == 0 && state.st_uid == geteuid() && file_exists(*path) ? *path
                                                                                          : "jcmd";
    return STATUS_OK;
}

/* Whether it could be started. Its own JVM must not get the flags of the one that it asks. */
static bool run_jcmd(const char *path, pid_t target)
{
    char number[16];
    snprintf(number, sizeof number, "%d", target);
    char *const arguments[] = {"jcmd", number, "Compiler.perfmap", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    for (int stream = 0; stream < 3 && error == 0; stream++)
        error = posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    pid_t child;
    error = error ? error
                  : posix_spawnp(&child, path, &actions, NULL, arguments, (char *const[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    for (int waited_ms = 0; error == 0 && waitpid(child, NULL, WNOHANG) == 0;
         waited_ms += JCMD_POLL_MS) {
        if (waited_ms > JCMD_PATIENCE_MS)
            kill(child, SIGKILL);
        usleep(JCMD_POLL_MS * 1000);
    }
    return error == 0;
}

/* jcmd knocks with SIGQUIT, which ends a JVM that does not catch it, as under -Xrs. */
static enum status catches_quit(pid_t pid, bool *catches)
{
    SCRATCH_ARENA(scratch);
    struct slice lines;
    uint64_t mask = 0;
    TRY(proc_load(&scratch, pid, "status", &lines));
    for (struct slice line;
         slice_take_until(&lines, '\n', &line) && !slice_starts_with(line, "State:\tZ");)
        if (slice_take(&line, "SigCgt:"))
            slice_to_hex(slice_trim(line), &mask);
    *catches = mask >> (SIGQUIT - 1) & 1;
    return STATUS_OK;
}

/* Adds the map to the history, if there is a new one. */
static enum status take_map(struct instance *instance, bool *is_new)
{
    struct jvm *jvm = instance->state;
    int64_t written_ns = modified_ns(jvm->map_path);
    *is_new = written_ns > jvm->old_map_ns;
    jvm->old_map_ns = written_ns;
    return *is_new ? jit_history_add_map(instance->history, jvm->map_path) : STATUS_OK;
}

/* Has a living JVM write its map. `*cause` is then why it may not have. */
static enum status ask_for_map(struct instance *instance, const char **cause)
{
    struct jvm *jvm = instance->state;
    const char *jcmd;
    bool can_be_asked;
    TRY(catches_quit(instance->pid, &can_be_asked));
    if (!can_be_asked)
        return STATUS_OK;
    TRY(find_jcmd(instance, &jcmd));
    *cause = run_jcmd(jcmd, instance->pid)
                 ? "jcmd Compiler.perfmap failed; it needs Java 17 or later, and the JVM's own user"
                 : "jcmd is not installed; install the JDK";
    jvm->was_asked = true;
    return STATUS_OK;
}

static enum status start(struct instance *instance)
{
    struct jvm *jvm;
    bool asks_for_map;
    TRY(ARENA_NEW(&instance->arena, jvm, 1));
    TRY(instance_perf_map(instance, &jvm->map_path));
    TRY(instance_was_given(instance, "+DumpPerfMapAtExit", &asks_for_map));
    TRY(instance_was_given(instance, "+PreserveFramePointer", &jvm->keeps_frame_pointers));
    jvm->hotspot = (struct hotspot){remote_read, &jvm->remote};
    jvm->old_map_ns = modified_ns(jvm->map_path);
    jvm->owns_map = !asks_for_map && (instance->is_flagged || jvm->old_map_ns == 0);
    instance->state = jvm;
    instance->is_started = true;
    TRY(jit_history_new(&instance->arena, &instance->history));
    /* A JVM that ran before may replace code. Where its first map and its last differ, none is
     * believed. */
    instance->history->is_untimed = true;
    if (!instance->is_attached)
        return STATUS_OK;
    TRY(ask_for_map(instance, &(const char *){0}));
    return take_map(instance, &jvm->has_first_map);
}

static enum status stop(struct instance *instance)
{
    struct jvm *jvm = instance->state;
    const char *cause = instance->is_flagged
                            ? "it was killed, or is older than Java 17; let it exit by itself"
                            : "start it with -XX:+UnlockDiagnosticVMOptions "
                              "-XX:+DumpPerfMapAtExit, on Java 17 or later";
    bool has_map;
    if (instance->gone_ns == 0 && (instance->is_attached || instance->is_flagged))
        TRY(ask_for_map(instance, &cause));
    TRY(take_map(instance, &has_map));
    if (!has_map)
        return arena_format(
            &instance->arena, &instance->advice, "it wrote no perf map%s have no names: %s",
            jvm->has_first_map ? " at the end, so the methods that it compiled meanwhile"
                               : ", so its compiled methods",
            cause);
    if (instance->is_timed)
        instance->advice =
            "the timer names all its interpreted methods Interpreter; allow perf_event_open";
    else if (!jvm->has_interpreter)
        instance->advice = "its memory cannot be read, so its interpreted methods are all named "
                           "Interpreter; run as root, or set kernel.yama.ptrace_scope to 0";
    else if (!instance->is_flagged && !jvm->keeps_frame_pointers)
        instance->advice = "its compiled methods keep no frame pointers, so their callers are "
                           "missing or wrong; start it with -XX:+PreserveFramePointer";
    return STATUS_OK;
}

static void clean(struct instance *instance)
{
    const struct jvm *jvm = instance->state;
    if (jvm->owns_map && (jvm->was_asked || instance->is_flagged))
        unlink(jvm->map_path);
}

const struct runtime jvm_runtime = {
    .name = "a JVM",
    .symbols = {HOTSPOT_SYMBOLS},
    .variable = "JAVA_TOOL_OPTIONS",
    /* The first lets a Java older than 17 start. The last keeps each address to one method, since
     * the map knows only the code of the moment when it is written. */
    .options = "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions "
               "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer -XX:-MethodFlushing",
    .start = start,
    .tick = tick,
    .glance = glance,
    .weave = weave,
    .stop = stop,
    .clean = clean,
};
