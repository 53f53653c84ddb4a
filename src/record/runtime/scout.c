#include "record/runtime/scout.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/time.h"
#include "read/maps.h"
#include "record/proc.h"

enum {
    TICK_NS = 4 * 1000 * 1000,
    TICKS_PER_ROLL_CALL = 16,
    EAGER_LISTINGS = 8,
    MMAP_BYTES_BEFORE_PATH = 56, /* after the process and the thread */
};

static enum status inspect_file(struct scout *scout, const char *path,
                                struct runtime_binary *binary)
{
    struct stat state;
    *binary = (struct runtime_binary){0};
    if (stat(path, &state) != 0 || !S_ISREG(state.st_mode))
        return STATUS_OK;
    uint64_t key =
        hash_bytes((uint64_t[]){state.st_dev, state.st_ino, timespec_ns(state.st_ctim)}, 24);
    uint64_t position = scout->binaries.count;
    if (!map_get(&scout->binary_by_file, key, &position)) {
        position = scout->binaries.count;
        TRY(ARRAY_PUSH(&scout->arena, scout->binaries, runtime_binary_inspect(path)));
        TRY(map_put(&scout->arena, &scout->binary_by_file, key, position));
    }
    *binary = scout->binaries.items[position];
    return STATUS_OK;
}

/* `name` is as the process has it. */
static enum status inspect(struct scout *scout, pid_t pid, struct slice name,
                           struct runtime_binary *binary)
{
    char path[PATH_MAX + 32] = "";
    if (slice_starts_with(name, "/"))
        snprintf(path, sizeof path, "/proc/%d/root%.*s", pid, SLICE_FORMAT(name));
    return inspect_file(scout, path, binary);
}

/* After an upgrade, its name leads to another build. Only root may open any file but the program.
 */
static enum status inspect_deleted(struct scout *scout, pid_t pid, const struct mapping *mapping,
                                   struct runtime_binary *binary)
{
    char path[96];
    struct stat program;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (stat(path, &program) != 0 || program.st_ino != mapping->inode)
        snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
                 mapping->limit);
    return inspect_file(scout, path, binary);
}

static enum status add_instance(struct scout *scout, struct instance like,
                                const struct runtime_binary *binary, struct slice path,
                                const struct mapping *mapping)
{
    uint64_t bias =
        mapping->start - mapping->file_offset - (binary->code_address - binary->code_offset);
    like.runtime = binary->runtime;
    like.is_timed = !scout->streams;
    if (binary->is_32_bit)
        like.advice = "it is a 32-bit build, so the functions that it runs may lack their names; "
                      "use a 64-bit one";
    like.is_stripped = binary->is_stripped;
    like.code_start = bias + binary->code_address;
    like.code_limit = like.code_start + binary->code_bytes;
    /* V8 maps a part of its binary a second time. */
    ARRAY_EACH (each, scout->living)
        if ((*each)->pid == like.pid && (*each)->runtime == like.runtime && (*each)->gone_ns == 0)
            return STATUS_OK;
    for (size_t i = 0; i < RUNTIME_SYMBOLS_MAX; i++)
        like.symbols[i] = binary->symbols[i] ? bias + binary->symbols[i] : 0;
    struct instance *instance;
    TRY(runtimes_add(scout->runtimes, &like, &instance));
    TRY(arena_format(&instance->arena, &instance->path, "%.*s", SLICE_FORMAT(path)));
    return ARRAY_PUSH(&scout->arena, scout->living, instance);
}

static enum status look_at(struct scout *scout, pid_t pid, bool is_attached)
{
    SCRATCH_ARENA(scratch);
    struct slice lines, permissions, path;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    TRY(proc_load(&scratch, pid, "maps", &lines));
    for (struct slice line; slice_take_until(&lines, '\n', &line);) {
        struct mapping mapping;
        struct runtime_binary binary;
        if (!maps_parse_line(line, &mapping, &permissions, &path) || permissions.data[2] != 'x')
            continue;
        TRY(slice_ends_with(line, " (deleted)") ? inspect_deleted(scout, pid, &mapping, &binary)
                                                : inspect(scout, pid, path, &binary));
        /* While a library is being loaded, all of it may be mapped as its first segment. */
        if (binary.runtime &&
            mapping.file_offset + (mapping.limit - mapping.start) > binary.code_offset)
            TRY(add_instance(
                scout,
                (struct instance){.pid = pid, .found_ns = now_ns, .is_attached = is_attached},
                &binary, path, &mapping));
    }
    return STATUS_OK;
}

static enum status suspect(struct scout *scout, pid_t pid)
{
    ARRAY_EACH (known, scout->suspects)
        if (*known == pid)
            return STATUS_OK;
    return ARRAY_PUSH(&scout->arena, scout->suspects, pid);
}

static enum status take_sample(struct scout *scout, enum stream stream, struct slice record)
{
    struct sampled_thread thread;
    if (!tap_parse_sample(&scout->streams[stream].attr, record, &thread))
        return STATUS_OK;
    if (stream == STREAM_WAITS)
        TRY(runtimes_snapshot_waiting(scout->runtimes, &thread));
    ARRAY_EACH (each, scout->living) {
        struct instance *instance = *each;
        if (instance->pid != thread.pid || !instance->runtime->glance || !instance->is_started)
            continue;
        HOLD(&instance->lock);
        TRY(instance->runtime->glance(instance, &thread));
    }
    return STATUS_OK;
}

static enum status take_task_record(struct scout *scout, struct slice record)
{
    struct perf_event_header header = record_header(record);
    struct cursor body = record_body(record);
    pid_t pid = (pid_t)cursor_u32(&body), parent = (pid_t)cursor_u32(&body);
    if (header.type == PERF_RECORD_MMAP2) {
        struct runtime_binary binary;
        cursor_skip(&body, MMAP_BYTES_BEFORE_PATH);
        TRY(inspect(scout, pid, cursor_string(&body), &binary));
        return binary.runtime ? suspect(scout, pid) : STATUS_OK;
    }
    bool is_exec = header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC);
    uint64_t time_ns = record_time_ns(&scout->streams[STREAM_TASKS].attr, record);
    ARRAY_EACH (each, scout->living) {
        /* The rings are read one by one, so the instance may be the one that this exec brought. */
        if (is_exec && (*each)->pid == pid && (*each)->found_ns < time_ns &&
            (*each)->gone_ns == 0) {
            (*each)->gone_ns = time_ns;
            TRY(suspect(scout, pid));
        }
        if (header.type == PERF_RECORD_FORK && (*each)->pid == parent && pid != parent &&
            (*each)->runtime->snapshot)
            TRY(suspect(scout, pid));
    }
    return STATUS_OK;
}

static enum status tend(struct scout *scout, struct instance *instance, uint64_t now_ns)
{
    const struct runtime *runtime = instance->runtime;
    HOLD(&instance->lock);
    if (!instance->is_described && instance->gone_ns == 0) {
        TRY(instance_describe(instance));
        instance->is_flagged &= scout->runtimes->sets_flags;
    }
    if (instance->is_described && !instance->is_started && !instance->advice &&
        instance->gone_ns == 0)
        TRY(runtime->start(instance));
    if (instance->gone_ns == 0 && scout->tick_count % TICKS_PER_ROLL_CALL == 0 &&
        kill(instance->pid, 0) != 0 && errno == ESRCH)
        instance->gone_ns = now_ns;
    return instance->is_started && runtime->tick ? runtime->tick(instance) : STATUS_OK;
}

static enum status tick(struct scout *scout, uint64_t now_ns)
{
    ARRAY_EACH (pid, scout->suspects)
        TRY(look_at(scout, *pid, false));
    scout->suspects.count = 0;
    uint32_t kept = 0;
    ARRAY_EACH (each, scout->living) {
        TRY(tend(scout, *each, now_ns));
        if ((*each)->gone_ns == 0)
            scout->living.items[kept++] = *each;
    }
    scout->living.count = kept;
    scout->previous_ns = now_ns;
    scout->tick_count++;
    return STATUS_OK;
}

static void note_status(struct scout *scout, enum status status)
{
    if (status == STATUS_OK || scout->status != STATUS_OK)
        return;
    scout->status = status;
    snprintf(scout->failure, sizeof scout->failure, "%s", failure_message());
}

static void see(void *context, enum stream stream, struct slice record)
{
    struct scout *scout = context;
    if (stream != STREAM_TASKS && stream != STREAM_CPU && stream != STREAM_WAITS)
        return;
    HOLD(&scout->lock);
    if (scout->status != STATUS_OK)
        return;
    if (stream == STREAM_TASKS)
        note_status(scout, take_task_record(scout, record));
    else if (scout->living.count > 0)
        note_status(scout, take_sample(scout, stream, record));
}

static uint64_t look(void *context, struct backlog *backlog, uint64_t now_ns)
{
    struct scout *scout = context;
    HOLD(&scout->lock);
    if (scout->status == STATUS_OK &&
        (scout->suspects.count > 0 || now_ns >= scout->previous_ns + TICK_NS))
        note_status(scout, tick(scout, now_ns));
    if (scout->status != STATUS_OK)
        return UINT64_MAX;
    uint64_t next_ns = UINT64_MAX;
    ARRAY_EACH (each, scout->living) {
        const struct runtime *runtime = (*each)->runtime;
        if (runtime->snapshot && !(*each)->advice && scout->is_running && !scout->onlookers.rings)
            note_status(scout, onlookers_start(&scout->onlookers, scout->runtimes, backlog->rings));
        if ((*each)->is_started ? runtime->tick != NULL : !(*each)->advice)
            next_ns = scout->previous_ns + TICK_NS;
    }
    return next_ns;
}

struct lookout scout_lookout(struct scout *scout, const struct stream_plan *streams)
{
    scout->streams = streams;
    return (struct lookout){scout, see, look};
}

enum status scout_start(struct scout *scout, pid_array attached)
{
    scout->is_running = true;
    ARRAY_EACH (pid, attached)
        TRY(look_at(scout, *pid, true));
    return tick(scout, clock_ns(CLOCK_MONOTONIC));
}

/* A process is looked at again and again, since it may exec or load a runtime; later, more rarely.
 */
enum status scout_search(struct scout *scout)
{
    SCRATCH_ARENA(scratch);
    process_state_array processes = {0};
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < scout->previous_ns + TICK_NS)
        return STATUS_OK;
    TRY(proc_list_descendants(&scratch, getpid(), (pid_array){0}, &processes));
    ARRAY_EACH (process, processes) {
        uint64_t count = 0;
        map_get(&scout->listing_count_by_pid, (uint64_t)process->id, &count);
        TRY(map_put(&scout->arena, &scout->listing_count_by_pid, (uint64_t)process->id, count + 1));
        if (count < EAGER_LISTINGS || count % EAGER_LISTINGS == 0)
            TRY(suspect(scout, process->id));
    }
    return tick(scout, now_ns);
}

enum status scout_stop(struct scout *scout)
{
    HOLD(&scout->lock);
    scout->is_running = false;
    note_status(scout, onlookers_stop(&scout->onlookers));
    return scout->status == STATUS_OK ? STATUS_OK : FAIL(scout->status, "%s", scout->failure);
}
