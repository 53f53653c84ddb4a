#include "read/viewer/durations.h"

#include "base/sort.h"

enum {
    SEARCHED_SPANS_MAX = 64, /* for the begin of an end, so that no file takes quadratic time */
    ROUNDING_NS = 1000,      /* writers round starts and durations to microseconds, apart */
};

struct open_span {
    int64_t end_ns;
    uint32_t stack, labels;
    bool is_counted;
};

struct sweep {
    struct span_target *target;
    ARRAY(struct open_span) open;
    int64_t now_ns;
};

static int64_t start_of(const struct duration *span)
{
    return (int64_t)(span->start_key ^ UINT64_C(1) << 63);
}

static bool holds(const struct duration *outer, const struct duration *inner)
{
    return inner->duration_ns >= 0 && outer->duration_ns > inner->duration_ns &&
           start_of(outer) <= start_of(inner) &&
           start_of(outer) + outer->duration_ns >= start_of(inner) + inner->duration_ns;
}

/* Chrome writes a span when it starts and clang when it ends, which decides between two spans with
 * equal times. The spans whose times differ show which it is. */
static bool is_written_at_ends(const duration_array *spans)
{
    int64_t balance = 0;
    for (uint32_t i = 1; i < spans->count; i++)
        balance += holds(&spans->items[i], &spans->items[i - 1]) -
                   holds(&spans->items[i - 1], &spans->items[i]);
    return balance > 0;
}

/* An end may come just before its own begin, when the two have one time. */
static bool end_early(duration_array *spans, uint32_t end)
{
    const struct duration *ending = &spans->items[end];
    for (uint32_t i = end + 1; i < MIN(spans->count, (uint64_t)end + SEARCHED_SPANS_MAX); i++) {
        struct duration *span = &spans->items[i];
        if (span->start_key == ending->start_key && span->duration_ns == SPAN_BEGIN &&
            span->location == ending->location) {
            span->duration_ns = 0;
            return true;
        }
    }
    return false;
}

/* An end closes the innermost begin of its name, or without a name the innermost of all. */
static bool end_open(duration_array *spans, index_array *open, const struct duration *ending)
{
    for (uint32_t up = 1; up <= MIN(open->count, SEARCHED_SPANS_MAX); up++) {
        uint32_t *place = &open->items[open->count - up];
        struct duration *begun = &spans->items[*place];
        if (ending->location != 0 && ending->location != begun->location)
            continue;
        begun->duration_ns = start_of(ending) - start_of(begun);
        memmove(place, place + 1, (up - 1) * sizeof *place);
        open->count--;
        return true;
    }
    return false;
}

/* Leaves only whole spans. */
static enum status pair_marks(struct arena *arena, struct span_target *target,
                              duration_array *spans)
{
    index_array open = {0};
    for (uint32_t i = 0; i < spans->count; i++) {
        struct duration *span = &spans->items[i];
        if (span->duration_ns == SPAN_BEGIN)
            TRY(ARRAY_PUSH(arena, open, i));
        else if (span->duration_ns == SPAN_END)
            target->stray_end_count += !end_open(spans, &open, span) && !end_early(spans, i);
    }
    uint32_t count = 0;
    ARRAY_EACH (span, *spans) {
        if (span->duration_ns == SPAN_END)
            continue;
        target->endless_count += span->duration_ns < 0;
        if (span->duration_ns < 0)
            span->duration_ns = target->end_ns - start_of(span);
        spans->items[count++] = *span;
    }
    spans->count = count;
    return STATUS_OK;
}

/* Of spans that start together, the longest goes first. */
static enum status order_ties(struct arena *arena, duration_array *spans, bool is_last_outermost)
{
    struct tie {
        uint64_t shortness;
        struct duration span;
    };
    ARRAY(struct tie) ties = {0};
    for (uint32_t first = 0, end; first < spans->count; first = end) {
        struct duration *items = spans->items;
        for (end = first + 1; end < spans->count && items[end].start_key == items[first].start_key;)
            end++;
        ties.count = 0;
        for (uint32_t i = first; end - first > 1 && i < end; i++) {
            struct duration span = items[is_last_outermost ? end - 1 - (i - first) : i];
            TRY(ARRAY_PUSH(arena, ties, (struct tie){~(uint64_t)span.duration_ns, span}));
            for (struct tie *tie = &ties.items[ties.count - 1];
                 ties.count <= SEARCHED_SPANS_MAX && tie > ties.items &&
                 tie[-1].shortness > tie->shortness;
                 tie--) {
                struct tie moved = tie[-1];
                tie[-1] = *tie;
                *tie = moved;
            }
        }
        if (ties.count > SEARCHED_SPANS_MAX)
            TRY(ARRAY_SORT_BY_KEY(arena, ties));
        for (uint32_t i = 0; i < ties.count; i++)
            items[first + i] = ties.items[i].span;
    }
    return STATUS_OK;
}

/* Gives the time up to `until_ns` to the innermost span. Its first stretch also counts the span. */
static enum status spend(struct sweep *sweep, int64_t until_ns)
{
    struct span_target *target = sweep->target;
    struct open_span *open = &sweep->open.items[sweep->open.count - 1];
    if (until_ns == sweep->now_ns && open->is_counted)
        return STATUS_OK;
    TRY(columns_add(target->columns, (struct sample){open->stack, open->labels, sweep->now_ns},
                    target->time_column, until_ns - sweep->now_ns));
    columns_extend(target->columns, target->count_column, !open->is_counted);
    open->is_counted = true;
    sweep->now_ns = until_ns;
    return STATUS_OK;
}

static enum status close_until(struct sweep *sweep, int64_t time_ns)
{
    for (; sweep->open.count > 0; sweep->open.count--) {
        int64_t end_ns = sweep->open.items[sweep->open.count - 1].end_ns;
        TRY(spend(sweep, MIN(end_ns, time_ns)));
        if (end_ns > time_ns)
            break;
    }
    sweep->now_ns = time_ns;
    return STATUS_OK;
}

static enum status open_span(struct arena *arena, struct sweep *sweep, const struct duration *span,
                             uint32_t labels)
{
    struct profile *profile = sweep->target->columns->profile;
    struct open_span outer = {INT64_MAX}, opened = {start_of(span) + span->duration_ns, 0, labels};
    if (sweep->open.count > 0)
        outer = sweep->open.items[sweep->open.count - 1];
    sweep->target->clipped_count += opened.end_ns - ROUNDING_NS > outer.end_ns;
    opened.end_ns = MIN(opened.end_ns, outer.end_ns);
    TRY(profile_add_stack(profile, outer.stack, span->location, &opened.stack));
    if (span->detail != 0)
        TRY(profile_push_label(profile, "detail", (struct label){.text = span->detail},
                               &opened.labels));
    return ARRAY_PUSH(arena, sweep->open, opened);
}

static bool is_sorted(const duration_array *spans)
{
    for (uint32_t i = 1; i < spans->count; i++)
        if (spans->items[i].start_key < spans->items[i - 1].start_key)
            return false;
    return true;
}

enum status durations_add(struct span_target *target, duration_array *spans, uint32_t labels)
{
    SCRATCH_ARENA(arena);
    bool is_last_outermost = is_written_at_ends(spans);
    if (!is_sorted(spans))
        TRY(ARRAY_SORT_BY_KEY(&arena, *spans));
    TRY(pair_marks(&arena, target, spans));
    TRY(order_ties(&arena, spans, is_last_outermost));
    struct sweep sweep = {target};
    ARRAY_EACH (span, *spans) {
        TRY(close_until(&sweep, start_of(span)));
        TRY(open_span(&arena, &sweep, span, labels));
    }
    return close_until(&sweep, INT64_MAX);
}
