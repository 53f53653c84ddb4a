#include "analyze/percentiles.h"

enum {
    SMALL_LIMIT_MIN = 1 << 12,
    SMALL_LIMIT_MAX = 1 << 20,
    DIGIT_BITS = 12,
};

static enum status widen(struct arena *arena, struct percentiles *set, uint32_t limit)
{
    size_t old_bytes = set->small_limit * sizeof(uint32_t), bytes = limit * sizeof(uint32_t);
    uint32_t *counts = arena_resize(arena, set->small_counts, old_bytes, bytes), kept = 0;
    if (!counts)
        return STATUS_LIMIT;
    memset(counts + set->small_limit, 0, bytes - old_bytes);
    set->small_counts = counts;
    set->small_limit = limit;
    ARRAY_EACH (number, set->large) {
        if (*number < limit)
            counts[*number]++;
        else
            set->large.items[kept++] = *number;
    }
    set->large.count = kept;
    return STATUS_OK;
}

enum status percentiles_add(struct arena *arena, struct percentiles *set, uint64_t number)
{
    if (++set->count == 0)
        return FAIL(STATUS_LIMIT, "a count of calls outgrew 32 bits; give less input");
    if (number < set->small_limit) {
        __builtin_prefetch(&set->small_counts[number]);
        if (set->waiting != 0)
            set->small_counts[set->waiting - 1]++;
        set->waiting = (uint32_t)number + 1;
        return STATUS_OK;
    }
    TRY(ARRAY_PUSH(arena, set->large, number));
    /* The counts never take more room than the list that they may replace. */
    uint32_t limit = MAX(2 * set->small_limit, SMALL_LIMIT_MIN);
    return limit <= SMALL_LIMIT_MAX && set->large.count >= limit / 2 ? widen(arena, set, limit)
                                                                     : STATUS_OK;
}

/* Finds the number that has `rank` others before it, a digit at a time from the highest. */
static uint64_t select_large(const struct percentiles *set, uint64_t rank)
{
    uint64_t all_bits = 1, found = 0;
    ARRAY_EACH (number, set->large)
        all_bits |= *number;
    for (unsigned left = 64 - (unsigned)__builtin_clzll(all_bits); left > 0;) {
        uint32_t counts[1 << DIGIT_BITS] = {0}, digit = 0;
        unsigned width = MIN(left, DIGIT_BITS);
        left -= width;
        found <<= width;
        ARRAY_EACH (number, set->large)
            if ((*number >> left) - found < 1U << width)
                counts[(*number >> left) - found]++;
        for (; rank >= counts[digit]; digit++)
            rank -= counts[digit];
        found += digit;
    }
    return found;
}

uint64_t percentiles_at(const struct percentiles *set, unsigned percent)
{
    uint64_t rank = MAX(((uint64_t)set->count * percent + 99) / 100, 1) - 1;
    uint32_t small_count = set->count - set->large.count, number = 0;
    if (rank >= small_count)
        return select_large(set, rank - small_count);
    for (uint64_t passed = 0;; number++)
        if ((passed += set->small_counts[number] + (number + 1 == set->waiting)) > rank)
            return number;
}
