/* A walk over the ledger's entries, for turning them into profiles. The program could write
 * anywhere in the ledger, so no size is trusted. The reader's scratch arena needs arena_deinit().
 */
#pragma once

#include "record/preload/ledger.h"
#include "record/preloading.h"

struct ledger_reader {
    const char *start;
    uint64_t used_bytes;
    uint64_t offset;
    const struct record_options *options;
    struct recording *recording;
    struct profile *profile;
    struct arena scratch;
    ARRAY(struct address_space *) spaces;
    ARRAY(struct jit_map *) jit_maps; /* null for a process without one */
    struct map space_by_offset, jit_map_by_process, location_by_place;
};

/* For "%.*s". */
#define PROCESS_NAME(process) (int)sizeof(process).name, (process).name

struct ledger_reader ledger_reader_of(const struct shared_ledger *ledger,
                                      const struct record_options *options,
                                      struct recording *recording, struct profile *profile);
bool ledger_next_entry(struct ledger_reader *reader, struct slice *entry);
/* Copies the fixed part of an entry of `kind`, and leaves what follows it in `*entry`. */
bool ledger_take_header(struct slice *entry, enum ledger_kind kind, void *header,
                        size_t header_bytes);
/* Adds the stack to the reader's profile. */
enum status ledger_read_stack(struct ledger_reader *reader, const struct ledger_stack *header,
                              struct slice addresses, uint32_t *stack);
