/* The size of the heap over time, as a profile keeps it in `heap_curve`.
 *
 * A curve is a line of steps: each point's size holds until the next point, and the last point ends
 * the curve. Where several heaps exist at once, such as those of two processes, the curve follows
 * the largest, so that its highest point is always peak_live_bytes. */
#pragma once

#include "model/profile.h"

enum {
    HEAP_CURVE_POINTS_MAX = 4096
};

/* Appends a point that was read from a file. One that goes back in time, or is below zero, is
 * STATUS_INPUT. */
enum status heap_curve_append(struct profile *profile, struct heap_point point);
/* Lays another heap's curve over the profile's. Its times are in order, and count from `shift_ns`
 * after the profile's start. A result that is too long is thinned, and keeps its highest points. */
enum status heap_curve_overlay(struct profile *profile, const struct heap_point *points,
                               size_t count, int64_t shift_ns);
