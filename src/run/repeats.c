#include "run/repeats.h"

enum {
    /* Exact evidence has keys of its own, so this bounds only the search for a likeness. */
    CANDIDATES_PER_KEY = 64
};

void mark_repeated(const struct neighbours *neighbours, struct source *repeated,
                   const struct source *counted, const char *evidence)
{
    repeated->role = ROLE_REPEATED;
    if (!repeated->is_recorded || !counted->is_recorded)
        note(neighbours->diagnostics, "%s: repeats what %s holds (%s), so it is counted once",
             repeated->path, counted->name, evidence);
}

void warn_of_doubt(const struct neighbours *neighbours, const struct source *source,
                   const struct source *other)
{
    warning(neighbours->diagnostics,
            "%s: may or may not be the same recording as %s, and both are counted; name the files "
            "to read as operands",
            source->path, other->name);
}

enum status candidates_file(struct candidates *candidates, uint64_t key, uint32_t id)
{
    uint64_t earlier = 0;
    map_get(&candidates->latest, key, &earlier);
    TRY(ARRAY_PUSH(candidates->arena, candidates->filings, (struct filing){id, (uint32_t)earlier}));
    return map_put(candidates->arena, &candidates->latest, key, candidates->filings.count);
}

enum status candidates_gather(struct candidates *candidates, uint64_t key, uint32_t asker)
{
    uint64_t next = 0, known;
    map_get(&candidates->latest, key, &next);
    for (int taken = 0; next != 0 && taken < CANDIDATES_PER_KEY; taken++) {
        struct filing filing = candidates->filings.items[next - 1];
        next = filing.earlier;
        if (filing.id == asker ||
            (map_get(&candidates->asker_by_id, filing.id, &known) && known == asker))
            continue;
        TRY(map_put(candidates->arena, &candidates->asker_by_id, filing.id, asker));
        TRY(ARRAY_PUSH(candidates->arena, candidates->found, filing.id));
    }
    return STATUS_OK;
}
