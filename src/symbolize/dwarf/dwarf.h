/* Address → frames in DWARF. It takes sections as bytes, so any container can use it, and reads a
 * unit only when an address falls in it. */
#pragma once

#include "symbolize/frames.h"

struct dwarf_sections {
    struct slice info, abbrev, str, line_str, line, ranges, rnglists, addr, str_offsets;
    bool is_big_endian;
};

struct dwarf;

/* The reader lives in `arena`, and borrows the sections. */
enum status dwarf_open(struct arena *arena, const struct dwarf_sections *sections,
                       struct dwarf **dwarf);
/* Replaces `frames`, which grows in the reader's arena, with those at `address`: innermost first,
 * none when the address is not described. Names are as stored, each followed by a zero byte. */
enum status dwarf_find_frames(struct dwarf *dwarf, uint64_t address, source_frame_array *frames);
/* How many units were found damaged so far. Their addresses have no frames. */
uint32_t dwarf_damaged_units(const struct dwarf *dwarf);
