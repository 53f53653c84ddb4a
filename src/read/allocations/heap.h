/* Builds a heap profile from the stacks and addresses of allocation events. */
#pragma once

#include "model/address_space.h"
#include "read/allocations/event.h"
#include "read/reader.h"

/* An event that waits with a few others while the memory that it changes is fetched. */
struct heap_step {
    uint64_t line, old_bytes, new_bytes, old_address, address;
    uint32_t sample;
    enum event_kind kind;
    bool has_old_address, has_address;
};

struct heap_builder {
    struct reading *reading;
    struct address_space space;
    struct strings stack_texts; /* each distinct "stack" member is decoded once */
    index_array samples;        /* by stack text */
    struct slice known_text;    /* in the current line, once heap_builder_knows_stack() found it */
    uint32_t known_id;
    index_array locations;
    struct map live; /* address → sample */
    struct heap_step steps[16];
    unsigned step_count;
    bool has_stacks;
    bool has_addresses;
    uint64_t first_unmatched_line; /* of an event that could not be tied to its block */
};

enum status heap_builder_init(struct heap_builder *heap, struct reading *reading,
                              const char *maps_path);
/* For json_layout, with the builder as the context. */
bool heap_builder_knows_stack(void *context, struct slice array);
/* A failure names its line. */
enum status heap_builder_add(struct heap_builder *heap, const struct allocation_event *event,
                             uint64_t line);
/* Leaves the source without a profile when no event had a stack. */
enum status heap_builder_finish(struct heap_builder *heap);
