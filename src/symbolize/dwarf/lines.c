/* A unit's line program, run once into rows. */
#include "base/path.h"
#include "symbolize/dwarf/unit.h"

struct program {
    const struct dwarf *dwarf;
    struct unit *unit;
    struct unit forms; /* the unit, with this table's own offset size */
    uint8_t instruction_bytes;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    struct slice operand_counts;
    ARRAY(struct slice) directories;
};

static enum status join(struct arena *arena, struct slice directory, struct slice *name)
{
    if (slice_starts_with(*name, "/") || directory.length == 0)
        return STATUS_OK;
    const char *path;
    TRY(arena_format(arena, &path, "%.*s%s%.*s", SLICE_FORMAT(directory),
                     slice_ends_with(directory, "/") ? "" : "/", SLICE_FORMAT(*name)));
    *name = slice_of(path);
    return STATUS_OK;
}

static enum status add_path(struct program *program, bool is_file, struct slice name,
                            uint64_t directory)
{
    struct arena *arena = program->dwarf->arena;
    if (!is_file) {
        if (program->directories.count > 0)
            TRY(join(arena, program->directories.items[0], &name));
        return ARRAY_PUSH(arena, program->directories, name);
    }
    if (directory < program->directories.count)
        TRY(join(arena, program->directories.items[directory], &name));
    return ARRAY_PUSH(arena, program->unit->files, name);
}

/* Before version 5, directory 0 is the unit's own and files count from 1. */
static enum status read_plain_paths(struct program *program, struct cursor *header)
{
    const struct unit *unit = program->unit;
    TRY(add_path(program, false, attribute_string(program->dwarf, unit, unit->root.comp_dir), 0));
    for (struct slice name; (name = cursor_string(header)).length > 0;)
        TRY(add_path(program, false, name, 0));
    TRY(add_path(program, true, SLICE(""), UINT64_MAX));
    for (struct slice name; (name = cursor_string(header)).length > 0;) {
        TRY(add_path(program, true, name, cursor_uleb(header)));
        cursor_uleb(header); /* time */
        cursor_uleb(header); /* size */
    }
    return STATUS_OK;
}

static enum status read_described_paths(struct program *program, struct cursor *header,
                                        bool is_file)
{
    uint8_t field_count = cursor_u8(header);
    struct cursor description = *header;
    for (int i = 0; i < 2 * field_count; i++)
        cursor_uleb(header);
    uint64_t count = cursor_uleb(header);
    if (count > cursor_left(header))
        return STATUS_INPUT;
    for (; count > 0; count--) {
        struct cursor fields = description;
        struct slice name = SLICE("");
        uint64_t directory = 0;
        for (int i = 0; i < field_count; i++) {
            uint64_t content = cursor_uleb(&fields);
            uint16_t form = (uint16_t)cursor_uleb(&fields);
            if (content == DW_LNCT_path && form == DW_FORM_string) {
                name = cursor_string(header);
                continue;
            }
            struct attribute attribute = read_attribute(&program->forms, header, form);
            if (content == DW_LNCT_path)
                name = attribute_string(program->dwarf, program->unit, attribute);
            else if (content == DW_LNCT_directory_index)
                directory = attribute.value;
        }
        TRY(add_path(program, is_file, name, directory));
    }
    return STATUS_OK;
}

static enum status read_header(struct program *program, struct cursor *table)
{
    uint16_t version = cursor_u16(table);
    cursor_skip(table, version >= 5 ? 2 : 0); /* address and segment selector sizes */
    struct cursor header = cursor_part(table, cursor_uint(table, program->forms.offset_bytes));
    program->instruction_bytes = cursor_u8(&header);
    cursor_skip(&header, version >= 4 ? 2 : 1); /* operations per instruction, default is_stmt */
    program->line_base = (int8_t)cursor_u8(&header);
    program->line_range = cursor_u8(&header);
    program->opcode_base = cursor_u8(&header);
    program->operand_counts = cursor_bytes(&header, program->opcode_base - 1U);
    if (version < 2 || version > 5 || program->line_range == 0 || header.failed)
        return STATUS_INPUT;
    if (version < 5) {
        TRY(read_plain_paths(program, &header));
    } else {
        TRY(read_described_paths(program, &header, false));
        TRY(read_described_paths(program, &header, true));
    }
    return damage_status(&header);
}

static enum status end_sequence(struct arena *arena, struct unit *unit, uint32_t first_row,
                                uint64_t end)
{
    if (first_row == unit->rows.count ||
        is_dead_address(unit, unit->rows.items[first_row].address)) {
        unit->rows.count = first_row;
        return STATUS_OK;
    }
    struct span span = {unit->rows.items[first_row].address, end, unit->sequences.count};
    TRY(ARRAY_PUSH(arena, unit->sequence_spans, span));
    return ARRAY_PUSH(arena, unit->sequences,
                      (struct line_sequence){first_row, unit->rows.count - first_row});
}

static void advance_line(struct line_row *row, int64_t lines)
{
    row->line = (int32_t)((uint32_t)row->line + (uint32_t)lines);
}

/* Runs a standard opcode that adds no row. */
static void run_standard(const struct program *program, struct cursor *code, uint8_t opcode,
                         struct line_row *row)
{
    if (opcode == DW_LNS_advance_pc)
        row->address += cursor_uleb(code) * program->instruction_bytes;
    else if (opcode == DW_LNS_advance_line)
        advance_line(row, cursor_sleb(code));
    else if (opcode == DW_LNS_set_file)
        row->file = (uint32_t)cursor_uleb(code);
    else if (opcode == DW_LNS_set_column)
        row->column = (int32_t)cursor_uleb(code);
    else if (opcode == DW_LNS_const_add_pc)
        row->address +=
            (255UL - program->opcode_base) / program->line_range * program->instruction_bytes;
    else if (opcode == DW_LNS_fixed_advance_pc)
        row->address += cursor_u16(code);
    else
        for (uint8_t i = 0; i < (uint8_t)program->operand_counts.data[opcode - 1]; i++)
            cursor_uleb(code);
}

static enum status run_program(const struct program *program, struct cursor *code)
{
    struct arena *arena = program->dwarf->arena;
    struct unit *unit = program->unit;
    const struct line_row initial = {.file = 1, .line = 1};
    struct line_row row = initial;
    for (uint32_t first_row = 0; cursor_left(code) > 0;) {
        uint8_t opcode = cursor_u8(code);
        if (opcode >= program->opcode_base) {
            unsigned step = (unsigned)(opcode - program->opcode_base);
            row.address += (uint64_t)(step / program->line_range) * program->instruction_bytes;
            advance_line(&row, program->line_base + (int64_t)(step % program->line_range));
        }
        if (opcode >= program->opcode_base || opcode == DW_LNS_copy) {
            TRY(ARRAY_PUSH(arena, unit->rows, row));
        } else if (opcode != 0) {
            run_standard(program, code, opcode, &row);
        } else {
            struct cursor operands = cursor_part(code, cursor_uleb(code));
            uint8_t extended = cursor_u8(&operands);
            if (extended == DW_LNE_set_address)
                row.address = cursor_uint(&operands, cursor_left(&operands));
            if (extended == DW_LNE_end_sequence) {
                TRY(end_sequence(arena, unit, first_row, row.address));
                first_row = unit->rows.count;
                row = initial;
            }
        }
    }
    TRY(damage_status(code));
    return spans_flatten(arena, &unit->sequence_spans);
}

enum status read_line_table(const struct dwarf *dwarf, struct unit *unit)
{
    if (!unit->root.stmt_list.form)
        return STATUS_OK;
    struct program program = {.dwarf = dwarf, .unit = unit, .forms = *unit};
    struct cursor section = section_cursor(dwarf, dwarf->sections.line, unit->root.stmt_list.value);
    struct cursor table = take_length_prefixed(&section, &program.forms.offset_bytes);
    TRY(read_header(&program, &table));
    return run_program(&program, &table);
}

const struct line_row *find_line_row(const struct unit *unit, uint64_t address)
{
    uint32_t id;
    if (!spans_find(&unit->sequence_spans, address, &id))
        return NULL;
    struct line_sequence sequence = unit->sequences.items[id];
    const struct line_row *rows = unit->rows.items + sequence.first_row;
    size_t after = count_keys_up_to(rows, sequence.row_count, sizeof *rows, address);
    return after > 0 ? &rows[after - 1] : NULL;
}
