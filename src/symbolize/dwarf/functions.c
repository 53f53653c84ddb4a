/* Finds the names of functions and inlined calls, through the entries that they refer to. */
#include "symbolize/dwarf/index.h"

enum {
    ORIGIN_HOPS_MAX = 16
};

/* Tells an offset in the main file from the same one in its alternate. */
static uint64_t key_in(const struct dwarf_file *file, uint64_t offset)
{
    return offset << 1 | (file->alternate != NULL);
}

/* dwz leaves thousands of units that share a few tables of abbreviations. */
static enum status open_foreign_unit(struct indexer *indexer, const struct dwarf_file *file,
                                     uint64_t offset, struct unit **opened)
{
    struct unit *unit;
    TRY(ARENA_NEW(&indexer->arena, unit, 1));
    TRY(read_unit_header(file, offset, unit));
    uint64_t layout =
        unit->address_bytes * 4U + (unit->offset_bytes == 8 ? 2U : 0U) + (unit->version == 2);
    uint64_t key = key_in(file, unit->abbreviations_offset) << 8 | layout, known;
    if (map_get(&indexer->foreign_by_abbreviations, key, &known))
        unit->abbreviations = indexer->foreign_units.items[known]->abbreviations;
    else
        TRY(read_abbreviations(&indexer->arena, unit, 0));
    TRY(read_unit_root(unit));
    uint32_t id = indexer->foreign_units.count;
    TRY(ARRAY_PUSH(&indexer->arena, indexer->foreign_units, unit));
    TRY(map_put(&indexer->arena, &indexer->foreign_by_abbreviations, key, id));
    *opened = unit;
    return map_put(&indexer->arena, &indexer->foreign_by_offset, key_in(file, offset), id);
}

/* Moves `*unit` to the one that holds `target`, as LTO and dwz need. */
static enum status follow(struct indexer *indexer, struct reference target,
                          const struct unit **unit)
{
    if (target.file == (*unit)->file && target.offset >= (*unit)->offset &&
        target.offset < (*unit)->end_offset)
        return STATUS_OK;
    size_t after = ARRAY_COUNT_UP_TO(target.file->unit_offsets, target.offset);
    if (after == 0)
        return STATUS_INPUT;
    uint64_t offset = target.file->unit_offsets.items[after - 1], known;
    struct unit *foreign;
    if (map_get(&indexer->foreign_by_offset, key_in(target.file, offset), &known))
        foreign = indexer->foreign_units.items[known];
    else
        TRY(open_foreign_unit(indexer, target.file, offset, &foreign));
    *unit = foreign;
    return STATUS_OK;
}

static enum status read_entry_at(const struct unit *unit, uint64_t offset, struct entry *entry)
{
    struct cursor cursor = unit_cursor(unit, offset);
    const struct abbreviation *abbreviation = take_abbreviation(unit, &cursor);
    if (!abbreviation)
        return STATUS_INPUT;
    read_entry(unit, abbreviation, &cursor, entry);
    return damage_status(&cursor);
}

/* For an entry that has an origin. */
static bool is_out_of_reach(const struct unit *unit, const struct entry *entry)
{
    return unit->file->is_window && entry->forms[FIELD_ORIGIN] == DW_FORM_ref_addr;
}

/* Names live on the entry, or on the one that it is an instance of. Overwrites `entry`. */
static enum status add_function(struct index_draft *draft, const struct unit *unit,
                                struct entry *entry, bool prefers_symbol)
{
    struct index_function function = {.prefers_symbol = prefers_symbol};
    bool is_mangled = is_cplusplus(unit);
    for (int hop = 0; hop < ORIGIN_HOPS_MAX; hop++) {
        if (function.name.length == 0)
            TRY(index_add_text(draft, entry_string(unit, entry, FIELD_NAME), &function.name));
        if (function.linkage_name.length == 0)
            TRY(index_add_text(draft, entry_string(unit, entry, FIELD_LINKAGE_NAME),
                               &function.linkage_name));
        if (function.start_line == 0)
            function.start_line = (uint32_t)entry_value(entry, FIELD_DECL_LINE);
        struct reference origin = reference_in(unit, entry, FIELD_ORIGIN);
        if (!origin.file)
            break;
        if (is_out_of_reach(unit, entry))
            return STATUS_INPUT;
        TRY(follow(draft->indexer, origin, &unit));
        TRY(read_entry_at(unit, origin.offset, entry));
    }
    function.prefers_symbol |= is_mangled && function.linkage_name.length == 0;
    return ARRAY_PUSH(&draft->tables, draft->functions, function);
}

static enum status add_inlined_call(struct index_draft *draft, const struct unit *unit,
                                    struct entry *entry, uint32_t caller)
{
    struct index_scope scope = {.caller = caller,
                                .call.line = (uint32_t)entry_value(entry, FIELD_CALL_LINE),
                                .call.column = (uint32_t)entry_value(entry, FIELD_CALL_COLUMN)};
    if (entry_has(entry, FIELD_CALL_FILE))
        TRY(index_add_file(draft, entry_value(entry, FIELD_CALL_FILE), &scope.call.file));
    struct reference origin = reference_in(unit, entry, FIELD_ORIGIN);
    uint64_t key = origin.file ? key_in(origin.file, origin.offset) : 0, function;
    if (!origin.file || is_out_of_reach(unit, entry) ||
        !map_get(&draft->functions_by_origin, key, &function)) {
        function = draft->functions.count;
        TRY(add_function(draft, unit, entry, false));
        TRY(map_put(draft->arena, &draft->functions_by_origin, key, function));
    }
    scope.function = (uint32_t)function;
    return ARRAY_PUSH(&draft->tables, draft->scopes, scope);
}

enum status name_scope(struct index_draft *draft, const struct unit *unit,
                       const struct met_scope *met, uint32_t caller)
{
    struct entry entry;
    TRY(read_entry_at(unit, met->entry_offset, &entry));
    if (caller != 0)
        return add_inlined_call(draft, unit, &entry, caller);
    TRY(ARRAY_PUSH(&draft->tables, draft->scopes,
                   (struct index_scope){.function = draft->functions.count}));
    return add_function(draft, unit, &entry, met->shares_code);
}
