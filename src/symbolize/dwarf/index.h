/* A unit's index: one block of bytes, without pointers, that answers for all of the unit's code.
 * The cache stores it as it is, so a change here needs a new version in cache.c.
 *
 * A partial index has a row for each address that was asked for, and answers for no other. */
#pragma once

#include "base/map.h"
#include "symbolize/dwarf/unit.h"

/* Followed by `row_count` starts and as many rows, then scopes, functions, files and text. */
struct index_header {
    uint64_t base_address; /* what the starts count from */
    uint32_t row_count, scope_count, function_count, file_count, text_bytes, unused;
};

/* Followed in the index's text by a zero byte. */
struct index_text {
    uint32_t offset;
    uint32_t length;
};

struct index_place {
    uint32_t file; /* plus one */
    uint32_t line;
    uint32_t column;
};

struct index_row {
    uint32_t scope; /* the innermost, plus one */
    struct index_place place;
    uint32_t discriminator;
};

/* A function, or one inlined call. */
struct index_scope {
    uint32_t function;
    uint32_t caller; /* the earlier scope that it was inlined into, plus one */
    struct index_place call;
};

struct index_function {
    struct index_text name, linkage_name;
    uint32_t start_line;
    uint32_t prefers_symbol;
};

/* What one thread keeps between units. A zeroed value is empty. */
struct indexer {
    struct arena arena;
    ARRAY(struct unit *) foreign_units; /* those that other units referred to */
    struct map foreign_by_offset;
    struct map foreign_by_abbreviations;
};

/* A function or an inlined call with code, as the walk over a unit's entries meets it. */
struct met_scope {
    uint64_t entry_offset;
    uint32_t caller;     /* the earlier one that it was inlined into, plus one */
    uint32_t first_span; /* in the draft's `scope_spans` */
    uint32_t kept_id;    /* among the index's scopes */
    bool is_kept;
    bool shares_code;
};

/* Whether one of the sorted `addresses` lies in [first, last]. */
static inline bool has_address_in(const address_array *addresses, uint64_t first, uint64_t last)
{
    size_t after = ARRAY_COUNT_UP_TO(*addresses, last);
    return after > 0 && addresses->items[after - 1] >= first;
}

/* An index while it is made. One draft serves a thread for unit after unit, since growing its
 * tables anew for each costs more than filling them. */
struct index_draft {
    struct arena *arena; /* lasts for one unit */
    struct indexer *indexer;
    const address_array *asked; /* sorted and distinct, for a partial index; else null */
    struct arena tables;        /* owns `lines` and the arrays */
    struct line_table lines;
    uint32_t *file_ids; /* for each file of `lines`: its place in `files` plus one, once used */
    span_array scope_spans;
    span_array flat_spans;
    ARRAY(struct met_scope) met;
    struct map functions_by_origin;
    struct map scopes_by_start;
    uint64_t base_address;
    index_array starts;
    ARRAY(struct index_row) rows;
    ARRAY(struct index_scope) scopes;
    ARRAY(struct index_function) functions;
    ARRAY(struct index_text) files;
    ARRAY(char) text;
};

/* index.c. Lines come from `unit`, and entries from `entries`: the same, or its split part. Set the
 * arena and indexer of a draft that is zeroed, or was used for another unit. */
enum status index_draft_unit(struct index_draft *draft, const struct unit *unit,
                             const struct unit *entries);
enum status index_add_text(struct index_draft *draft, struct slice text, struct index_text *added);
enum status index_add_file(struct index_draft *draft, uint64_t file, uint32_t *id);
/* A multiple of 8. */
size_t index_bytes(const struct index_header *header);
struct index_header index_draft_header(const struct index_draft *draft);
void index_write(const struct index_draft *draft, char *bytes);

/* scopes.c */
enum status read_scopes(struct index_draft *draft, const struct unit *unit);

/* functions.c: appends the scope to the index. `caller` is the index's, plus one. */
enum status name_scope(struct index_draft *draft, const struct unit *unit,
                       const struct met_scope *met, uint32_t caller);

/* lookup.c */
struct index_query {
    uint64_t address;
    const struct index_header *index; /* of the size that it implies; null for none */
    const struct index_row *row;      /* the answer; null for none */
    bool is_exact;                    /* the row starts at the address */
};

/* Answers a query whose row is known by its position. */
void index_take_row(struct index_query *query, const struct index_header *index, uint32_t row);
/* These two take at most DWARF_EXPECTED_MAX. The second only brings memory closer. */
void index_find_rows(struct index_query *queries, size_t count);
void index_fetch_frames(const struct index_query *queries, size_t count);
enum status index_add_frames(struct arena *arena, const struct index_query *query,
                             source_frame_array *frames, struct dwarf_details *details);
