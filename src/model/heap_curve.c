#include "model/heap_curve.h"

typedef ARRAY(struct heap_point) point_array;

enum status heap_curve_append(struct profile *profile, struct heap_point point)
{
    uint32_t count = profile->heap_curve.count;
    if (point.live_bytes < 0 ||
        point.time_ns < (count ? profile->heap_curve.items[count - 1].time_ns : 0))
        return FAIL(STATUS_INPUT, "has a heap curve that goes back in time or below zero");
    return ARRAY_PUSH(&profile->arena, profile->heap_curve, point);
}

/* A walk along one curve. */
struct walk {
    const struct heap_point *next, *end;
    int64_t shift_ns;
    int64_t live_bytes; /* 0 outside the curve */
};

static int64_t next_time_ns(const struct walk *walk)
{
    int64_t time_ns;
    bool is_over = walk->next == walk->end ||
                   __builtin_add_overflow(walk->next->time_ns, walk->shift_ns, &time_ns);
    return is_over ? INT64_MAX : time_ns;
}

static enum status take_larger(struct arena *arena, struct walk a, struct walk b, point_array *both)
{
    while (a.next != a.end || b.next != b.end) {
        bool is_a = b.next == b.end || (a.next != a.end && next_time_ns(&a) <= next_time_ns(&b));
        struct walk *walk = is_a ? &a : &b, *other = is_a ? &b : &a;
        int64_t time_ns = next_time_ns(walk);
        walk->live_bytes = walk->next++->live_bytes;
        TRY(ARRAY_PUSH(arena, *both,
                       (struct heap_point){time_ns, MAX(a.live_bytes, b.live_bytes)}));
        if (walk->next == walk->end && other->next != other->end) {
            walk->live_bytes = 0;
            TRY(ARRAY_PUSH(arena, *both, (struct heap_point){time_ns, other->live_bytes}));
        }
    }
    return STATUS_OK;
}

/* Of each four points, keeps the lowest and the highest. The first and the last always stay. */
static void thin(point_array *curve)
{
    struct heap_point *points = curve->items;
    uint32_t kept = 1, at = 1;
    for (; at + 4 < curve->count; at += 4) {
        uint32_t low = at, high = at + 3;
        for (uint32_t i = at; i < at + 4; i++) {
            low = points[i].live_bytes < points[low].live_bytes ? i : low;
            high = points[i].live_bytes > points[high].live_bytes ? i : high;
        }
        struct heap_point earlier = points[MIN(low, high)], later = points[MAX(low, high)];
        points[kept++] = earlier;
        points[kept++] = later;
    }
    while (at < curve->count)
        points[kept++] = points[at++];
    curve->count = kept;
}

enum status heap_curve_overlay(struct profile *profile, const struct heap_point *points,
                               size_t count, int64_t shift_ns)
{
    if (count == 0)
        return STATUS_OK;
    SCRATCH_ARENA(scratch);
    struct walk own = {0}, other = {points, points + count, shift_ns};
    if (profile->heap_curve.count > 0)
        own = (struct walk){profile->heap_curve.items,
                            profile->heap_curve.items + profile->heap_curve.count};
    point_array both = {0};
    TRY(take_larger(&scratch, own, other, &both));
    while (both.count > HEAP_CURVE_POINTS_MAX)
        thin(&both);
    profile->heap_curve.count = 0;
    ARRAY_EACH (point, both)
        TRY(ARRAY_PUSH(&profile->arena, profile->heap_curve, *point));
    return STATUS_OK;
}
