/* Usage: zlib_stages FILE DEFLATES INFLATES CRCS ADLERS
 * Runs each stage of zlib over the file that many times, so that a benchmark can make one function
 * of a real library cost more. Says on stderr how long one pass of each took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <zlib.h>

enum {
    CAPACITY_BYTES = 1 << 20,
    STAGE_COUNT = 4,
};

static unsigned char plain[CAPACITY_BYTES], packed[2 * CAPACITY_BYTES];
static uLong plain_bytes, packed_bytes;

static int run_stage(int stage)
{
    uLong room_bytes = sizeof plain;
    if (stage == 0) {
        packed_bytes = sizeof packed;
        return compress(packed, &packed_bytes, plain, plain_bytes) == Z_OK;
    }
    if (stage == 1)
        return uncompress(plain, &room_bytes, packed, packed_bytes) == Z_OK;
    return (stage == 2 ? crc32 : adler32)(1, plain, (uInt)plain_bytes) != 0;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 + STAGE_COUNT ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    plain_bytes = fread(plain, 1, sizeof plain, file);
    fclose(file);
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        long count = strtol(argv[2 + stage], NULL, 10);
        clock_t start = clock();
        for (long i = 0; i < count; i++)
            if (!run_stage(stage))
                return 1;
        fprintf(stderr, "%f\n", (double)(clock() - start) / (double)count);
    }
    return 0;
}
