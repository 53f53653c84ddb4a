/* The DWARF of an ELF binary: its other files, its cache entry, and the reader over them. */
#pragma once

#include "symbolize/cache.h"
#include "symbolize/elf/file.h"
#include "symbolize/options.h"

/* A zeroed value is closed. */
struct debug_info {
    const struct symbolize_options *options;
    const struct elf_file *binary;
    const struct elf_file *file; /* the binary, or its debug file */
    struct elf_file alternate, package;
    struct section_stream packed_info;
    struct cache_entry cache;
    struct dwarf *dwarf;
    bool was_read; /* the cache did not have all that was asked */
    bool is_unreadable;
};

bool has_debug_info(const struct elf_file *file);
/* Lives in the arena of `file`. Needs debug_info_close() after a failure too. */
enum status debug_info_open(struct debug_info *info, const struct symbolize_options *options,
                            const struct elf_file *binary, const struct elf_file *file);
/* Fails when one of the files changed. */
enum status debug_info_check(const struct debug_info *info);
/* Saves what is new to the cache, after `lookup_count` lookups. */
void debug_info_save(struct debug_info *info, uint64_t lookup_count);
void debug_info_close(struct debug_info *info);
