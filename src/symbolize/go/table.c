#include "symbolize/go/table.h"

#include "base/cursor.h"

#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

enum {
    INLINE_INDEX_VALUES = 2, /* among a function's tables of values */
    INLINE_TREE_DATA = 3,    /* among its data */
    INLINE_DEPTH_MAX = 1000
};

static struct cursor cursor_in(const struct go_table *table, struct slice part, uint64_t offset)
{
    struct cursor cursor = cursor_over(part);
    cursor.is_big_endian = table->is_big_endian;
    cursor_seek(&cursor, offset);
    return cursor;
}

static uint32_t word_at(const struct go_table *table, struct slice part, uint64_t position)
{
    struct cursor cursor = cursor_in(table, part, 4 * position);
    uint32_t word = cursor_u32(&cursor);
    return cursor.failed ? UINT32_MAX : word;
}

static struct slice string_at(const struct go_table *table, struct slice part, uint32_t offset)
{
    struct cursor cursor = cursor_in(table, part, offset);
    return cursor_string(&cursor);
}

bool go_table_open(struct go_table *table, struct slice bytes)
{
    *table = (struct go_table){.is_big_endian = slice_starts_with(bytes, "\xff")};
    struct cursor header = cursor_in(table, bytes, 0);
    uint32_t magic = cursor_u32(&header);
    if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || cursor_u16(&header) != 0)
        return false;
    table->has_start_lines = magic == MAGIC_GO_1_20;
    table->instruction_bytes = cursor_u8(&header);
    table->pointer_bytes = cursor_u8(&header);
    if (table->instruction_bytes - 1U > 3 ||
        (table->pointer_bytes != 4 && table->pointer_bytes != 8))
        return false;
    uint64_t count = cursor_uint(&header, table->pointer_bytes);
    cursor_skip(&header, 2UL * table->pointer_bytes); /* file count, start of the text */
    struct slice *parts[] = {&table->names, &table->units, &table->files, &table->values,
                             &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = slice_skip(bytes, cursor_uint(&header, table->pointer_bytes));
    table->function_count = (uint32_t)count;
    return !header.failed && count > 0 && count < MIN(table->functions.length / 8, UINT32_MAX);
}

bool go_function_at(const struct go_table *table, uint32_t position, struct go_function *function)
{
    if (position >= table->function_count)
        return false;
    *function = (struct go_function){.entry = word_at(table, table->functions, 2UL * position),
                                     .end = word_at(table, table->functions, 2UL * position + 2)};
    struct cursor record =
        cursor_in(table, table->functions, word_at(table, table->functions, 2UL * position + 1));
    cursor_skip(&record, 4); /* the entry again */
    function->name = string_at(table, table->names, cursor_u32(&record));
    cursor_skip(&record, 8); /* size of the arguments, deferred return */
    function->stack_values = cursor_u32(&record);
    function->file_values = cursor_u32(&record);
    function->line_values = cursor_u32(&record);
    uint32_t value_tables = cursor_u32(&record);
    function->unit = cursor_u32(&record);
    function->start_line = table->has_start_lines ? (int32_t)cursor_u32(&record) : 0;
    cursor_skip(&record, 3); /* kind, flags, padding */
    uint8_t data_count = cursor_u8(&record);
    struct slice values = cursor_bytes(&record, 4UL * value_tables);
    struct slice data = cursor_bytes(&record, 4UL * data_count);
    if (value_tables > INLINE_INDEX_VALUES)
        function->inline_values = word_at(table, values, INLINE_INDEX_VALUES);
    function->inline_tree = word_at(table, data, INLINE_TREE_DATA);
    return !record.failed && function->name.length > 0;
}

bool go_find_function(const struct go_table *table, uint64_t text_offset,
                      struct go_function *function)
{
    uint32_t low = 0;
    for (uint32_t high = table->function_count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(word_at(table, table->functions, 2UL * middle) <= text_offset ? &low : &high) = middle;
    }
    return go_function_at(table, low, function) && function->entry <= text_offset &&
           text_offset < function->end;
}

/* A table of values is pairs: a zigzag change of the value, and for how many instructions it
 * then holds. -1 past its end. */
static int32_t value_at(const struct go_table *table, uint32_t values, uint64_t pc)
{
    struct cursor cursor = cursor_in(table, table->values, values);
    uint32_t value = UINT32_MAX;
    for (uint64_t until = 0; values != 0;) {
        uint32_t change = (uint32_t)cursor_uleb(&cursor);
        if ((change == 0 && until > 0) || cursor.failed)
            break;
        value += change >> 1 ^ -(change & 1);
        until += cursor_uleb(&cursor) * table->instruction_bytes;
        if (pc < until)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_stack_bytes(const struct go_table *table, const struct go_function *function,
                       uint64_t pc)
{
    return value_at(table, function->stack_values, pc);
}

/* Names `frame` after the call that was inlined at `*pc`, and moves `*pc` to its call site. */
static bool leave_inlined_call(const struct go_table *table, const struct go_function *function,
                               uint64_t *pc, struct source_frame *frame)
{
    int32_t call = value_at(table, function->inline_values, *pc);
    if (call < 0 || function->inline_tree == UINT32_MAX)
        return false;
    uint64_t record_bytes = table->has_start_lines ? 16 : 20;
    struct cursor record = cursor_in(table, table->function_data,
                                     function->inline_tree + (uint64_t)call * record_bytes);
    cursor_skip(&record, table->has_start_lines ? 4 : 12);
    struct slice name = string_at(table, table->names, cursor_u32(&record));
    uint32_t call_site = cursor_u32(&record);
    int32_t start_line = table->has_start_lines ? (int32_t)cursor_u32(&record) : 0;
    if (record.failed || name.length == 0)
        return false;
    frame->function = name;
    frame->start_line = start_line;
    *pc = call_site;
    return true;
}

enum status go_find_frames(struct arena *arena, const struct go_table *table,
                           const struct go_function *function, uint64_t pc,
                           source_frame_array *frames)
{
    frames->count = 0;
    for (bool is_inlined = true; is_inlined;) {
        struct source_frame frame = {.function = function->name,
                                     .file = SLICE(""),
                                     .line = value_at(table, function->line_values, pc),
                                     .start_line = function->start_line};
        if (frame.line < 0 && frames->count == 0)
            break;
        frame.line = MAX(frame.line, 0);
        int32_t file = value_at(table, function->file_values, pc);
        if (file >= 0)
            frame.file = string_at(table, table->files,
                                   word_at(table, table->units, function->unit + (uint64_t)file));
        is_inlined =
            frames->count < INLINE_DEPTH_MAX && leave_inlined_call(table, function, &pc, &frame);
        TRY(ARRAY_PUSH(arena, *frames, frame));
    }
    return STATUS_OK;
}
