/* The one reader of call-frame information: .eh_frame and .debug_frame, which say for each address
 * how to find the caller's registers. It allocates nothing and trusts nothing, so it serves both
 * profctl and the library that `record` preloads. Rules borrow their expressions from the section.
 */
#pragma once

#include "symbolize/unwind/step.h"

struct cfi_section {
    struct slice bytes;
    uint64_t address; /* of the first byte */
    uint8_t address_bytes;
    bool is_eh_frame;
    bool is_big_endian;
};

/* The code that one entry describes, which is usually one function. */
struct cfi_entry {
    uint64_t start, limit;
    uint64_t offset; /* of the entry, in the section */
};

/* Yields the first entry from `*offset` on, and moves `*offset` past it. False at the end. */
bool cfi_next_entry(const struct cfi_section *section, uint64_t *offset, struct cfi_entry *entry);
/* False when the entry at `offset` is damaged, or does not cover `address`. */
bool cfi_read_rule(const struct cfi_section *section, uint64_t offset, uint64_t address,
                   struct frame_rule *rule);
