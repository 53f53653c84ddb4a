#include <inttypes.h>
#include <stdio.h>

#include "io/output.h"
#include "support.h"

static void assert_output(struct output *output, const char *expected)
{
    struct slice contents;
    assert_ok(output_contents(output, &contents));
    assert_slice(contents, expected);
    output->length = 0;
}

/* Around each power of ten, and a spread of all sizes, against the C library. */
static void numbers_are_written_as_by_printf(void **state)
{
    (void)state;
    SCRATCH_ARENA(arena);
    struct output output;
    output_init_memory(&output, &arena);
    for (uint64_t scale = 1, digits = 1; digits < 19; scale *= 10, digits++) {
        for (uint64_t i = 0; i < 3000; i++) {
            uint64_t value = i < 3 ? scale + i - 1 : i * 0x9e3779b97f4a7c15U % (10 * scale);
            char expected[24];
            snprintf(expected, sizeof expected, "%" PRIu64, value);
            output_unsigned(&output, value);
            assert_output(&output, expected);
        }
    }
}

/* Every byte in every place of every length. Alone, none above 0x7f is UTF-8. */
static void only_printable_bytes_stand_for_themselves(void **state)
{
    (void)state;
    SCRATCH_ARENA(arena);
    struct output output;
    output_init_memory(&output, &arena);
    for (int length = 1; length <= 36; length++)
        for (int place = 0; place < length; place++)
            for (int byte = 0; byte < 256; byte++) {
                char text[] = "0123456789abcdefghijklmnopqrstuvwxyz", expected[48];
                snprintf(expected, sizeof expected,
                         byte >= ' ' && byte < 0x7f ? "%.*s%c%.*s" : "%.*s\\x%02x%.*s", place, text,
                         byte, length - place - 1, text + place + 1);
                text[place] = (char)byte;
                output_printable(&output, (struct slice){text, (size_t)length});
                assert_output(&output, expected);
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_are_written_as_by_printf),
                                       cmocka_unit_test(only_printable_bytes_stand_for_themselves)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
