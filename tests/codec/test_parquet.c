/* Parquet's encodings, on more shapes than a writer of files makes. */
#include <dlfcn.h>

#include "codec/parquet/runs.h"
#include "codec/parquet/snappy.h"
#include "support.h"

enum {
    COUNT = 3000
};

/* Stretches of noise, and of patterns with every short period. */
static void fill_patterns(char *bytes, size_t count, uint64_t *state)
{
    for (size_t at = 0; at < count;) {
        size_t period = next_random(state) % 24, length = next_random(state) % 150;
        period = period > 20 ? next_random(state) % (at + 1) : period;
        for (; length > 0 && at < count; length--, at++)
            bytes[at] =
                (char)(period == 0 || period > at ? (char)next_random(state) : bytes[at - period]);
    }
}

static void snappy_unpacks_as_the_library_does(void **unused)
{
    (void)unused;
    const struct snappy *snappy;
    __typeof__(snappy_uncompress) *uncompress;
    assert_ok(snappy_load(&snappy));
    *(void **)&uncompress = dlsym(dlopen("libsnappy.so.1", RTLD_NOW), "snappy_uncompress");
    uint64_t state = 1;
    for (int round = 0; round < 2000; round++) {
        SCRATCH_ARENA(arena);
        size_t count = 1 + next_random(&state) % COUNT;
        size_t packed_bytes = snappy->max_compressed_length(count), length = count;
        char *plain, *room, *packed, *ours;
        assert_ok(ARENA_NEW(&arena, plain, count));
        assert_ok(ARENA_NEW(&arena, ours, count));
        assert_ok(ARENA_NEW(&arena, room, packed_bytes));
        fill_patterns(plain, count, &state);
        assert_ok(snappy_pack((struct slice){plain, count}, room, &packed_bytes));
        assert_ok(ARENA_NEW(&arena, packed, packed_bytes));
        memcpy(packed, room, packed_bytes);
        assert_true(snappy_unpack((struct slice){packed, packed_bytes}, ours, count));
        assert_memory_equal(ours, plain, count);

        packed[next_random(&state) % packed_bytes] ^= (char)(1 << next_random(&state) % 8);
        bool is_sound =
            uncompress(packed, packed_bytes, plain, &length) == SNAPPY_OK && length == count;
        assert_int_equal(snappy_unpack((struct slice){packed, packed_bytes}, ours, count),
                         is_sound);
        if (is_sound)
            assert_memory_equal(ours, plain, count);
    }
}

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
        cmocka_unit_test(snappy_unpacks_as_the_library_does),
        cmocka_unit_test(runs_come_back_in_batches_of_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
