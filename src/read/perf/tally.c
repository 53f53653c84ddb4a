#include "read/perf/tally.h"

static bool is_modifier_list(struct slice text)
{
    for (size_t i = 0; i < text.length; i++)
        if (!strchr("ukhIGHpPSDWebR", text.data[i]))
            return false;
    return true;
}

struct slice event_base_name(struct slice name)
{
    struct slice before, after, terms, rest;
    if (slice_cut(name, '/', &before, &after)) {
        slice_cut(after, '/', &terms, &rest);
        slice_cut(terms, ',', &terms, &rest);
        bool is_unit = slice_is(before, "cpu") || slice_starts_with(before, "cpu_") ||
                       slice_starts_with(before, "arm");
        if (!is_unit)
            return slice_contains(terms, "=") || terms.length == 0 ? before : name;
        if (slice_contains(terms, "="))
            return name;
        name = terms;
    }
    return slice_cut_last(name, ':', &before, &after) && is_modifier_list(after) ? before : name;
}

static bool is_clock(struct slice name)
{
    name = event_base_name(name);
    return slice_is(name, "cpu-clock") || slice_is(name, "task-clock");
}

uint32_t tally_cpu_event(const struct tally *tally)
{
    for (uint32_t i = 0; i < tally->events.count; i++) {
        struct slice name = event_base_name(tally->events.items[i].name);
        if (is_clock(name) || slice_is(name, "cycles") || slice_ends_with(name, "-cycles"))
            return i;
    }
    return UINT32_MAX;
}

static enum status find_untimed_row(struct tally *tally, uint32_t event, uint32_t stack,
                                    uint32_t labels, uint32_t *id)
{
    struct index_probe probe =
        index_probe(hash_integer(((uint64_t)labels << 32 | stack) + ((uint64_t)event << 52)));
    while (index_next(&tally->index, &probe, id)) {
        const struct tally_row *row = &tally->rows.items[*id];
        if (row->sample.stack == stack && row->sample.labels == labels && row->event == event)
            return STATUS_OK;
    }
    *id = tally->rows.count;
    TRY(ARRAY_PUSH(tally->arena, tally->rows,
                   (struct tally_row){{stack, labels, SAMPLE_UNTIMED}, event}));
    return index_add(tally->arena, &tally->index, probe, *id);
}

enum status tally_add(struct tally *tally, uint32_t event, uint32_t stack, uint32_t labels,
                      uint64_t time_ns, uint64_t period)
{
    if (period > INT64_MAX)
        return FAIL(STATUS_INPUT, "a sample's period overflows 64 bits");
    tally->sample_count++;
    tally->events.items[event].sample_count++;
    time_ns = time_ns > INT64_MAX ? 0 : time_ns;
    if (time_ns != 0 && (tally->first_time_ns == 0 || time_ns < tally->first_time_ns))
        tally->first_time_ns = time_ns;
    tally->last_time_ns = MAX(tally->last_time_ns, time_ns);
    uint32_t id = tally->rows.count;
    if ((event < tally->timed_event_count || tally->keeps_time) && time_ns != 0)
        TRY(ARRAY_PUSH(tally->arena, tally->rows,
                       (struct tally_row){{stack, labels, (int64_t)time_ns}, event}));
    else
        TRY(find_untimed_row(tally, event, stack, labels, &id));
    tally->rows.items[id].count++;
    return add_exactly(&tally->rows.items[id].weight, (int64_t)period);
}

static bool is_shown(const struct tally_event *event)
{
    return !event->is_hidden || event->sample_count > 0;
}

static bool are_alike(const struct tally_event *a, const struct tally_event *b)
{
    return slice_equal(event_base_name(a->name), event_base_name(b->name));
}

static const struct tally_event *main_event(const struct tally *tally)
{
    uint32_t cpu = tally_cpu_event(tally);
    const struct tally_event *chosen = cpu == UINT32_MAX ? NULL : &tally->events.items[cpu];
    ARRAY_EACH (event, tally->events)
        if (is_shown(event) && (!chosen || (chosen->sample_count == 0 && event->sample_count > 0)))
            chosen = event;
    return chosen;
}

/* Adds a type called `name`, or `name#N` when that is taken. */
static enum status add_type(struct tally *tally, struct slice name, bool is_time, uint32_t *column)
{
    struct profile *profile = tally->profile;
    for (uint32_t position; profile_find_sample_type(profile, name, &position);) {
        const char *numbered;
        TRY(arena_format(tally->arena, &numbered, "%.*s#%u", SLICE_FORMAT(name),
                         profile->sample_types.count));
        name = slice_of(numbered);
    }
    *column = profile->sample_types.count;
    return profile_add_sample_type(profile, name, is_time ? SLICE("nanoseconds") : SLICE("count"));
}

/* Modifiers stay in a type's name only where they tell two events apart. */
static enum status add_column(struct tally *tally, struct tally_event *event)
{
    uint32_t shown_count = 0, alike_count = 0;
    ARRAY_EACH (other, tally->events) {
        shown_count += is_shown(other);
        alike_count += is_shown(other) && are_alike(event, other);
    }
    bool is_time = is_clock(event->name) && !event->lacks_period;
    struct slice name = alike_count > 1 ? event->name : event_base_name(event->name);
    if (shown_count == 1 && event->lacks_period)
        return STATUS_OK;
    if (name.length == 0)
        name = SLICE("events");
    if (shown_count == 1 && is_time)
        name = SLICE("cpu");
    return add_type(tally, name, is_time, &event->column);
}

/* As cpu_core/cycles/u and cpu_atom/cycles/u are. */
static bool differ_in_core_kind(const struct tally_event *a, const struct tally_event *b)
{
    struct slice a_unit, a_rest, b_unit, b_rest;
    return slice_cut(a->name, '/', &a_unit, &a_rest) && slice_cut(b->name, '/', &b_unit, &b_rest) &&
           !slice_equal(a_unit, b_unit) && slice_equal(a_rest, b_rest) && are_alike(a, b);
}

/* A processor with two kinds of core counts an event once for each, and users mean their sum. */
static enum status add_sum_column(struct tally *tally, struct tally_event *event)
{
    ARRAY_EACH (other, tally->events) {
        if (other->column == 0 || !differ_in_core_kind(event, other))
            continue;
        if (event->sum_column == 0)
            TRY(add_type(tally, event_base_name(event->name), false, &event->sum_column));
        other->sum_column = event->sum_column;
    }
    return STATUS_OK;
}

static uint32_t shown_column(const struct tally_event *event)
{
    return event->sum_column ? event->sum_column : event->column;
}

static enum status add_samples(struct tally *tally, const struct tally_event *chosen)
{
    struct profile *profile = tally->profile;
    int64_t *values;
    bool *is_counted;
    TRY(ARENA_NEW(tally->arena, values, profile->sample_types.count));
    TRY(ARENA_NEW(tally->arena, is_counted, tally->events.count));
    for (uint32_t i = 0; i < tally->events.count; i++)
        is_counted[i] = are_alike(&tally->events.items[i], chosen);
    TRY(ARRAY_RESERVE(&profile->arena, profile->samples, tally->rows.count));
    TRY(ARRAY_RESERVE(&profile->arena, profile->values,
                      (uint64_t)tally->rows.count * profile->sample_types.count));
    int64_t count = 0, weight = 0;
    ARRAY_EACH (row, tally->rows) {
        const struct tally_event *event = &tally->events.items[row->event];
        uint32_t column = shown_column(event);
        if (row->sample.time_ns != SAMPLE_UNTIMED)
            row->sample.time_ns -= (int64_t)tally->first_time_ns;
        values[column] = values[event->column] = row->weight;
        values[0] = is_counted[row->event] ? row->count : 0;
        TRY(profile_append_sample(profile, row->sample, values));
        count += column == shown_column(chosen) ? row->count : 0;
        TRY(add_exactly(&weight, column == shown_column(chosen) ? row->weight : 0));
        values[column] = values[event->column] = 0;
    }
    profile->period = count > 0 ? weight / count : 0;
    return STATUS_OK;
}

enum status tally_finish(struct tally *tally)
{
    struct profile *profile = tally->profile;
    TRY(profile_add_sample_type(profile, SLICE("samples"), SLICE("count")));
    ARRAY_EACH (event, tally->events)
        if (is_shown(event))
            TRY(add_column(tally, event));
    ARRAY_EACH (event, tally->events)
        if (event->column != 0)
            TRY(add_sum_column(tally, event));
    const struct tally_event *chosen = main_event(tally);
    if (!chosen)
        return STATUS_OK;
    profile->period_type = profile->sample_types.items[shown_column(chosen)];
    if (shown_column(chosen) != profile->sample_types.count - 1)
        profile->default_sample_type = profile->period_type.type;
    profile->duration_ns = (int64_t)(tally->last_time_ns - tally->first_time_ns);
    return add_samples(tally, chosen);
}
