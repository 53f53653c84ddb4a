/* Finds the profiles that are one recording, and chooses the form that counts. */
#include <math.h>

#include "base/time.h"
#include "model/events_stream.h"
#include "model/samples.h"
#include "run/evidence.h"

/* Traces meet each other first, since one that yields its samples still keeps its events. Doubts
 * come last, so that no warning is about a profile that is then left out. */
enum pass {
    PASS_TRACES,
    PASS_PROFILES,
    PASS_DOUBTS,
};

struct resolver {
    const struct neighbours *neighbours;
    struct arena *scratch;
    ARRAY(struct summary) summaries;
    ARRAY(uint64_t) kinds; /* the keys of the formats at hand, with and without a time */
    struct map originals;  /* the hashes of the files at hand, or of their one origin */
};

/* A recording outranks what was derived from it. */
static int rank_of(const struct source *source)
{
    static const char *const derived[] = {"folded", "perf-script", "pprof"};
    size_t rank = 0;
    while (rank < COUNT_OF(derived) && !is_format(source, derived[rank]))
        rank++;
    return source->origins.count > 0 ? 2 * (int)rank - 3 : 2 * (int)rank;
}

static bool counts_events(const struct profile *profile)
{
    ARRAY_EACH (type, profile->sample_types)
        if (event_type_find(profile_text(profile, type->type)) != EVENT_FOREIGN)
            return true;
    return false;
}

/* Names and callers come first: a recording whose binary is gone says less than the text made from
 * it. A trace yields, since it then keeps all but the samples that it repeats; but not to a profile
 * that was made from its events. */
static bool is_richer(const struct summary *a, const struct summary *b)
{
    if (a->dump_key != 0 && a->dump_key == b->dump_key)
        return strcmp(a->source->name, b->source->name) > 0;
    if (a->source->is_altered != b->source->is_altered)
        return b->source->is_altered;
    if (a->source->trace && b->source->trace &&
        trace_extent(a->source->trace).count != trace_extent(b->source->trace).count)
        return trace_extent(a->source->trace).count > trace_extent(b->source->trace).count;
    if (is_format(a->source, "trace") != is_format(b->source, "trace"))
        return is_format(a->source, "trace") ? counts_events(b->source->profile)
                                             : !counts_events(a->source->profile);
    if (a->source->origins.count > 1 || b->source->origins.count > 1)
        return a->source->origins.count < b->source->origins.count;
    if (fabs(a->whole_share - b->whole_share) > 0.25)
        return a->whole_share > b->whole_share;
    return rank_of(a->source) >= rank_of(b->source);
}

/* A trace keeps its other events, and another recording the sample types that `kept` lacks. Folded
 * stacks name no type, and a conversion adds none. */
static void give_up_profile(const struct resolver *resolver, const struct summary *dropped,
                            const struct summary *kept)
{
    struct source *source = dropped->source;
    struct profile *profile = source->profile;
    const char *other_type = NULL;
    source->allocations.known &= ~kept->source->allocations.known;
    for (uint32_t type = 0; type < profile->sample_types.count; type++) {
        struct slice name = profile_text(profile, profile->sample_types.items[type].type);
        if (profile_find_sample_type(kept->source->profile, name, &(uint32_t){0}))
            profile_clear_type(profile, type);
        else if (dropped->totals[type] != 0 && !slice_is(name, "samples"))
            other_type = name.data;
    }
    bool is_usable = other_type && source->origins.count == 0 &&
                     !is_format(kept->source, "folded") &&
                     dropped->whole_share > kept->whole_share - 0.25;
    if (source->trace ? !kept->source->trace : is_usable)
        return;
    if (other_type && source->origins.count == 0 && !source->trace)
        note(resolver->neighbours->diagnostics, "%s: to see its %s, name it as the operand",
             source->path, other_type);
    source->trace = NULL;
    source->profile = NULL;
}

static void count_once(const struct resolver *resolver, struct summary *a, struct summary *b,
                       const char *evidence)
{
    struct summary *kept = is_richer(a, b) ? a : b, *dropped = kept == a ? b : a;
    bool is_whole = true;
    ARRAY_EACH (origin, dropped->source->origins)
        is_whole &= dropped->source->origins.count == 1 ||
                    map_get(&resolver->originals, *origin, &(uint64_t){0});
    mark_repeated(resolver->neighbours, dropped->source, kept->source, evidence);
    if (!is_whole && dropped->source->hash != kept->source->hash)
        warning(resolver->neighbours->diagnostics,
                "%s: was merged from %s and from files that are not here, and is left out; name "
                "the files to read as operands",
                dropped->source->path, kept->source->name);
    give_up_profile(resolver, dropped, kept);
    dropped->counted = kept;
}

static uint64_t kind_of(const struct source *source)
{
    return text_key(slice_of(source->format)) + (source->profile->time_ns != 0);
}

static enum status meet(struct candidates *candidates, uint64_t key, uint32_t id)
{
    TRY(candidates_gather(candidates, key, id));
    return candidates_file(candidates, key, id);
}

/* Finds those of other formats under `key`, and with `includes_own` those of the same format too.
 */
static enum status meet_by_kind(const struct resolver *resolver, struct candidates *candidates,
                                uint64_t key, uint32_t id, bool includes_own)
{
    uint64_t own = kind_of(resolver->summaries.items[id].source);
    ARRAY_EACH (kind, resolver->kinds)
        if (includes_own || *kind != own)
            TRY(candidates_gather(candidates, join_keys(key, *kind), id));
    return candidates_file(candidates, join_keys(key, own), id);
}

static enum status find_candidates(const struct resolver *resolver, struct candidates *candidates,
                                   uint32_t id)
{
    const struct summary *summary = &resolver->summaries.items[id];
    const struct source *source = summary->source;
    const struct profile *profile = source->profile;
    uint64_t second = (uint64_t)profile->time_ns / NANOSECONDS_PER_SECOND;
    uint64_t keys[] = {source->hash,
                       summary->values_hash,
                       summary->dump_key,
                       source->first_sample_ns / 1000,
                       source->trace != NULL,
                       source->is_recorded ? 2 : 0,
                       second};
    candidates->found.count = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        TRY(keys[i] ? meet(candidates, keys[i], id) : STATUS_OK);
    TRY(second ? candidates_gather(candidates, second - 1, id) : STATUS_OK);
    TRY(second ? candidates_gather(candidates, second + 1, id) : STATUS_OK);
    ARRAY_EACH (origin, source->origins)
        TRY(meet(candidates, *origin, id));
    bool is_text = is_format(source, "perf-script");
    for (uint32_t type = 0; type < profile->sample_types.count; type++) {
        TRY(meet_by_kind(resolver, candidates, summary->totals[type], id, is_text));
        TRY(meet_by_kind(resolver, candidates,
                         text_key(profile_text(profile, profile->sample_types.items[type].type)),
                         id, is_text));
    }
    return STATUS_OK;
}

static enum status run_pass(const struct resolver *resolver, enum pass pass)
{
    SCRATCH_ARENA(scratch);
    struct candidates candidates = {&scratch};
    for (uint32_t id = 0; id < resolver->summaries.count; id++) {
        struct summary *later = &resolver->summaries.items[id];
        if (later->counted || (pass == PASS_TRACES && !later->source->trace))
            continue;
        TRY(find_candidates(resolver, &candidates, id));
        for (uint32_t i = 0; i < candidates.found.count && !later->counted; i++) {
            struct summary *earlier = &resolver->summaries.items[candidates.found.items[i]];
            struct relation relation;
            while (earlier->counted)
                earlier = earlier->counted;
            if (earlier == later)
                continue;
            TRY(relate(earlier, later, &relation));
            if (relation.evidence) {
                count_once(resolver, earlier, later, relation.evidence);
            } else if (pass == PASS_DOUBTS && relation.is_doubtful) {
                warn_of_doubt(resolver->neighbours, later->source, earlier->source);
                break;
            }
        }
    }
    return STATUS_OK;
}

static enum status add_summary(struct resolver *resolver, struct source *source)
{
    struct summary summary;
    TRY(summarize(resolver->scratch, source, &summary));
    TRY(ARRAY_PUSH(resolver->scratch, resolver->summaries, summary));
    TRY(map_put(resolver->scratch, &resolver->originals,
                source->origins.count == 1 ? source->origins.items[0] : source->hash, 1));
    ARRAY_EACH (kind, resolver->kinds)
        if (*kind == kind_of(source))
            return STATUS_OK;
    return ARRAY_PUSH(resolver->scratch, resolver->kinds, kind_of(source));
}

enum status resolve_repeated_profiles(const struct neighbours *neighbours)
{
    SCRATCH_ARENA(scratch);
    struct resolver resolver = {neighbours, &scratch};
    struct source **end = neighbours->sources + neighbours->count;
    uint32_t count = 0, original_count = 0;
    for (struct source **source = neighbours->sources; source < end; source++) {
        count += (*source)->profile != NULL;
        original_count += (*source)->profile && !(*source)->is_from_ingest;
    }
    for (struct source **source = neighbours->sources; source < end && count > 1; source++) {
        /* What ingest wrote may be from an earlier run, so it counts only when it is all there is.
         */
        if ((*source)->is_from_ingest && original_count > 0) {
            note(neighbours->diagnostics, "%s: was written by ingest, so it is not counted",
                 (*source)->path);
            (*source)->role = ROLE_OUTDATED;
            (*source)->profile = NULL;
        }
        TRY((*source)->profile ? add_summary(&resolver, *source) : STATUS_OK);
    }
    for (enum pass pass = PASS_TRACES; pass <= PASS_DOUBTS; pass++)
        TRY(run_pass(&resolver, pass));
    return STATUS_OK;
}
