/* Warnings, notes and progress leave the library through callbacks; only cli/ prints them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

/* A zeroed value counts warnings and says nothing. A null pointer does neither. */
struct diagnostics {
    profctl_message_handler *handler;
    /* `total` is 0 when unknown. */
    void (*progress)(void *context, const char *task, uint64_t done, uint64_t total);
    void *context;
    _Atomic uint64_t warnings;
};

/* The answer may be incomplete. --strict turns this into a failure. */
void warning(struct diagnostics *diagnostics, const char *format, ...) PRINTF_LIKE(2);
void note(struct diagnostics *diagnostics, const char *format, ...) PRINTF_LIKE(2);
void progress(struct diagnostics *diagnostics, const char *task, uint64_t done, uint64_t total);
/* Fails when there was a warning: what --strict asks before anything is written. */
enum status diagnostics_require_clean(const struct diagnostics *diagnostics);

/* What was wrong with one file that could still be read in part. */
struct damage {
    struct diagnostics *diagnostics;
    const char *path;
    uint64_t parse_errors;
    char first[256]; /* without the path, so that it can be stored; empty when undamaged */
};

/* Counts a line that was skipped. Only the first few are shown. */
void damage_at_line(struct damage *damage, uint64_t line, const char *format, ...) PRINTF_LIKE(3);
/* The same for a record of a binary file. */
void damage_at_byte(struct damage *damage, uint64_t offset, const char *format, ...) PRINTF_LIKE(3);
/* Damage that is no parse error, such as an empty file. `line` is 0 for the whole file. */
void damage_flaw(struct damage *damage, uint64_t line, const char *format, ...) PRINTF_LIKE(3);
/* Says how many parse errors were not shown. */
void damage_finish(const struct damage *damage);

static inline bool is_damaged(const struct damage *damage)
{
    return damage->first[0] != '\0';
}
