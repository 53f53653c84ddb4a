#include "read/reader.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/parallel.h"

struct slice take_filled_line(struct slice *text)
{
    for (struct slice line; slice_take_until(text, '\n', &line);)
        if ((line = slice_trim(line)).length > 0)
            return line;
    return SLICE("");
}

void reading_lines(struct reading *reading, struct lines *lines)
{
    reading_digested_lines(reading, lines, NULL);
}

void reading_digested_lines(struct reading *reading, struct lines *lines, digest_function *digester)
{
    lines_init(lines, reading->input, reading->scratch, &reading->source->damage);
    lines->digester = digester;
    if (reading->ahead && thread_count(reading->options->symbolize.threads) > 1 &&
        read_ahead_start(reading->ahead, reading->input, digester))
        lines->ahead = reading->ahead;
}

enum status reading_new_profile(struct reading *reading, struct profile **profile)
{
    TRY(run_new_profile(reading->run, profile));
    reading->source->profile = *profile;
    return STATUS_OK;
}

enum status reading_caveat(struct reading *reading, bool is_warning, const char *format, ...)
{
    char cause[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    struct arena *arena = &reading->run->arena;
    struct caveat caveat = {is_warning};
    TRY(arena_format(arena, &caveat.text, "%s: %s", reading->source->path, cause));
    return ARRAY_PUSH(arena, reading->source->caveats, caveat);
}

enum status reading_locate(const struct reading *reading, uint64_t line, enum status status)
{
    if (status == STATUS_OK)
        return STATUS_OK;
    return FAIL(status, "%s:%" PRIu64 ": %s", reading->source->path, line, failure_message());
}
