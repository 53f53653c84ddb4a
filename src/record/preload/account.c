#include "record/preload/account.h"

#include <time.h>

#include "base/time.h"
#include "record/preload/table.h"

enum {
    FIRST_STEP_NS = 50000,
    /* The exact clock is read once in so many changes, for a large one, and after any pause. */
    CHANGES_PER_READING = 32,
    LARGE_CHANGE_BYTES = 64 * 1024,
};

static struct account {
    _Alignas(128) struct lock lock; /* of opening */
    struct ledger_heap *_Atomic totals;
} account;

struct ledger_heap *account_if_open(void)
{
    return account.totals;
}

struct ledger_heap *account_open(void)
{
    if (account.totals)
        return account.totals;
    lock_take(&account.lock);
    struct ledger_heap *made = account.totals ? NULL : ledger_append(sizeof *made);
    if (made) {
        made->start_ns = clock_ns(CLOCK_MONOTONIC);
        made->step_ns = FIRST_STEP_NS;
        made->process = process_identity();
        made->entry.kind = LEDGER_HEAP;
        account.totals = made;
    }
    lock_release(&account.lock);
    return account.totals;
}

void account_forget(void)
{
    memset(&account, 0, sizeof account);
}

bool account_owns(const struct ledger_stack *site)
{
    return site && account.totals && site->site.heap_offset == ledger_offset(account.totals);
}

/* Joins the steps in pairs, which leaves room for as long again. */
static void double_steps(struct ledger_heap *totals)
{
    struct ledger_step *steps = totals->steps;
    for (uint64_t i = 0; i <= totals->last_step; i += 2) {
        struct ledger_step first = steps[i], second = steps[MIN(i + 1, totals->last_step)];
        steps[i / 2] =
            (struct ledger_step){MAX(first.high_bytes, second.high_bytes), second.last_bytes};
    }
    totals->last_step /= 2;
    totals->step_ns *= 2;
}

/* Brings the curve up to now. Nothing has changed since its last step. */
static void advance_curve(struct ledger_heap *totals)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t elapsed_ns = now_ns - MIN(now_ns, totals->start_ns);
    if (elapsed_ns / totals->step_ns <= totals->last_step)
        return;
    totals->steps[totals->last_step] =
        (struct ledger_step){totals->step_high_bytes, totals->live_bytes};
    while (elapsed_ns / totals->step_ns >= LEDGER_STEP_COUNT)
        double_steps(totals);
    for (uint64_t step = elapsed_ns / totals->step_ns; totals->last_step < step;)
        totals->steps[++totals->last_step] =
            (struct ledger_step){totals->live_bytes, totals->live_bytes};
    totals->step_high_bytes = totals->steps[totals->last_step].high_bytes;
}

/* `coarse_ns` was read before the lock was taken. */
static void change_total(struct ledger_heap *totals, uint64_t added_bytes, uint64_t removed_bytes,
                         uint64_t coarse_ns)
{
    if (coarse_ns > totals->coarse_ns || ++totals->changes % CHANGES_PER_READING == 0 ||
        MAX(added_bytes, removed_bytes) >= LARGE_CHANGE_BYTES) {
        totals->coarse_ns = coarse_ns;
        advance_curve(totals);
    }
    uint64_t live_bytes = totals->live_bytes + added_bytes - removed_bytes;
    totals->live_bytes = live_bytes;
    totals->peak_live_bytes = MAX(totals->peak_live_bytes, live_bytes);
    totals->step_high_bytes = MAX(totals->step_high_bytes, live_bytes);
}

/* A site's first change after a new peak is the last moment to note what it held then. */
static struct ledger_site *prepare_site(const struct ledger_heap *totals, const struct block *block)
{
    struct ledger_site *site = &block->site->site;
    if (site->noted_peak_bytes != totals->peak_live_bytes) {
        site->bytes_at_peak = site->live_bytes;
        site->noted_peak_bytes = totals->peak_live_bytes;
    }
    return site;
}

static struct ledger_site *leave_site(const struct ledger_heap *totals, const struct block *block)
{
    struct ledger_site *site = prepare_site(totals, block);
    site->live_blocks--;
    site->live_bytes -= block->size_bytes;
    return site;
}

void account_allocation(const struct block *block, const struct block *old)
{
    struct ledger_heap *totals = account.totals;
    bool is_resize = old && account_owns(old->site);
    uint64_t old_bytes = is_resize ? old->size_bytes : 0;
    uint64_t coarse_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
    lock_take(&totals->lock);
    if (is_resize)
        leave_site(totals, old);
    struct ledger_site *site = prepare_site(totals, block);
    site->allocations++;
    site->allocated_bytes += block->size_bytes - MIN(old_bytes, block->size_bytes);
    site->live_blocks++;
    site->live_bytes += block->size_bytes;
    change_total(totals, block->size_bytes, old_bytes, coarse_ns);
    lock_release(&totals->lock);
}

void account_free(const struct block *block, bool is_temporary)
{
    if (!account_owns(block->site))
        return;
    struct ledger_heap *totals = account.totals;
    uint64_t coarse_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
    lock_take(&totals->lock);
    leave_site(totals, block)->temporary_blocks += is_temporary;
    totals->frees++;
    change_total(totals, 0, block->size_bytes, coarse_ns);
    lock_release(&totals->lock);
}
