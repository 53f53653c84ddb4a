#include "analyze/causal.h"

#include "base/sort.h"
#include "codec/json.h"

struct experiment {
    struct slice location; /* empty before the first */
    double speedup, duration_ns;
};

struct builder {
    struct arena *arena;
    struct strings keys;
    /* By id in `keys`, less 1. A line without a location sums a point's experiments at 0%. */
    ARRAY(struct causal_line) lines;
};

bool run_has_coz(const struct run *run)
{
    ARRAY_EACH (source, run->sources)
        ARRAY_EACH (row, (*source)->rows)
            if (strcmp(row->kind, "coz") == 0)
                return true;
    return false;
}

static enum status find_line(struct builder *builder, struct slice point, struct slice location,
                             struct causal_line **line)
{
    const char *key;
    uint32_t id;
    TRY(arena_format(builder->arena, &key, "%zu %.*s%.*s", point.length, SLICE_FORMAT(point),
                     SLICE_FORMAT(location)));
    TRY(strings_intern(builder->arena, &builder->keys, slice_of(key), &id));
    if (id > builder->lines.count)
        TRY(ARRAY_PUSH(builder->arena, builder->lines,
                       (struct causal_line){.location = location, .point = point}));
    *line = &builder->lines.items[id - 1];
    return STATUS_OK;
}

static enum status add_visits(struct builder *builder, struct slice point, struct slice location,
                              const struct experiment *experiment, double visits)
{
    struct causal_line *line;
    TRY(find_line(builder, point, location, &line));
    line->experiment_count++;
    uint32_t at = 0;
    while (at < line->steps.count && line->steps.items[at].line_speedup != experiment->speedup)
        at++;
    if (at == line->steps.count)
        TRY(ARRAY_PUSH(builder->arena, line->steps,
                       (struct causal_step){.line_speedup = experiment->speedup}));
    line->steps.items[at].duration_ns += experiment->duration_ns;
    line->steps.items[at].visits += visits;
    return STATUS_OK;
}

static enum status read_row(struct builder *builder, struct json row, struct experiment *experiment,
                            struct causal_profile *profile)
{
    struct json type = json_member(row, "type");
    if (json_equals(type, "experiment")) {
        *experiment = (struct experiment){0};
        if (!json_double(json_member(row, "speedup"), &experiment->speedup) ||
            !json_double(json_member(row, "duration"), &experiment->duration_ns))
            return STATUS_OK;
        /* Coz takes its delays from the elapsed time, unsigned, so the rest may wrap around. */
        if (experiment->duration_ns <= 0 || experiment->duration_ns >= 0x1p63) {
            profile->timeless_count++;
            return STATUS_OK;
        }
        profile->experiment_count++;
        return json_text(builder->arena, json_member(row, "selected"), &experiment->location);
    }
    struct slice point;
    double visits;
    if (experiment->location.length == 0 || !json_double(json_member(row, "delta"), &visits) ||
        visits <= 0)
        return STATUS_OK;
    TRY(json_text(builder->arena, json_member(row, "name"), &point));
    TRY(add_visits(builder, point, experiment->location, experiment, visits));
    struct causal_line *baseline;
    TRY(find_line(builder, point, SLICE(""), &baseline));
    return experiment->speedup == 0 ? add_visits(builder, point, SLICE(""), experiment, visits)
                                    : STATUS_OK;
}

static int compare_steps(const void *a, const void *b)
{
    return ORDER(((const struct causal_step *)a)->line_speedup,
                 ((const struct causal_step *)b)->line_speedup);
}

/* The time between visits, against that at 0%; and the least-squares line through the steps. */
static void fit(struct causal_line *line, const struct causal_step *baseline)
{
    double period_ns = baseline->duration_ns / baseline->visits;
    /* A borrowed baseline is one more point, at the origin. */
    double count = line->steps.items[0].line_speedup != 0, x = 0, y = 0, xx = 0, xy = 0;
    ARRAY_EACH (step, line->steps) {
        step->program_speedup = 1 - step->duration_ns / step->visits / period_ns;
        if (step == line->steps.items || step->program_speedup > line->best.program_speedup)
            line->best = *step;
        count++;
        x += step->line_speedup;
        y += step->program_speedup;
        xx += step->line_speedup * step->line_speedup;
        xy += step->line_speedup * step->program_speedup;
    }
    line->slope = (count * xy - x * y) / (count * xx - x * x);
}

static int compare_lines(const void *a_line, const void *b_line)
{
    const struct causal_line *a = a_line, *b = b_line;
    int order = ORDER(b->slope, a->slope);
    order = order ? order : slice_compare(a->location, b->location);
    return order ? order : slice_compare(a->point, b->point);
}

enum status causal_build(struct causal_profile *profile, struct arena *arena, const struct run *run)
{
    *profile = (struct causal_profile){0};
    struct builder builder = {.arena = arena};
    ARRAY_EACH (source, run->sources) {
        struct experiment experiment = {0};
        ARRAY_EACH (row, (*source)->rows)
            if (strcmp(row->kind, "coz") == 0)
                TRY(read_row(&builder, (struct json){row->json, JSON_OBJECT}, &experiment,
                             profile));
    }
    for (uint32_t i = 0; i < builder.lines.count; i++) {
        struct causal_line line = builder.lines.items[i], *shared;
        if (line.location.length == 0)
            continue;
        ARRAY_SORT(line.steps, compare_steps);
        TRY(find_line(&builder, line.point, SLICE(""), &shared));
        bool has_own_baseline = line.steps.items[0].line_speedup == 0;
        if (has_own_baseline ? line.steps.count == 1 : shared->steps.count == 0) {
            profile->unjudged_count++;
            continue;
        }
        fit(&line, has_own_baseline ? line.steps.items : shared->steps.items);
        TRY(ARRAY_PUSH(arena, profile->lines, line));
    }
    ARRAY_SORT(profile->lines, compare_lines);
    return STATUS_OK;
}
