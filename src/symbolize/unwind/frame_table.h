/* A binary's call-frame information, from .eh_frame and .debug_frame, as libdwarf reads it. */
#pragma once

#include "symbolize/elf/file.h"
#include "symbolize/unwind/step.h"

struct frame_table;

/* The files are borrowed until frame_table_close(), and `debug_file` may be null. Sections are
 * parsed when they are first needed. */
enum status frame_table_open(struct arena *arena, const struct elf_file *file,
                             const struct elf_file *debug_file, struct frame_table **table);
void frame_table_close(struct frame_table *table);

/* The rule at a linked address, or null. Each address is worked out once, and its rule lives as
 * long as the table. */
enum status frame_table_find(struct frame_table *table, uint64_t address,
                             const struct frame_rule **rule);
