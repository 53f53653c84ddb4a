/* One executable or library with its debug information: linked address → symbol and frames. */
#pragma once

#include "base/diagnostics.h"
#include "symbolize/dwarf/dwarf.h"
#include "symbolize/elf/symbols.h"

/* A zeroed value is the default. */
struct symbolize_options {
    const char *sysroot;          /* put before every recorded path */
    text_array debug_directories; /* searched before /usr/lib/debug */
    bool is_disabled;
    bool skips_frames; /* symbols are enough, so DWARF is read only where there is none */
    unsigned threads;
    struct diagnostics *diagnostics;
};

struct binary {
    struct arena arena;
    const struct symbolize_options *options;
    struct elf_file file;
    struct elf_file debug_file;
    struct elf_symbols symbols;
    struct dwarf *dwarf; /* null until it is needed */
    source_frame_array frames;
};

/* Names are demangled. All is valid until the next lookup. */
struct resolution {
    struct slice symbol; /* empty when unresolved */
    uint64_t symbol_address;
    const struct source_frame *frames; /* innermost first; at least one when resolved */
    size_t frame_count;
};

/* `path` is copied. After a failure there is nothing to close. */
enum status binary_open(struct binary *binary, const struct symbolize_options *options,
                        const char *path);
/* Warns of damage that was met on the way. */
void binary_close(struct binary *binary);
enum status binary_resolve(struct binary *binary, uint64_t address, struct resolution *resolution);
