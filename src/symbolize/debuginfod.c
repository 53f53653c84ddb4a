#include "symbolize/debuginfod.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/library.h"
#include "io/shortage.h"

/* An id of length 0 is hexadecimal text. The result is a descriptor, or a negative errno value. */
typedef int find_function(void *client, const char *id, int length, char **path);

static struct {
    void *(*debuginfod_begin)(void);
    find_function *debuginfod_find_executable;
    find_function *debuginfod_find_debuginfo;
    void (*debuginfod_end)(void *client);
} library;

static const struct library_symbol symbols[] = {
    LIBRARY_SYMBOL(library, debuginfod_begin),
    LIBRARY_SYMBOL(library, debuginfod_find_executable),
    LIBRARY_SYMBOL(library, debuginfod_find_debuginfo),
    LIBRARY_SYMBOL(library, debuginfod_end),
};

enum status debuginfod_fetch(struct arena *arena, enum served_file kind, struct slice build_id,
                             struct diagnostics *diagnostics, const char **path)
{
    *path = NULL;
    if (slice_trim(slice_of(getenv("DEBUGINFOD_URLS"))).length == 0 || build_id.length == 0)
        return STATUS_OK;
    if (library_load(LIBRARY_DEBUGINFOD, symbols, COUNT_OF(symbols)) != STATUS_OK) {
        warning(diagnostics, "%s", failure_message());
        return STATUS_OK;
    }
    void *client = library.debuginfod_begin();
    if (!client)
        return FAIL(STATUS_LIMIT, "debuginfod: cannot start a client: %s", strerror(errno));
    find_function *find = kind == SERVED_EXECUTABLE ? library.debuginfod_find_executable
                                                    : library.debuginfod_find_debuginfo;
    char *found = NULL;
    progress(diagnostics, "asking debuginfod", 0, 0);
    int descriptor = find(client, build_id.data, 0, &found);
    library.debuginfod_end(client);
    if (descriptor == -ENOMEM)
        return fail_for_memory("libdebuginfod");
    if (descriptor < 0) {
        if (descriptor != -ENOENT)
            warning(diagnostics, "debuginfod: cannot fetch build id %s: %s; check DEBUGINFOD_URLS",
                    build_id.data, strerror(-descriptor));
        return STATUS_OK;
    }
    close(descriptor);
    enum status status = arena_format(arena, path, "%s", found);
    free(found);
    return status;
}
