#include "symbolize/jit_map.h"

#include <inttypes.h>

#include "base/path.h"
#include "io/file.h"
#include "io/lines.h"
#include "symbolize/spans.h"

enum {
    LARGE_MODULE_FUNCTIONS = 1000
};

struct jit_symbol {
    struct slice name;
    uint32_t module;
};

struct jit_module {
    uint64_t function_count;
    uint64_t last_function;
    const char *label;
};

struct jit_map {
    ARRAY(struct jit_symbol) symbols;
    ARRAY(struct jit_module) modules;
    span_array spans;
};

enum status jit_map_find(struct arena *arena, const char *beside, uint64_t pid, const char **path)
{
    const char *name;
    TRY(arena_format(arena, &name, "perf-%" PRIu64 ".map", pid));
    TRY(path_join(arena, path_directory(slice_of(beside)), slice_of(name), path));
    if (!file_exists(*path))
        TRY(path_join(arena, SLICE("/tmp"), slice_of(name), path));
    if (!file_exists(*path))
        *path = NULL;
    return STATUS_OK;
}

static bool parse_wasm_function(struct slice name, uint64_t *function)
{
    uint64_t instance;
    return slice_take(&name, "wasm[") && slice_take_decimal(&name, &instance) &&
           slice_take(&name, "]::function[") && slice_take_decimal(&name, function) &&
           slice_take(&name, "]");
}

/* Function numbers rise within a module, so one that does not starts the next. */
static enum status track_module(struct arena *arena, struct jit_map *map, struct slice name)
{
    uint64_t function;
    if (!parse_wasm_function(name, &function))
        return STATUS_OK;
    struct jit_module *module = &map->modules.items[map->modules.count - 1];
    if (module->function_count > 0 && function <= module->last_function)
        return ARRAY_PUSH(arena, map->modules, (struct jit_module){1, function, NULL});
    module->function_count++;
    module->last_function = function;
    return STATUS_OK;
}

bool jit_map_parse_line(struct slice line, uint64_t *start, uint64_t *size_bytes,
                        struct slice *name)
{
    bool has_range = slice_to_hex(slice_take_word(&line), start) &&
                     slice_to_hex(slice_take_word(&line), size_bytes);
    *name = slice_trim(line);
    return has_range && *start <= UINT64_MAX - *size_bytes && name->length > 0;
}

static enum status add_line(struct arena *arena, struct jit_map *map, struct line line,
                            struct damage *damage)
{
    struct slice rest = slice_trim(line.text);
    if (rest.length == 0)
        return STATUS_OK;
    if (line.is_unfinished) {
        damage_at_line(damage, line.number,
                       "the last line is cut short, as if its process was still writing; skipped");
        return STATUS_OK;
    }
    uint64_t start, size_bytes;
    if (!jit_map_parse_line(rest, &start, &size_bytes, &rest)) {
        damage_at_line(damage, line.number, "expected START SIZE NAME, in hexadecimal; skipped");
        return STATUS_OK;
    }
    struct jit_symbol symbol;
    TRY(arena_copy(arena, rest, &symbol.name));
    TRY(track_module(arena, map, symbol.name));
    symbol.module = map->modules.count - 1;
    uint32_t id = map->symbols.count;
    TRY(ARRAY_PUSH(arena, map->spans, (struct span){start, start + size_bytes, id}));
    return ARRAY_PUSH(arena, map->symbols, symbol);
}

static enum status read_map(struct arena *arena, struct input *input, struct jit_map *map)
{
    struct damage damage = {.diagnostics = input->diagnostics, .path = input->path};
    if (input->stream_damage)
        damage_flaw(&damage, 0, "%s", input->stream_damage);
    TRY(ARRAY_PUSH(arena, map->modules, (struct jit_module){0}));
    struct lines lines;
    lines_init(&lines, input, arena, &damage);
    for (struct line line; lines_next(&lines, &line);)
        TRY(add_line(arena, map, line, &damage));
    TRY(lines_finish(&lines));
    damage_finish(&damage);
    for (uint32_t i = 0; i < map->modules.count; i++) {
        struct jit_module *module = &map->modules.items[i];
        module->label = "small-module";
        if (module->function_count >= LARGE_MODULE_FUNCTIONS)
            TRY(arena_format(arena, &module->label, "module#%u(%" PRIu64 " fns)", i,
                             module->function_count));
    }
    return spans_flatten(arena, &map->spans);
}

enum status jit_map_load(struct arena *arena, const char *path, struct diagnostics *diagnostics,
                         struct jit_map **map)
{
    TRY(ARENA_NEW(arena, *map, 1));
    SCRATCH_INPUT(input);
    TRY(input_open(&input, path, diagnostics));
    return read_map(arena, &input, *map);
}

enum status jit_map_name_location(const struct jit_map *map, struct profile *profile,
                                  uint32_t location)
{
    struct location *named = &profile->locations.items[location];
    uint32_t id;
    if (!spans_find(&map->spans, named->address - (named->flags & LOCATION_RETURN_ADDRESS), &id))
        return STATUS_OK;
    struct jit_symbol symbol = map->symbols.items[id];
    named->flags |= LOCATION_JIT;
    TRY(profile_intern(profile, symbol.name, &named->symbol));
    if (!slice_contains(symbol.name, "trampoline"))
        TRY(profile_intern(profile, slice_of(map->modules.items[symbol.module].label),
                           &named->jit_module));
    return profile_add_source_frames(profile, &(struct source_frame){.function = symbol.name}, 1,
                                     &named->frame);
}
