#include "record/preload/python.h"

#include <stdlib.h>

#include "symbolize/python/frames.h"

enum {
    PAGE_BITS = 12,
    PAGE_CACHE_BITS = 12,
    ROUND_BITS = 19,
    PLACE_BITS = 18,
    PLACE_PROBES = 8,
    FRAMES_MAX = 192,
    PATIENCE_MS = 1000,
};

/* CPython's own exports. Each is null in a program without it. */
#define IMPORT(name) __asm__(name) __attribute__((weak, visibility("default")))
extern char python_runtime[] IMPORT("_PyRuntime");
extern char python_code_type[] IMPORT("PyCode_Type");
extern const uint64_t python_version IMPORT("Py_Version");
extern void *python_thread_state(void) IMPORT("PyGILState_GetThisThreadState");
extern int python_is_ending(void) IMPORT("Py_IsFinalizing");
extern int python_is_ending_before_3_13(void) IMPORT("_Py_IsFinalizing");

_Atomic unsigned python_reader_count;
static struct python_reader reader;
static _Atomic bool is_started;

/* The pages that were found readable, each with the round in which it was. */
static _Atomic uint64_t pages[1 << PAGE_CACHE_BITS];
static _Atomic uint64_t page_round = 1;
static const struct ledger_python_place *_Atomic places[1 << PLACE_BITS];

static uint64_t mark_of(uint64_t page)
{
    return page << ROUND_BITS | (page_round & ((1 << ROUND_BITS) - 1));
}

static bool is_known(uint64_t page)
{
    return pages[page % COUNT_OF(pages)] == mark_of(page);
}

static __attribute__((noinline)) bool try_and_read(uint64_t address, void *buffer,
                                                   size_t size_bytes)
{
    for (uint64_t page = address >> PAGE_BITS; page << PAGE_BITS < address + size_bytes; page++) {
        if (is_known(page))
            continue;
        if (!are_pages_readable(page << PAGE_BITS, (page + 1) << PAGE_BITS))
            return false;
        pages[page % COUNT_OF(pages)] = mark_of(page);
    }
    memcpy(buffer, (const void *)address, size_bytes);
    return true;
}

/* A frame that is half made holds stray pointers, which must not crash the program. */
static bool read_memory(void *context, uint64_t address, void *buffer, size_t size_bytes)
{
    (void)context;
    if (address >> PAGE_BITS == 0 || address >> 56 != 0)
        return false;
    if (size_bytes != 8 || address % (1 << PAGE_BITS) > (1 << PAGE_BITS) - 8 ||
        !is_known(address >> PAGE_BITS))
        return try_and_read(address, buffer, size_bytes);
    memcpy(buffer, (const void *)address, 8);
    return true;
}

__attribute__((constructor)) static void start(void)
{
    if (!python_runtime || !ledger_attach() || !ledger)
        return;
    uint64_t version = &python_version ? python_version : 0;
    reader = (struct python_reader){.runtime = (uint64_t)python_runtime,
                                    .code_type = (uint64_t)python_code_type,
                                    .read = read_memory};
    is_started = python_thread_state && (python_is_ending || python_is_ending_before_3_13) &&
                 python_reader_start(&reader, version);
    if (!is_started)
        ledger->unknown_python = version + 1;
    const char *allocator = getenv("PYTHONMALLOC");
    if (!allocator || strncmp(allocator, "malloc", strlen("malloc")) != 0)
        ledger->has_python_pools = true;
}

void python_notice_late(struct slice maps)
{
    if (!python_runtime && memmem(maps.data, maps.length, "/libpython", strlen("/libpython")))
        ledger->has_late_python = true;
}

static bool is_ending(void)
{
    return python_is_ending ? python_is_ending() : python_is_ending_before_3_13();
}

/* A reader that has been stopped for good is given up on. */
void python_await_readers(void)
{
    for (int waited_ms = 0; python_reader_count != 0 && is_ending(); waited_ms++) {
        if (waited_ms == PATIENCE_MS)
            python_reader_count = 0;
        sleep_ns(1000000);
    }
}

static __attribute__((noinline)) const struct ledger_python_place *
append_place(const struct python_frame *frame)
{
    struct python_place place;
    if (!python_read_place(&reader, frame, &place))
        return NULL;
    size_t name_bytes = strlen(place.name) + 1, file_bytes = strlen(place.file) + 1;
    struct ledger_python_place *added = ledger_append(sizeof *added + name_bytes + file_bytes);
    if (!added)
        return NULL;
    added->key = frame->key;
    added->line = place.line;
    added->first_line = place.first_line;
    memcpy(added->texts, place.name, name_bytes);
    memcpy(added->texts + name_bytes, place.file, file_bytes);
    added->entry.kind = LEDGER_PYTHON_PLACE;
    return added;
}

/* It takes no lock. A place that loses its slot is only written once more. */
static uint64_t address_of(const struct python_frame *frame)
{
    const struct ledger_python_place *place = NULL;
    size_t slot = 0;
    for (size_t i = 0; i < PLACE_PROBES; i++) {
        slot = (frame->key + i) % COUNT_OF(places);
        if (!(place = places[slot]) || place->key == frame->key)
            break;
    }
    if (!place || place->key != frame->key)
        places[slot] = place = append_place(frame);
    return LEDGER_PYTHON | (place ? ledger_offset(place) : 0);
}

/* Each Python frame goes just inside the native frame whose part of the stack holds its anchor. */
static uint32_t weave(const struct python_stack *stack, const uint64_t *native,
                      const uint64_t *stack_pointers, uint32_t native_count, uint64_t *addresses)
{
    uint32_t depth = 0, taken = 0;
    for (uint32_t i = 0; i < native_count && depth < LEDGER_DEPTH_MAX;) {
        if (taken < stack->count &&
            (i + 1 == native_count || stack->frames[taken].anchor < stack_pointers[i + 1]))
            addresses[depth++] = address_of(&stack->frames[taken++]);
        else if (taken == stack->count && stack->is_cut)
            addresses[depth++] = LEDGER_TRUNCATED, i = native_count;
        else
            addresses[depth++] = native[i++];
    }
    if (depth == LEDGER_DEPTH_MAX)
        addresses[depth - 1] = LEDGER_TRUNCATED;
    return depth;
}

static __attribute__((noinline)) uint32_t unwind_both(uint64_t state, struct registers from,
                                                      bool is_return_address, uint64_t *addresses)
{
    uint64_t native[LEDGER_DEPTH_MAX], stack_pointers[LEDGER_DEPTH_MAX];
    struct python_frame frames[FRAMES_MAX];
    struct python_stack stack = {frames, FRAMES_MAX};
    uint32_t count = unwind(from, is_return_address, native, stack_pointers);
    /* A stray pointer may lead to a page that has gone since it was tried. */
    if (!is_return_address)
        page_round++;
    if (python_read_stack(&reader, state, &stack))
        return weave(&stack, native, stack_pointers, count, addresses);
    addresses[0] = LEDGER_PYTHON;
    return 1 + weave(&(struct python_stack){0}, native, stack_pointers,
                     MIN(count, LEDGER_DEPTH_MAX - 1), addresses + 1);
}

uint32_t unwind_with_python(struct registers from, bool is_return_address, uint64_t *addresses)
{
    if (!is_started)
        return unwind(from, is_return_address, addresses, NULL);
    python_reader_count++;
    uint64_t state = is_ending() ? 0 : (uint64_t)python_thread_state();
    uint32_t depth = state ? unwind_both(state, from, is_return_address, addresses)
                           : unwind(from, is_return_address, addresses, NULL);
    python_reader_count--;
    return depth;
}
