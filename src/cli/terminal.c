#include "cli/terminal.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/time.h"
#include "base/units.h"
#include "io/output.h"

enum {
    DEFAULT_COLUMNS = 80,
    PROGRESS_DELAY_MS = 400,
    PROGRESS_INTERVAL_MS = 100,
    PROGRESS_TASK_BYTES = 50
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool hides_notes;
static bool shows_progress_line;
static int64_t next_progress_ms;

static int64_t now_ms(void)
{
    return (int64_t)(clock_ns(CLOCK_MONOTONIC) / 1000000);
}

static bool is_capable_terminal(void)
{
    return isatty(STDERR_FILENO) && !slice_is(slice_of(getenv("TERM")), "dumb");
}

/* Takes the lock, and starts with an empty line. */
static void begin(struct output *output, char *buffer, size_t buffer_bytes)
{
    pthread_mutex_lock(&lock);
    output_init(output, STDERR_FILENO, "<stderr>", buffer, buffer_bytes);
    if (shows_progress_line)
        output_text(output, "\r\033[K");
    shows_progress_line = false;
}

/* A failure to write here has nowhere to go, and must not replace the failure being reported. */
static void end(struct output *output)
{
    ssize_t ignored = output->length ? write(STDERR_FILENO, output->buffer, output->length) : 0;
    (void)ignored;
    pthread_mutex_unlock(&lock);
}

static void say(const char *label, const char *colour, const char *message)
{
    char buffer[4 * MESSAGE_BYTES + 64];
    struct output output;
    begin(&output, buffer, sizeof buffer);
    bool has_colour = slice_of(getenv("NO_COLOR")).length == 0 && is_capable_terminal();
    output_format(&output, "%sprofctl: %s%s", has_colour ? colour : "", label,
                  has_colour ? "\033[0m" : "");
    output_printable(&output, slice_of(message));
    output_char(&output, '\n');
    end(&output);
}

static void handle_message(void *context, enum profctl_severity severity, const char *message)
{
    (void)context;
    if (severity == PROFCTL_WARNING)
        say("warning: ", "\033[33m", message);
    else if (!hides_notes)
        say("note: ", "\033[2m", message);
}

static void handle_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
    (void)context;
    pthread_mutex_lock(&lock);
    int64_t now = now_ms();
    bool is_due = now >= next_progress_ms;
    next_progress_ms = is_due ? now + PROGRESS_INTERVAL_MS : next_progress_ms;
    pthread_mutex_unlock(&lock);
    if (!is_due)
        return;
    char buffer[512];
    struct output output;
    begin(&output, buffer, sizeof buffer);
    struct slice name = slice_of(task);
    output_printable(&output,
                     slice_skip(name, name.length - MIN(name.length, PROGRESS_TASK_BYTES)));
    if (total > 0)
        output_format(&output, ": %.0f%%", 100.0 * (double)done / (double)total);
    else if (done > 0)
        output_format(&output, ": %s", format_quantity((double)done, SLICE("bytes")).text);
    shows_progress_line = true;
    end(&output);
}

void terminal_attach(struct diagnostics *diagnostics, bool is_quiet)
{
    hides_notes = is_quiet;
    next_progress_ms = now_ms() + PROGRESS_DELAY_MS;
    diagnostics->handler = handle_message;
    diagnostics->progress = !is_quiet && is_capable_terminal() ? handle_progress : NULL;
}

void terminal_clear_progress(void)
{
    char buffer[16];
    struct output output;
    begin(&output, buffer, sizeof buffer);
    end(&output);
}

void terminal_error(const char *message)
{
    say("", "\033[31m", message);
}

size_t terminal_columns(void)
{
    struct winsize size;
    uint64_t columns;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        return 0;
    if (size.ws_col > 0)
        return size.ws_col;
    return slice_to_decimal(slice_of(getenv("COLUMNS")), &columns) ? columns : DEFAULT_COLUMNS;
}
