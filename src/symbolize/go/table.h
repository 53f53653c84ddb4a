/* Go's pclntab: the table of functions, lines and inlined calls that the runtime itself uses, so
 * stripping leaves it. Read from bytes, for any container. Go 1.18 and later. */
#pragma once

#include "symbolize/frames.h"

struct go_table {
    struct slice names, units, files, values, functions;
    uint32_t function_count;
    uint8_t instruction_bytes;
    uint8_t pointer_bytes;
    bool is_big_endian;
    bool has_start_lines; /* Go 1.20 and later */
    /* From the module data, for the container to fill. Without `function_data`, which is the bytes
     * from the address `gofunc` on, there are no inlined frames. */
    struct slice function_data;
};

/* Positions in the runtime's module data, counted in pointers. The first holds the address of the
 * table, and the second that of `names`. */
enum {
    GO_MODULE_TEXT = 22,
    GO_MODULE_POINTERS = 41
};

static inline size_t go_module_function_data(const struct go_table *table)
{
    return table->has_start_lines ? 40 : 38;
}

struct go_function {
    uint32_t entry; /* from the start of the text */
    uint32_t end;
    struct slice name; /* followed by a zero byte */
    int32_t start_line;
    uint32_t unit;
    uint32_t stack_values, file_values, line_values, inline_values;
    uint32_t inline_tree; /* UINT32_MAX for none */
};

/* `bytes` start with the table, may run past it, and are borrowed. False when they hold none. */
bool go_table_open(struct go_table *table, struct slice bytes);
/* Each is false when there is no such function, or its record is damaged. */
bool go_function_at(const struct go_table *table, uint32_t position, struct go_function *function);
bool go_find_function(const struct go_table *table, uint64_t text_offset,
                      struct go_function *function);

/* `pc` counts from the function's entry. How far the stack pointer has moved down there, or -1. */
int32_t go_stack_bytes(const struct go_table *table, const struct go_function *function,
                       uint64_t pc);
/* Replaces `frames` with those at `pc`, innermost first; none in the padding after the code. */
enum status go_find_frames(struct arena *arena, const struct go_table *table,
                           const struct go_function *function, uint64_t pc,
                           source_frame_array *frames);
