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
    bool is_partial;
};

#define NO_UNIT UINT32_MAX

/* Where the answer for an address lies in its unit's partial index. */
struct noted_row {
    uint64_t address;
    uint32_t unit, row;
};

struct dwarf {
    struct arena *arena;
    struct dwarf_source source;
    bool is_loaded, has_info, was_prepared;
    uint64_t packed_info_bytes;
    struct dwarf_file main, alternate;
    struct dwarf_sections package;
    ARRAY(struct unit_slot) units;
    span_array unit_spans; /* under the complement of a unit's position, so that the first wins */
    ARRAY(struct noted_row) noted; /* for the batch that got partial indexes, in its order */
    uint32_t recalled_count;
    struct dwarf_details details;
    struct index_query expected[DWARF_EXPECTED_MAX];
    size_t expected_count, next_expected;
};

/* asked.c */
struct asked_address {
    uint64_t address;
    uint64_t position; /* in the batch */
};

/* Both are sorted. */
struct asked_batch {
    ARRAY(struct asked_address) all;
    address_array distinct;
};

enum status asked_sort(struct arena *scratch, const uint64_t *addresses, size_t count,
                       struct asked_batch *batch);
/* Yields, for each unit, those of the sorted addresses that it holds. */
enum status asked_share_out(struct arena *arena, const struct dwarf *dwarf,
                            const address_array *sorted, address_array **asked);
enum status asked_note_rows(struct arena *scratch, struct dwarf *dwarf,
                            const struct asked_batch *batch);
/* Answers `queries` when these are the next addresses of the batch. */
bool asked_recall_rows(struct dwarf *dwarf, const uint64_t *addresses, size_t count,
                       struct index_query *queries);

/* indexing.c. `asked` has the addresses of each unit, or is null for whole indexes. */
enum status index_wanted_units(struct dwarf *dwarf, const address_array *asked);
/* Lists the units as .debug_info is decompressed, and gives those that hold any of the sorted
 * addresses a partial index. So the section is never in memory. STATUS_INPUT when it has to be:
 * a unit refers to another, or there is trouble to look into. */
enum status index_passing_units(struct dwarf *dwarf, const address_array *asked);

/* saved.c. Leaves the reader without units when `saved` is not sound. */
enum status restore_units(struct dwarf *dwarf, struct slice saved);
/* Turns UNIT_SAVED into UNIT_INDEXED or UNIT_UNREAD. */
void verify_saved_unit(struct unit_slot *slot);
