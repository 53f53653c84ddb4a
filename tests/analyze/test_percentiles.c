/* Percentiles, against a sorted list. */
#include "analyze/percentiles.h"
#include "base/sort.h"
#include "support.h"

static void expect_nearest_ranks(uint32_t count, unsigned bits)
{
    SCRATCH_ARENA(arena);
    struct percentiles set = {0};
    ARRAY(uint64_t) sorted = {0};
    uint64_t state = count;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t number = next_random(&state) >> (63 - next_random(&state) % bits);
        assert_ok(percentiles_add(&arena, &set, number));
        assert_ok(ARRAY_PUSH(&arena, sorted, number));
    }
    assert_ok(ARRAY_SORT_BY_KEY(&arena, sorted));
    for (uint32_t percent = 0, rank = 1; percent <= 100; percent++) {
        while (rank * 100 < percent * count)
            rank++;
        assert_int_equal(percentiles_at(&set, percent), sorted.items[rank - 1]);
    }
}

static void each_is_a_number_of_the_right_rank(void **unused)
{
    (void)unused;
    static const uint32_t counts[] = {1, 2, 100, 2047, 2048, 2049, 50000};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        for (unsigned bits = 1; bits <= 64; bits += 21)
            expect_nearest_ranks(counts[i], bits);
}

static void small_numbers_take_no_room_each(void **unused)
{
    (void)unused;
    SCRATCH_ARENA(arena);
    struct percentiles set = {0};
    memory_set_capacity(12 << 20);
    for (uint32_t i = 0; i < 4000000; i++)
        assert_ok(percentiles_add(&arena, &set, i % 1000000));
    assert_int_equal(percentiles_at(&set, 50), 499999);
    /* The latest number counts too. */
    assert_int_equal(percentiles_at(&set, 100), 999999);
    memory_set_capacity(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_is_a_number_of_the_right_rank),
        cmocka_unit_test(small_numbers_take_no_room_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
