/* The tables are the running program's own, so they are trusted as its exceptions trust them. */
#include "record/preload/frame_rule.h"

#include <dlfcn.h>
#include <libdwarf/dwarf.h>
#include <stdbool.h>
#include <string.h>

enum {
#ifdef __x86_64__
    FRAME_REGISTER = 6,
    STACK_REGISTER = 7,
#else
    FRAME_REGISTER = 29,
    STACK_REGISTER = 31,
#endif
    SAVED_ROWS_MAX = 8,
    PLT_ENTRY_BYTES = 16,
    PLT_PUSHED_AT = 11,
};

struct row {
    enum frame_kind kind;
    int64_t base_offset, frame_offset, return_offset;
    bool is_outermost;
};

struct program {
    const uint8_t *at;
    uint64_t target, location;
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation, is_signal;
    struct row row, initial, saved[SAVED_ROWS_MAX];
    unsigned saved_count;
};

static uint64_t take_fixed(const uint8_t **at, size_t width)
{
    uint64_t value = 0;
    memcpy(&value, *at, width);
    *at += width;
    return value;
}

static uint64_t take_leb(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << (shift & 63);
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? value | ~0ULL << shift : value;
}

/* The stored number alone, without what it is relative to. */
static uint64_t take_encoded(const uint8_t **at, uint8_t encoding)
{
    switch (encoding & 7) {
    case DW_EH_PE_uleb128:
        return take_leb(at, false);
    case DW_EH_PE_udata2:
        return take_fixed(at, 2);
    case DW_EH_PE_udata4:
        return take_fixed(at, 4);
    default:
        return take_fixed(at, 8);
    }
}

/* Reads a common information entry up to its instructions, and returns its end. */
static const uint8_t *read_common_entry(struct program *program, const uint8_t *at)
{
    uint64_t length = take_fixed(&at, 4);
    const uint8_t *end = at + length;
    const char *augmentation = (const char *)at + 5;
    at += 5 + strlen(augmentation) + 1;
    program->code_factor = take_leb(&at, false);
    program->data_factor = (int64_t)take_leb(&at, true);
    program->return_register = take_leb(&at, false);
    program->has_augmentation = augmentation[0] == 'z';
    uint64_t data_bytes = program->has_augmentation ? take_leb(&at, false) : 0;
    program->at = at + data_bytes;
    for (; program->has_augmentation && *augmentation; augmentation++) {
        uint8_t encoding = strchr("RPL", *augmentation) ? *at++ : 0;
        if (*augmentation == 'R')
            program->pointer_encoding = encoding;
        else if (*augmentation == 'P')
            take_encoded(&at, encoding);
        program->is_signal |= *augmentation == 'S';
    }
    return end;
}

static void set_saved(struct program *program, uint64_t number, int64_t offset)
{
    if (number == FRAME_REGISTER)
        program->row.frame_offset = offset;
    else if (number == program->return_register)
        program->row.return_offset = offset;
}

static void restore(struct program *program, uint64_t number)
{
    set_saved(program, number,
              number == FRAME_REGISTER ? program->initial.frame_offset
                                       : program->initial.return_offset);
}

static void set_base(struct row *row, uint64_t number)
{
    row->kind = number == STACK_REGISTER   ? FRAME_BY_STACK
                : number == FRAME_REGISTER ? FRAME_BY_FRAME
                                           : FRAME_UNKNOWN;
}

/* Compilers use two expressions: one for a realigned stack, and one for the PLT. */
static void set_base_expression(struct program *program)
{
    uint64_t length = take_leb(&program->at, false);
    const uint8_t *at = program->at;
    program->at += length;
    uint8_t first = *at++;
    struct row *row = &program->row;
    row->base_offset = (int64_t)take_leb(&at, true);
    row->kind = FRAME_UNKNOWN;
    if (first == DW_OP_breg0 + FRAME_REGISTER && *at == DW_OP_deref && at + 1 == program->at) {
        row->kind = FRAME_REALIGNED;
    } else if (first == DW_OP_breg0 + STACK_REGISTER && *at == DW_OP_breg16) {
        row->kind = FRAME_BY_STACK;
        row->base_offset += program->target % PLT_ENTRY_BYTES >= PLT_PUSHED_AT ? 8 : 0;
    }
}

/* The instructions whose first operand is a register. False for any other. */
static bool step_register(struct program *program, uint8_t code)
{
    const uint8_t **at = &program->at;
    uint64_t number = take_leb(at, false);
    bool is_signed = code == DW_CFA_offset_extended_sf || code == DW_CFA_def_cfa_sf;
    switch (code) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_saved(program, number, (int64_t)take_leb(at, is_signed) * program->data_factor);
        return true;
    case DW_CFA_restore_extended:
        restore(program, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        program->row.is_outermost |= code == DW_CFA_undefined && number == program->return_register;
        set_saved(program, number, 0);
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        program->row.base_offset =
            (int64_t)take_leb(at, is_signed) * (is_signed ? program->data_factor : 1);
        set_base(&program->row, number);
        return true;
    case DW_CFA_def_cfa_register:
        set_base(&program->row, number);
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        uint64_t operand = take_leb(at, false);
        *at += code == DW_CFA_expression || code == DW_CFA_val_expression ? operand : 0;
        set_saved(program, number, 0);
        return true;
    }
    default:
        return false;
    }
}

static bool step(struct program *program)
{
    const uint8_t **at = &program->at;
    uint8_t code = *(*at)++;
    uint8_t operand = code & 0x3f;
    switch (code & 0xc0 ? code & 0xc0 : code) {
    case DW_CFA_advance_loc:
        program->location += operand * program->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        program->location +=
            take_fixed(at, 1U << (code - DW_CFA_advance_loc1)) * program->code_factor;
        return true;
    case DW_CFA_offset:
        set_saved(program, operand, (int64_t)take_leb(at, false) * program->data_factor);
        return true;
    case DW_CFA_restore:
        restore(program, operand);
        return true;
    case DW_CFA_remember_state:
        program->saved[program->saved_count++ % SAVED_ROWS_MAX] = program->row;
        return true;
    case DW_CFA_restore_state:
        program->row = program->saved[--program->saved_count % SAVED_ROWS_MAX];
        return true;
    case DW_CFA_def_cfa_offset:
        program->row.base_offset = (int64_t)take_leb(at, false);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        program->row.base_offset = (int64_t)take_leb(at, true) * program->data_factor;
        return true;
    case DW_CFA_def_cfa_expression:
        set_base_expression(program);
        return true;
    case DW_CFA_GNU_args_size:
        take_leb(at, false);
        return true;
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save:
        return true;
    default:
        return step_register(program, code);
    }
}

static bool run(struct program *program, const uint8_t *end)
{
    while (program->at < end && program->location <= program->target)
        if (!step(program))
            return false;
    return true;
}

/* The last entry that starts at or before `pc`, from the sorted table in .eh_frame_hdr. */
static const uint8_t *find_entry(uint64_t pc, uint64_t *start)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)pc, &object) != 0 || !object.dlfo_eh_frame)
        return NULL;
    const uint8_t *header = object.dlfo_eh_frame, *at = header + 4;
    if (header[0] != 1 || header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    take_encoded(&at, header[1]);
    size_t low = 0, high = take_encoded(&at, header[2]);
    const struct {
        int32_t start, entry;
    } *table = (const void *)at;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uint64_t)(header + table[middle].start) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    *start = (uint64_t)(header + table[low - 1].start);
    return header + table[low - 1].entry;
}

struct frame_rule frame_rule_find(uint64_t pc)
{
    static const struct frame_rule unknown = {.kind = FRAME_UNKNOWN};
    struct program program = {.target = pc};
    const uint8_t *at = find_entry(pc, &program.location);
    if (!at)
        return unknown;
    uint64_t length = take_fixed(&at, 4);
    const uint8_t *end = at + length, *place = at;
    const uint8_t *common_end = read_common_entry(&program, place - take_fixed(&at, 4));
    take_encoded(&at, program.pointer_encoding);
    if (pc - program.location >= take_encoded(&at, program.pointer_encoding))
        return unknown;
    if (program.is_signal)
        return (struct frame_rule){.kind = FRAME_SIGNAL};
    uint64_t data_bytes = program.has_augmentation ? take_leb(&at, false) : 0;
    if (!run(&program, common_end))
        return unknown;
    program.initial = program.row;
    program.at = at + data_bytes;
    if (!run(&program, end))
        return unknown;
    const struct row *row = &program.row;
    if (row->is_outermost)
        return (struct frame_rule){.kind = FRAME_OUTERMOST};
    struct frame_rule rule = {(int32_t)row->base_offset, (int16_t)(row->frame_offset / 8),
                              (int8_t)(row->return_offset / 8), (uint8_t)row->kind};
    bool fits = rule.base_offset == row->base_offset && rule.frame_slot * 8 == row->frame_offset &&
                rule.return_slot * 8 == row->return_offset;
    return fits ? rule : unknown;
}
