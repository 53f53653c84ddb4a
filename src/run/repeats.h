/* A directory never counts one thing twice, and never drops a thing on a guess. These functions
 * find the sources that are forms of one recording or result, count the richest, and take from the
 * others only what that one has. Where the evidence is not enough, all count and a warning says so.
 */
#pragma once

#include "base/map.h"
#include "model/run.h"

/* The sources of one operand, which are symbolized. */
struct neighbours {
    struct source **sources;
    uint32_t count;
    struct arena *arena; /* the run's */
    struct diagnostics *diagnostics;
};

enum status resolve_repeated_profiles(const struct neighbours *neighbours);
enum status resolve_repeated_results(const struct neighbours *neighbours);
/* record.jsonl has each run's printed results, so the last run's console gives them up. In a
 * structured.jsonl, a console also gives up the rows that it echoes. */
enum status resolve_echoes(const struct neighbours *neighbours, bool is_directory);

/* Gives `repeated` its role, and says why. */
void mark_repeated(const struct neighbours *neighbours, struct source *repeated,
                   const struct source *counted, const char *evidence);
void warn_of_doubt(const struct neighbours *neighbours, const struct source *source,
                   const struct source *other);

struct filing {
    uint32_t id, earlier;
};

/* Comparing each source with every other would take quadratic time. So each is filed under the keys
 * that another form of it would share, and is compared only with those filed earlier under its own.
 * Set `arena`, and zero the rest. */
struct candidates {
    struct arena *arena;
    struct map latest; /* by key, a position in `filings` plus one */
    ARRAY(struct filing) filings;
    struct map asker_by_id;
    index_array found; /* emptied by the caller */
};

enum status candidates_file(struct candidates *candidates, uint64_t key, uint32_t id);
/* Adds the latest ids under `key` to `found`, unless `asker` was given them already. */
enum status candidates_gather(struct candidates *candidates, uint64_t key, uint32_t asker);

static inline uint64_t join_keys(uint64_t first, uint64_t second)
{
    return hash_integer(hash_integer(first) + second);
}

static inline uint64_t text_key(struct slice text)
{
    return hash_bytes(text.data, text.length);
}
