#include "symbolize/dwarf/skip.h"

enum {
    CODE_MAX = 127,
    FIXED_MAX_BYTES = 64, /* of a skipped entry */
    WORD_BYTES = 8,
    PART_MAX_BYTES = 128,
    ENTRY_MAX_BYTES = FIXED_MAX_BYTES + SKIPPED_PARTS_MAX * PART_MAX_BYTES
};

enum part_kind {
    PART_NONE,
    PART_BLOCK,
    PART_STRING,
    PART_NUMBER,
};

static enum part_kind kind_of(uint16_t form)
{
    switch (form) {
    case DW_FORM_block1:
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return PART_BLOCK;
    case DW_FORM_string:
        return PART_STRING;
    case DW_FORM_udata:
    case DW_FORM_sdata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return PART_NUMBER;
    default:
        return PART_NONE;
    }
}

void skip_plan_init(struct skip_plan *plan)
{
    *plan = (struct skip_plan){.steps[0] = {.lead_bytes = 1, .opened_lists = -1}};
}

void skip_plan_add(struct skip_plan *plan, const struct unit *unit,
                   const struct abbreviation *abbreviation)
{
    /* Where a damaged table repeats a code, take_abbreviation() must choose. */
    if (abbreviation->code > CODE_MAX ||
        abbreviation->code - 1 != (size_t)(abbreviation - unit->abbreviations.by_code.items))
        return;
    struct skip_step step = {1, (int8_t)abbreviation->has_children};
    uint8_t *fixed_bytes = &step.lead_bytes;
    for (uint32_t i = 0, parts = 0, total_bytes = 1; i < abbreviation->spec_count; i++) {
        struct attribute_spec spec = unit->abbreviations.specs.items[abbreviation->first_spec + i];
        if ((total_bytes += spec.integer_bytes) > FIXED_MAX_BYTES)
            return;
        *fixed_bytes = (uint8_t)(*fixed_bytes + spec.integer_bytes);
        if (!spec.is_variable)
            continue;
        if (parts == SKIPPED_PARTS_MAX || kind_of(spec.form) == PART_NONE)
            return;
        step.parts[parts].kind = (uint8_t)kind_of(spec.form);
        fixed_bytes = &step.parts[parts++].following_bytes;
    }
    plan->steps[abbreviation->code] = step;
}

/* 0 when the part is too long to be measured here. */
static inline size_t part_bytes(const uint8_t *at, uint8_t kind)
{
    const uint64_t ones = UINT64_MAX / 255;
    if (kind == PART_BLOCK)
        return *at < PART_MAX_BYTES ? *at + 1U : 0;
    uint64_t word;
    memcpy(&word, at, WORD_BYTES);
    uint64_t last_bytes = (kind == PART_STRING ? word - ones : UINT64_MAX) & ~word & 0x80 * ones;
    return last_bytes != 0 ? (size_t)__builtin_ctzll(last_bytes) / 8 + 1 : 0;
}

/* Null when the entry must be read in the ordinary way. */
static inline const uint8_t *pass_parts(const struct skip_step *step, const uint8_t *at)
{
    for (size_t i = 0; i < SKIPPED_PARTS_MAX && step->parts[i].kind != PART_NONE; i++) {
        size_t bytes = part_bytes(at, step->parts[i].kind);
        if (bytes == 0)
            return NULL;
        at += bytes + step->parts[i].following_bytes;
    }
    return at;
}

void skip_planned(const struct skip_plan *plan, struct cursor *cursor, uint32_t *open_lists)
{
    const uint8_t *at = cursor->at, *end = cursor->end;
    int64_t depth = *open_lists;
    while (end - at > ENTRY_MAX_BYTES) {
        const struct skip_step *step = &plan->steps[*at];
        if (step->lead_bytes == 0 || depth + step->opened_lists < 0)
            break;
        const uint8_t *next = pass_parts(step, at + step->lead_bytes);
        if (!next)
            break;
        at = next;
        depth += step->opened_lists;
    }
    cursor->at = at;
    *open_lists = (uint32_t)depth;
}
