/* Walks a unit's entries for its functions and inlined calls, and finds their names. */
#include "symbolize/dwarf/index.h"

enum {
    ORIGIN_HOPS_MAX = 16,
    PADDING_MAX_BYTES = 8
};

/* What encloses an entry: a scope's id plus one, or one of these. */
#define OUTSIDE_FUNCTIONS 0
#define FUNCTION_WITHOUT_CODE UINT32_MAX

/* An entry that another refers to. */
struct reference {
    const struct dwarf_file *file; /* null for none */
    uint64_t offset;
};

static struct reference reference_in(const struct unit *unit, const struct entry *entry,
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

static bool is_cplusplus(const struct unit *unit)
{
    uint64_t language = entry_value(&unit->root, FIELD_LANGUAGE);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* Names live on the entry, or on the one that it is an instance of. */
static enum status add_function(struct index_draft *draft, const struct unit *unit,
                                struct entry entry, bool prefers_symbol)
{
    struct index_function function = {.prefers_symbol = prefers_symbol};
    bool is_mangled = is_cplusplus(unit);
    for (int hop = 0; hop < ORIGIN_HOPS_MAX; hop++) {
        if (function.name.length == 0)
            TRY(index_add_text(draft, entry_string(unit, &entry, FIELD_NAME), &function.name));
        if (function.linkage_name.length == 0)
            TRY(index_add_text(draft, entry_string(unit, &entry, FIELD_LINKAGE_NAME),
                               &function.linkage_name));
        if (function.start_line == 0)
            function.start_line = (uint32_t)entry_value(&entry, FIELD_DECL_LINE);
        struct reference origin = reference_in(unit, &entry, FIELD_ORIGIN);
        if (!origin.file)
            break;
        TRY(follow(draft->indexer, origin, &unit));
        struct cursor cursor = unit_cursor(unit, origin.offset);
        const struct abbreviation *abbreviation = take_abbreviation(unit, &cursor);
        if (!abbreviation)
            return STATUS_INPUT;
        read_entry(unit, abbreviation, &cursor, &entry);
        TRY(damage_status(&cursor));
    }
    function.prefers_symbol |= is_mangled && function.linkage_name.length == 0;
    return ARRAY_PUSH(&draft->tables, draft->functions, function);
}

static enum status add_inlined_call(struct index_draft *draft, const struct unit *unit,
                                    const struct entry *entry, uint32_t caller)
{
    struct index_scope scope = {.caller = caller,
                                .call.line = (uint32_t)entry_value(entry, FIELD_CALL_LINE),
                                .call.column = (uint32_t)entry_value(entry, FIELD_CALL_COLUMN)};
    if (entry_has(entry, FIELD_CALL_FILE))
        TRY(index_add_file(draft, entry_value(entry, FIELD_CALL_FILE), &scope.call.file));
    struct reference origin = reference_in(unit, entry, FIELD_ORIGIN);
    uint64_t key = origin.file ? key_in(origin.file, origin.offset) : 0, function;
    if (!origin.file || !map_get(&draft->functions_by_origin, key, &function)) {
        function = draft->functions.count;
        TRY(add_function(draft, unit, *entry, false));
        TRY(map_put(draft->arena, &draft->functions_by_origin, key, function));
    }
    scope.function = (uint32_t)function;
    return ARRAY_PUSH(&draft->tables, draft->scopes, scope);
}

static bool is_asked_for(const struct index_draft *draft, uint32_t first_span)
{
    for (uint32_t i = first_span; draft->asked && i < draft->scope_spans.count; i++)
        if (has_address_in(draft->asked, draft->scope_spans.items[i].start,
                           draft->scope_spans.items[i].end - 1))
            return true;
    return !draft->asked;
}

/* Of functions that share their code the first stays, with its lines, and a symbol names it. */
static enum status add_outermost(struct index_draft *draft, const struct unit *unit,
                                 const struct entry *entry, uint32_t first_span)
{
    uint64_t start = draft->scope_spans.items[first_span].start, earlier;
    if (map_get(&draft->scopes_by_start, start, &earlier)) {
        draft->functions.items[draft->scopes.items[earlier].function].prefers_symbol = true;
        draft->scope_spans.count = first_span;
        return STATUS_OK;
    }
    TRY(map_put(draft->arena, &draft->scopes_by_start, start, draft->scopes.count));
    TRY(ARRAY_PUSH(&draft->tables, draft->scopes,
                   (struct index_scope){.function = draft->functions.count}));
    if (!is_asked_for(draft, first_span)) {
        draft->scope_spans.count = first_span;
        return ARRAY_PUSH(&draft->tables, draft->functions, (struct index_function){0});
    }
    size_t after = ARRAY_COUNT_UP_TO(draft->lines.shared_starts, start);
    return add_function(draft, unit, *entry,
                        after > 0 && draft->lines.shared_starts.items[after - 1] == start);
}

/* TinyGo's linker leaves inlined ranges that run far past their function, and would claim the code
 * of others. Each such range ends with the caller's range that it starts in, or goes if there is
 * none. Other ranges stay as they are: compilers often let one stray a little from its caller's. */
static void clip_to_caller(struct index_draft *draft, uint32_t caller, uint32_t first_span)
{
    span_array *spans = &draft->scope_spans;
    uint32_t outermost = caller, kept = first_span;
    uint64_t function_end = 0;
    while (draft->scopes.items[outermost].caller != 0)
        outermost = draft->scopes.items[outermost].caller - 1;
    for (uint32_t i = draft->first_spans.items[outermost]; spans->items[i].id == outermost; i++)
        function_end = MAX(function_end, spans->items[i].end);
    for (uint32_t i = first_span; i < spans->count; i++) {
        struct span span = spans->items[i];
        if (span.end > function_end) {
            span.end = span.start;
            for (const struct span *held = spans->items + draft->first_spans.items[caller];
                 held->id == caller; held++)
                span.end =
                    held->start <= span.start && span.start < held->end ? held->end : span.end;
        }
        spans->items[kept] = span;
        kept += span.end > span.start;
    }
    spans->count = kept;
}

/* Scopes are numbered as they are met, so an inlined call outranks its callers in the spans.
 * `*enclosing` becomes what encloses the entry's children. */
static enum status add_scope(struct index_draft *draft, const struct unit *unit,
                             const struct entry *entry, bool is_inlined, uint32_t *enclosing)
{
    uint32_t id = draft->scopes.count, first_span = draft->scope_spans.count;
    TRY(add_entry_ranges(draft->arena, unit, entry, id, &draft->scope_spans));
    if (is_inlined && draft->scope_spans.count > first_span)
        clip_to_caller(draft, *enclosing - 1, first_span);
    if (draft->scope_spans.count > first_span)
        TRY(is_inlined ? add_inlined_call(draft, unit, entry, *enclosing)
                       : add_outermost(draft, unit, entry, first_span));
    if (draft->scopes.count > id)
        TRY(ARRAY_PUSH(draft->arena, draft->first_spans, first_span));
    *enclosing = draft->scope_spans.count > first_span ? id + 1 : FUNCTION_WITHOUT_CODE;
    return STATUS_OK;
}

/* Most of a C++ unit is classes. gcc puts code inside one only when it is local to a function. */
static bool holds_no_code(const struct abbreviation *abbreviation, bool classes_hold_none)
{
    uint16_t tag = abbreviation->tag;
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type)
        return classes_hold_none;
    return tag == DW_TAG_enumeration_type;
}

enum status read_scopes(struct index_draft *draft, const struct unit *unit)
{
    struct cursor cursor = unit_cursor(unit, unit->entries_offset);
    bool skips_classes = is_cplusplus(unit);
    index_array outer = {0};
    struct entry entry;
    for (uint32_t current = OUTSIDE_FUNCTIONS; cursor_left(&cursor) > 0;) {
        const struct abbreviation *abbreviation = take_abbreviation(unit, &cursor);
        if (!abbreviation) {
            if (outer.count <= 1)
                break;
            current = outer.items[--outer.count];
            continue;
        }
        uint16_t tag = abbreviation->tag;
        uint32_t enclosing = tag == DW_TAG_subprogram ? FUNCTION_WITHOUT_CODE : current;
        bool is_in_code = current != OUTSIDE_FUNCTIONS && current != FUNCTION_WITHOUT_CODE;
        if ((abbreviation->fields & (1U << FIELD_LOW_PC | 1U << FIELD_RANGES)) &&
            (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && is_in_code))) {
            read_entry(unit, abbreviation, &cursor, &entry);
            TRY(add_scope(draft, unit, &entry, tag == DW_TAG_inlined_subroutine, &enclosing));
        } else if ((abbreviation->fields & 1U << FIELD_SIBLING) &&
                   holds_no_code(abbreviation, skips_classes && current == OUTSIDE_FUNCTIONS)) {
            read_entry(unit, abbreviation, &cursor, &entry);
            uint64_t sibling = reference_in(unit, &entry, FIELD_SIBLING).offset;
            cursor_skip(&cursor, sibling - cursor_offset(&cursor));
            continue;
        } else if (abbreviation->entry_bytes != VARIABLE_BYTES) {
            cursor_skip(&cursor, abbreviation->entry_bytes);
        } else {
            skip_entry(unit, abbreviation, &cursor);
        }
        if (abbreviation->has_children) {
            TRY(ARRAY_PUSH(draft->arena, outer, current));
            current = enclosing;
        }
    }
    /* Zeros in place of entries close every list early. */
    return cursor_left(&cursor) > PADDING_MAX_BYTES ? STATUS_INPUT : damage_status(&cursor);
}
