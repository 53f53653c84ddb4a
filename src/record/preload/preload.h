/* What the parts of the preloaded library share. It runs inside malloc and in signal handlers, so
 * it takes its own memory from mmap and calls nothing that allocates. */
#pragma once

#include "base/slice.h"
#include "record/preload/ledger.h"

#define EXPORT __attribute__((visibility("default")))

/* Null until ledger_attach() has found it. */
extern struct ledger *ledger;
/* Rises when a library is unloaded, since its addresses may then mean something else. */
extern _Atomic uint64_t code_generation;

/* False when it is too early to tell whether there is a ledger. */
bool ledger_attach(void);
/* A zeroed entry for the caller to fill and then give its kind. Null when the ledger is full. */
void *ledger_append(size_t size_bytes);
/* The same for a stack, with the mappings that name it. */
struct ledger_stack *ledger_append_stack(const uint64_t *addresses, uint32_t depth);
/* Zeroed memory that a forked child does not get. Null on failure. */
void *private_memory(size_t size_bytes);
/* A whole file, mapped until private_memory_free(). Empty on failure. */
struct slice private_file(const char *path);
void private_memory_free(void *memory, size_t size_bytes);

struct registers {
    uint64_t pc, stack, frame;
    uint64_t link; /* where the processor has such a register, else 0 */
};

/* Fills `addresses` with up to LEDGER_DEPTH_MAX, starting with `from.pc`. */
uint32_t unwind(struct registers from, bool is_return_address, uint64_t *addresses);
struct registers registers_of_context(const void *context);
void unwind_forget_code(void);

/* Whether `address` is in one of our operator new. */
bool is_in_operator_new(uint64_t address);

/* Each thread's state. */
struct heap_thread {
    bool is_busy;    /* inside the library: what is allocated now is not the program's */
    uint32_t number; /* from 1, once it has allocated */
    uint64_t calls;  /* of the allocating functions */
};

extern _Thread_local struct heap_thread heap_thread;

/* A live block. */
struct block {
    uint64_t address;
    uint64_t size_bytes;
    struct ledger_stack *site; /* null for a block that is not known */
};

void heap_start(void);
/* Counts `address` as allocated by the caller of the function whose frame is `frame`. For a resize,
 * `old` is what heap_detach() gave. */
void heap_add(void *address, size_t size_bytes, const struct block *old, void *frame);
/* Call these two before the block is given up: from then on another thread may get its address. */
void heap_remove(void *address);
struct block heap_detach(void *address);
/* Undoes heap_detach(). */
void heap_restore(const struct block *block);
/* Ends a detached block as a free. */
void heap_discard(const struct block *block);

/* Finds the functions that ours stand in front of, and starts counting if that was asked for. */
void allocator_start(void);
/* Whether the program's calls of malloc reach ours. */
bool allocator_is_reached(void);
/* Says in the ledger that this program has loaded the library. */
void launch_start(void);
void timer_start(void);
