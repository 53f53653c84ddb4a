/* One open ELF file: its build id, segments and sections. */
#pragma once

#include <gelf.h>

#include "base/array.h"

struct elf_file {
    const char *path; /* borrowed */
    Elf *elf;         /* null when the file is not open */
    uint64_t inode;
    int64_t modified_ns;
    struct slice build_id; /* hexadecimal; empty when there is none */
    bool is_big_endian;
};

/* After a failure there is nothing to close. */
enum status elf_file_open(struct elf_file *file, struct arena *arena, const char *path);
void elf_file_close(struct elf_file *file);

/* The linked address of a file offset, through the executable segment that holds it. */
bool elf_file_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address);
/* A section's bytes, decompressed, valid until the file is closed; empty when it is absent. */
struct slice elf_file_section(const struct elf_file *file, const char *name);
