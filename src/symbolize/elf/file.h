/* One open ELF file: its build id, segments and sections. */
#pragma once

#include <gelf.h>

#include "base/array.h"
#include "base/cursor.h"
#include "io/mapped.h"

struct elf_file {
    const char *path;    /* borrowed */
    Elf *elf;            /* null when the file is not open */
    struct arena *arena; /* holds what is decompressed */
    struct mapped_file mapped;
    struct slice bytes;
    struct slice build_id; /* hexadecimal; empty when there is none */
    uint16_t machine;
    uint16_t type;
    uint8_t address_bytes;
    bool is_big_endian;
};

/* After a failure there is nothing to close. */
enum status elf_file_open(struct elf_file *file, struct arena *arena, const char *path);
/* The same over borrowed bytes; `path` is for messages. */
enum status elf_file_open_bytes(struct elf_file *file, struct arena *arena, const char *path,
                                struct slice bytes);
void elf_file_close(struct elf_file *file);

/* Lower-case hexadecimal, followed by a zero byte. */
enum status build_id_text(struct arena *arena, struct slice bytes, struct slice *text);
/* The id among ELF notes, as bytes; empty when there is none. */
struct slice build_id_in_notes(struct cursor notes);
/* perf pads short ids with zeros. */
bool build_ids_match(struct slice recorded, struct slice actual);

static inline struct cursor elf_cursor(const struct elf_file *file, struct slice bytes)
{
    struct cursor cursor = cursor_over(bytes);
    cursor.is_big_endian = file->is_big_endian;
    return cursor;
}

/* The linked address of a file offset, through the executable segment that holds it. */
bool elf_file_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address);
/* Whether an executable segment holds a linked address. */
bool elf_file_has_code_at(const struct elf_file *file, uint64_t address);
/* The bytes from a linked address to the end of its segment. */
struct slice elf_file_bytes_at(const struct elf_file *file, uint64_t address);

/* Finds a section that has bytes in the file. `header` may be null. */
bool elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* As they are in the file; empty when they lie outside it. */
struct slice elf_file_stored_bytes(const struct elf_file *file, const GElf_Shdr *header);

/* sections.c. A section's bytes, decompressed, valid until the file is closed; empty when it is
 * absent or damaged. */
struct slice elf_file_section(const struct elf_file *file, const char *name);

struct section_request {
    const char *name;
    struct slice *bytes;
};

/* The same for several, on several threads. Damage is STATUS_INPUT. */
enum status elf_file_sections(const struct elf_file *file, const struct section_request *requests,
                              size_t count, unsigned threads);

/* A compressed section that is read from start to end, in parts. A zeroed value is closed. */
struct section_stream {
    const struct elf_file *file;
    uint64_t plain_bytes, read_bytes;
    struct slice stored;      /* what is left */
    size_t unforgotten_bytes; /* before that, whose pages are still mapped */
    bool has_ended;
    struct inflate_state *inflater;
    struct ZSTD_DCtx_s *zstd;
};

/* `plain_bytes` stays 0 when the section is absent, or is not compressed. Damage is STATUS_INPUT,
 * and may show only when the last byte is read. */
enum status section_stream_open(struct section_stream *stream, const struct elf_file *file,
                                const char *name);
enum status section_stream_read(struct section_stream *stream, char *bytes, size_t length);
void section_stream_close(struct section_stream *stream);

/* The small ELF file of symbols that .gnu_debugdata holds; empty when there is none. */
enum status elf_file_debug_data(const struct elf_file *file, struct slice *bytes);
