/* Parquet's encodings, on more shapes than a writer of files makes. */
#include "codec/parquet/runs.h"
#include "support.h"

enum {
    COUNT = 3000
};

static void runs_come_back_in_batches_of_any_length(void **unused)
{
    (void)unused;
    uint64_t state = 2;
    for (unsigned width_bits = 1; width_bits <= 32; width_bits++) {
        SCRATCH_ARENA(arena);
        uint32_t values[COUNT], taken[COUNT];
        uint16_t places[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            values[i] = i % 500 > 400 ? values[i - 1]
                                      : (uint32_t)(next_random(&state) % (1ULL << width_bits));
        struct output output;
        struct slice bytes;
        output_init_memory(&output, &arena);
        runs_write(&output, values, COUNT, width_bits);
        assert_ok(output_contents(&output, &bytes));
        struct runs runs = {cursor_over(bytes), width_bits}, ones = runs;
        for (size_t done = 0, count; done < COUNT; done += count) {
            count = 1 + next_random(&state) % 200;
            count = MIN(count, COUNT - done);
            runs_take(&runs, taken + done, count);
            size_t found = width_bits == 1 ? runs_take_ones(&ones, places, count) : 0, next = 0;
            for (size_t i = 0; width_bits == 1 && i < count; i++)
                assert_true(!values[done + i] || places[next++] == i);
            assert_int_equal(next, found);
        }
        assert_memory_equal(taken, values, sizeof values);
        assert_false(runs.cursor.failed);

        runs = (struct runs){cursor_over(slice_head(bytes, bytes.length / 2)), width_bits};
        runs_take(&runs, taken, COUNT);
        assert_true(runs.cursor.failed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_come_back_in_batches_of_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
