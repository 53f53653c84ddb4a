/* Machine code as text, through Capstone, which is loaded on first use. x86 is in Intel's syntax.
 * The caller's arena owns the result. */
#pragma once

#include "base/array.h"

struct instruction {
    uint64_t address;
    struct slice text; /* "imul rax, rdx"; or "(unknown)" and its bytes */
    uint64_t target;   /* of a direct jump or call; else 0 */
    bool is_guessed;   /* not even its length is known, so the next few may be wrong */
};

typedef ARRAY(struct instruction) instruction_array;

/* `machine` is ELF's number for it. */
bool instructions_can_decode(uint16_t machine);
/* Appends the instructions of `code`, which starts at `address`. They cover all of it. */
enum status instructions_decode(struct arena *arena, uint16_t machine, struct slice code,
                                uint64_t address, instruction_array *instructions);
