/* C++ and Rust names as `nm -C` prints them. */
#pragma once

#include "base/arena.h"

/* `mangled` must be followed by a zero byte. A name that is not mangled comes back as it is. */
enum status demangle(struct arena *arena, struct slice mangled, struct slice *name);
