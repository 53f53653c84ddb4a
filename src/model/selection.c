#include "model/selection.h"

#include <inttypes.h>

#include "base/time.h"
#include "model/samples.h"

enum {
    SHORT_COMMIT_DIGITS = 7
};

enum status selection_add_condition(struct selection *selection, struct arena *arena,
                                    struct slice text, const char *origin)
{
    size_t length = 0;
    while (length < text.length && text.data[length] != '=' && text.data[length] != '!')
        length++;
    struct condition condition = {.key = slice_trim(slice_head(text, length))};
    struct slice rest = slice_skip(text, length);
    condition.is_negated = slice_starts_with(rest, "!");
    bool is_regex = slice_take(&rest, "=~") || slice_take(&rest, "!~");
    if (condition.key.length == 0 ||
        !(is_regex || slice_take(&rest, "!=") || slice_take(&rest, "=")))
        return FAIL(STATUS_USAGE,
                    "%s: '%.*s' is not a condition; write KEY=VALUE, KEY!=VALUE or KEY=~REGEX",
                    origin, SLICE_FORMAT(text));
    condition.values = rest;
    if (is_regex)
        TRY(regex_compile(arena, rest, origin, &condition.regex));
    return ARRAY_PUSH(arena, selection->conditions, condition);
}

enum status moment_parse(struct slice text, int64_t now_ns, const char *origin,
                         struct moment *moment)
{
    struct slice rest = text;
    moment->kind = slice_take(&rest, "+") ? MOMENT_OFFSET : MOMENT_ABSOLUTE;
    if (moment->kind == MOMENT_OFFSET ? time_parse_duration(rest, &moment->ns)
                                      : time_parse(rest, now_ns, &moment->ns))
        return STATUS_OK;
    return FAIL(STATUS_USAGE,
                "%s: '%.*s' is not a time; write 2026-01-05T10:00:00Z, 2026-01-05, an age such as "
                "7d, or an offset such as +1.5s",
                origin, SLICE_FORMAT(text));
}

static bool has_bound(const struct selection *selection, enum moment_kind kind)
{
    return selection->since.kind == kind || selection->until.kind == kind;
}

bool selection_has_times(const struct selection *selection)
{
    return has_bound(selection, MOMENT_ABSOLUTE) || has_bound(selection, MOMENT_OFFSET);
}

bool selection_is_empty(const struct selection *selection)
{
    return !selection || (selection->conditions.count == 0 && !selection_has_times(selection));
}

/* As in git, the start of a full id, of SHA-1 or SHA-256, stands for it. */
static bool abbreviates_commit(struct slice key, struct slice start, struct slice id)
{
    return slice_is(key, "commit") && (id.length == 40 || id.length == 64) &&
           start.length >= SHORT_COMMIT_DIGITS && start.length < id.length &&
           slice_equal(slice_head(id, start.length), start);
}

/* Leaves negation to the caller. */
static enum status condition_names(const struct condition *condition, struct slice value,
                                   bool *is_named)
{
    if (condition->regex)
        return regex_search(condition->regex, value, is_named);
    /* A value may hold commas itself. */
    *is_named = slice_equal(condition->values, value);
    struct slice rest = condition->values, candidate;
    for (bool has_more = true; has_more && !*is_named;) {
        has_more = slice_cut(rest, ',', &candidate, &rest);
        *is_named =
            slice_equal(candidate, value) || abbreviates_commit(condition->key, candidate, value);
    }
    return STATUS_OK;
}

enum status condition_holds(const struct condition *condition, struct slice value, bool *holds)
{
    TRY(condition_names(condition, value, holds));
    *holds ^= condition->is_negated;
    return STATUS_OK;
}

/* How the time compares with `bound`; `otherwise` when the bound does not apply. */
static int compare_time(struct moment bound, int64_t start_ns, int64_t offset_ns, int otherwise)
{
    if (bound.kind == MOMENT_NONE || (bound.kind == MOMENT_OFFSET && offset_ns == SAMPLE_UNTIMED))
        return otherwise;
    if (bound.kind == MOMENT_OFFSET)
        return ORDER(offset_ns, bound.ns);
    int64_t time_ns;
    if (__builtin_add_overflow(start_ns, offset_ns == SAMPLE_UNTIMED ? 0 : offset_ns, &time_ns))
        return ORDER(start_ns, 0);
    return ORDER(time_ns, bound.ns);
}

bool selection_admits_time(const struct selection *selection, int64_t start_ns, int64_t offset_ns)
{
    return !selection || (compare_time(selection->since, start_ns, offset_ns, 0) >= 0 &&
                          compare_time(selection->until, start_ns, offset_ns, -1) < 0);
}

enum status selection_admits_labels(const struct selection *selection,
                                    const struct profile *profile, uint32_t labels, bool *admits)
{
    *admits = true;
    for (uint32_t i = 0; i < selection->conditions.count && *admits; i++) {
        const struct condition *condition = &selection->conditions.items[i];
        const struct label *label = label_find(profile, labels, condition->key);
        struct label_digits digits;
        TRY(condition_holds(condition, label ? label_value(profile, label, &digits) : SLICE(""),
                            admits));
    }
    return STATUS_OK;
}

bool selection_lacks_start(const struct selection *selection, int64_t start_ns)
{
    return start_ns == 0 && has_bound(selection, MOMENT_ABSOLUTE);
}

void selection_warn_of_untimed(const struct selection *selection, uint64_t count, const char *path,
                               struct diagnostics *diagnostics)
{
    if (count > 0)
        warning(diagnostics,
                "%s: %" PRIu64 " samples have no %s, so --since and --until leave them out", path,
                count, has_bound(selection, MOMENT_OFFSET) ? "time of their own" : "date");
}

/* Of several values under one key, any may match. */
static enum status reject_label_sets(const struct condition *condition,
                                     const struct profile *profile, struct arena *scratch,
                                     bool *is_rejected)
{
    struct {
        bool has_key, is_named;
    } * sets;
    TRY(ARENA_NEW(scratch, sets, profile->labels.count));
    TRY(condition_names(condition, SLICE(""), &sets[0].is_named));
    for (uint32_t id = 0; id < profile->labels.count; id++) {
        const struct label *label = &profile->labels.items[id];
        sets[id] = sets[label->next];
        if (id != 0 && slice_equal(profile_text(profile, label->key), condition->key)) {
            struct label_digits digits;
            bool is_named;
            TRY(condition_names(condition, label_value(profile, label, &digits), &is_named));
            sets[id].is_named = is_named || (sets[id].has_key && sets[id].is_named);
            sets[id].has_key = true;
        }
        is_rejected[id] |= sets[id].is_named == condition->is_negated;
    }
    return STATUS_OK;
}

enum status selection_apply(const struct selection *selection, struct profile *profile,
                            const char *path, struct diagnostics *diagnostics)
{
    if (selection_is_empty(selection))
        return STATUS_OK;
    SCRATCH_ARENA(scratch);
    bool *is_rejected;
    TRY(ARENA_NEW(&scratch, is_rejected, profile->labels.count));
    ARRAY_EACH (condition, selection->conditions)
        TRY(reject_label_sets(condition, profile, &scratch, is_rejected));
    bool needs_offset = has_bound(selection, MOMENT_OFFSET);
    bool lacks_start = selection_lacks_start(selection, profile->time_ns);
    uint32_t untimed_count = 0;
    ARRAY_EACH (sample, profile->samples) {
        bool is_untimed = lacks_start || (sample->time_ns == SAMPLE_UNTIMED && needs_offset);
        untimed_count += is_untimed;
        if (is_untimed || is_rejected[sample->labels] ||
            !selection_admits_time(selection, profile->time_ns, sample->time_ns))
            sample->stack = STACK_DROPPED;
    }
    selection_warn_of_untimed(selection, untimed_count, path, diagnostics);
    return profile_sweep_samples(profile);
}
