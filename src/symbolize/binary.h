/* One executable or library with its debug information: linked address → symbol and frames. Each
 * source of names is read when it is first needed. A binary must not move while it is open. */
#pragma once

#include "symbolize/debug_info.h"
#include "symbolize/demangle.h"
#include "symbolize/elf/symbols.h"

struct binary {
    struct arena arena;
    const struct symbolize_options *options;
    const char *path;
    /* Closed for a container other than ELF, which fills `symbols` and `dwarf` as it opens. */
    struct elf_file file;
    struct elf_file debug_file;
    struct elf_file debug_data; /* .gnu_debugdata */
    struct debug_info debug_info;

    struct symbols symbols, stubs;
    struct dwarf *dwarf; /* null when there is none */
    struct go_table go_table;
    uint64_t go_text_start;
    struct frame_table *frame_table; /* null until it is needed */
    bool has_read_symbols, has_read_stubs, has_read_dwarf, has_read_go_table;

    struct demangler demangler;
    struct strings trimmed_names;
    source_frame_array frames;
    uint64_t lookup_count;
    bool has_warned_of_damage, has_warned_of_splits;
};

/* Names are demangled. They last as long as the binary, and `frames` until the next lookup. */
struct resolution {
    struct slice symbol;     /* empty when unresolved */
    uint64_t symbol_address; /* where the function starts, which may be known without its name */
    const struct source_frame *frames; /* innermost first; at least one when resolved */
    size_t frame_count;
    uint32_t discriminator;
};

/* `path` is copied. After a failure there is nothing to close. */
enum status binary_open(struct binary *binary, const struct symbolize_options *options,
                        const char *path);
/* The vdso that the running kernel maps into every process. */
enum status binary_open_vdso(struct binary *binary, const struct symbolize_options *options);
/* The symbols of `options->kallsyms`. */
enum status binary_open_kernel(struct binary *binary, const struct symbolize_options *options);
/* Also saves new indexes to the cache. */
void binary_close(struct binary *binary);

/* Does, on several threads, the indexing that lookups of these addresses would do one by one.
 * `is_last` says that no others are expected, which lets it do less. */
enum status binary_prepare(struct binary *binary, const uint64_t *addresses, size_t count,
                           bool is_last);
/* Frames alone, without `symbol`. A frame's function is empty when only its line is known. */
enum status binary_find_frames(struct binary *binary, uint64_t address,
                               struct resolution *resolution);
/* The symbol and frames, all with names. */
enum status binary_resolve(struct binary *binary, uint64_t address, struct resolution *resolution);
/* The code of the function that holds `address`, with or without a name; zeros when unknown. */
enum status binary_find_extent(struct binary *binary, uint64_t address, uint64_t *start,
                               uint64_t *limit);
/* The MD5 of a source file of the code at `address`; empty when the compiler recorded none. */
enum status binary_find_checksum(struct binary *binary, uint64_t address, struct slice file,
                                 struct slice *checksum);
/* Why an address has no frames. */
enum unresolved binary_reason(const struct binary *binary, uint64_t address);
/* Null when no symbol has that mangled name. */
enum status binary_find_named(struct binary *binary, struct slice name,
                              const struct symbol **symbol);
/* Call before trusting answers: warns once of damage met so far, and fails if a file changed. */
enum status binary_check(struct binary *binary);
