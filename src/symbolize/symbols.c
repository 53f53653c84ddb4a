#include "symbolize/symbols.h"

/* Of several names for one address: sized, then global before weak before local, then current
 * before retired, then as in perf the one with fewer leading underscores, and the longer. */
static bool is_better(const struct symbol *a, const struct symbol *b)
{
    if (a->is_sized != b->is_sized)
        return a->is_sized;
    if (a->binding != b->binding)
        return a->binding > b->binding;
    if (a->is_retired != b->is_retired)
        return b->is_retired;
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    size_t a_length = strlen(a->name), b_length = strlen(b->name);
    return a_length != b_length ? a_length > b_length : strcmp(a->name, b->name) < 0;
}

enum status symbols_finish(struct arena *arena, struct symbols *table)
{
    TRY(ARRAY_SORT_BY_KEY(arena, table->all));
    const struct symbol *symbols = table->all.items;
    uint64_t sized_until = 0;
    table->spans.count = 0;
    for (uint32_t next = 0; next < table->all.count;) {
        uint32_t best = next++;
        for (; next < table->all.count && symbols[next].start == symbols[best].start; next++)
            best = is_better(&symbols[next], &symbols[best]) ? next : best;
        struct span span = {symbols[best].start, symbols[best].end, best};
        if (symbols[best].is_sized)
            sized_until = MAX(sized_until, span.end);
        else if (span.start < sized_until)
            continue; /* a label inside a function */
        else if (next < table->all.count)
            span.end = MIN(span.end, symbols[next].start);
        TRY(ARRAY_PUSH(arena, table->spans, span));
    }
    return spans_flatten(arena, &table->spans);
}

const struct symbol *symbols_find(const struct symbols *table, uint64_t address)
{
    uint32_t id;
    return spans_find(&table->spans, address, &id) ? &table->all.items[id] : NULL;
}

const struct symbol *symbols_find_named(const struct symbols *table, struct slice name)
{
    ARRAY_EACH (symbol, table->all)
        if (slice_is(name, symbol->name))
            return symbol;
    return NULL;
}
