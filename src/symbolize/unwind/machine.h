/* What unwinding works on: a thread's registers, and a copy of the top of its stack. */
#pragma once

#include "base/slice.h"

enum {
    MACHINE_REGISTERS_MAX = 32
};

/* Registers go by their DWARF numbers. */
struct architecture {
    uint8_t word_bytes;
    uint8_t stack_pointer;
    uint8_t frame_pointer;
    uint8_t return_address; /* the column; on x86 it also stands for the pc in expressions */
    bool has_link_register;
    uint64_t code_mask; /* clears a pointer authentication code */
};

extern const struct architecture architecture_x86_64, architecture_i386, architecture_aarch64;

struct machine {
    const struct architecture *architecture;
    uint64_t pc;
    bool is_return_address; /* `pc` follows a call, rather than being the next to run */
    uint32_t known;         /* a bit for each of `registers` */
    uint64_t registers[MACHINE_REGISTERS_MAX];
    uint64_t stack_address;
    struct slice stack;
    bool is_stack_pointer_a_bound; /* the true one may be higher */
};

/* AArch64's kernel describes its signal frame in no call-frame information. The frame is known by
 * the frame record after it, which repeats the x29 and x30 that it saved. In bytes from its start:
 */
enum {
    AARCH64_SIGNAL_CONTEXT_AT = 128,
    AARCH64_SIGNAL_REGISTERS_AT = 312, /* x0 to x30, sp, pc */
    AARCH64_SIGNAL_X29_AT = AARCH64_SIGNAL_REGISTERS_AT + 29 * 8,
    AARCH64_SIGNAL_FRAME_MIN_BYTES = 4688,
};

static inline bool machine_get(const struct machine *machine, uint64_t number, uint64_t *value)
{
    if (number >= MACHINE_REGISTERS_MAX || !(machine->known >> number & 1))
        return false;
    *value = machine->registers[number];
    return true;
}

static inline void machine_set(struct machine *machine, unsigned number, uint64_t value)
{
    machine->registers[number] = value;
    machine->known |= 1U << number;
}

/* Reads a word, which must lie in the copy. */
static inline bool machine_load(const struct machine *machine, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - machine->stack_address;
    size_t width = machine->architecture->word_bytes;
    if (offset > machine->stack.length || machine->stack.length - offset < width)
        return false;
    *value = 0;
    if (width == 8)
        memcpy(value, machine->stack.data + offset, 8);
    else
        memcpy(value, machine->stack.data + offset, 4);
    return true;
}
