/* Function names without what makes them long. This works on the text of a name, since inputs give
 * names that are demangled already. It knows C++, Rust, Go and Java; other text stays as it is.
 * Results live in the arena, or borrow from the name. */
#pragma once

#include "base/arena.h"
#include "base/slice.h"

/* Drops template arguments, parameters, the return type and qualifiers such as const:
 * `void geo::Grid<int>::fill<long>(long) const` becomes `geo::Grid::fill`. */
enum status short_name(struct arena *arena, struct slice name, struct slice *result);

/* As much of a name as fits in `width` characters, with `…` for each part that is gone. Arguments
 * go first, and then the outer scopes. The function's own name stays even where it does not fit. */
enum status fit_name(struct arena *arena, struct slice name, size_t width, struct slice *result);
