#include "base/index.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "support.h"

static void map_agrees_with_a_plain_array(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct map map = {0};
    uint64_t expected[500] = {0}, seed = 1;
    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t key = next_random(&seed) % 500, value = 0;
        bool removes = next_random(&seed) % 2;
        assert_int_equal(removes ? map_remove(&map, key, &value) : map_get(&map, key, &value),
                         expected[key] != 0);
        assert_int_equal(value, expected[key]);
        expected[key] = removes ? 0 : step;
        if (!removes)
            assert_ok(map_put(&arena, &map, key, step));
    }
    arena_deinit(&arena);
}

static void sorting_is_stable(void **state)
{
    (void)state;
    struct arena arena = {0};
    uint64_t items[1000][2], seed = 2;
    for (uint64_t i = 0; i < 1000; i++) {
        items[i][0] = (next_random(&seed) % 50) * 0x0101010101010101U;
        items[i][1] = i;
    }
    assert_ok(sort_by_key(&arena, items, 1000, sizeof *items));
    for (size_t i = 1; i < 1000; i++)
        assert_true(items[i - 1][0] < items[i][0] ||
                    (items[i - 1][0] == items[i][0] && items[i - 1][1] < items[i][1]));
    arena_deinit(&arena);
}

static void equal_strings_share_an_id(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct strings strings = {0};
    const char *words[] = {"a", "b", "", "a"};
    const uint32_t expected[] = {1, 2, 0, 1};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        uint32_t id;
        assert_ok(strings_intern(&arena, &strings, slice_of(words[i]), &id));
        assert_int_equal(id, expected[i]);
    }
    arena_deinit(&arena);
}

static void arenas_stop_at_the_capacity_and_give_it_back(void **state)
{
    (void)state;
    memory_set_capacity(1 << 20);
    struct arena arena = {0};
    assert_non_null(arena_allocate(&arena, 700000, 1));
    assert_null(arena_allocate(&arena, 700000, 1));
    assert_non_null(strstr(failure_message(), "--max-memory"));
    assert_null(arena_allocate(&arena, SIZE_MAX / 2, 4));
    arena_deinit(&arena);
    assert_non_null(arena_allocate(&arena, 700000, 1));
    arena_deinit(&arena);
    memory_set_capacity(0);
}

static enum status mark_job(void *context, size_t job, unsigned worker)
{
    (void)worker;
    ((char *)context)[job]++;
    return job == 90 ? FAIL(STATUS_INPUT, "job 90") : STATUS_OK;
}

static void parallel_jobs_run_once_and_report_failure(void **state)
{
    (void)state;
    char marks[100] = {0};
    assert_int_equal(parallel_for(4, 100, mark_job, marks), STATUS_INPUT);
    assert_string_equal(failure_message(), "job 90");
    for (size_t i = 0; i <= 90; i++)
        assert_int_equal(marks[i], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_a_plain_array),
        cmocka_unit_test(sorting_is_stable),
        cmocka_unit_test(equal_strings_share_an_id),
        cmocka_unit_test(arenas_stop_at_the_capacity_and_give_it_back),
        cmocka_unit_test(parallel_jobs_run_once_and_report_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
