#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/status.h"

#define KIB 1024ULL
#define SECOND 1000000000ULL

static const struct unit {
    const char *names; /* separated by spaces; the first is the one shown */
    uint64_t scale;
    enum dimension dimension;
    bool is_shown;
} units[] = {
    {"B byte bytes", 1, DIMENSION_BYTES, true},
    {"KiB K kilobyte kilobytes", KIB, DIMENSION_BYTES, true},
    {"MiB M megabyte megabytes", KIB << 10, DIMENSION_BYTES, true},
    {"GiB G gigabyte gigabytes", KIB << 20, DIMENSION_BYTES, true},
    {"TiB T terabyte terabytes", KIB << 30, DIMENSION_BYTES, true},
    {"kB", 1000, DIMENSION_BYTES, false},
    {"MB", 1000000, DIMENSION_BYTES, false},
    {"GB", 1000000000, DIMENSION_BYTES, false},
    {"TB", 1000000000000, DIMENSION_BYTES, false},
    {"ns nsec nanosecond nanoseconds", 1, DIMENSION_TIME, true},
    {"us \xc2\xb5s \xce\xbcs usec microsecond microseconds", 1000, DIMENSION_TIME, true},
    {"ms msec millisecond milliseconds", 1000000, DIMENSION_TIME, true},
    {"s sec second seconds", SECOND, DIMENSION_TIME, true},
    {"min m minute minutes", SECOND * 60, DIMENSION_TIME, false},
    {"h hour hours", SECOND * 3600, DIMENSION_TIME, false},
    {"d day days", SECOND * 86400, DIMENSION_TIME, false},
    {"w week weeks", SECOND * 604800, DIMENSION_TIME, false},
};

struct number number_from_real(double value)
{
    if (value >= 0 && value <= 0x1p53 && value == floor(value))
        return number_from_integer((uint64_t)value);
    return (struct number){.real = value};
}

int number_compare(struct number a, struct number b)
{
    return a.is_integer && b.is_integer ? ORDER(a.integer, b.integer) : ORDER(a.real, b.real);
}

static bool has_name(const struct unit *unit, struct slice wanted)
{
    struct slice names = slice_of(unit->names);
    for (struct slice name; slice_take_until(&names, ' ', &name);)
        if (name.length == wanted.length && strncasecmp(name.data, wanted.data, name.length) == 0)
            return true;
    return false;
}

enum dimension unit_lookup(struct slice unit, uint64_t *scale)
{
    /* Nearly every benchmark has one of these. */
    *scale = 1;
    if (slice_is(unit, "ns"))
        return DIMENSION_TIME;
    if (unit.length == 0 || slice_is(unit, "count"))
        return DIMENSION_NONE;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (has_name(&units[i], unit)) {
            *scale = units[i].scale;
            return units[i].dimension;
        }
    }
    return DIMENSION_NONE;
}

bool parse_quantity(struct slice text, enum dimension dimension, struct number *value)
{
    text = slice_trim(text);
    struct slice rest = text;
    double real;
    if (!slice_take_double(&rest, &real) || signbit(real))
        return false;
    struct slice digits = slice_head(text, text.length - rest.length);
    rest = slice_trim(rest);
    uint64_t scale = rest.length == 0;
    for (size_t i = 0; i < COUNT_OF(units) && scale == 0; i++)
        if (units[i].dimension == dimension && has_name(&units[i], rest))
            scale = units[i].scale;
    uint64_t integer;
    if (slice_to_decimal(digits, &integer) && !__builtin_mul_overflow(integer, scale, &integer))
        *value = number_from_integer(integer);
    else
        *value = number_from_real((double)((long double)real * scale));
    return scale > 0 && isfinite(value->real);
}

struct quantity_text format_quantity(double value, struct slice unit)
{
    uint64_t scale;
    enum dimension dimension = unit_lookup(unit, &scale);
    value *= (double)scale;
    const struct unit *best = NULL;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].dimension == dimension && units[i].is_shown &&
            (!best || fabs(value) >= (double)units[i].scale))
            best = &units[i];
    bool is_whole = value == floor(value) && (!best || best->scale == 1);
    struct slice names = slice_of(best && value != 0 ? best->names : "");
    struct slice name = slice_take_word(&names);
    value /= best ? (double)best->scale : 1;
    struct quantity_text result;
    if (fabs(value) >= 1e21 || (!is_whole && fabs(value) < 1))
        snprintf(result.text, sizeof result.text, "%.3g%.*s", value, SLICE_FORMAT(name));
    else
        snprintf(result.text, sizeof result.text, "%.*f%.*s", is_whole ? 0 : 2, value,
                 SLICE_FORMAT(name));
    return result;
}

struct quantity_text format_number(struct number value)
{
    struct quantity_text result;
    if (value.is_integer) {
        snprintf(result.text, sizeof result.text, "%" PRIu64, value.integer);
        return result;
    }
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value.real);
        char *comma = strchr(result.text, ','); /* a host program may have set a locale */
        if (comma)
            *comma = '.';
        double parsed;
        if (slice_to_double(slice_of(result.text), &parsed) && parsed == value.real)
            break;
    }
    return result;
}
