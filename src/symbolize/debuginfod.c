#include "symbolize/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* An id of length 0 is hexadecimal text. The result is a descriptor, or a negative errno value. */
typedef int find_function(void *client, const char *id, int length, char **path);

enum status debuginfod_fetch(struct arena *arena, enum served_file kind, struct slice build_id,
                             struct diagnostics *diagnostics, const char **path)
{
    *path = NULL;
    if (slice_trim(slice_of(getenv("DEBUGINFOD_URLS"))).length == 0 || build_id.length == 0)
        return STATUS_OK;
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
    void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
    void *client = begin ? begin() : NULL;
    if (!client) {
        warning(diagnostics, "DEBUGINFOD_URLS is set, but libdebuginfod.so.1 cannot be loaded; "
                             "install libdebuginfod1");
        return STATUS_OK;
    }
    find_function *find = dlsym(library, kind == SERVED_EXECUTABLE ? "debuginfod_find_executable"
                                                                   : "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    char *found = NULL;
    progress(diagnostics, "asking debuginfod", 0, 0);
    int descriptor = find(client, build_id.data, 0, &found);
    end(client);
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
