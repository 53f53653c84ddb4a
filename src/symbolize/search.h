/* Finds the files that belong to a binary. A candidate counts only when its build id or checksum
 * agrees. Each function leaves `found` closed when there is no such file. */
#pragma once

#include "symbolize/elf/file.h"
#include "symbolize/options.h"

struct file_search {
    struct arena *arena;
    const struct symbolize_options *options;
    struct elf_file *found;
};

/* The binary itself, when it is no longer at `path`. */
enum status search_copy(struct file_search search, struct slice path, struct slice build_id);
/* By build id, then .gnu_debuglink, then debuginfod. */
enum status search_debug_file(struct file_search search, const struct elf_file *binary);
/* What dwz moved out of `debug_file`. Warns when that is missing. */
enum status search_alternate(struct file_search search, const struct elf_file *debug_file);
/* NAME.dwp, beside `file` or in a debug directory. Its units carry ids of their own. */
enum status search_package(struct file_search search, const struct elf_file *file);
/* A .dwo where it was compiled, beside `file`, or in a debug directory. */
enum status search_split(struct file_search search, const struct elf_file *file,
                         struct slice directory, struct slice name);
