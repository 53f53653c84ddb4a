#include "io/shortage.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

static _Thread_local bool is_noted;

enum status status_of_error(int error)
{
    return error == ENOMEM || error == EMFILE || error == ENFILE ? STATUS_LIMIT : STATUS_INPUT;
}

enum status fail_to(const char *action, const char *path)
{
    int error = errno;
    return FAIL(status_of_error(error), "%s: cannot %s: %s", path, action, strerror(error));
}

enum status fail_for_memory(const char *library)
{
    return FAIL(STATUS_LIMIT,
                "out of memory: the system refused %s more; raise its limit, or give less input",
                library);
}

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
