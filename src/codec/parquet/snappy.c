#include "codec/parquet/snappy.h"

#include <setjmp.h>

#include "base/library.h"
#include "io/shortage.h"

typedef void new_handler(void);

static __typeof__(snappy_compress) *compress;
static new_handler *(*set_new_handler)(new_handler *handler);
static new_handler *usual_handler;
static _Thread_local jmp_buf *escape;

enum status snappy_load(const struct snappy **snappy)
{
    static struct snappy functions;
    static const struct library_symbol symbols[] = {
        {"snappy_max_compressed_length", &functions.max_compressed_length},
        {"snappy_compress", &compress},
        {"snappy_uncompress", &functions.uncompress},
        {"_ZSt15set_new_handlerPFvvE", &set_new_handler},
    };
    *snappy = &functions;
    return library_load(LIBRARY_SNAPPY, symbols, COUNT_OF(symbols));
}

/* C++ calls this when `new` finds no memory. Otherwise it would throw, which in C is an abort.
 * Snappy allocates once, so the jump leaks nothing. Another thread's `new` fails as it would have.
 */
static void leave_snappy(void)
{
    if (escape)
        longjmp(*escape, 1);
    set_new_handler(usual_handler);
}

static enum status compress_or_leave(jmp_buf *place, struct slice plain, char *packed,
                                     size_t *packed_bytes)
{
    if (setjmp(*place))
        return fail_for_memory("Snappy");
    compress(plain.data, plain.length, packed, packed_bytes);
    return STATUS_OK;
}

enum status snappy_pack(struct slice plain, char *packed, size_t *packed_bytes)
{
    jmp_buf place;
    escape = &place;
    usual_handler = set_new_handler(leave_snappy);
    enum status status = compress_or_leave(&place, plain, packed, packed_bytes);
    set_new_handler(usual_handler);
    escape = NULL;
    return status;
}
