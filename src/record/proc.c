#include "record/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/map.h"
#include "base/time.h"
#include "io/shortage.h"

enum {
    PATH_BYTES = 128,
    BLOCK_BYTES = 64 * 1024,
};

struct slice proc_read_start(const char *path, char *buffer, size_t capacity_bytes)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return SLICE("");
    ssize_t length = read(descriptor, buffer, capacity_bytes);
    int error = length < 0 ? errno : 0;
    close(descriptor);
    errno = error;
    return (struct slice){buffer, (size_t)MAX(length, 0)};
}

struct slice proc_read(pid_t id, const char *name, char *buffer, size_t capacity_bytes)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    return proc_read_start(path, buffer, capacity_bytes);
}

enum status proc_load(struct arena *arena, pid_t id, const char *name, struct slice *text)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    ARRAY(char) bytes = {0};
    enum status status = STATUS_OK;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    for (ssize_t length = descriptor >= 0; length > 0; bytes.count += (uint32_t)MAX(length, 0)) {
        status = ARRAY_RESERVE(arena, bytes, BLOCK_BYTES);
        length = status == STATUS_OK ? read(descriptor, bytes.items + bytes.count, BLOCK_BYTES) : 0;
    }
    if (descriptor >= 0)
        close(descriptor);
    *text = bytes.items ? (struct slice){bytes.items, bytes.count} : SLICE("");
    return status;
}

struct slice proc_status_field(struct slice status, const char *name)
{
    for (struct slice line; slice_take_until(&status, '\n', &line);)
        if (slice_take(&line, name))
            return slice_trim(line);
    return SLICE("");
}

/* "ID (NAME) STATE PARENT ...", where NAME may hold spaces and brackets. */
bool proc_parse_state(struct slice stat, struct process_state *state)
{
    enum {
        PARENT = 4,
        USER = 14,
        KERNEL,
        CHILDREN_USER,
        CHILDREN_KERNEL,
        THREADS = 20,
        START = 22,
        PROCESSOR = 39
    };
    struct slice name, rest;
    uint64_t fields[PROCESSOR + 1] = {[PROCESSOR] = UINT64_MAX};
    if (!slice_take_decimal(&stat, &fields[0]) || !slice_take(&stat, " (") ||
        !slice_cut_last(stat, ')', &name, &rest))
        return false;
    struct slice letter = slice_take_word(&rest);
    for (size_t i = PARENT; i <= PROCESSOR; i++)
        slice_to_decimal(slice_take_word(&rest), &fields[i]);
    uint64_t tick_ns = NANOSECONDS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    *state = (struct process_state){
        .id = (pid_t)fields[0],
        .parent = (pid_t)fields[PARENT],
        .is_zombie = (slice_is(letter, "Z") || slice_is(letter, "X")) && fields[THREADS] <= 1,
        .letter = letter.length > 0 ? letter.data[0] : '?',
        .thread_count = fields[THREADS],
        .start_ns = fields[START] * tick_ns,
        .processor = (int)fields[PROCESSOR],
        .user_ns = fields[USER] * tick_ns,
        .kernel_ns = fields[KERNEL] * tick_ns,
        .children_ns = (fields[CHILDREN_USER] + fields[CHILDREN_KERNEL]) * tick_ns};
    snprintf(state->name, sizeof state->name, "%.*s", SLICE_FORMAT(name));
    return true;
}

bool proc_read_state(pid_t id, struct process_state *state)
{
    char buffer[1024];
    return proc_parse_state(proc_read(id, "stat", buffer, sizeof buffer), state);
}

static enum status list_ids(struct arena *arena, const char *path, pid_array *ids)
{
    DIR *directory = opendir(path);
    if (!directory && status_of_error(errno) == STATUS_LIMIT)
        return fail_to("list", path);
    enum status status = STATUS_OK;
    for (struct dirent *entry; directory && status == STATUS_OK && (entry = readdir(directory));) {
        uint64_t id;
        if (slice_to_decimal(slice_of(entry->d_name), &id))
            status = ARRAY_PUSH(arena, *ids, (pid_t)id);
    }
    if (directory)
        closedir(directory);
    return status;
}

enum status proc_list_threads(struct arena *arena, pid_t process, pid_array *threads)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    return list_ids(arena, path, threads);
}

/* Not every kernel lists a process's children, so every process is asked for its parent. */
enum status proc_list_descendants(struct arena *arena, pid_t ancestor, pid_array excluded,
                                  process_state_array *descendants)
{
    SCRATCH_ARENA(scratch);
    pid_array ids = {0};
    process_state_array others = {0};
    struct map is_kin = {0};
    TRY(list_ids(&scratch, "/proc", &ids));
    ARRAY_EACH (id, excluded)
        TRY(map_put(&scratch, &is_kin, (uint64_t)*id, false));
    TRY(map_put(&scratch, &is_kin, (uint64_t)ancestor, true));
    ARRAY_EACH (id, ids) {
        struct process_state state;
        if (proc_read_state(*id, &state))
            TRY(ARRAY_PUSH(&scratch, others, state));
    }
    for (size_t known_count = 0; known_count != is_kin.count;) {
        known_count = is_kin.count;
        ARRAY_EACH (other, others) {
            uint64_t has_kin_parent = false;
            map_get(&is_kin, (uint64_t)other->parent, &has_kin_parent);
            if (!has_kin_parent || map_get(&is_kin, (uint64_t)other->id, &(uint64_t){0}))
                continue;
            TRY(map_put(&scratch, &is_kin, (uint64_t)other->id, true));
            TRY(ARRAY_PUSH(arena, *descendants, *other));
        }
    }
    return STATUS_OK;
}

int64_t proc_setting(const char *name, int64_t otherwise)
{
    char path[PATH_BYTES], buffer[32];
    int64_t value;
    snprintf(path, sizeof path, "/proc/sys/%s", name);
    return slice_to_signed(slice_trim(proc_read_start(path, buffer, sizeof buffer)), &value)
               ? value
               : otherwise;
}

size_t proc_copy_memory(pid_t id, uint64_t address, void *buffer, size_t size_bytes)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's */
    struct iovec remote = {(void *)address, size_bytes};
    ssize_t length = process_vm_readv(id, &(struct iovec){buffer, size_bytes}, 1, &remote, 1, 0);
    return (size_t)MAX(length, 0);
}
