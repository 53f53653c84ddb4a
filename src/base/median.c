#include "base/median.h"

#include <math.h>
#include <string.h>

double select_rank(double *values, uint32_t count, uint32_t wanted)
{
    for (int64_t low = 0, high = count - 1; low < high;) {
        double pivot = values[wanted];
        int64_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i <= j) {
                double moved = values[i];
                values[i++] = values[j];
                values[j--] = moved;
            }
        }
        low = j < wanted ? i : low;
        high = wanted < i ? j : high;
    }
    return values[wanted];
}

double median_in_place(double *values, uint32_t count)
{
    double upper = select_rank(values, count, count / 2), lower = values[0];
    if (count % 2)
        return upper;
    for (uint32_t i = 1; i < count / 2; i++)
        lower = MAX(lower, values[i]);
    return lower / 2 + upper / 2;
}

/* Maps doubles to integers in the same order. */
static uint64_t rank_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

/* As select_rank(), but a bit at a time, so that nothing moves. */
static double search_rank(double_array values, uint32_t wanted)
{
    uint64_t found = 0;
    for (uint64_t bit = 1ULL << 63; bit != 0; bit >>= 1) {
        uint32_t below = 0;
        for (uint32_t i = 0; i < values.count; i++)
            below += rank_bits(values.items[i]) < (found | bit);
        found |= below <= wanted ? bit : 0;
    }
    found = found >> 63 ? found ^ 1ULL << 63 : ~found;
    double value;
    memcpy(&value, &found, sizeof value);
    return value;
}

double median_of(double_array values)
{
    double copy[256];
    uint32_t count = values.count;
    if (count == 0)
        return NAN;
    if (count <= COUNT_OF(copy))
        return median_in_place(memcpy(copy, values.items, count * sizeof *copy), count);
    double upper = search_rank(values, count / 2);
    return count % 2 ? upper : search_rank(values, count / 2 - 1) / 2 + upper / 2;
}
