/* What the parts of the preloaded library share. It runs inside malloc and in signal handlers, so
 * it takes its own memory from mmap and calls nothing that allocates. */
#pragma once

#include "base/slice.h"
#include "base/status.h"
#include "record/preload/ledger.h"

#define EXPORT __attribute__((visibility("default")))

enum {
    MAPS_MAX_BYTES = 16 * 1024 * 1024
};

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
static inline uint64_t ledger_offset(const void *entry)
{
    return (uint64_t)((const char *)entry - (const char *)ledger);
}

/* This process, as the ledger names it. */
struct ledger_process process_identity(void);

/* Zeroed memory that a forked child gets a copy of. Null on failure. */
void *inherited_memory(size_t size_bytes);
/* Zeroed memory that a forked child does not get. Null on failure. */
void *private_memory(size_t size_bytes);
/* For new memory that will all be written: it comes at once, not by one fault for each page. */
void fill_memory(void *memory, size_t size_bytes);
/* A whole file, mapped until private_memory_free(). Empty on failure. */
struct slice private_file(const char *path);
void private_memory_free(void *memory, size_t size_bytes);

/* System calls that are no points where a thread can be cancelled, and that traces leave out. */
int own_open(const char *path, int flags);
long own_read(int descriptor, void *bytes, size_t size_bytes);
/* Readable and writable; MAP_FAILED on failure. */
void *own_map(size_t size_bytes, long flags, int descriptor);
void own_close(int descriptor);
void sleep_ns(uint64_t duration_ns);
/* Visits the entries of a directory of /proc that are numbers. False when it cannot be read. */
bool each_number_in(const char *directory, void (*visit)(int number));
/* The text of /proc/self/maps, in private memory of MAPS_MAX_BYTES. Null on failure. */
char *read_own_maps(size_t *length);
/* Takes the digits and the character after them. */
uint64_t take_hex(const char **text);

struct registers {
    uint64_t pc, stack, frame;
    uint64_t link; /* where the processor has such a register, else 0 */
};

/* Fills `addresses` with up to LEDGER_DEPTH_MAX, starting with `from.pc`; and `stack_pointers`,
 * unless it is null, with where each one's frame begins. */
uint32_t unwind(struct registers from, bool is_return_address, uint64_t *addresses,
                uint64_t *stack_pointers);
/* Both are multiples of 4096. */
bool are_pages_readable(uint64_t start, uint64_t limit);
/* Goes from one caller's registers to the next one's. False where that takes more than a rule. */
bool unwind_one_frame(struct registers *at);
/* The registers as they will be when the function that owns `frame` has returned. */
struct registers caller_of(void *frame);
struct registers registers_of_context(const void *context);
void unwind_forget_code(void);

/* Whether `address` is in one of our operator new. */
bool is_in_operator_new(uint64_t address);

/* Each thread's state. */
struct heap_thread {
    bool is_busy;          /* inside the library: what is allocated now is not the program's */
    bool is_resizing;      /* inside realloc, whose block is in no table meanwhile */
    uint32_t number;       /* from 1, once it has allocated */
    uint64_t calls;        /* of the allocating functions */
    uint64_t latest_block; /* a fingerprint of the one that it allocated last */
};

extern _Thread_local struct heap_thread heap_thread;

/* A live block, or a mapping. */
struct block {
    uint64_t address;
    uint64_t size_bytes;
    struct ledger_stack *site; /* null for a block that is not known */
};

void heap_start(void);
/* Makes the thread busy. False when it was, or when nothing is counted. */
bool heap_enter(void);
void heap_leave(void);
/* For a busy thread: the site of the call that made `frame`. Null when memory ran out. */
struct ledger_stack *heap_site_of(void *frame);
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
/* Whether `address` is in the library whose malloc ours calls. */
bool is_in_allocator(uint64_t address);
/* What a program may use of a block; 0 unless the allocator is glibc's. */
size_t allocator_usable_bytes(uint64_t address);

void mappings_start(void);
void mappings_lock(void);
void mappings_unlock(void);
void mappings_start_child(bool keeps_them);

/* Set in the copy of a process that is ending: see ending.h. */
extern bool is_ending_copy;
void ending_start(void);
/* Says that an exec is about to end this heap, or that it has failed. */
void ending_by_exec(bool is_under_way);

/* Says in the ledger that this program has loaded the library. */
void launch_start(void);
void timer_start(void);
