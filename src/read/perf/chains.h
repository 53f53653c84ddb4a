/* Remembers the stacks of recent call chains. A program spends its time in few places, so most
 * samples repeat a chain word for word, and then need no lookup for each frame. */
#pragma once

#include "base/array.h"

/* What, beside its words, decides a chain's stack. */
struct chain_setting {
    uint32_t generation, kernel_generation; /* of the address spaces */
    uint16_t mode, frames_max;
};

struct known_chain {
    struct chain_setting setting;
    uint32_t position, length; /* of its words, in bytes; the length is 0 for none */
    uint32_t stack, kernel_depth;
    bool has_jit_site;
};

/* A zeroed value is empty. */
struct chain_memory {
    struct known_chain *known; /* by hash; a newer chain replaces an older */
    ARRAY(char) words;
};

/* `words` is not empty. Yields the chain's place, which holds it if `*is_known`. */
enum status chains_find(struct arena *arena, struct chain_memory *memory, struct slice words,
                        struct chain_setting setting, struct known_chain **place, bool *is_known);
/* Fills the place that chains_find() gave. `chain` has all but where its words are. */
enum status chains_keep(struct arena *arena, struct chain_memory *memory, struct slice words,
                        struct known_chain chain, struct known_chain *place);
