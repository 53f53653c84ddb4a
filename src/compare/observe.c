#include "compare/observe.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/status.h"
#include "base/time.h"
#include "record/proc.h"

enum {
    PROCESSES_MAX = 64,
    LOOKS_PER_FILE_LOOK = 4,
    DESCRIPTORS_SEEN = 16,
    SLEEP_LOOK_MICROSECONDS = 100,
};

/* Empty when the process has gone. */
static struct slice read_entry(pid_t process, const char *name, char *buffer, size_t capacity_bytes)
{
    char path[64];
    snprintf(path, sizeof path, "task/%d/%s", process, name);
    return proc_read(process, path, buffer, capacity_bytes);
}

static bool has_written(const struct conduct *conduct, uint64_t hash)
{
    for (uint32_t i = 0; i < conduct->written_file_count; i++)
        if (conduct->written_files[i] == hash)
            return true;
    return false;
}

/* A descriptor's link has the write permission when the file is open for writing. What we have open
 * under the same number was merely inherited. */
static void observe_files(pid_t process, struct conduct *conduct)
{
    for (int descriptor = STDOUT_FILENO; descriptor < DESCRIPTORS_SEEN; descriptor++) {
        char path[64], target[PATH_MAX];
        struct stat link, file, ours;
        snprintf(path, sizeof path, "/proc/%d/fd/%d", process, descriptor);
        if (lstat(path, &link) != 0 || !(link.st_mode & S_IWUSR) || stat(path, &file) != 0 ||
            !S_ISREG(file.st_mode) || file.st_nlink == 0 ||
            (fstat(descriptor, &ours) == 0 && ours.st_ino == file.st_ino))
            continue;
        ssize_t length = readlink(path, target, sizeof target);
        uint64_t hash = hash_bytes(target, (size_t)MAX(length, 0));
        if (length > 0 && !has_written(conduct, hash) &&
            conduct->written_file_count < WRITTEN_FILES_MAX)
            conduct->written_files[conduct->written_file_count++] = hash;
    }
}

/* Whether it runs, or has just been reaped by a parent that does. */
static bool observe_state(pid_t process, struct conduct *conduct, uint32_t *running_count)
{
    char buffer[512];
    struct process_state state;
    if (!proc_parse_state(read_entry(process, "stat", buffer, sizeof buffer), &state))
        return true;
    conduct->has_threads |= state.thread_count > 1;
    *running_count += state.letter == 'R';
    return state.letter == 'R';
}

void observe(pid_t process, struct conduct *conduct)
{
    pid_t family[PROCESSES_MAX] = {process};
    uint32_t count = 1, running_count = 0;
    bool is_awake = false;
    for (uint32_t i = 0; i < count; i++) {
        char buffer[1024];
        uint64_t child;
        is_awake |= observe_state(family[i], conduct, &running_count);
        if (conduct->look_count % LOOKS_PER_FILE_LOOK == 0)
            observe_files(family[i], conduct);
        struct slice children = read_entry(family[i], "children", buffer, sizeof buffer);
        while (count < PROCESSES_MAX && slice_to_decimal(slice_take_word(&children), &child))
            family[count++] = (pid_t)child;
    }
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t passed_ns = conduct->look_count++ > 0 ? now_ns - conduct->last_look_ns : 0;
    conduct->last_look_ns = now_ns;
    conduct->seen_ns += passed_ns;
    conduct->asleep_ns += is_awake ? 0 : passed_ns;
    conduct->parallel_ns += running_count > 1 ? passed_ns : 0;
}

void await_sleep(pid_t process)
{
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + NANOSECONDS_PER_SECOND;
    for (uint32_t is_running = 1; is_running && clock_ns(CLOCK_MONOTONIC) < end_ns;) {
        usleep(SLEEP_LOOK_MICROSECONDS);
        is_running = 0;
        observe_state(process, &(struct conduct){0}, &is_running);
    }
}

bool write_same_file(const struct conduct *a, const struct conduct *b)
{
    for (uint32_t i = 0; i < a->written_file_count; i++)
        if (has_written(b, a->written_files[i]))
            return true;
    return false;
}

struct schedule observe_schedule(pid_t process)
{
    char buffer[128];
    struct slice text = read_entry(process, "schedstat", buffer, sizeof buffer);
    struct schedule schedule;
    bool is_known = slice_to_decimal(slice_take_word(&text), &schedule.running_ns) &&
                    slice_to_decimal(slice_take_word(&text), &schedule.delay_ns);
    return is_known ? schedule : (struct schedule){0};
}
