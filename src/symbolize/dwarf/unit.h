/* What the parts of the DWARF reader share. Damage is STATUS_INPUT, and spoils only its unit. */
#pragma once

#include <libdwarf/dwarf.h>

#include "base/cursor.h"
#include "base/map.h"
#include "symbolize/dwarf/dwarf.h"
#include "symbolize/spans.h"

struct attribute_spec {
    uint16_t name;
    uint16_t form;
    int64_t constant; /* for DW_FORM_implicit_const */
};

struct abbreviation {
    uint64_t code;
    uint32_t first_spec;
    uint32_t spec_count;
    uint16_t tag;
    bool has_children;
};

struct abbreviations {
    ARRAY(struct abbreviation) by_code;
    ARRAY(struct attribute_spec) specs;
};

/* `form` is 0 when the entry lacks the attribute. */
struct attribute {
    uint16_t form;
    uint64_t value;
};

/* The attributes of a debugging information entry that addresses and names depend on. */
struct entry {
    uint16_t tag; /* 0 ends a list of children */
    bool has_children;
    struct attribute name, linkage_name, origin, low_pc, high_pc, ranges, decl_line, call_file,
        call_line, call_column, stmt_list, comp_dir, addr_base, str_offsets_base, rnglists_base;
};

/* A function, or one inlined call. */
struct scope {
    uint64_t entry_offset;
    uint32_t caller; /* the scope it was inlined into, plus one */
    uint32_t call_file;
    int32_t call_line;
    int32_t call_column;
};

struct line_row {
    uint64_t address;
    uint32_t file;
    int32_t line;
    int32_t column;
};

struct line_sequence {
    uint32_t first_row;
    uint32_t row_count;
};

struct unit {
    uint64_t offset; /* of its header in .debug_info */
    uint64_t entries_offset;
    uint64_t end_offset;
    uint16_t version;
    uint8_t address_bytes;
    uint8_t offset_bytes;
    const struct abbreviations *abbreviations;
    struct entry root;
    uint64_t base_address;
    enum {
        UNIT_UNREAD,
        UNIT_READ,
        UNIT_DAMAGED
    } state;

    ARRAY(struct scope) scopes;
    span_array scope_spans;
    ARRAY(struct slice) files;
    ARRAY(struct line_row) rows;
    ARRAY(struct line_sequence) sequences;
    span_array sequence_spans;
};

struct dwarf {
    struct arena *arena;
    struct dwarf_sections sections;
    ARRAY(struct unit) units;
    span_array unit_spans;
    ARRAY(struct abbreviations *) abbreviation_tables;
    struct map abbreviation_offsets;
    uint32_t damaged_units;
};

static inline struct cursor section_cursor(const struct dwarf *dwarf, struct slice section,
                                           uint64_t offset)
{
    struct cursor cursor = cursor_over(section);
    cursor.is_big_endian = dwarf->sections.is_big_endian;
    cursor_seek(&cursor, offset);
    return cursor;
}

static inline enum status damage_status(const struct cursor *cursor)
{
    return cursor->failed ? STATUS_INPUT : STATUS_OK;
}

/* Linkers move the ranges of discarded code to 0, -1 or -2. */
static inline bool is_dead_address(const struct unit *unit, uint64_t address)
{
    return address == 0 || address >= (UINT64_MAX >> (64 - 8 * unit->address_bytes)) - 1;
}

/* entry.c */
struct cursor take_length_prefixed(struct cursor *cursor, uint8_t *offset_bytes);
enum status load_abbreviations(struct dwarf *dwarf, uint64_t offset,
                               const struct abbreviations **table);
struct attribute read_attribute(const struct unit *unit, struct cursor *cursor, uint16_t form);
void read_entry(const struct unit *unit, struct cursor *cursor, struct entry *entry);
struct cursor unit_cursor(const struct dwarf *dwarf, const struct unit *unit, uint64_t offset);
struct slice attribute_string(const struct dwarf *dwarf, const struct unit *unit,
                              struct attribute attribute);
uint64_t attribute_address(const struct dwarf *dwarf, const struct unit *unit,
                           struct attribute attribute);

/* ranges.c: appends the entry's live ranges under `id`. */
enum status add_entry_ranges(const struct dwarf *dwarf, const struct unit *unit,
                             const struct entry *entry, uint32_t id, span_array *spans);

/* lines.c */
enum status read_line_table(const struct dwarf *dwarf, struct unit *unit);
const struct line_row *find_line_row(const struct unit *unit, uint64_t address);
