/* Everything that profctl says on standard error, and what it knows of the terminal. */
#pragma once

#include <stddef.h>

#include "base/diagnostics.h"

/* Points `diagnostics` at standard error. Progress appears only on a terminal. */
void terminal_attach(struct diagnostics *diagnostics, bool is_quiet);
/* Removes the progress line, before anything else is printed. */
void terminal_clear_progress(void);
void terminal_error(const char *message);
/* The width of standard output; 0 unless that is a terminal. */
size_t terminal_columns(void);
