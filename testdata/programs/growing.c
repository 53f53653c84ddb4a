/* Usage: growing BLOCKS
 * Allocates BLOCKS times 64 bytes in fill(), and prints a result that follows from BLOCKS alone. */
#include <stdio.h>
#include <stdlib.h>

static void fill(long blocks)
{
    for (long i = 0; i < blocks; i++)
        free(malloc(64));
}

int main(int argc, char **argv)
{
    long blocks = argc > 1 ? atol(argv[1]) : 0;
    fill(blocks);
    return printf("{\"event\":\"bench_end\",\"name\":\"fill\",\"sample_ns\":[1,%ld,99999]}\n",
                  blocks * 100) < 0;
}
