/* Walks a unit's entries for the code of its functions and inlined calls. */
#include "symbolize/dwarf/index.h"
#include "symbolize/dwarf/skip.h"

enum {
    PADDING_MAX_BYTES = 8
};

/* What encloses an entry: a scope's id plus one, or one of these. */
#define OUTSIDE_FUNCTIONS 0
#define FUNCTION_WITHOUT_CODE UINT32_MAX
#define NO_SCOPE UINT32_MAX

static bool is_asked_for(const struct index_draft *draft, struct span span)
{
    return !draft->asked || has_address_in(draft->asked, span.start, span.end - 1);
}

/* Of functions that share their code the first stays, with its lines, and a symbol names it. A
 * function that does not stay, or is not asked for, loses its spans. */
static enum status admit_function(struct index_draft *draft, struct met_scope *function)
{
    span_array *spans = &draft->scope_spans;
    uint64_t start = spans->items[function->first_span].start, earlier;
    if (map_get(&draft->scopes_by_start, start, &earlier)) {
        if (earlier != NO_SCOPE)
            draft->met.items[earlier].shares_code = true;
        spans->count = function->first_span;
        return STATUS_OK;
    }
    bool is_asked = false;
    for (uint32_t i = function->first_span; i < spans->count && !is_asked; i++)
        is_asked = is_asked_for(draft, spans->items[i]);
    spans->count = is_asked ? spans->count : function->first_span;
    function->shares_code = has_address_in(&draft->lines.shared_starts, start, start);
    return map_put(draft->arena, &draft->scopes_by_start, start,
                   is_asked ? draft->met.count : NO_SCOPE);
}

/* TinyGo's linker leaves inlined ranges that run far past their function, and would claim the code
 * of others. Each such range ends with the caller's range that it starts in, or goes if there is
 * none. Other ranges stay as they are: compilers often let one stray a little from its caller's. */
static void clip_to_caller(struct index_draft *draft, uint32_t caller, uint32_t first_span)
{
    span_array *spans = &draft->scope_spans;
    uint32_t outermost = caller, kept = first_span;
    uint64_t function_end = 0;
    while (draft->met.items[outermost].caller != 0)
        outermost = draft->met.items[outermost].caller - 1;
    for (uint32_t i = draft->met.items[outermost].first_span; spans->items[i].id == outermost; i++)
        function_end = MAX(function_end, spans->items[i].end);
    for (uint32_t i = first_span; i < spans->count; i++) {
        struct span span = spans->items[i];
        if (span.end > function_end) {
            span.end = span.start;
            for (const struct span *held = spans->items + draft->met.items[caller].first_span;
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
                             const struct entry *entry, struct met_scope scope, uint32_t *enclosing)
{
    span_array *spans = &draft->scope_spans;
    scope.first_span = spans->count;
    *enclosing = FUNCTION_WITHOUT_CODE;
    TRY(add_entry_ranges(&draft->tables, unit, entry, draft->met.count, spans));
    if (spans->count == scope.first_span)
        return STATUS_OK;
    if (scope.caller != 0)
        clip_to_caller(draft, scope.caller - 1, scope.first_span);
    else
        TRY(admit_function(draft, &scope));
    if (spans->count == scope.first_span)
        return STATUS_OK;
    *enclosing = draft->met.count + 1;
    return ARRAY_PUSH(&draft->tables, draft->met, scope);
}

/* Most of a C++ unit is classes. gcc puts code inside one only when it is local to a function. */
static bool holds_no_code(const struct abbreviation *abbreviation, bool classes_hold_none)
{
    uint16_t tag = abbreviation->tag;
    if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type)
        return classes_hold_none;
    return tag == DW_TAG_enumeration_type;
}

static bool has_code(const struct abbreviation *abbreviation)
{
    return abbreviation->fields & (1U << FIELD_LOW_PC | 1U << FIELD_RANGES);
}

static bool may_jump_over(const struct abbreviation *abbreviation, bool classes_hold_none)
{
    return (abbreviation->fields & 1U << FIELD_SIBLING) &&
           holds_no_code(abbreviation, classes_hold_none);
}

/* The walk looks only at entries that can have code, enclose it, or be jumped over. */
static void plan_skips(const struct unit *unit, bool skips_classes, struct skip_plan *plan)
{
    skip_plan_init(plan);
    ARRAY_EACH (abbreviation, unit->abbreviations.by_code) {
        bool is_function = abbreviation->tag == DW_TAG_subprogram;
        if ((is_function || abbreviation->tag == DW_TAG_inlined_subroutine) &&
            has_code(abbreviation))
            continue;
        if (!(is_function && abbreviation->has_children) &&
            !may_jump_over(abbreviation, skips_classes))
            skip_plan_add(plan, unit, abbreviation);
    }
}

static enum status walk_entries(struct index_draft *draft, const struct unit *unit)
{
    struct cursor cursor = unit_cursor(unit, unit->entries_offset);
    bool skips_classes = is_cplusplus(unit);
    struct skip_plan plan;
    plan_skips(unit, skips_classes, &plan);
    struct level {
        uint32_t enclosing;
        uint32_t skipped_lists; /* of children, that were opened by skipping and have not ended */
    } level = {OUTSIDE_FUNCTIONS};
    ARRAY(struct level) outer = {0};
    struct entry entry;
    while (cursor_left(&cursor) > 0) {
        if (outer.count > 0)
            skip_planned(&plan, &cursor, &level.skipped_lists);
        uint64_t offset = cursor_offset(&cursor);
        const struct abbreviation *abbreviation = take_abbreviation(unit, &cursor);
        if (!abbreviation) {
            if (level.skipped_lists > 0)
                level.skipped_lists--;
            else if (outer.count <= 1)
                break;
            else
                level = outer.items[--outer.count];
            continue;
        }
        uint16_t tag = abbreviation->tag;
        uint32_t current = level.enclosing;
        uint32_t enclosing = tag == DW_TAG_subprogram ? FUNCTION_WITHOUT_CODE : current;
        bool is_call = tag == DW_TAG_inlined_subroutine && current != OUTSIDE_FUNCTIONS &&
                       current != FUNCTION_WITHOUT_CODE;
        if (has_code(abbreviation) && (tag == DW_TAG_subprogram || is_call)) {
            read_entry(unit, abbreviation, &cursor, &entry);
            TRY(add_scope(draft, unit, &entry, (struct met_scope){offset, is_call ? current : 0},
                          &enclosing));
        } else if (may_jump_over(abbreviation, skips_classes && current == OUTSIDE_FUNCTIONS)) {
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
            TRY(ARRAY_PUSH(draft->arena, outer, level));
            level = (struct level){enclosing};
        }
    }
    /* Zeros in place of entries close every list early. */
    return cursor_left(&cursor) > PADDING_MAX_BYTES ? STATUS_INPUT : damage_status(&cursor);
}

/* Names cost the most, so only scopes that hold an asked address get them, and their callers. */
static enum status keep_asked_scopes(struct index_draft *draft, const struct unit *unit)
{
    struct met_scope *met = draft->met.items;
    uint32_t kept = 0;
    /* The next span often lies between the same two asked addresses as the one before. */
    uint64_t gap_start = 0, gap_end = 0;
    ARRAY_EACH (span, draft->scope_spans) {
        if (span->start >= gap_start && span->end <= gap_end)
            continue;
        if (draft->asked) {
            size_t after = ARRAY_COUNT_UP_TO(*draft->asked, span->end - 1);
            gap_start = after > 0 ? draft->asked->items[after - 1] + 1 : 0;
            gap_end = after < draft->asked->count ? draft->asked->items[after] : UINT64_MAX;
            if (span->start >= gap_start)
                continue;
        }
        draft->scope_spans.items[kept++] = *span;
        for (uint32_t id = span->id + 1; id != 0 && !met[id - 1].is_kept; id = met[id - 1].caller)
            met[id - 1].is_kept = true;
    }
    draft->scope_spans.count = kept;
    ARRAY_EACH (scope, draft->met) {
        scope->kept_id = draft->scopes.count;
        if (scope->is_kept)
            TRY(name_scope(draft, unit, scope,
                           scope->caller != 0 ? met[scope->caller - 1].kept_id + 1 : 0));
    }
    ARRAY_EACH (span, draft->scope_spans)
        span->id = met[span->id].kept_id;
    return STATUS_OK;
}

/* A unit whose code lies more than 4 GiB apart is damaged, whichever of it is asked for. */
static bool has_wild_addresses(const struct index_draft *draft)
{
    const line_row_array *rows = &draft->lines.rows;
    uint64_t lowest = rows->count > 0 ? rows->items[0].address : UINT64_MAX;
    uint64_t highest = rows->count > 0 ? rows->items[rows->count - 1].address : 0;
    ARRAY_EACH (span, draft->scope_spans) {
        lowest = MIN(lowest, span->start);
        highest = MAX(highest, span->end);
    }
    return highest > lowest && highest - lowest > UINT32_MAX;
}

enum status read_scopes(struct index_draft *draft, const struct unit *unit)
{
    TRY(walk_entries(draft, unit));
    return has_wild_addresses(draft) ? STATUS_INPUT : keep_asked_scopes(draft, unit);
}
