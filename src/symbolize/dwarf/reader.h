/* The reader's state, which indexing and saving share. */
#pragma once

#include "symbolize/dwarf/index.h"

enum unit_state {
    UNIT_UNREAD,
    UNIT_SAVED, /* its checksum is not verified yet */
    UNIT_WANTED,
    UNIT_INDEXED,
    UNIT_LACKS_SPLIT,
    UNIT_DAMAGED,
};

struct unit_slot {
    uint64_t offset;
    struct slice index;
    uint64_t hash; /* of an index that was saved */
    bool was_saved;
    enum unit_state state;
    bool is_partial; /* its index answers only for `asked` */
};

struct dwarf {
    struct arena *arena;
    struct dwarf_source source;
    bool is_loaded;
    struct dwarf_file main, alternate;
    struct dwarf_sections package;
    ARRAY(struct unit_slot) units;
    span_array unit_spans; /* under the complement of a unit's position, so that the first wins */
    address_array asked;
    struct dwarf_details details;
    struct index_query expected[DWARF_EXPECTED_MAX];
    size_t expected_count, next_expected;
};

/* saved.c. Leaves the reader without units when `saved` is not sound. */
enum status restore_units(struct dwarf *dwarf, struct slice saved);
/* Turns UNIT_SAVED into UNIT_INDEXED or UNIT_UNREAD. */
void verify_saved_unit(struct unit_slot *slot);
