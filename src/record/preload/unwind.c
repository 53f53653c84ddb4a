/* Walks the calling thread's stack. A wrong guess must not crash the program, so no word is read
 * before its page is known to be there. */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "record/preload/preload.h"
#include "record/preload/short_rule.h"
#include "symbolize/unwind/machine.h"

#ifdef __x86_64__
#define CODE_MASK UINT64_MAX
#else
#define CODE_MASK (UINT64_MAX >> 16) /* clears a pointer authentication code */
#endif

enum {
    CACHE_BITS = 14,
    PAGE_BYTES = 4096,
    /* Further than this from the known pages lies another stack. */
    GAP_MAX_BYTES = 1024 * PAGE_BYTES,
};

/* `check` is the pc xor the rule, so a slot that two threads wrote at once matches no pc. */
static struct {
    uint64_t check, rule;
} cache[1 << CACHE_BITS];

static _Thread_local struct {
    uint64_t start, size_bytes;
} readable;

void unwind_forget_code(void)
{
    for (size_t i = 0; i < 1 << CACHE_BITS; i++)
        if (__atomic_load_n(&cache[i].check, __ATOMIC_RELAXED) != 0)
            __atomic_store_n(&cache[i].check, 0, __ATOMIC_RELAXED);
}

static inline struct short_rule rule_for(uint64_t pc)
{
    size_t slot = (pc ^ pc >> CACHE_BITS) & ((1 << CACHE_BITS) - 1);
    union {
        uint64_t word;
        struct short_rule rule;
    } found = {__atomic_load_n(&cache[slot].rule, __ATOMIC_RELAXED)};
    if (__builtin_expect((__atomic_load_n(&cache[slot].check, __ATOMIC_RELAXED) ^ found.word) != pc,
                         0)) {
        found.rule = short_rule_find(pc);
        __atomic_store_n(&cache[slot].rule, found.word, __ATOMIC_RELAXED);
        __atomic_store_n(&cache[slot].check, found.word ^ pc, __ATOMIC_RELAXED);
    }
    return found.rule;
}

/* The kernel reads the new mask before it rejects the request, so the error tells. */
bool are_pages_readable(uint64_t start, uint64_t limit)
{
    for (; start < limit; start += PAGE_BYTES)
        if (syscall(SYS_rt_sigprocmask, -1, start, NULL, 8) == 0 || errno == EFAULT)
            return false;
    return true;
}

static __attribute__((noinline)) bool learn_page(uint64_t address)
{
    uint64_t page = address & -(uint64_t)PAGE_BYTES;
    if (page == 0 || page >> 63 || !are_pages_readable(page, page + PAGE_BYTES))
        return false;
    uint64_t start = readable.start, limit = start + readable.size_bytes;
    if (page >= limit && page - limit < GAP_MAX_BYTES && are_pages_readable(limit, page))
        limit = page + PAGE_BYTES;
    else if (page < start && start - page < GAP_MAX_BYTES &&
             are_pages_readable(page + PAGE_BYTES, start))
        start = page;
    else
        start = page, limit = page + PAGE_BYTES;
    readable.start = start;
    readable.size_bytes = limit - start;
    return true;
}

static inline bool load(uint64_t address, uint64_t *value)
{
    if (address % 8 != 0 ||
        (address - readable.start >= readable.size_bytes && !learn_page(address)))
        return false;
    *value = *(const uint64_t *)address;
    return true;
}

struct registers registers_of_context(const void *context)
{
    const mcontext_t *machine = &((const ucontext_t *)context)->uc_mcontext;
#ifdef __x86_64__
    return (struct registers){(uint64_t)machine->gregs[REG_RIP], (uint64_t)machine->gregs[REG_RSP],
                              (uint64_t)machine->gregs[REG_RBP], 0};
#else
    return (struct registers){machine->pc, machine->sp, machine->regs[29], machine->regs[30]};
#endif
}

static inline bool step_by_frame_pointer(struct registers *at)
{
    uint64_t record = at->frame;
    if (record < at->stack || (at->stack != 0 && record - at->stack > GAP_MAX_BYTES) ||
        !load(record + 8, &at->pc) || !load(record, &at->frame))
        return false;
#ifdef __x86_64__
    at->stack = record + 16;
    return true;
#else
    at->stack = 0; /* unknown: the record may lie anywhere in its frame */
    return at->frame == 0 || at->frame > record;
#endif
}

static inline bool step_by_rule(struct registers *at, struct short_rule rule)
{
#ifdef __aarch64__
    /* A rule that places the frame record gives back a stack pointer that was unknown. */
    if (at->stack == 0 && rule.kind == FRAME_BY_STACK) {
        if (rule.frame_slot == 0)
            return false;
        at->stack = at->frame - (uint64_t)(rule.frame_slot * 8L + rule.base_offset);
    }
#endif
    uint64_t base =
        (rule.kind == FRAME_BY_STACK ? at->stack : at->frame) + (uint64_t)(int64_t)rule.base_offset;
    if (rule.kind == FRAME_REALIGNED && (!load(base, &base) || !load(at->frame, &at->frame)))
        return false;
    if (base < at->stack)
        return false;
    at->pc = at->link;
    at->stack = base;
    return (rule.return_slot == 0 || load(base + (uint64_t)(rule.return_slot * 8L), &at->pc)) &&
           (rule.frame_slot == 0 || load(base + (uint64_t)(rule.frame_slot * 8L), &at->frame));
}

bool unwind_one_frame(struct registers *at)
{
    struct short_rule rule = rule_for(at->pc - 1);
    return rule.kind != FRAME_UNKNOWN && rule.kind != FRAME_OUTERMOST &&
           rule.kind != FRAME_SIGNAL && step_by_rule(at, rule);
}

#ifdef __x86_64__
struct registers caller_of(void *frame)
{
    const uint64_t *saved = frame;
    return (struct registers){.pc = saved[1], .stack = (uint64_t)(saved + 2), .frame = saved[0]};
}

/* Where the interrupted registers are, if this is the kernel's frame below a handler; or else 0. */
static inline uint64_t find_signal_context(struct registers at, struct short_rule rule)
{
    return rule.kind == FRAME_SIGNAL ? at.stack : 0;
}
#else
/* Only the rule of the frame's owner gives the stack pointer. Our own records lead to its pc. */
struct registers caller_of(void *frame)
{
    const uint64_t *record = __builtin_frame_address(0), *saved = frame;
    while (record[0] != (uint64_t)frame)
        record = (const uint64_t *)record[0];
    struct registers at = {.pc = record[1] & CODE_MASK, .frame = (uint64_t)frame};
    uint64_t stack = unwind_one_frame(&at) ? at.stack : 0;
    return (struct registers){.pc = saved[1] & CODE_MASK, .stack = stack, .frame = saved[0]};
}

static inline uint64_t find_signal_context(struct registers at, struct short_rule rule)
{
    uint64_t saved[2], record[2];
    bool is_signal_frame = (rule.kind == FRAME_UNKNOWN || rule.kind == FRAME_SIGNAL) &&
                           at.stack != 0 && at.frame >= at.stack + AARCH64_SIGNAL_FRAME_MIN_BYTES;
    for (unsigned i = 0; is_signal_frame && i < 2; i++)
        is_signal_frame = load(at.stack + AARCH64_SIGNAL_X29_AT + 8 * i, &saved[i]) &&
                          load(at.frame + 8 * i, &record[i]) && saved[i] == record[i];
    return is_signal_frame ? at.stack + AARCH64_SIGNAL_CONTEXT_AT : 0;
}
#endif

static bool is_context_readable(uint64_t address)
{
    uint64_t word;
    return load(address, &word) &&
           load(address + offsetof(ucontext_t, uc_mcontext) + sizeof(mcontext_t) - 8, &word);
}

/* Nearly every caller is found from the stack pointer, within the pages that are known. This takes
 * such steps from a return address for as long as it can, and keeps its state in registers. */
static inline uint32_t take_plain_steps(struct registers *at, uint64_t *addresses, uint32_t depth)
{
    uint64_t pc = at->pc, stack = at->stack, frame = at->frame;
    uint64_t start = readable.start, size_bytes = readable.size_bytes;
    while (stack != 0 && pc >= PAGE_BYTES && depth < LEDGER_DEPTH_MAX - 2) {
        struct short_rule rule = rule_for((pc & CODE_MASK) - 1);
        uint64_t base =
            (rule.kind == FRAME_BY_STACK ? stack : frame) + (uint64_t)(int64_t)rule.base_offset;
        uint64_t return_at = base + (uint64_t)(rule.return_slot * 8L);
        uint64_t frame_at = base + (uint64_t)(rule.frame_slot * 8L);
        if ((rule.kind != FRAME_BY_STACK && rule.kind != FRAME_BY_FRAME) || rule.return_slot == 0 ||
            base < stack || base % 8 != 0 || return_at - start >= size_bytes ||
            frame_at - start >= size_bytes || *(const uint64_t *)return_at == 0)
            break;
        addresses[depth++] = pc & CODE_MASK;
        pc = *(const uint64_t *)return_at;
        frame = rule.frame_slot != 0 ? *(const uint64_t *)frame_at : frame;
        stack = base;
    }
    *at = (struct registers){pc, stack, frame};
    return depth;
}

uint32_t unwind(struct registers from, bool is_return_address, uint64_t *addresses,
                uint64_t *stack_pointers)
{
    struct registers at = from;
    uint32_t depth = 0;
    for (bool has_caller = true; has_caller && depth < LEDGER_DEPTH_MAX - 1;) {
        if (is_return_address && !stack_pointers)
            depth = take_plain_steps(&at, addresses, depth);
        if (at.pc < PAGE_BYTES)
            break;
        at.pc &= CODE_MASK;
        if (stack_pointers)
            stack_pointers[depth] = at.stack ? at.stack : at.frame;
        addresses[depth++] = at.pc;
        struct short_rule rule = rule_for(at.pc - is_return_address);
        uint64_t context = find_signal_context(at, rule);
        is_return_address = context == 0;
        bool needs_frame_pointer = rule.kind == FRAME_UNKNOWN || rule.kind == FRAME_SIGNAL;
        if (rule.kind == FRAME_OUTERMOST || (needs_frame_pointer && at.frame == 0 && context == 0))
            return depth;
        if (context == 0) {
            has_caller = needs_frame_pointer ? step_by_frame_pointer(&at) : step_by_rule(&at, rule);
            at.link = 0;
        } else if ((has_caller = is_context_readable(context))) {
            at = registers_of_context((const void *)context);
        }
        if (has_caller && at.pc == 0)
            return depth;
    }
    if (stack_pointers)
        stack_pointers[depth] = depth > 0 ? stack_pointers[depth - 1] : 0;
    addresses[depth++] = LEDGER_TRUNCATED;
    return depth;
}
