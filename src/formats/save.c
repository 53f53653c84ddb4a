#include "formats/save.h"

#include "io/replace.h"

enum status format_write(const struct format *format, struct writing *writing)
{
    if (format->needs_profile && !writing->profile)
        return FAIL(STATUS_INPUT,
                    "the input holds no profile to write as %s; write .jsonl to keep what it holds",
                    format->name);
    return format->write(writing);
}

enum status save_file(const struct format *format, struct writing writing, const char *path,
                      bool is_strict)
{
    char buffer[64 * 1024];
    struct replacement replacement;
    TRY(replacement_begin(&replacement, path, buffer, sizeof buffer));
    struct arena scratch = {0};
    writing.output = &replacement.output;
    writing.scratch = &scratch;
    enum status status = format_write(format, &writing);
    arena_deinit(&scratch);
    if (status == STATUS_OK && is_strict)
        status = diagnostics_require_clean(writing.diagnostics);
    return replacement_end(&replacement, status);
}
