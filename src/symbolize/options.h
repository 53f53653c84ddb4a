/* Where the symbolizer looks, and how much it is asked for. */
#pragma once

#include "base/array.h"
#include "base/diagnostics.h"

/* A zeroed value is the default. */
struct symbolize_options {
    const char *sysroot;          /* put before every recorded path */
    text_array debug_directories; /* searched before /usr/lib/debug */
    const char *kallsyms;         /* a copy of /proc/kallsyms, for kernel addresses */
    /* May give a path that opens a mapped file which is no longer at its own. May be null. */
    const char *(*find_file)(void *context, struct slice path, uint64_t inode);
    void *find_file_context;
    bool is_disabled;
    bool skips_frames; /* symbols are enough, so DWARF is read only where there is none */
    bool skips_cache;
    bool skips_servers; /* the caller cannot wait for debuginfod */
    bool keeps_mangled;
    unsigned threads;
    struct diagnostics *diagnostics;
};
