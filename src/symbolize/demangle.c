#include "symbolize/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/map.h"

enum {
    /* A few hundred mangled bytes can stand for gigabytes. Such a name stays mangled. */
    DEMANGLED_MAX_BYTES = 1024 * 1024
};

struct printing {
    struct arena *arena;
    char *text;
    size_t capacity_bytes, length;
    enum status status;
    jmp_buf stop;
};

/* macOS puts one more underscore in front. */
static bool is_mangled(struct slice name)
{
    return slice_starts_with(name, "_Z") || slice_starts_with(name, "_R") ||
           slice_starts_with(name, "__Z") || slice_starts_with(name, "__R");
}

static void append(const char *piece, size_t length, void *context)
{
    struct printing *printing = context;
    size_t needed_bytes = printing->length + length;
    if (needed_bytes > DEMANGLED_MAX_BYTES)
        longjmp(printing->stop, 1);
    if (needed_bytes > printing->capacity_bytes) {
        char *larger;
        printing->capacity_bytes = 2 * needed_bytes;
        printing->status = ARENA_NEW(printing->arena, larger, printing->capacity_bytes);
        if (printing->status != STATUS_OK)
            longjmp(printing->stop, 1);
        printing->text = memcpy(larger, printing->text, printing->length);
    }
    if (length > 0) /* an empty piece may be null */
        memcpy(printing->text + printing->length, piece, length);
    printing->length = needed_bytes;
}

/* Rust's older names are valid C++ names too, so Rust goes first. */
static bool print(struct printing *printing, const char *mangled)
{
    if (setjmp(printing->stop))
        return false;
    if (rust_demangle_callback(mangled, DMGL_PARAMS | DMGL_ANSI, append, printing))
        return true;
    printing->length = 0;
    return cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_ANSI, append, printing);
}

enum status demangle(struct arena *arena, struct slice mangled, struct slice *name)
{
    *name = mangled;
    if (!is_mangled(mangled))
        return STATUS_OK;
    /* Tools append "@plt", a symbol's version, an offset, or a remark. */
    struct slice plain = slice_head(mangled, strcspn(mangled.data, "@+ "));
    struct slice suffix = slice_skip(mangled, plain.length);
    if (suffix.length > 0)
        TRY(arena_copy(arena, plain, &plain));
    char first[2048], *joined;
    SCRATCH_ARENA(scratch);
    struct printing printing = {&scratch, first, sizeof first};
    if (!print(&printing, plain.data + slice_starts_with(plain, "__")) || printing.length == 0)
        return printing.status;
    TRY(ARENA_NEW(arena, joined, printing.length + suffix.length + 1));
    memcpy(joined, printing.text, printing.length);
    memcpy(joined + printing.length, suffix.data, suffix.length);
    *name = (struct slice){joined, printing.length + suffix.length};
    return STATUS_OK;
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

/* `readable` holds, by string, what each has become. */
static enum status demangle_text(struct profile *profile, struct arena *scratch,
                                 struct map *readable, uint32_t *text)
{
    struct slice name = profile_text(profile, *text);
    uint32_t mangled = *text;
    uint64_t known;
    if (!is_mangled(name))
        return STATUS_OK;
    if (map_get(readable, mangled, &known)) {
        *text = (uint32_t)known;
        return STATUS_OK;
    }
    TRY(demangle(scratch, name, &name));
    TRY(profile_intern(profile, name, text));
    return map_put(scratch, readable, mangled, *text);
}

enum status demangle_profile(struct profile *profile)
{
    SCRATCH_ARENA(scratch);
    struct map readable = {0};
    ARRAY_EACH (function, profile->functions) {
        uint32_t given = function->name;
        TRY(demangle_text(profile, &scratch, &readable, &function->name));
        if (function->linkage_name == 0 && function->name != given)
            function->linkage_name = given;
    }
    ARRAY_EACH (location, profile->locations)
        TRY(demangle_text(profile, &scratch, &readable, &location->symbol));
    return STATUS_OK;
}
