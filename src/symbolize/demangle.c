#include "symbolize/demangle.h"

#include <libiberty/demangle.h>
#include <stdlib.h>

enum status demangle(struct arena *arena, struct slice mangled, struct slice *name)
{
    *name = mangled;
    if (!slice_starts_with(mangled, "_Z") && !slice_starts_with(mangled, "_R"))
        return STATUS_OK;
    char *text = cplus_demangle(mangled.data, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO);
    if (!text)
        return STATUS_OK;
    enum status status = arena_copy(arena, slice_of(text), name);
    free(text);
    return status;
}
