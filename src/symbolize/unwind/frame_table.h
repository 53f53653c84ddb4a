/* A binary's call-frame information, indexed by address. The table and its rules live in the arena
 * that it was opened with, and borrow from the ELF files. */
#pragma once

#include "symbolize/elf/file.h"
#include "symbolize/unwind/cfi.h"

struct frame_table;

/* `debug_file` may be null. A section is indexed when it is first needed. */
enum status frame_table_open(struct arena *arena, const struct elf_file *file,
                             const struct elf_file *debug_file, struct frame_table **table);
/* The rule at a linked address, or null. Each address is worked out once. */
enum status frame_table_find(struct frame_table *table, uint64_t address,
                             const struct frame_rule **rule);
/* The linked addresses of the function that holds `address`; zeros when none does. */
enum status frame_table_find_entry(struct frame_table *table, uint64_t address,
                                   struct cfi_entry *entry);
