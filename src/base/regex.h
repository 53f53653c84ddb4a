/* Regular expressions in Python/PCRE syntax, searched in UTF-8 text. */
#pragma once

#include "base/arena.h"

/* Lives in the arena that compiled it, and belongs to one thread. */
struct regex;

/* A bad pattern is STATUS_USAGE; `origin` (a flag or a file) starts the message. */
enum status regex_compile(struct arena *arena, struct slice pattern, const char *origin,
                          struct regex **regex);
/* Fails when the pattern backtracks past PCRE2's limits, so that no match is missed in silence. */
enum status regex_search(struct regex *regex, struct slice text, bool *is_found);
