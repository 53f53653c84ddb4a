/* The ledger: memory that profctl shares with every process that has its library preloaded. Counts
 * are kept in it directly, so they are whole however a process ends. It is a header and then
 * entries, which are never moved or removed. Offsets count from its start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The environment variable that holds a path to the ledger. */
#define LEDGER_VARIABLE "PROFCTL_LEDGER"

/* The library's own system calls carry this in the upper half of their fifth argument, which the
 * kernel ignores in each of them. So --syscalls can leave them out. */
#define OWN_CALL_MARK 0x70726f66U

/* Plus the offset of its place, the address of a Python frame. Alone, frames that were not read. */
#define LEDGER_PYTHON (0xa5ULL << 56)

enum {
    LEDGER_DEPTH_MAX = 256 + 1,
    LEDGER_ALIGNMENT = 64, /* of entries, so that no two share a cache line */
    LEDGER_STEP_COUNT = 1024,
    LEDGER_TRUNCATED = 1, /* the last address of a stack that goes on */
};

struct ledger {
    /* Set by profctl. */
    uint64_t capacity_bytes;
    uint64_t timer_period_ns; /* 0 for no sampling */
    uint64_t counts_allocations;
    /* Set by the processes. */
    _Atomic uint64_t used_bytes;
    _Atomic uint64_t is_incomplete; /* memory ran out, here or for a process's own tables */
    /* The Py_Version, plus one, of a CPython that cannot be read. */
    _Atomic uint64_t unknown_python;
    _Atomic uint64_t has_late_python;  /* one that dlopen brought, which is not read either */
    _Atomic uint64_t has_python_pools; /* one whose small objects do not come from malloc */
};

enum ledger_kind {
    LEDGER_UNFINISHED,
    LEDGER_MAPS,
    LEDGER_HEAP,
    LEDGER_SITE,
    LEDGER_TICK,
    LEDGER_PYTHON_PLACE,
    /* These three are a struct ledger_program. */
    LEDGER_LAUNCHED,   /* it is about to replace the process; one of the next two should follow */
    LEDGER_LOADED,     /* it has loaded the library */
    LEDGER_OWN_MALLOC, /* it has, but its malloc does not reach the library */
};

/* Sizes are multiples of 8. A process that is killed before it sets one leaves a run of zeros. */
struct ledger_entry {
    _Atomic uint32_t kind;
    uint32_t size_bytes;
};

struct ledger_process {
    uint32_t id;
    char name[60]; /* without its directory; not terminated when full */
};

struct ledger_program {
    struct ledger_entry entry;
    struct ledger_process process;
};

/* The executable lines of /proc/self/maps: their ranges in order, and then their text. */
struct ledger_maps {
    struct ledger_entry entry;
    uint32_t range_count;
    uint32_t text_bytes;
    struct ledger_range {
        uint64_t start, limit;
    } ranges[];
};

/* A line of a Python function. */
struct ledger_python_place {
    struct ledger_entry entry;
    uint64_t key;
    int32_t line, first_line;
    char texts[]; /* the function's name and its file, each ended by a zero byte */
};

/* How a heap ended, which decides whether its lost blocks are known. */
enum ledger_ending {
    LEDGER_NO_EXIT,         /* the process was killed, or is still running */
    LEDGER_THREADS_RUNNING, /* at its exit, a thread would not stop */
    LEDGER_NOT_SEARCHED,    /* at its exit, its memory could not be searched */
    LEDGER_SEARCHED,
    LEDGER_REPLACED, /* by exec, which loses nothing: the program never meant to return */
};

/* The heap's size during one step of time: the most, and what it came to. */
struct ledger_step {
    uint64_t high_bytes, last_bytes;
};

/* A zeroed lock is open. table.h takes and releases it. */
struct lock {
    _Atomic bool is_taken;
};

/* One process's heap, from its start or its fork to its end or its exec. */
struct ledger_heap {
    struct ledger_entry entry;
    struct ledger_process process;
    uint32_t ending; /* an enum ledger_ending */
    uint32_t has_released_buffers;
    uint64_t start_ns;       /* on the monotonic clock */
    _Atomic uint64_t end_ns; /* 0 when unknown */
    uint64_t step_ns, last_step;
    uint64_t unused[2];
    /* All that every allocation changes is in one cache line, which the threads pass around. */
    struct lock lock;
    uint32_t changes;
    uint64_t frees, live_bytes, peak_live_bytes;
    uint64_t coarse_ns;       /* at the last reading of the exact clock */
    uint64_t step_high_bytes; /* with `live_bytes`, it stands for the last of the steps */
    struct ledger_step steps[LEDGER_STEP_COUNT];
};
_Static_assert(sizeof(struct ledger) % LEDGER_ALIGNMENT == 0 &&
                   offsetof(struct ledger_heap, lock) % LEDGER_ALIGNMENT == 0,
               "the lock starts a cache line");

/* What one stack of one process has allocated and mapped. */
struct ledger_site {
    uint64_t heap_offset;
    uint64_t allocations, allocated_bytes, temporary_blocks;
    uint64_t live_blocks, live_bytes;
    /* It held `bytes_at_peak` when its heap's peak of `noted_peak_bytes` was reached. If the peak
     * is higher by now, the site has not changed since, and held `live_bytes`. */
    uint64_t noted_peak_bytes, bytes_at_peak;
    uint64_t lost_blocks, lost_bytes;
    uint64_t mapped_bytes;
};

/* A stack, whose addresses follow leaf first, and what was counted there. */
struct ledger_stack {
    struct ledger_entry entry;
    uint64_t maps_offset; /* 0 when unknown */
    uint32_t process_id;
    uint32_t depth;
    union {
        /* LEDGER_SITE: every address is a return address. */
        struct ledger_site site;
        /* LEDGER_TICK: the first native address is the pc. */
        struct {
            uint64_t time_ns, periods, thread_id;
            char thread_name[16];
        } tick;
    };
    uint64_t addresses[];
};
