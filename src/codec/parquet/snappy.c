#include "codec/parquet/snappy.h"

#include <dlfcn.h>
#include <pthread.h>

static struct snappy functions;

static void load(void)
{
    void *library = dlopen("libsnappy.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library)
        functions =
            (struct snappy){dlsym(library, "snappy_max_compressed_length"),
                            dlsym(library, "snappy_compress"), dlsym(library, "snappy_uncompress")};
}

enum status snappy_load(const struct snappy **snappy)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *snappy = &functions;
    return functions.max_compressed_length && functions.compress && functions.uncompress
               ? STATUS_OK
               : FAIL(STATUS_LIMIT,
                      "Parquet needs libsnappy.so.1, which cannot be loaded; install libsnappy1v5");
}
