/* Reading one unit: its header, entries, ranges and lines. Damage is STATUS_INPUT, without words,
 * and spoils only its unit. */
#pragma once

#include <libdwarf/dwarf.h>

#include "base/cursor.h"
#include "symbolize/dwarf/dwarf.h"
#include "symbolize/spans.h"

/* The attributes that addresses, names and the layouts of types depend on. */
enum field {
    FIELD_IGNORED,
    FIELD_NAME,
    FIELD_LINKAGE_NAME,
    FIELD_ORIGIN,
    FIELD_SIBLING,
    FIELD_LOW_PC,
    FIELD_HIGH_PC,
    FIELD_RANGES,
    FIELD_DECL_LINE,
    FIELD_CALL_FILE,
    FIELD_CALL_LINE,
    FIELD_CALL_COLUMN,
    FIELD_LANGUAGE,
    FIELD_STMT_LIST,
    FIELD_COMP_DIR,
    FIELD_ADDR_BASE,
    FIELD_STR_OFFSETS_BASE,
    FIELD_RNGLISTS_BASE,
    FIELD_GNU_RANGES_BASE,
    FIELD_DWO_NAME,
    FIELD_DWO_ID,
    FIELD_TYPE,
    FIELD_BYTE_SIZE,
    FIELD_MEMBER_OFFSET,
    FIELD_LOCATION,
    FIELD_COUNT,
};

struct attribute_spec {
    uint16_t form;
    uint8_t field;
    uint8_t integer_bytes; /* 0 unless the form is an integer of a fixed size */
    bool is_variable;      /* in size */
    int32_t constant;      /* for DW_FORM_implicit_const */
};

#define VARIABLE_BYTES UINT32_MAX

struct abbreviation {
    uint64_t code;
    uint32_t first_spec;
    uint32_t spec_count;
    uint32_t entry_bytes; /* after the code, or VARIABLE_BYTES */
    uint32_t fields;      /* a bit for each that is present */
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

struct entry {
    uint32_t fields;
    uint16_t forms[FIELD_COUNT];
    uint64_t values[FIELD_COUNT];
};

static inline bool entry_has(const struct entry *entry, enum field field)
{
    return entry->fields >> field & 1;
}

static inline uint64_t entry_value(const struct entry *entry, enum field field)
{
    return entry_has(entry, field) ? entry->values[field] : 0;
}

static inline struct attribute entry_attribute(const struct entry *entry, enum field field)
{
    return (struct attribute){entry_has(entry, field) ? entry->forms[field] : 0,
                              entry_value(entry, field)};
}

/* The sections of one file, and where its units start. */
struct dwarf_file {
    struct dwarf_sections sections;
    ARRAY(uint64_t) unit_offsets;
    const struct dwarf_file *alternate; /* or null */
    bool is_window; /* its .debug_info is one unit of many, from which no other can be reached */
};

struct unit {
    const struct dwarf_file *file;
    uint64_t offset; /* of its header in .debug_info */
    uint64_t entries_offset;
    uint64_t end_offset;
    uint64_t abbreviations_offset;
    uint64_t split_id;
    uint16_t version;
    uint8_t type;
    uint8_t address_bytes;
    uint8_t offset_bytes;
    struct abbreviations abbreviations;
    struct entry root;
    /* From the root, or for a split unit from its skeleton. */
    uint64_t base_address, addr_base, str_offsets_base, rnglists_base, ranges_base;
};

static inline struct cursor section_cursor(const struct dwarf_file *file, struct slice section,
                                           uint64_t offset)
{
    struct cursor cursor = cursor_over(section);
    cursor.is_big_endian = file->sections.is_big_endian;
    cursor_seek(&cursor, offset);
    return cursor;
}

static inline struct cursor unit_cursor(const struct unit *unit, uint64_t offset)
{
    return section_cursor(unit->file, slice_head(unit->file->sections.info, unit->end_offset),
                          offset);
}

static inline enum status damage_status(const struct cursor *cursor)
{
    return cursor->failed ? STATUS_INPUT : STATUS_OK;
}

/* Linkers move the ranges of discarded code to 0, -1 or -2. */
static inline bool is_dead_address(uint8_t address_bytes, uint64_t address)
{
    return address == 0 || address >= (UINT64_MAX >> (64 - 8 * address_bytes)) - 1;
}

/* An entry that another refers to. */
struct reference {
    const struct dwarf_file *file; /* null for none */
    uint64_t offset;
};

static inline struct reference reference_in(const struct unit *unit, const struct entry *entry,
                                            enum field field)
{
    struct attribute attribute = entry_attribute(entry, field);
    if (attribute.form >= DW_FORM_ref1 && attribute.form <= DW_FORM_ref_udata)
        return (struct reference){unit->file, unit->offset + attribute.value};
    if (attribute.form == DW_FORM_GNU_ref_alt || attribute.form == DW_FORM_ref_sup4 ||
        attribute.form == DW_FORM_ref_sup8)
        return (struct reference){unit->file->alternate, attribute.value};
    return (struct reference){attribute.form == DW_FORM_ref_addr ? unit->file : NULL,
                              attribute.value};
}

static inline bool is_cplusplus(const struct unit *unit)
{
    uint64_t language = entry_value(&unit->root, FIELD_LANGUAGE);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* abbreviations.c: reads the unit's table, or with `last_code` only as far as that code. */
enum status read_abbreviations(struct arena *arena, struct unit *unit, uint64_t last_code);
size_t form_integer_bytes(const struct unit *unit, uint16_t form);

/* Null at the end of a list of children, and when the code is unknown, which fails the cursor. */
static inline const struct abbreviation *take_abbreviation(const struct unit *unit,
                                                           struct cursor *cursor)
{
    uint64_t code = cursor_uleb(cursor);
    if (code == 0)
        return NULL;
    const struct abbreviation *all = unit->abbreviations.by_code.items;
    if (code <= unit->abbreviations.by_code.count && all[code - 1].code == code)
        return &all[code - 1];
    size_t after = ARRAY_COUNT_UP_TO(unit->abbreviations.by_code, code);
    if (after > 0 && all[after - 1].code == code)
        return &all[after - 1];
    cursor_fail(cursor);
    return NULL;
}

/* entry.c */
struct cursor take_length_prefixed(struct cursor *cursor, uint8_t *offset_bytes);
struct attribute read_attribute(const struct unit *unit, struct cursor *cursor, uint16_t form);
void read_entry(const struct unit *unit, const struct abbreviation *abbreviation,
                struct cursor *cursor, struct entry *entry);
void skip_entry(const struct unit *unit, const struct abbreviation *abbreviation,
                struct cursor *cursor);
struct slice entry_string(const struct unit *unit, const struct entry *entry, enum field field);
struct slice attribute_string(const struct unit *unit, struct attribute attribute);
uint64_t attribute_address(const struct unit *unit, struct attribute attribute);

/* units.c */
enum status read_unit_header(const struct dwarf_file *file, uint64_t offset, struct unit *unit);
/* Needs the abbreviations. */
enum status read_unit_root(struct unit *unit);
enum status open_unit(struct arena *arena, const struct dwarf_file *file, uint64_t offset,
                      struct unit *unit);
/* Fills `unit_offsets`. With `spans`, also gives each unit's code under the complement of its
 * position, and in `damaged` the positions of the units whose code is not known. */
enum status list_units(struct arena *arena, struct dwarf_file *file, span_array *spans,
                       index_array *damaged);

/* One unit's part of .debug_aranges. */
struct range_set {
    uint64_t unit_offset;
    struct cursor pairs;
    uint8_t address_bytes;
};

/* Finds the code of unit after unit. */
struct unit_lister {
    struct arena *arena;
    ARRAY(struct range_set) sets; /* by unit */
    uint32_t next_set;
    struct abbreviations abbreviations; /* storage that one unit leaves for the next */
};

enum status unit_lister_init(struct unit_lister *lister, struct arena *arena,
                             const struct dwarf_file *file, uint64_t info_bytes);
/* Appends, under `id`, the code of the unit that starts at `offset` in .debug_info. `unit` is its
 * header, or null when that is damaged. */
enum status unit_lister_add(struct unit_lister *lister, uint64_t offset, struct unit *unit,
                            uint32_t id, span_array *spans);

/* ranges.c: appends the entry's live ranges under `id`. */
enum status add_entry_ranges(struct arena *arena, const struct unit *unit,
                             const struct entry *entry, uint32_t id, span_array *spans);

/* split.c: the rest of a skeleton unit. `*is_found` is false when no file holds it. */
enum status open_split_unit(struct arena *arena, const struct dwarf_source *source,
                            const struct dwarf_sections *package, const struct unit *skeleton,
                            struct unit *split, bool *is_found);

/* lines.c */
typedef ARRAY(uint64_t) address_array;

#define NO_FILE UINT32_MAX
#define MD5_BYTES 16

struct line_row {
    uint64_t address;
    uint32_t file; /* NO_FILE where a gap starts */
    uint32_t line;
    uint32_t column;
    uint32_t discriminator;
};

struct source_path {
    struct slice name;
    uint64_t directory;
    const char *md5; /* null when the compiler recorded none */
};

typedef ARRAY(struct line_row) line_row_array;

/* A zeroed value is empty. */
struct line_table {
    line_row_array rows;       /* by address; each holds until the next */
    line_row_array spare_rows; /* room to put them in order */
    ARRAY(struct source_path) files;
    ARRAY(struct slice) directories;
    struct slice unit_directory;
    address_array shared_starts; /* sorted: where several sequences start, after code folding */
};

/* Replaces what `table` holds, in the storage that it has from `arena`. With `asked`, which is
 * sorted, the rows are right for those addresses alone. */
enum status read_line_table(struct arena *arena, struct arena *scratch, const struct unit *unit,
                            const address_array *asked, struct line_table *table);
/* The parts of a file's path, outermost first. Some may be empty. */
void line_table_path(const struct line_table *table, uint32_t file, struct slice parts[3]);
