/* The machine code of chosen functions, with each instruction's values and source line. The result
 * lives in the caller's arena, and borrows from the profile. */
#pragma once

#include "analyze/listing.h"

struct listed_instruction {
    uint64_t address; /* as linked */
    struct slice text;
    int64_t flat;
    int64_t cum;       /* for a call, with all that it leads to */
    struct slice file; /* of the innermost inlined function; empty when unknown */
    int32_t line;
    struct slice source; /* that line's text, or a null pointer */
};

struct disassembled_function {
    struct entity entity;
    int64_t flat, cum;
    ARRAY(struct listed_instruction) instructions;
};

typedef ARRAY(struct disassembled_function) disassembly;

/* Largest first. A function is chosen when it, or one that was inlined into it, has values and
 * matches. Fails when some match, and none of those has code that can be read. */
enum status disassembly_build(disassembly *functions, struct arena *arena,
                              const struct profile *profile, const struct table_options *view,
                              const struct listing_options *options);
