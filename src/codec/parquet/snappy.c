#include "codec/parquet/snappy.h"

#include "base/library.h"

enum status snappy_load(const struct snappy **snappy)
{
    static struct snappy functions;
    static const struct library_symbol symbols[] = {
        {"snappy_max_compressed_length", &functions.max_compressed_length},
        {"snappy_compress", &functions.compress},
        {"snappy_uncompress", &functions.uncompress},
    };
    *snappy = &functions;
    return library_load(LIBRARY_SNAPPY, symbols, COUNT_OF(symbols));
}
