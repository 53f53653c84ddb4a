#include "io/shortage.h"

#include <stdbool.h>
#include <zstd.h>
#include <zstd_errors.h>

static _Thread_local bool is_noted;

enum status zstd_require_memory(size_t result)
{
    return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? fail_for_memory("zstd")
                                                                     : STATUS_OK;
}

void shortage_note(enum status status)
{
    is_noted |= status == STATUS_LIMIT;
}

enum status shortage_take(void)
{
    enum status status = is_noted ? STATUS_LIMIT : STATUS_OK;
    is_noted = false;
    return status;
}
