#include <stdlib.h>

#include "codec/json.h"
#include "support.h"

static bool is_valid(const char *text)
{
    struct json value;
    struct json_error error;
    return json_parse(slice_of(text), &value, &error);
}

static void the_grammar_is_strict_on_every_path(void **state)
{
    (void)state;
    static const char *const valid[] = {"{}",
                                        " [ ] ",
                                        "-0",
                                        "1.5e+10",
                                        "\"\\u00e9\\n\"",
                                        "\"\xf0\x9f\x98\x80\"",
                                        "\"\\ud800\"",
                                        "{\"a\" : [1, {\"b\":null}, true], \"\":false}"};
    static const char *const invalid[] = {"",
                                          "{",
                                          "{\"a\":}",
                                          "{\"a\":1,}",
                                          "[1,]",
                                          "[1}",
                                          "{a:1}",
                                          "01",
                                          "1.",
                                          ".5",
                                          "+1",
                                          "1e",
                                          "-",
                                          "NaN",
                                          "tru",
                                          "{} x",
                                          "\"\\x\"",
                                          "\"\\u12g4\"",
                                          "\"\t\"",
                                          "\"\xc0\x80\"",
                                          "\"\xed\xa0\x80\"",
                                          "\"\xf4\x90\x80\x80\"",
                                          "\"\xe2\x82\"",
                                          "\"caf\xe9 with enough text to fill a vector\""};
    for (enum json_path path = 0; path <= JSON_PATH_AVX2 && json_use_path(path); path++) {
        for (size_t i = 0; i < COUNT_OF(valid); i++)
            assert_true(is_valid(valid[i]));
        for (size_t i = 0; i < COUNT_OF(invalid); i++)
            if (is_valid(invalid[i]))
                fail_msg("accepted: %s", invalid[i]);
    }
}

static void nesting_has_a_limit(void **state)
{
    (void)state;
    char text[2 * JSON_DEPTH_MAX + 3] = {0};
    for (size_t depth = JSON_DEPTH_MAX; depth <= JSON_DEPTH_MAX + 1; depth++) {
        memset(text, '[', depth);
        memset(text + depth, ']', depth);
        assert_int_equal(is_valid(text), depth == JSON_DEPTH_MAX);
    }
}

static struct json number(const char *text)
{
    return (struct json){slice_of(text), JSON_NUMBER};
}

static void integers_are_exact_or_refused(void **state)
{
    (void)state;
    uint64_t value;
    int64_t signed_value;
    assert_true(json_unsigned(number("9007199254740993"), &value) && value == (1ULL << 53) + 1);
    assert_true(json_unsigned(number("18446744073709551615"), &value) && value == UINT64_MAX);
    assert_true(json_unsigned(number("1e3"), &value) && value == 1000);
    assert_true(json_signed(number("-9223372036854775808"), &signed_value) &&
                signed_value == INT64_MIN);
    assert_false(json_unsigned(number("18446744073709551616"), &value));
    assert_false(json_unsigned(number("9007199254740993.0"), &value));
    assert_false(json_unsigned(number("-1"), &value));
    assert_false(json_unsigned(number("1.5"), &value));
}

static void escapes_are_undone_in_names_and_values(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct json object = {SLICE("{\"x\":0,\"\\u006be\\u0079\":\"a\\n\\ud83d\\ude00\\ud800\\/\"}"),
                          JSON_OBJECT};
    struct slice text;
    assert_ok(json_text(&arena, json_member(object, "key"), &text));
    assert_slice(text, "a\n\xf0\x9f\x98\x80\xef\xbf\xbd/");
    assert_int_equal(json_member(object, "ke").type, JSON_ABSENT);
    arena_deinit(&arena);
}

static size_t random_document(uint64_t *seed, char *text)
{
    static const char *const pieces[] = {"a",
                                         "\",0,10,200,3000,40000,0,6,70,800,9000,1,2,3, 4,\"",
                                         "\", 0, 10, 200, 3000, 40000, 0, 6, 70,800,  9000, 1, \"",
                                         "plain text that is longer than one 32-byte vector",
                                         "\\n",
                                         "\\u20ac",
                                         "\xe2\x82\xac",
                                         " ",
                                         "\",\"",
                                         "\",12345678901234567890.5e-3,\"",
                                         "\",{\"k\":[0,null]},\""};
    char *end = stpcpy(text, "[\"");
    for (uint64_t count = next_random(seed) % 12; count > 0; count--)
        end = stpcpy(end, pieces[next_random(seed) % COUNT_OF(pieces)]);
    size_t length = (size_t)(stpcpy(end, "\"]") - text);
    if (next_random(seed) % 2)
        text[next_random(seed) % length] =
            (char)(next_random(seed) % 2 ? next_random(seed)
                                         : (uint8_t) ",0 "[next_random(seed) % 3]);
    return next_random(seed) % 8 ? length : 1 + next_random(seed) % length;
}

static void vector_paths_equal_the_portable_one(void **state)
{
    (void)state;
    uint64_t seed = 3, valid_count = 0;
    for (int round = 0; round < 100000; round++) {
        char draft[1024];
        size_t length = random_document(&seed, draft);
        char *text = memcpy(malloc(length), draft, length); /* exact, so that ASan sees overreads */
        struct json value;
        struct json_error expected, error;
        json_use_path(JSON_PATH_PORTABLE);
        valid_count += json_parse((struct slice){text, length}, &value, &expected);
        for (enum json_path path = 0; path <= JSON_PATH_AVX2 && json_use_path(path); path++) {
            json_parse((struct slice){text, length}, &value, &error);
            assert_ptr_equal(error.position, expected.position);
            assert_string_equal(error.cause ? error.cause : "",
                                expected.cause ? expected.cause : "");
            struct json_iterator items = json_iterate((struct slice){text, length});
            while (json_next(&items, NULL, &value))
                continue;
            assert_true(text[0] != '[' || !items.error.cause == !expected.cause);
        }
        free(text);
    }
    assert_in_range(valid_count, 30000, 80000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_grammar_is_strict_on_every_path),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(integers_are_exact_or_refused),
        cmocka_unit_test(escapes_are_undone_in_names_and_values),
        cmocka_unit_test(vector_paths_equal_the_portable_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
