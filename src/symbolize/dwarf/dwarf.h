/* Address → frames in DWARF 2 to 5. It takes sections as bytes, so any container can use it. A unit
 * is indexed when an address first falls in it, and the indexes can be saved and restored. */
#pragma once

#include "io/output.h"
#include "symbolize/frames.h"

struct dwarf_sections {
    struct slice info, abbrev, str, line_str, line, ranges, rnglists, addr, str_offsets;
    struct slice aranges;  /* optional: spares reading the start of each unit */
    struct slice cu_index; /* of a package */
    bool is_big_endian;
};

struct dwarf_files {
    struct dwarf_sections main;
    struct dwarf_sections alternate; /* what dwz moved out */
    struct dwarf_sections package;   /* a .dwp */
    /* When not 0, `main.info` is compressed and left out, and this is its plain size. */
    uint64_t packed_info_bytes;
};

/* A container that hands over sections only when they are needed. */
struct dwarf_source {
    void *context;
    /* Called at most once. The sections must outlive the reader. */
    enum status (*load)(void *context, struct dwarf_files *files);
    /* For a .debug_info that was left out: all of it, or its next bytes. Damage is STATUS_INPUT
     * from the second, at the latest when the last byte is read. */
    enum status (*load_info)(void *context, struct slice *info);
    enum status (*read_info)(void *context, char *bytes, size_t length);
    /* Reads one .dwo into `arena`, on any thread. STATUS_INPUT when there is none. */
    enum status (*load_split)(void *context, struct arena *arena, struct slice directory,
                              struct slice name, struct dwarf_sections *sections);
    unsigned threads;
    bool is_saved; /* dwarf_save() will be called, so every index must be whole */
};

struct dwarf;

/* The reader lives in `arena`, and borrows the sections. */
enum status dwarf_open(struct arena *arena, const struct dwarf_sections *sections,
                       struct dwarf **dwarf);
/* `saved` is what dwarf_save() wrote for the same sections, 8-byte aligned, or empty. It is
 * borrowed, and whatever part of it fails its checksum is indexed again. */
enum status dwarf_open_source(struct arena *arena, const struct dwarf_source *source,
                              struct slice saved, struct dwarf **dwarf);

/* Indexes, on several threads, the units that hold these addresses. Lookups work without it.
 * Unless indexes are saved, a first batch that is small, or also the last, gets ones that answer
 * for its addresses alone. */
enum status dwarf_prepare(struct dwarf *dwarf, const uint64_t *addresses, size_t count,
                          bool is_last);
enum status dwarf_prepare_all(struct dwarf *dwarf);

enum {
    DWARF_EXPECTED_MAX = 64
};

/* Optional: announces the next lookups, in order. Scattered ones are much faster together. */
enum status dwarf_expect(struct dwarf *dwarf, const uint64_t *addresses, size_t count);

/* Replaces `frames`, which grows in the reader's arena, with those at `address`: innermost first,
 * none when the address is not described. Names are as stored, each followed by a zero byte. */
enum status dwarf_find_frames(struct dwarf *dwarf, uint64_t address, source_frame_array *frames);

/* The MD5 that the unit at `address` records for `file`, as frames name it; else empty. */
enum status dwarf_find_checksum(struct dwarf *dwarf, uint64_t address, struct slice file,
                                struct slice *checksum);

/* More about the latest lookup. */
struct dwarf_details {
    uint32_t discriminator;
    /* A symbol names the outermost frame better: the function shares its code with another, or
     * is C++ without a linkage name. */
    bool prefers_symbol;
};

const struct dwarf_details *dwarf_details(const struct dwarf *dwarf);

/* What was found wrong so far. */
struct dwarf_trouble {
    uint32_t damaged_units; /* their addresses have no frames */
    uint64_t first_damaged_offset;
    uint32_t missing_splits; /* their addresses have lines only */
    struct slice first_missing_split;
};

enum status dwarf_trouble(struct dwarf *dwarf, struct dwarf_trouble *trouble);
uint32_t dwarf_damaged_units(const struct dwarf *dwarf);

/* Whether there are indexes that `saved` lacked. */
bool dwarf_has_news(const struct dwarf *dwarf);
/* Leaves out units that had trouble, so that they are tried again. */
enum status dwarf_save(struct dwarf *dwarf, struct output *output);
