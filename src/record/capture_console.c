/* stdout.txt and stderr.txt. The program writes straight to the files, so it never waits for us and
 * never meets a closed pipe; we only look at them now and then, to echo them and to bound them. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/time.h"
#include "io/file.h"
#include "record/capture.h"
#include "record/directory.h"

#define OUTPUT_DEFAULT_LIMIT_BYTES (1ULL << 30)

enum {
    ECHO_BLOCKS_PER_TURN = 256
};

static const char *const names[] = {STDOUT_FILE_NAME, STDERR_FILE_NAME};

struct console {
    uint64_t limit_bytes, looked_ns;
    struct console_file {
        uint64_t echoed_bytes;
        bool is_cut, is_echo_closed;
    } files[COUNT_OF(names)];
};

static bool is_wanted(const struct record_options *options, const struct recording *recording)
{
    (void)options;
    return !is_attached(recording);
}

/* By default the output leaves room on the disk for the profiles. */
static enum status prepare(struct trial *trial)
{
    struct statvfs volume;
    uint64_t limit_bytes = OUTPUT_DEFAULT_LIMIT_BYTES;
    TRY(ARENA_NEW(&trial->arena, trial->console, 1));
    TRY(run_directory_open_streams(trial->recording, trial->plan.streams));
    if (statvfs(trial->recording->directory, &volume) == 0 && volume.f_bavail > 0)
        limit_bytes = MIN(limit_bytes, volume.f_bavail * volume.f_frsize / 4);
    trial->console->limit_bytes =
        trial->options->output_limit_bytes ? trial->options->output_limit_bytes : limit_bytes;
    return STATUS_OK;
}

/* The program's own descriptor cannot read, so the file is opened again through it. */
static int reopen(int descriptor)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* While the program runs, a reader that is slow must not hold up the other captures. */
static void echo(struct trial *trial, size_t which, bool is_last)
{
    struct console_file *file = &trial->console->files[which];
    struct pollfd reader = {trial->options->echo_descriptors[which], POLLOUT, 0};
    if (reader.fd == 0 || file->is_echo_closed)
        return;
    int source = reopen(trial->plan.streams[1 + which]);
    struct stat state = {0};
    fstat(source, &state);
    uint64_t end = MIN((uint64_t)state.st_size, trial->console->limit_bytes);
    for (int i = 0; file->echoed_bytes < end && !file->is_echo_closed; i++) {
        char block[PIPE_BUF];
        if (!is_last && (i == ECHO_BLOCKS_PER_TURN || poll(&reader, 1, 0) != 1))
            break;
        ssize_t length = pread(source, block, MIN(sizeof block, end - file->echoed_bytes),
                               (off_t)file->echoed_bytes);
        file->is_echo_closed = length <= 0 || file_write_all(reader.fd, block, (size_t)length) != 0;
        file->echoed_bytes += (uint64_t)MAX(length, 0);
    }
    file_close(&source);
}

/* The files are open for appending, so the program goes on from where they are cut. */
static void look(struct trial *trial, bool is_last)
{
    struct console *console = trial->console;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat state;
        int descriptor = trial->plan.streams[1 + i];
        if (fstat(descriptor, &state) == 0 && (uint64_t)state.st_size > console->limit_bytes)
            console->files[i].is_cut |= ftruncate(descriptor, (off_t)console->limit_bytes) == 0;
        echo(trial, i, is_last);
    }
}

static enum status drain(struct trial *trial)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    /* A turn that the program's end began must not add to its time. */
    if (now_ns - MAX(trial->console->looked_ns, trial->start_ns) >= TRIAL_TURN_MS * 1000000ULL) {
        look(trial, false);
        trial->console->looked_ns = now_ns;
    }
    return STATUS_OK;
}

/* A survivor keeps the file under a hidden name, and the run gets a copy that no longer changes. */
static enum status set_apart(struct trial *trial, size_t which)
{
    struct recording *recording = trial->recording;
    const char *path, *hidden;
    TRY(run_directory_path(recording, names[which], &path));
    TRY(arena_format(&trial->arena, &hidden, "%s/.late-%s", recording->directory, names[which]));
    struct stat state;
    int source = reopen(trial->plan.streams[1 + which]), copy = -1;
    bool is_copied = source >= 0 && fstat(source, &state) == 0 && rename(path, hidden) == 0 &&
                     (copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0;
    for (off_t offset = 0; is_copied && offset < state.st_size;)
        is_copied = sendfile(copy, source, &offset, (size_t)(state.st_size - offset)) > 0;
    enum status status =
        is_copied ? STATUS_OK
                  : FAIL(STATUS_LIMIT, "%s: cannot be written: %s", path, strerror(errno));
    file_close(&source);
    file_close(&copy);
    return status;
}

static enum status stop(struct trial *trial)
{
    look(trial, true);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (trial->console->files[i].is_cut && !trial->is_warmup)
            note(trial->options->read.diagnostics,
                 "%s: %s keeps only the first %s that the program printed; raise --max-output",
                 trial->recording->directory, names[i],
                 format_quantity((double)trial->console->limit_bytes, SLICE("bytes")).text);
        if (trial->recording->last_run.survivors.count > 0)
            TRY(set_apart(trial, i));
    }
    return STATUS_OK;
}

const struct capture console_capture = {is_wanted, .joins_warmups = true, .prepare = prepare,
                                        .drain = drain, .stop = stop};
