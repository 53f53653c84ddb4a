/* Numbers with units, as people type and read them. */
#pragma once

#include "base/slice.h"

enum dimension {
    DIMENSION_NONE,
    DIMENSION_BYTES,
    DIMENSION_TIME,
};

/* A value that stays exact while it is a whole number of up to 64 bits. */
struct number {
    double real;
    uint64_t integer;
    bool is_integer;
};

static inline struct number number_from_integer(uint64_t value)
{
    return (struct number){(double)value, value, true};
}

struct number number_from_real(double value);
int number_compare(struct number a, struct number b);

/* What a unit name ("ms", "KiB", "nanoseconds") measures, and its size in bytes or nanoseconds.
 * An unknown name is DIMENSION_NONE, of size 1. */
enum dimension unit_lookup(struct slice unit, uint64_t *scale);

/* Parses a non-negative "4096", "4KiB" or "1.5ms" into bytes or nanoseconds. A unit must be of
 * `dimension`. For bytes, kB and MB are powers of 1000; K, M, KiB and MiB of 1024. */
bool parse_quantity(struct slice text, enum dimension dimension, struct number *value);

/* Returned by value, for use in a printf call: "1.50ms", "4.00KiB", "12". */
struct quantity_text {
    char text[48];
};

struct quantity_text format_quantity(double value, struct slice unit);
/* The shortest decimal text that reads back as the same value. */
struct quantity_text format_number(struct number value);
