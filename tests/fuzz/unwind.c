/* Unwinding needs a recording and a binary that agree, which no fuzzer would find by itself. */
#include "unwind.h"

#include "symbolize/unwind/expression.h"
#include "symbolize/unwind/frame_table.h"

enum {
    STACK_ADDRESS = 0x7000,
    CODE_START = 0x1000,
    CODE_END = 0x1400,
    CODE_STEP = 23,
};

static struct machine machine_at(uint64_t pc, struct slice stack)
{
    struct machine machine = {&architecture_x86_64, pc, .stack_address = STACK_ADDRESS,
                              .stack = stack};
    for (unsigned number = 0; number <= architecture_x86_64.return_address; number++)
        machine_set(&machine, number, STACK_ADDRESS + 8 * number);
    return machine;
}

enum status fuzz_frame_expression(struct slice bytes)
{
    struct machine machine = machine_at(CODE_START, bytes);
    uint64_t result;
    expression_evaluate(bytes, &machine, NULL, &result);
    expression_evaluate(bytes, &machine, &machine.stack_address, &result);
    return STATUS_OK;
}

static void step_throughout(struct frame_table *table, struct slice stack)
{
    const struct frame_rule *rule;
    for (uint64_t pc = CODE_START; pc < CODE_END; pc += CODE_STEP) {
        struct machine machine = machine_at(pc, stack);
        if (frame_table_find(table, pc, &rule) == STATUS_OK)
            unwind_step(&machine, rule);
    }
}

enum status fuzz_frame_tables(struct slice bytes)
{
    struct arena arena = {0};
    struct elf_file file;
    struct frame_table *table;
    TRY(arena_copy(&arena, bytes, &bytes));
    if (elf_file_open_bytes(&file, &arena, "input", bytes) == STATUS_OK) {
        if (frame_table_open(&arena, &file, NULL, &table) == STATUS_OK)
            step_throughout(table, bytes);
        elf_file_close(&file);
    }
    arena_deinit(&arena);
    return STATUS_OK;
}
