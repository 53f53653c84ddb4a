#include <stdlib.h>

#include "codec/json_pick.h"
#include "support.h"

static unsigned slot_of(struct json key)
{
    return json_equals(key, "a") ? 1 : json_equals(key, "len") ? 2 : 0;
}

#define ANY_OF(seed, choices) (choices)[next_random(seed) % COUNT_OF(choices)]

static size_t random_line(uint64_t *seed, const char *const *spacing, char *text)
{
    static const char *const keys[] = {"\"a\"", "\"len\"", "\"\\u0061\"", "\"other\"",
                                       "\"a key that is longer than two vectors\""};
    static const char *const values[] = {"0",
                                         "7",
                                         "4096",
                                         "123456789012345",
                                         "1234567890123456789",
                                         "-1",
                                         "1.5",
                                         "2e3",
                                         "null",
                                         "\"\"",
                                         "\"alloc\"",
                                         "\"a\\\"b\"",
                                         "\"caf\xc3\xa9\"",
                                         "\"0123456789012345678901234567890\"",
                                         "\"a text that is longer than two vectors\"",
                                         "[1, 22,333, 0, 4444,55555, 666666, 7, 8, 9]",
                                         "{\"a\":[]}"};
    char *end = stpcpy(text, "{");
    for (uint64_t count = next_random(seed) % 5; count > 0; count--) {
        end = stpcpy(stpcpy(end, ANY_OF(seed, keys)), spacing[0]);
        end = stpcpy(stpcpy(end, ANY_OF(seed, values)), count > 1 ? spacing[1] : "");
    }
    size_t length = (size_t)(stpcpy(end, "}") - text);
    if (next_random(seed) % 3 == 0)
        text[next_random(seed) % length] = "0,\" }{:]e.\\\t"[next_random(seed) % 12];
    return next_random(seed) % 8 ? length : 1 + next_random(seed) % length;
}

static void learned_joints_change_no_answer(void **state)
{
    (void)state;
    static const char *const spacings[][2] = {{":", ","}, {": ", ", "}, {" :\t", " ,  "}};
    uint64_t seed = 5, valid_count = 0;
    for (int file = 0; file < 300; file++) {
        struct json_layout layout = {0};
        for (int line = 0; line < 300; line++) {
            char draft[1024] = {0};
            size_t length = random_line(&seed, spacings[file % 3], draft);
            size_t readable = length + next_random(&seed) % 8 + 30;
            char *text =
                memcpy(malloc(readable), draft, readable); /* so that ASan sees overreads */
            struct json slots[2][3] = {0};
            struct json_picked picked[2];
            layout.readable_end = text + readable;
            bool is_valid =
                json_pick(NULL, slot_of, (struct slice){text, length}, slots[0], &picked[0]);
            assert_int_equal(
                json_pick(&layout, slot_of, (struct slice){text, length}, slots[1], &picked[1]),
                is_valid);
            assert_ptr_equal(picked[1].error.cause, picked[0].error.cause);
            for (size_t slot = 1; slot < 3 && is_valid; slot++) {
                assert_int_equal(picked[1].types, picked[0].types);
                assert_int_equal(slots[1][slot].type, slots[0][slot].type);
                assert_ptr_equal(slots[1][slot].text.data, slots[0][slot].text.data);
                assert_int_equal(slots[1][slot].text.length, slots[0][slot].text.length);
            }
            valid_count += is_valid;
            free(text);
        }
#ifdef HAS_VECTORS
        assert_non_null(layout.start.next[0]);
#endif
    }
    assert_in_range(valid_count, 40000, 80000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(learned_joints_change_no_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
