/* A unit's line program, run once into rows. */
#include "symbolize/dwarf/unit.h"

enum {
    USUAL_ROW_MAX_BYTES = 13
};

struct sequence {
    uint32_t first_row;
    uint32_t row_count;
};

/* What a special opcode does. */
struct step {
    uint16_t address;
    bool adds_row;
    uint32_t line;
};

struct program {
    struct arena *arena, *scratch;
    const struct unit *unit;
    struct line_table *table;
    uint8_t offset_bytes;
    uint8_t instruction_bytes;
    uint8_t opcode_base;
    struct slice operand_counts;
    struct step steps[256]; /* by opcode */
    const address_array *asked;
    uint32_t passed_count; /* of `asked`: those before the latest row */
    uint64_t needed;       /* the first address that needs the latest row, or a later one */
    uint32_t first_row;    /* these two are of the sequence under way */
    uint64_t start;
    ARRAY(struct sequence) sequences;
    span_array spans;
    bool is_disordered; /* so the rows cannot serve as they are */
};

/* Before version 5, directory 0 is the unit's own and files count from 1. */
static enum status read_plain_paths(struct program *program, struct cursor *header)
{
    struct line_table *table = program->table;
    TRY(ARRAY_PUSH(program->arena, table->directories, table->unit_directory));
    for (struct slice name; (name = cursor_string(header)).length > 0;)
        TRY(ARRAY_PUSH(program->arena, table->directories, name));
    TRY(ARRAY_PUSH(program->arena, table->files, (struct source_path){0}));
    for (struct slice name; (name = cursor_string(header)).length > 0;) {
        struct source_path path = {name, cursor_uleb(header)};
        TRY(ARRAY_PUSH(program->arena, table->files, path));
        cursor_uleb(header); /* time */
        cursor_uleb(header); /* size */
    }
    return STATUS_OK;
}

static enum status read_described_paths(struct program *program, struct cursor *header,
                                        bool is_file)
{
    struct unit forms = *program->unit;
    forms.offset_bytes = program->offset_bytes;
    uint8_t field_count = cursor_u8(header);
    struct cursor description = *header;
    for (int i = 0; i < 2 * field_count; i++)
        cursor_uleb(header);
    uint64_t count = cursor_uleb(header);
    if (count > cursor_left(header))
        return STATUS_INPUT;
    for (; count > 0; count--) {
        struct cursor fields = description;
        struct source_path path = {0};
        for (int i = 0; i < field_count; i++) {
            uint64_t content = cursor_uleb(&fields);
            uint16_t form = (uint16_t)cursor_uleb(&fields);
            if (content == DW_LNCT_path && form == DW_FORM_string) {
                path.name = cursor_string(header);
                continue;
            }
            if (content == DW_LNCT_MD5 && form == DW_FORM_data16) {
                path.md5 = cursor_bytes(header, MD5_BYTES).data;
                continue;
            }
            struct attribute attribute = read_attribute(&forms, header, form);
            if (content == DW_LNCT_path)
                path.name = attribute_string(program->unit, attribute);
            else if (content == DW_LNCT_directory_index)
                path.directory = attribute.value;
        }
        TRY(is_file ? ARRAY_PUSH(program->arena, program->table->files, path)
                    : ARRAY_PUSH(program->arena, program->table->directories, path.name));
    }
    return STATUS_OK;
}

static enum status read_header(struct program *program, struct cursor *code)
{
    uint16_t version = cursor_u16(code);
    cursor_skip(code, version >= 5 ? 2 : 0); /* address and segment selector sizes */
    struct cursor header = cursor_part(code, cursor_uint(code, program->offset_bytes));
    program->instruction_bytes = cursor_u8(&header);
    cursor_skip(&header, version >= 4 ? 2 : 1); /* operations per instruction, default is_stmt */
    int8_t line_base = (int8_t)cursor_u8(&header);
    uint8_t line_range = cursor_u8(&header);
    program->opcode_base = cursor_u8(&header);
    program->operand_counts = cursor_bytes(&header, program->opcode_base - 1U);
    if (version < 2 || version > 5 || line_range == 0 || header.failed)
        return STATUS_INPUT;
    for (int opcode = program->opcode_base, line = 0, address = 0; opcode < 256; opcode++) {
        program->steps[opcode] =
            (struct step){(uint16_t)address, true, (uint32_t)(line_base + line)};
        if (++line == line_range)
            line = 0, address += program->instruction_bytes;
    }
    program->steps[DW_LNS_copy].adds_row = true;
    if (version < 5) {
        TRY(read_plain_paths(program, &header));
    } else {
        TRY(read_described_paths(program, &header, false));
        TRY(read_described_paths(program, &header, true));
    }
    return damage_status(&header);
}

/* The first address from `address` on that needs its row. They come in order within a sequence. */
static inline uint64_t next_needed(struct program *program, uint64_t address)
{
    const address_array *asked = program->asked;
    if (!asked)
        return address;
    uint32_t passed = program->passed_count;
    while (passed < asked->count && asked->items[passed] < address)
        passed++;
    program->passed_count = passed;
    return passed < asked->count ? asked->items[passed] : UINT64_MAX;
}

/* A row replaces one that holds no needed address, so of several at one address the last holds. */
static inline enum status add_row(struct program *program, struct line_row row)
{
    line_row_array *rows = &program->table->rows;
    if (rows->count == program->first_row) {
        program->start = row.address;
        if (program->asked)
            program->passed_count =
                row.address > 0 ? (uint32_t)ARRAY_COUNT_UP_TO(*program->asked, row.address - 1) : 0;
    } else if (row.address <= program->needed) {
        if (row.address >= rows->items[rows->count - 1].address)
            rows->items[rows->count - 1] = row;
        return STATUS_OK;
    }
    program->needed = next_needed(program, row.address);
    return ARRAY_PUSH(program->arena, *rows, row);
}

/* Where sequences overlap, as after code folding, the first wins. */
static enum status end_sequence(struct program *program, uint64_t end)
{
    struct sequence sequence = {program->first_row,
                                program->table->rows.count - program->first_row};
    uint64_t start = sequence.row_count > 0 ? program->start : 0;
    if (start >= end || is_dead_address(program->unit->address_bytes, start)) {
        program->table->rows.count = program->first_row;
        return STATUS_OK;
    }
    program->table->rows.items[sequence.first_row].address = start;
    program->is_disordered |=
        program->table->rows.items[program->table->rows.count - 1].address >= end ||
        (program->spans.count > 0 && start <= program->spans.items[program->spans.count - 1].end);
    TRY(ARRAY_PUSH(program->arena, program->table->rows, (struct line_row){end, .file = NO_FILE}));
    program->first_row = program->table->rows.count;
    struct span span = {start, end, ~program->sequences.count};
    TRY(ARRAY_PUSH(program->scratch, program->spans, span));
    return ARRAY_PUSH(program->scratch, program->sequences, sequence);
}

static const struct line_row initial_row = {.file = 1, .line = 1};

static inline enum status run_extended(struct program *program, struct cursor operands,
                                       struct line_row *row)
{
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_set_discriminator) {
        row->discriminator = (uint32_t)cursor_uleb(&operands);
    } else if (opcode == DW_LNE_set_address) {
        row->address = cursor_uint(&operands, cursor_left(&operands));
    } else if (opcode == DW_LNE_end_sequence) {
        TRY(end_sequence(program, row->address));
        *row = initial_row;
    }
    return STATUS_OK;
}

/* Assemblers spell nearly every row the same way: a few opcodes with short operands, in a fixed
 * order, then a special one. This runs such rows, as add_row() would, up to any other opcode or
 * until the table is full. Which opcodes come cannot be predicted, so some take no branch. */
static void run_usual_rows(struct program *program, struct cursor *code, struct line_row *state)
{
    line_row_array *rows = &program->table->rows;
    struct line_row *latest = &rows->items[rows->count - 1];
    const struct line_row *limit = &rows->items[rows->capacity - 1];
    const bool needs_all = !program->asked;
    uint64_t needed = program->needed;
    const uint8_t *at = code->at, *last = code->end - USUAL_ROW_MAX_BYTES;
    uint64_t address = state->address;
    uint32_t file = state->file, line = state->line, column = state->column;
    uint32_t discriminator = state->discriminator;
    while (at <= last && latest < limit) {
        uint64_t word;
        if (at[0] == DW_LNS_set_file && at[1] < 0x80) {
            file = at[1];
            at += 2;
        }
        memcpy(&word, at, sizeof word);
        uint32_t sets_column = -(uint32_t)((word & 0x80ff) == DW_LNS_set_column);
        column ^= (column ^ (uint8_t)(word >> 8)) & sets_column;
        word >>= 16 & sets_column;
        uint32_t discriminates =
            -(uint32_t)((word & 0x80ffffff) == (DW_LNE_set_discriminator << 16 | 2 << 8));
        discriminator ^= (discriminator ^ (uint8_t)(word >> 24)) & discriminates;
        word >>= 32 & discriminates;
        at += (2 & sets_column) + (4 & discriminates) + ((uint8_t)word == DW_LNS_negate_stmt);
        if (at[0] == DW_LNS_advance_line && at[1] < 0x80) {
            line += (at[1] ^ 0x40U) - 0x40;
            at += 2;
        }
        if (*at == DW_LNS_const_add_pc) {
            address += program->steps[255].address;
            at++;
        }
        struct step step = program->steps[*at];
        if (!step.adds_row)
            break;
        at++;
        address += step.address;
        line += step.line;
        if (needs_all) {
            latest += address > needed;
            needed = address;
        } else if (address > needed) {
            latest++;
            needed = next_needed(program, address);
        }
        *latest = (struct line_row){address, file, line, column, discriminator};
        discriminator = 0;
    }
    code->at = at;
    rows->count = (uint32_t)(latest - rows->items) + 1;
    program->needed = needed;
    *state = (struct line_row){address, file, line, column, discriminator};
}

static enum status run_program(struct program *program, struct cursor code)
{
    struct line_row row = initial_row;
    const line_row_array *rows = &program->table->rows;
    bool is_usual = program->opcode_base > DW_LNS_const_add_pc;
    while (cursor_left(&code) > 0) {
        if (is_usual && cursor_left(&code) >= USUAL_ROW_MAX_BYTES &&
            rows->count > program->first_row &&
            row.address >= rows->items[rows->count - 1].address && row.address <= INT64_MAX)
            run_usual_rows(program, &code, &row);
        if (cursor_left(&code) == 0)
            break;
        uint8_t opcode = cursor_u8(&code);
        if (program->steps[opcode].adds_row) {
            row.address += program->steps[opcode].address;
            row.line += program->steps[opcode].line;
            TRY(add_row(program, row));
            row.discriminator = 0;
        } else if (opcode == DW_LNS_set_column) {
            row.column = (uint32_t)cursor_uleb(&code);
        } else if (opcode == DW_LNS_negate_stmt) {
            continue;
        } else if (opcode == DW_LNS_advance_line) {
            row.line += (uint32_t)cursor_sleb(&code);
        } else if (opcode == 0) {
            TRY(run_extended(program, cursor_part(&code, cursor_uleb(&code)), &row));
        } else if (opcode == DW_LNS_set_file) {
            row.file = (uint32_t)cursor_uleb(&code);
        } else if (opcode == DW_LNS_const_add_pc) {
            row.address += program->steps[255].address;
        } else if (opcode == DW_LNS_advance_pc) {
            row.address += cursor_uleb(&code) * program->instruction_bytes;
        } else if (opcode == DW_LNS_fixed_advance_pc) {
            row.address += cursor_u16(&code);
        } else {
            for (uint8_t i = 0; i < (uint8_t)program->operand_counts.data[opcode - 1]; i++)
                cursor_uleb(&code);
        }
    }
    return damage_status(&code);
}

static enum status append_span(struct program *program, struct span span)
{
    line_row_array *ordered = &program->table->spare_rows;
    struct sequence sequence = program->sequences.items[~span.id];
    const struct line_row *rows = program->table->rows.items + sequence.first_row;
    size_t first = count_keys_up_to(rows, sequence.row_count, sizeof *rows, span.start) - 1;
    size_t count = count_keys_up_to(rows, sequence.row_count, sizeof *rows, span.end - 1) - first;
    TRY(ARRAY_RESERVE(program->arena, *ordered, count + 1));
    ordered->count -=
        ordered->count > 0 && ordered->items[ordered->count - 1].address == span.start;
    memcpy(ordered->items + ordered->count, rows + first, count * sizeof *rows);
    ordered->items[ordered->count].address = span.start;
    ordered->count += (uint32_t)count;
    ordered->items[ordered->count++] = (struct line_row){.address = span.end, .file = NO_FILE};
    return STATUS_OK;
}

static enum status order_rows(struct program *program)
{
    struct line_table *table = program->table;
    TRY(ARRAY_SORT_BY_KEY(program->scratch, program->spans));
    for (uint32_t i = 1; i < program->spans.count; i++)
        if (program->spans.items[i].start == program->spans.items[i - 1].start)
            TRY(ARRAY_PUSH(program->arena, table->shared_starts, program->spans.items[i].start));
    TRY(spans_flatten(program->scratch, &program->spans));
    table->spare_rows.count = 0;
    ARRAY_EACH (span, program->spans)
        TRY(append_span(program, *span));
    line_row_array ordered = table->spare_rows;
    table->spare_rows = table->rows;
    table->rows = ordered;
    return STATUS_OK;
}

enum status read_line_table(struct arena *arena, struct arena *scratch, const struct unit *unit,
                            const address_array *asked, struct line_table *table)
{
    table->rows.count = table->files.count = table->directories.count = 0;
    table->shared_starts.count = 0;
    table->unit_directory = entry_string(unit, &unit->root, FIELD_COMP_DIR);
    if (!entry_has(&unit->root, FIELD_STMT_LIST))
        return STATUS_OK;
    struct program program = {
        .arena = arena, .scratch = scratch, .unit = unit, .table = table, .asked = asked};
    struct cursor section = section_cursor(unit->file, unit->file->sections.line,
                                           entry_value(&unit->root, FIELD_STMT_LIST));
    struct cursor code = take_length_prefixed(&section, &program.offset_bytes);
    TRY(read_header(&program, &code));
    TRY(run_program(&program, code));
    if (program.is_disordered)
        return order_rows(&program);
    table->rows.count = program.first_row;
    return STATUS_OK;
}

void line_table_path(const struct line_table *table, uint32_t file, struct slice parts[3])
{
    struct source_path path = table->files.items[file];
    parts[0] = parts[1] = SLICE("");
    parts[2] = path.name;
    if (path.name.length == 0 || slice_starts_with(path.name, "/"))
        return;
    if (path.directory < table->directories.count)
        parts[1] = table->directories.items[path.directory];
    if (path.directory != 0 && !slice_starts_with(parts[1], "/"))
        parts[0] = table->unit_directory;
}
