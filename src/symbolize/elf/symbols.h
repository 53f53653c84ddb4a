/* The code symbols of ELF files, by address. */
#pragma once

#include "symbolize/elf/file.h"
#include "symbolize/spans.h"

/* A zeroed value is empty. Names borrow from the files. */
struct elf_symbols {
    ARRAY(struct elf_symbol) symbols;
    span_array spans;
};

/* Adds the file's symbol table and its dynamic one. */
enum status elf_symbols_add(struct arena *arena, struct elf_symbols *table,
                            const struct elf_file *file);
enum status elf_symbols_finish(struct arena *arena, struct elf_symbols *table);
/* The mangled name, or null: an address past a symbol's size belongs to no one. */
const char *elf_symbols_find(const struct elf_symbols *table, uint64_t address, uint64_t *start);
