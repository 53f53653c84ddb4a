/* The kernel's symbols, from /proc/kallsyms or a copy of it, or from a System.map. */
#pragma once

#include "base/diagnostics.h"
#include "symbolize/symbols.h"

/* Leaves `table` finished. Damaged lines are skipped with a warning. */
enum status kallsyms_load(struct arena *arena, const char *path, struct diagnostics *diagnostics,
                          struct symbols *table);
