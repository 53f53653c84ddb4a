#include "store/median.h"

#include "base/status.h"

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
