#include "symbolize/demangle.h"

#include <libiberty/demangle.h>
#include <stdlib.h>

static bool is_mangled(struct slice name)
{
    return slice_starts_with(name, "_Z") || slice_starts_with(name, "_R");
}

enum status demangle(struct arena *arena, struct slice mangled, struct slice *name)
{
    *name = mangled;
    if (!is_mangled(mangled))
        return STATUS_OK;
    struct slice plain = mangled;
    bool is_stub = slice_ends_with(mangled, "@plt");
    if (is_stub)
        TRY(arena_copy(arena, slice_head(mangled, mangled.length - strlen("@plt")), &plain));
    char *text = cplus_demangle(plain.data, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO);
    if (!text)
        return STATUS_OK;
    const char *joined = NULL;
    enum status status = is_stub ? arena_format(arena, &joined, "%s@plt", text)
                                 : arena_copy(arena, slice_of(text), name);
    free(text);
    *name = joined ? slice_of(joined) : *name;
    return status;
}

enum status demangle_once(struct arena *arena, struct demangler *demangler, struct slice mangled,
                          struct slice *name)
{
    *name = mangled;
    if (!is_mangled(mangled))
        return STATUS_OK;
    struct index_probe probe = index_probe(hash_bytes(mangled.data, mangled.length));
    for (uint32_t id; index_next(&demangler->index, &probe, &id);) {
        if (slice_equal(demangler->known.items[id].mangled, mangled)) {
            *name = demangler->known.items[id].name;
            return STATUS_OK;
        }
    }
    TRY(demangle(arena, mangled, name));
    TRY(ARRAY_PUSH(arena, demangler->known, (struct demangled){mangled, *name}));
    return index_add(arena, &demangler->index, probe, demangler->known.count - 1);
}
