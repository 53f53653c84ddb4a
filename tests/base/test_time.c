#include "base/time.h"
#include "support.h"

#define NOW_NS (1000000000 * NANOSECONDS_PER_SECOND)

static void moments_are_parsed(void **state)
{
    (void)state;
    /* The seconds are from `date -u -d TEXT +%s`. */
    static const struct {
        const char *text;
        int64_t seconds, nanoseconds;
    } cases[] = {
        {"2026-01-05", 1767571200, 0},
        {"2024-02-29T12:30:15Z", 1709209815, 0},
        {"2024-02-29 12:30", 1709209800, 0},
        {"2026-01-05t01:00:00.25+01:00", 1767571200, 250000000},
        {"2026-01-04T18:30:00.1234567899-05:30", 1767571200, 123456789},
        {"1969-12-31T23:59:59Z", -1, 0},
        {"now", 1000000000, 0},
        {"7d", 1000000000 - 7 * 86400, 0},
        {"1.5m", 1000000000 - 90, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t parsed, again;
        assert_true(time_parse(slice_of(cases[i].text), NOW_NS, &parsed));
        assert_int_equal(parsed, cases[i].seconds * NANOSECONDS_PER_SECOND + cases[i].nanoseconds);
        assert_true(time_parse(slice_of(time_format(parsed).text), 0, &again));
        assert_int_equal(again, parsed);
    }
    assert_string_equal(time_format(-500000000).text, "1969-12-31T23:59:59.5Z");
}

static void what_is_no_moment_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "",  "2026",        "2026-02-29",       "2026-00-10",           "9999-01-01", "7x",  "-7d",
        "d", "2026-01-05T", "2026-01-05T24:00", "2026-01-05T10:00:00.", "1e30s",      "+1h",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t parsed;
        assert_false(time_parse(slice_of(cases[i]), NOW_NS, &parsed));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moments_are_parsed),
        cmocka_unit_test(what_is_no_moment_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
