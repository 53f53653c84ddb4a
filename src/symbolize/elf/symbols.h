/* What an ELF file says of its code without DWARF. Names borrow from the file. */
#pragma once

#include "symbolize/elf/file.h"
#include "symbolize/go/table.h"
#include "symbolize/symbols.h"

/* Adds the file's symbol table and its dynamic one. */
enum status elf_add_symbols(struct arena *arena, struct symbols *table,
                            const struct elf_file *file);
/* plt.c: adds `name@plt` for each stub. `known`, which is finished, names indirect functions. */
enum status elf_add_plt_symbols(struct arena *arena, struct symbols *table,
                                const struct elf_file *file, const struct symbols *known);

/* go.c */
bool elf_is_go_program(const struct elf_file *file);
bool elf_find_go_table(const struct elf_file *file, struct go_table *table, uint64_t *text_start);
