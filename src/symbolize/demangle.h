/* C++ and Rust names as `nm -C` prints them. */
#pragma once

#include "model/profile.h"

/* `mangled` must be followed by a zero byte. A name that is not mangled comes back as it is. */
enum status demangle(struct arena *arena, struct slice mangled, struct slice *name);

struct demangled {
    struct slice mangled, name;
};

/* Remembers its answers, since inlined functions recur. A zeroed value is empty. */
struct demangler {
    ARRAY(struct demangled) known;
    struct index index;
};

/* `mangled` must last as long as the demangler. */
enum status demangle_once(struct arena *arena, struct demangler *demangler, struct slice mangled,
                          struct slice *name);

/* Demangles the names that an input gave. A function keeps the mangled one as its linkage name. */
enum status demangle_profile(struct profile *profile);
