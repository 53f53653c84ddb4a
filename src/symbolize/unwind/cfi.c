#include "symbolize/unwind/cfi.h"

#include <libdwarf/dwarf.h>

#include "base/cursor.h"

enum {
    REMEMBERED_ROWS_MAX = 4,
    /* Beside the registers, a row has the frame address, and a place for rules that nothing needs.
     */
    COLUMN_FRAME_ADDRESS = MACHINE_REGISTERS_MAX,
    COLUMN_UNUSED,
    COLUMN_COUNT,
};

/* A struct recovery, kept small because this also runs on the stacks of signal handlers. */
struct column {
    bool is_changed; /* else the register keeps its value */
    uint8_t kind;
    uint16_t base;
    int32_t offset; /* for an expression, its place in the section */
};

struct row {
    struct column columns[COLUMN_COUNT];
};

/* An entry, with what its common entry says. */
struct description {
    struct cfi_entry entry;
    struct cursor common_code, code;
    uint64_t code_factor, return_column;
    int64_t data_factor;
    uint8_t encoding;
    bool has_augmentation, is_signal_frame;
};

struct program {
    const struct cfi_section *section;
    const struct description *description;
    uint64_t location;
    struct row row, initial, remembered[REMEMBERED_ROWS_MAX];
    unsigned remembered_count;
};

static struct cursor cursor_at(const struct cfi_section *section, uint64_t offset)
{
    struct cursor cursor = cursor_over(section->bytes);
    cursor.is_big_endian = section->is_big_endian;
    cursor_seek(&cursor, offset);
    return cursor;
}

static uint64_t take_address(const struct cfi_section *section, struct cursor *cursor,
                             unsigned encoding)
{
    uint64_t base =
        (encoding & 0x70) == DW_EH_PE_pcrel ? section->address + cursor_offset(cursor) : 0;
    bool is_signed = encoding & 8;
    if ((encoding & 7) == DW_EH_PE_uleb128)
        return base + (is_signed ? (uint64_t)cursor_sleb(cursor) : cursor_uleb(cursor));
    unsigned bytes = encoding & 7 ? 1U << ((encoding & 7) - 1) : section->address_bytes;
    uint64_t sign = is_signed && bytes < 8 ? 1ULL << (8 * bytes - 1) : 0;
    return base + (cursor_uint(cursor, bytes) ^ sign) - sign;
}

/* Takes one entry, and yields its body. `*common` is the offset of its common entry, or UINT64_MAX
 * when it is one itself. */
static struct cursor take_body(const struct cfi_section *section, struct cursor *cursor,
                               uint64_t *common)
{
    uint64_t length = cursor_u32(cursor);
    bool is_long = length == UINT32_MAX;
    struct cursor body = cursor_part(cursor, is_long ? cursor_u64(cursor) : length);
    uint64_t place = cursor_offset(&body);
    *common = cursor_uint(&body, is_long && !section->is_eh_frame ? 8 : 4);
    if (section->is_eh_frame)
        *common = *common == 0 ? UINT64_MAX : place - *common;
    else if (*common == UINT32_MAX)
        *common = UINT64_MAX;
    return body;
}

static bool read_common(const struct cfi_section *section, uint64_t offset,
                        struct description *described)
{
    struct cursor cursor = cursor_at(section, offset), body = take_body(section, &cursor, &offset);
    uint8_t version = cursor_u8(&body);
    struct slice letters = cursor_string(&body);
    cursor_skip(&body, version >= 4 ? 2 : 0);
    described->code_factor = cursor_uleb(&body);
    described->data_factor = cursor_sleb(&body);
    described->return_column = version == 1 ? cursor_u8(&body) : cursor_uleb(&body);
    described->has_augmentation = slice_take(&letters, "z");
    struct cursor data = cursor_part(&body, described->has_augmentation ? cursor_uleb(&body) : 0);
    for (const char *letter = letters.data; *letter; letter++) {
        uint8_t encoding = strchr("RPL", *letter) ? cursor_u8(&data) : 0;
        if (*letter == 'P')
            take_address(section, &data, encoding);
        described->encoding = *letter == 'R' ? encoding : described->encoding;
        described->is_signal_frame |= *letter == 'S';
    }
    described->common_code = body;
    return offset == UINT64_MAX && !body.failed && !data.failed &&
           described->return_column < MACHINE_REGISTERS_MAX;
}

/* False for a common entry, and for a damaged one. */
static bool take_description(const struct cfi_section *section, struct cursor *cursor,
                             struct description *described)
{
    uint64_t common;
    *described = (struct description){.entry.offset = cursor_offset(cursor)};
    struct cursor body = take_body(section, cursor, &common);
    if (body.failed || common == UINT64_MAX || !read_common(section, common, described))
        return false;
    described->entry.start = take_address(section, &body, described->encoding);
    described->entry.limit =
        described->entry.start + take_address(section, &body, described->encoding & 15U);
    cursor_skip(&body, described->has_augmentation ? cursor_uleb(&body) : 0);
    described->code = body;
    return !body.failed;
}

bool cfi_next_entry(const struct cfi_section *section, uint64_t *offset, struct cfi_entry *entry)
{
    struct description described;
    for (struct cursor cursor = cursor_at(section, *offset); cursor_left(&cursor) > 0;) {
        /* The linker moves the entries of the code that it dropped to 0. */
        if (take_description(section, &cursor, &described) && described.entry.start != 0) {
            *offset = cursor_offset(&cursor);
            *entry = described.entry;
            return true;
        }
    }
    return false;
}

static int32_t take_offset(const struct program *program, struct cursor *code, bool is_signed)
{
    uint64_t count = is_signed ? (uint64_t)cursor_sleb(code) : cursor_uleb(code);
    return (int32_t)(count * (uint64_t)program->description->data_factor);
}

static struct column take_expression(struct cursor *code, enum recovery_kind kind)
{
    struct column column = {true, (uint8_t)kind, 0, (int32_t)cursor_offset(code)};
    cursor_skip(code, cursor_uleb(code));
    return column;
}

/* The instructions that give the register `number` a rule. */
static void change_register(struct program *program, struct cursor *code, unsigned operation,
                            uint64_t number)
{
    number = number < MACHINE_REGISTERS_MAX ? number : COLUMN_UNUSED;
    struct column *column = &program->row.columns[number];
    bool is_signed = operation == DW_CFA_offset_extended_sf || operation == DW_CFA_val_offset_sf;
    if (operation == DW_CFA_offset_extended || operation == DW_CFA_offset_extended_sf)
        *column =
            (struct column){true, RECOVER_AT_OFFSET, 0, take_offset(program, code, is_signed)};
    else if (operation == DW_CFA_val_offset || operation == DW_CFA_val_offset_sf)
        *column = (struct column){true, RECOVER_OFFSET, 0, take_offset(program, code, is_signed)};
    else if (operation == DW_CFA_restore_extended)
        *column = program->initial.columns[number];
    else if (operation == DW_CFA_undefined || operation == DW_CFA_same_value)
        *column = (struct column){operation == DW_CFA_undefined, RECOVER_NOTHING};
    else if (operation == DW_CFA_register)
        *column = (struct column){true, RECOVER_REGISTER, (uint16_t)cursor_uleb(code)};
    else if (operation == DW_CFA_expression || operation == DW_CFA_val_expression)
        *column = take_expression(code, operation == DW_CFA_expression ? RECOVER_AT_EXPRESSION
                                                                       : RECOVER_EXPRESSION);
    else
        cursor_fail(code);
}

/* False for an instruction that is not about the frame address. */
static bool change_frame_address(struct program *program, struct cursor *code, unsigned operation)
{
    struct column *column = &program->row.columns[COLUMN_FRAME_ADDRESS];
    bool has_base = operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_sf ||
                    operation == DW_CFA_def_cfa_register;
    if (has_base)
        *column =
            (struct column){true, RECOVER_REGISTER, (uint16_t)cursor_uleb(code), column->offset};
    if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset)
        column->offset = (int32_t)cursor_uleb(code);
    else if (operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_offset_sf)
        column->offset = take_offset(program, code, true);
    else if (operation == DW_CFA_def_cfa_expression)
        *column = take_expression(code, RECOVER_EXPRESSION);
    else
        return has_base;
    return true;
}

static void run_instruction(struct program *program, struct cursor *code)
{
    const struct description *described = program->description;
    unsigned operation = cursor_u8(code), packed = operation & 0xc0, operand = operation & 0x3f;
    if (packed == DW_CFA_advance_loc)
        program->location += operand * described->code_factor;
    else if (packed != 0)
        change_register(program, code,
                        packed == DW_CFA_offset ? DW_CFA_offset_extended : DW_CFA_restore_extended,
                        operand);
    else if (operation >= DW_CFA_advance_loc1 && operation <= DW_CFA_advance_loc4)
        program->location +=
            cursor_uint(code, 1U << (operation - DW_CFA_advance_loc1)) * described->code_factor;
    else if (operation == DW_CFA_set_loc)
        program->location = take_address(program->section, code, described->encoding);
    else if (operation == DW_CFA_remember_state && program->remembered_count < REMEMBERED_ROWS_MAX)
        program->remembered[program->remembered_count++] = program->row;
    else if (operation == DW_CFA_restore_state && program->remembered_count > 0)
        program->row = program->remembered[--program->remembered_count];
    else if (operation == DW_CFA_GNU_args_size)
        cursor_uleb(code);
    /* On AArch64, "window_save" says that the return address is signed. We strip every signature.
     */
    else if (operation != DW_CFA_nop && operation != DW_CFA_GNU_window_save &&
             !change_frame_address(program, code, operation))
        change_register(program, code, operation, cursor_uleb(code));
}

static bool run_until(struct program *program, struct cursor code, uint64_t address)
{
    while (cursor_left(&code) > 0 && program->location <= address)
        run_instruction(program, &code);
    return !code.failed;
}

static struct recovery recovery_of(const struct program *program, uint16_t number)
{
    struct column column = program->row.columns[number];
    if (!column.is_changed)
        return (struct recovery){RECOVER_REGISTER, number, number};
    struct recovery how = {column.kind, number, column.base, column.offset};
    if (how.kind == RECOVER_EXPRESSION || how.kind == RECOVER_AT_EXPRESSION) {
        struct cursor code = cursor_at(program->section, (uint32_t)column.offset);
        how.expression = cursor_bytes(&code, cursor_uleb(&code));
    }
    return how;
}

bool cfi_read_rule(const struct cfi_section *section, uint64_t offset, uint64_t address,
                   struct frame_rule *rule)
{
    struct description described;
    struct cursor cursor = cursor_at(section, offset);
    if (!take_description(section, &cursor, &described) || address < described.entry.start ||
        address >= described.entry.limit)
        return false;
    struct program program = {section, &described, described.entry.start};
    if (!run_until(&program, described.common_code, address))
        return false;
    program.initial = program.row;
    if (!run_until(&program, described.code, address))
        return false;
    rule->frame_address = recovery_of(&program, COLUMN_FRAME_ADDRESS);
    rule->return_address = recovery_of(&program, (uint16_t)described.return_column);
    rule->is_signal_frame = described.is_signal_frame;
    rule->saved_count = 0;
    for (unsigned number = 0; number < MACHINE_REGISTERS_MAX; number++)
        if (program.row.columns[number].is_changed)
            rule->saved[rule->saved_count++] = recovery_of(&program, (uint16_t)number);
    return true;
}
