#include "base/time.h"

#include <stdio.h>

#include "base/units.h"

int64_t time_now_ns(void)
{
    return (int64_t)clock_ns(CLOCK_REALTIME);
}

/* Exactly `digits` digits, making at most `largest`. */
static bool take_field(struct slice *text, size_t digits, uint64_t largest, int *field)
{
    uint64_t value;
    if (text->length < digits || !slice_to_decimal(slice_head(*text, digits), &value) ||
        value > largest)
        return false;
    *text = slice_skip(*text, digits);
    *field = (int)value;
    return true;
}

static bool take_date(struct slice *text, int64_t *seconds)
{
    int year, month, day;
    if (!take_field(text, 4, 9999, &year) || !slice_take(text, "-") ||
        !take_field(text, 2, 12, &month) || !slice_take(text, "-") ||
        !take_field(text, 2, 31, &day))
        return false;
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *seconds = timegm(&date);
    /* timegm() carries a day that does not exist into another month. */
    return date.tm_mon == month - 1 && date.tm_mday == day;
}

static bool take_clock(struct slice *text, int64_t *seconds)
{
    int hour, minute, second = 0;
    if (!take_field(text, 2, 23, &hour) || !slice_take(text, ":") ||
        !take_field(text, 2, 59, &minute) ||
        (slice_take(text, ":") && !take_field(text, 2, 60, &second)))
        return false;
    *seconds = hour * 3600 + minute * 60 + second;
    return true;
}

static bool take_fraction(struct slice *text, int64_t *fraction_ns)
{
    if (!slice_take(text, "."))
        return true;
    size_t length = text->length;
    int64_t scale = NANOSECONDS_PER_SECOND;
    for (int digit; take_field(text, 1, 9, &digit);) {
        scale /= 10;
        *fraction_ns += digit * scale;
    }
    return text->length < length;
}

static bool take_zone(struct slice *text, int64_t *offset_seconds)
{
    if (text->length == 0 || slice_take(text, "Z") || slice_take(text, "z"))
        return true;
    bool is_west = slice_take(text, "-");
    if ((!is_west && !slice_take(text, "+")) || !take_clock(text, offset_seconds))
        return false;
    *offset_seconds *= is_west ? -1 : 1;
    return true;
}

static bool parse_calendar(struct slice text, int64_t *time_ns)
{
    int64_t date, clock = 0, zone = 0, fraction_ns = 0;
    if (!take_date(&text, &date))
        return false;
    if ((slice_take(&text, "T") || slice_take(&text, "t") || slice_take(&text, " ")) &&
        !(take_clock(&text, &clock) && take_fraction(&text, &fraction_ns) &&
          take_zone(&text, &zone)))
        return false;
    return text.length == 0 &&
           !__builtin_mul_overflow(date + clock - zone, NANOSECONDS_PER_SECOND, time_ns) &&
           !__builtin_add_overflow(*time_ns, fraction_ns, time_ns);
}

bool time_parse_duration(struct slice text, int64_t *duration_ns)
{
    struct number value;
    text = slice_trim(text);
    /* As an age, "+1h" would point the other way than it reads. */
    if (slice_starts_with(text, "+") || !parse_quantity(text, DIMENSION_TIME, &value) ||
        value.real >= 0x1p62 || (value.real != 0 && is_digit(text.data[text.length - 1])))
        return false;
    *duration_ns = value.is_integer ? (int64_t)value.integer : (int64_t)(value.real + 0.5);
    return true;
}

bool time_parse(struct slice text, int64_t now_ns, int64_t *time_ns)
{
    text = slice_trim(text);
    int64_t age_ns = 0;
    if (parse_calendar(text, time_ns))
        return true;
    return (slice_is(text, "now") || time_parse_duration(text, &age_ns)) &&
           !__builtin_sub_overflow(now_ns, age_ns, time_ns);
}

struct time_text time_format(int64_t time_ns)
{
    int64_t fraction_ns = time_ns % NANOSECONDS_PER_SECOND;
    time_t seconds = time_ns / NANOSECONDS_PER_SECOND - (fraction_ns < 0);
    fraction_ns += fraction_ns < 0 ? NANOSECONDS_PER_SECOND : 0;
    struct tm fields;
    struct time_text result = {""};
    gmtime_r(&seconds, &fields);
    size_t length = strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", &fields);
    if (fraction_ns != 0) {
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, ".%09d",
                                   (int)fraction_ns);
        while (result.text[length - 1] == '0')
            length--;
    }
    memcpy(result.text + length, "Z", 2);
    return result;
}
