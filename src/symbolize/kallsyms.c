#include "symbolize/kallsyms.h"

#include "io/lines.h"

enum {
    PAGE_BYTES = 4096
};

/* Any line: data symbols are no names for code, but they end the function before them. */
struct listed_symbol {
    uint64_t address;
    const char *name; /* null for data */
    uint64_t module_hash;
    enum symbol_binding binding;
};

typedef ARRAY(struct listed_symbol) listed_symbol_array;

static enum status add_line(struct arena *arena, struct line line, struct damage *damage,
                            listed_symbol_array *listed)
{
    struct slice rest = slice_trim(line.text);
    if (rest.length == 0)
        return STATUS_OK;
    struct listed_symbol symbol = {0};
    bool has_address = slice_to_hex(slice_take_word(&rest), &symbol.address);
    struct slice kind = slice_take_word(&rest), name = slice_take_word(&rest);
    if (!has_address || kind.length != 1 || name.length == 0 || line.is_unfinished) {
        damage_at_line(damage, line.number, "%s; skipped",
                       line.is_unfinished ? "the last line is cut short"
                                          : "expected ADDRESS TYPE NAME");
        return STATUS_OK;
    }
    if (strchr("tTwW", kind.data[0]) && !slice_is(name, "_etext") &&
        !slice_is(name, "_einittext")) {
        TRY(arena_copy(arena, name, &name));
        symbol.name = name.data;
    }
    symbol.binding = kind.data[0] == 'T'   ? BINDING_GLOBAL
                     : kind.data[0] == 't' ? BINDING_LOCAL
                                           : BINDING_WEAK;
    rest = slice_trim(rest);
    symbol.module_hash = hash_bytes(rest.data, rest.length);
    return symbol.address != 0 ? ARRAY_PUSH(arena, *listed, symbol) : STATUS_OK;
}

static enum status read_lines(struct arena *arena, struct input *input, listed_symbol_array *listed)
{
    struct damage damage = {.diagnostics = input->diagnostics, .path = input->path};
    if (input->stream_damage)
        damage_flaw(&damage, 0, "%s", input->stream_damage);
    struct lines lines;
    lines_init(&lines, input, arena, &damage);
    for (struct line line; lines_next(&lines, &line);)
        TRY(add_line(arena, line, &damage, listed));
    damage_finish(&damage);
    return lines_finish(&lines);
}

/* A function reaches to the next symbol; the last of its module, to the end of its page. */
static enum status add_functions(struct arena *arena, const listed_symbol_array *listed,
                                 struct symbols *table)
{
    const struct listed_symbol *next = listed->items, *end = next + listed->count;
    ARRAY_EACH (symbol, *listed) {
        while (next < end && next->address <= symbol->address)
            next++;
        struct symbol added = {symbol->address, (symbol->address | (PAGE_BYTES - 1)) + 1,
                               symbol->name, .binding = symbol->binding};
        if (next < end && (next->module_hash == symbol->module_hash || next->address < added.end))
            added.end = next->address;
        if (symbol->name && added.start < added.end)
            TRY(ARRAY_PUSH(arena, table->all, added));
    }
    return symbols_finish(arena, table);
}

enum status kallsyms_load(struct arena *arena, const char *path, struct diagnostics *diagnostics,
                          struct symbols *table)
{
    SCRATCH_INPUT(input);
    listed_symbol_array listed = {0};
    TRY(input_open(&input, path, diagnostics));
    TRY(read_lines(arena, &input, &listed));
    if (listed.count == 0)
        return FAIL(STATUS_INPUT,
                    "%s: holds no kernel addresses; they read as zeros without privileges, so copy "
                    "/proc/kallsyms as root",
                    path);
    TRY(ARRAY_SORT_BY_KEY(arena, listed));
    return add_functions(arena, &listed, table);
}
