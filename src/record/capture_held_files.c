#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "io/file.h"
#include "read/perf/records.h"
#include "record/capture.h"
#include "record/held_files.h"
#include "record/loaded_image.h"
#include "record/sampler.h"

struct held_file {
    struct slice path;
    uint64_t inode;
    int descriptor;
    const char *held_path; /* that opens it */
};

struct held_files {
    pthread_mutex_t lock; /* of the arena and the files: a lookout adds while the unwinder asks */
    struct arena arena;
    ARRAY(struct held_file) files;
    int root; /* of a process that has another than ours, else -1 */
    const struct symbolize_options *options;
};

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)options;
    return is_attached(recording);
}

static const char *find_held(struct held_files *files, struct slice path, uint64_t inode)
{
    const char *found = NULL;
    pthread_mutex_lock(&files->lock);
    ARRAY_EACH (file, files->files)
        if (file->inode == inode && slice_equal(file->path, path))
            found = file->held_path;
    pthread_mutex_unlock(&files->lock);
    return found;
}

/* A file that is where it was is opened there, so that a debug file beside it is found. */
static const char *find_file(void *context, struct slice path, uint64_t inode)
{
    struct held_files *files = context;
    char usual[PATH_MAX];
    const char *held = find_held(files, path, inode);
    snprintf(usual, sizeof usual, "%s%.*s", slice_of(files->options->sysroot).data,
             SLICE_FORMAT(path));
    return held && !is_same_file(held, usual) ? held : NULL;
}

/* With `inode` other than 0 it must be that file. Nothing else is opened, as it may be a device. */
PRINTF_LIKE(2) static int open_regular(uint64_t inode, const char *format, ...)
{
    char path[PATH_MAX];
    struct stat state;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (stat(path, &state) != 0 || !S_ISREG(state.st_mode) || (inode != 0 && state.st_ino != inode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* map_files is for root alone. A process in a chroot has its paths shown from our root. An overlay
 * file system may give a file another inode than its mapping has. */
static int open_mapped(pid_t thread, const struct map_event *mapping, bool is_deleted)
{
    uint64_t inode = mapping->inode;
    int descriptor = open_regular(inode, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread,
                                  mapping->start, mapping->start + mapping->length);
    if (descriptor < 0)
        descriptor = open_regular(inode, "/proc/%d/root%.*s", thread, SLICE_FORMAT(mapping->path));
    if (descriptor < 0)
        descriptor = open_regular(inode, "%.*s", SLICE_FORMAT(mapping->path));
    if (descriptor < 0)
        descriptor = open_regular(inode, "/proc/%d/exe", thread);
    if (descriptor < 0 && !is_deleted)
        descriptor = open_regular(0, "/proc/%d/root%.*s", thread, SLICE_FORMAT(mapping->path));
    return descriptor >= 0 ? descriptor : loaded_image_copy(thread, inode);
}

static enum status keep(struct held_files *files, const struct map_event *mapping, int descriptor)
{
    struct held_file file = {.inode = mapping->inode, .descriptor = descriptor};
    TRY(arena_copy(&files->arena, mapping->path, &file.path));
    TRY(arena_format(&files->arena, &file.held_path, "/proc/self/fd/%d", descriptor));
    return ARRAY_PUSH(&files->arena, files->files, file);
}

static enum status hold(struct held_files *files, pid_t thread, const struct map_event *mapping,
                        bool is_deleted)
{
    if (!slice_starts_with(mapping->path, "/") || mapping->inode == 0 ||
        slice_starts_with(mapping->path, "/memfd:") ||
        find_held(files, mapping->path, mapping->inode))
        return STATUS_OK;
    int descriptor = open_mapped(thread, mapping, is_deleted);
    if (descriptor < 0)
        return STATUS_OK; /* symbolization names the file as missing */
    pthread_mutex_lock(&files->lock);
    enum status status = keep(files, mapping, descriptor);
    pthread_mutex_unlock(&files->lock);
    if (status != STATUS_OK)
        close(descriptor);
    return status;
}

/* The id tells two builds at one path apart, as an old process and a new one have after an upgrade.
 */
enum status held_files_add(struct held_files *files, struct arena *arena, pid_t thread,
                           struct map_event *mapping)
{
    /* maps_parse_line() has cut the mark off, and it still follows in the line. */
    bool is_deleted = mapping->path.data[mapping->path.length] == ' ';
    TRY(hold(files, thread, mapping, is_deleted));
    const char *path = find_held(files, mapping->path, mapping->inode);
    struct elf_file file;
    if (!path || elf_file_open(&file, arena, path) != STATUS_OK)
        return STATUS_OK;
    char *bytes;
    enum status status = ARENA_NEW(arena, bytes, file.build_id.length / 2 + 1);
    for (size_t i = 0; status == STATUS_OK && i < file.build_id.length / 2; i++)
        bytes[i] = (char)(hex_digit(file.build_id.data[2 * i]) * 16 +
                          hex_digit(file.build_id.data[2 * i + 1]));
    mapping->build_id = (struct slice){bytes, file.build_id.length / 2};
    elf_file_close(&file);
    return status;
}

static void see(void *context, enum stream stream, struct slice record)
{
    if (stream != STREAM_TASKS || record_header(record).type != PERF_RECORD_MMAP2)
        return;
    struct cursor body = record_body(record);
    struct map_event mapping = {0};
    cursor_skip(&body, 4); /* the process */
    pid_t thread = (pid_t)cursor_u32(&body);
    mapping.start = cursor_u64(&body);
    mapping.length = cursor_u64(&body);
    cursor_skip(&body, 16); /* the offset and the device */
    mapping.inode = cursor_u64(&body);
    cursor_skip(&body, 16); /* the inode's generation, the protection and the flags */
    struct slice path = cursor_string(&body);
    mapping.path = path_without_deleted(path);
    bool is_deleted = mapping.path.length < path.length;
    hold(context, thread, &mapping, is_deleted);
}

/* Debug files are sought under the root of the first process that has one of its own. */
static enum status hold_root(struct held_files *files, struct recording *recording)
{
    struct stat ours, theirs;
    ARRAY_EACH (id, recording->attached) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/root", *id);
        if (recording->symbolize.sysroot || stat("/", &ours) != 0 || stat(path, &theirs) != 0 ||
            (ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino) ||
            (files->root = open(path, O_PATH | O_CLOEXEC)) < 0)
            continue;
        TRY(arena_format(&files->arena, &recording->symbolize.sysroot, "/proc/self/fd/%d",
                         files->root));
    }
    return STATUS_OK;
}

/* The sampler copies the options as it opens, so they are set in this earlier step. */
static enum status check(const struct record_options *options, struct recording *recording)
{
    (void)options;
    TRY(ARENA_NEW(&recording->arena, recording->held_files, 1));
    struct held_files *files = recording->held_files;
    *files = (struct held_files){PTHREAD_MUTEX_INITIALIZER, .root = -1,
                                 .options = &recording->symbolize};
    recording->symbolize.find_file = find_file;
    recording->symbolize.find_file_context = files;
    return hold_root(files, recording);
}

static enum status open_files(const struct record_options *options, struct recording *recording)
{
    (void)options;
    return sampler_add_lookout(recording->sampler, (struct lookout){recording->held_files, see});
}

static void close_files(struct recording *recording)
{
    struct held_files *files = recording->held_files;
    if (!files)
        return;
    ARRAY_EACH (file, files->files)
        close(file->descriptor);
    file_close(&files->root);
    arena_deinit(&files->arena);
}

const struct capture held_files_capture = {is_wanted, .check = check, .open = open_files,
                                           .close = close_files};
