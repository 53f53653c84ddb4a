#include "base/diagnostics.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    PARSE_ERRORS_SHOWN = 5
};

#define FORMAT_ARGUMENTS(text, format)                                                             \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(text, sizeof(text), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

void warning(struct diagnostics *diagnostics, const char *format, ...)
{
    if (!diagnostics)
        return;
    diagnostics->warnings++;
    char text[MESSAGE_BYTES];
    FORMAT_ARGUMENTS(text, format);
    if (diagnostics->handler)
        diagnostics->handler(diagnostics->context, PROFCTL_WARNING, text);
}

void note(struct diagnostics *diagnostics, const char *format, ...)
{
    if (!diagnostics || !diagnostics->handler)
        return;
    char text[MESSAGE_BYTES];
    FORMAT_ARGUMENTS(text, format);
    diagnostics->handler(diagnostics->context, PROFCTL_NOTE, text);
}

void progress(struct diagnostics *diagnostics, const char *task, uint64_t done, uint64_t total)
{
    if (diagnostics && diagnostics->progress)
        diagnostics->progress(diagnostics->context, task, done, total);
}

enum status diagnostics_require_clean(const struct diagnostics *diagnostics)
{
    uint64_t count = diagnostics->warnings;
    if (count == 0)
        return STATUS_OK;
    return FAIL(STATUS_INPUT, "stopped by --strict after %" PRIu64 " warning%s; no output replaced",
                count, count == 1 ? "" : "s");
}

static void record_line(struct damage *damage, uint64_t line, const char *cause)
{
    if (!is_damaged(damage))
        snprintf(damage->first, sizeof damage->first, "line %" PRIu64 ": %.220s", line, cause);
    warning(damage->diagnostics, "%s:%" PRIu64 ": %s", damage->path, line, cause);
}

void damage_at_line(struct damage *damage, uint64_t line, const char *format, ...)
{
    if (!damage || damage->parse_errors++ >= PARSE_ERRORS_SHOWN)
        return;
    char cause[MESSAGE_BYTES];
    FORMAT_ARGUMENTS(cause, format);
    record_line(damage, line, cause);
}

void damage_at_byte(struct damage *damage, uint64_t offset, const char *format, ...)
{
    if (!damage || damage->parse_errors++ >= PARSE_ERRORS_SHOWN)
        return;
    char cause[MESSAGE_BYTES];
    FORMAT_ARGUMENTS(cause, format);
    if (!is_damaged(damage))
        snprintf(damage->first, sizeof damage->first, "byte %" PRIu64 ": %.220s", offset, cause);
    warning(damage->diagnostics, "%s: byte %" PRIu64 ": %s", damage->path, offset, cause);
}

void damage_flaw(struct damage *damage, uint64_t line, const char *format, ...)
{
    char cause[MESSAGE_BYTES];
    FORMAT_ARGUMENTS(cause, format);
    if (line > 0) {
        record_line(damage, line, cause);
        return;
    }
    if (!is_damaged(damage))
        snprintf(damage->first, sizeof damage->first, "%.250s", cause);
    warning(damage->diagnostics, "%s: %s", damage->path, cause);
}

void damage_finish(const struct damage *damage)
{
    if (damage->parse_errors > PARSE_ERRORS_SHOWN)
        warning(damage->diagnostics, "%s: %" PRIu64 " more parse errors are not shown",
                damage->path, damage->parse_errors - PARSE_ERRORS_SHOWN);
}
