#include "analyze/growth.h"

#include <math.h>

#include "base/path.h"
#include "base/sort.h"
#include "read/record.h"

/* Standard deviations. Of a hundred functions that did not grow, one gets this far in 1 of 40. */
#define NOISE_DEVIATIONS 3.5
/* Of the largest growth: less is not worth a row. */
#define SHARE_MIN 0.01

enum {
    GROWTH_ROWS = 5
};

struct side {
    const struct profile *profile;
    uint32_t type;
    double scale;  /* from the profile's values to one run's */
    double weight; /* the value that one sample stands for; 0 where all was counted */
};

/* `record --runs` sums all its runs in these files, and keeps the heap of the last. */
static bool is_summed_by_record(const char *name)
{
    return strcmp(name, CPU_FILE_NAME) == 0 || strcmp(name, WALL_FILE_NAME) == 0 ||
           strcmp(name, EVENTS_FILE_NAME) == 0;
}

uint64_t comment_run_count(struct slice comment)
{
    uint64_t count;
    return slice_take(&comment, RUN_COUNT_COMMENT) && slice_to_decimal(comment, &count) ? count : 0;
}

double runs_in_source(const struct run *whole, const struct source *source, bool is_heap)
{
    if (source->summed_count > 0)
        return source->summed_count;
    ARRAY_EACH (comment, source->profile->comments) {
        uint64_t count = comment_run_count(profile_text(source->profile, *comment));
        if (count > 0)
            return (double)count;
    }
    if (is_heap || !is_summed_by_record(source->name))
        return 1;
    ARRAY_EACH (other, whole->sources) {
        struct benchmark key = {.name = SLICE(PROCESS_BENCHMARK), .metric = SLICE("time")};
        const struct benchmark *runs = benchmarks_find(&(*other)->benchmarks, &key);
        if (runs && slice_equal(path_directory(slice_of((*other)->path)),
                                path_directory(slice_of(source->path))))
            return runs->samples.count;
    }
    return 1;
}

static double total_of(const struct profile *profile, uint32_t type)
{
    double total = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        total += (double)profile_values(profile, i)[type];
    return total;
}

/* As a share of the profile's total. */
static double sample_share(const struct profile *profile, struct slice sample_type)
{
    uint32_t type;
    bool is_heap = is_heap_type(sample_type);
    if (!is_heap && profile_find_sample_type(profile, SLICE("samples"), &type))
        return 1 / fmax(total_of(profile, type), 1);
    if (profile->period <= 1)
        return 0;
    profile_find_sample_type(profile, is_heap ? SLICE("alloc_space") : sample_type, &type);
    return (double)profile->period / fmax(total_of(profile, type), 1);
}

/* A trace beside a CPU profile has given up its values of the types that they share, and is no
 * further run. */
static bool measure_side(const struct profiled *profiled, struct slice sample_type,
                         struct side *side)
{
    double runs = 0;
    uint32_t position;
    ARRAY_EACH (source, profiled->whole->sources)
        if ((*source)->profile &&
            profile_find_sample_type((*source)->profile, sample_type, &position) &&
            (!(*source)->trace || total_of((*source)->profile, position) != 0))
            runs += runs_in_source(profiled->whole, *source, is_heap_type(sample_type));
    *side = (struct side){.profile = profiled->profile, .scale = 1 / fmax(runs, 1)};
    return profile_find_sample_type(side->profile, sample_type, &side->type);
}

struct line_change {
    struct slice file;
    int32_t line;
    double delta;
};

typedef ARRAY(struct line_change) line_array;

/* Adds the lines on which `name` is the leaf, each with its value times `sign`. */
static enum status add_lines(struct arena *arena, const struct side *side,
                             const struct naming *naming, struct slice name, double sign,
                             line_array *lines)
{
    const struct profile *profile = side->profile;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        uint32_t leaf = profile->stacks.items[profile->samples.items[i].stack].location;
        if (!slice_equal(naming->entities.items[naming->ids.items[naming->first[leaf]]].name, name))
            continue;
        /* The function's own frame, where the address counts as its symbol and code was inlined. */
        const struct frame *frame = &profile->frames.items[profile->locations.items[leaf].frame];
        while (frame->caller != 0 &&
               !slice_equal(profile_text(profile, profile->functions.items[frame->function].name),
                            name))
            frame = &profile->frames.items[frame->caller];
        struct slice file = profile_text(profile, profile->functions.items[frame->function].file);
        uint32_t at = 0;
        while (at < lines->count && lines->items[at].line != frame->line)
            at++;
        if (at == lines->count && (sign < 0 || file.length == 0))
            continue;
        if (at == lines->count)
            TRY(ARRAY_PUSH(arena, *lines, (struct line_change){file, frame->line, 0}));
        lines->items[at].delta +=
            sign * side->scale * (double)profile_values(profile, i)[side->type];
    }
    return STATUS_OK;
}

/* Gives each function the line of the new side that grew most. */
static enum status locate(struct arena *arena, const struct side sides[2],
                          const struct naming_options *options, struct profile_diff *diff)
{
    SCRATCH_ARENA(scratch);
    struct naming namings[2];
    bool has_files = false;
    ARRAY_EACH (function, sides[1].profile->functions)
        has_files |= function->file != 0;
    if (!has_files)
        return STATUS_OK;
    for (size_t i = 0; i < 2; i++)
        TRY(naming_init(&namings[i], &scratch, sides[i].profile, options));
    ARRAY_EACH (function, diff->functions) {
        line_array lines = {0};
        TRY(add_lines(&scratch, &sides[1], &namings[1], function->name, 1, &lines));
        TRY(add_lines(&scratch, &sides[0], &namings[0], function->name, -1, &lines));
        const struct line_change *most = lines.items;
        ARRAY_EACH (line, lines)
            most = line->delta > most->delta ? line : most;
        if (!most)
            continue;
        function->line = most->line;
        TRY(arena_copy(arena, most->file, &function->file));
    }
    return STATUS_OK;
}

static int compare_growth(const void *a_change, const void *b_change)
{
    const struct function_change *a = a_change, *b = b_change;
    return a->delta != b->delta ? ORDER(b->delta, a->delta) : slice_compare(a->name, b->name);
}

static int64_t scaled(int64_t value, double scale)
{
    return scale == 1 ? value : (int64_t)fmax(fmin(round((double)value * scale), 0x1p62), -0x1p62);
}

/* How many samples fall in a function is a Poisson count, whose variance is the count itself. Where
 * the totals are known, only its share is left to chance, and the count is binomial. */
static void keep_what_grew(const struct side sides[2], bool are_totals_known,
                           struct profile_diff *diff)
{
    uint32_t kept = 0;
    ARRAY_EACH (function, diff->functions) {
        double variance = fabs((double)function->base) * sides[0].weight * pow(sides[0].scale, 2) +
                          fabs((double)function->run) * sides[1].weight * pow(sides[1].scale, 2);
        double share = ((double)function->base + (double)function->run) /
                       ((double)diff->base_total + (double)diff->run_total);
        variance *= are_totals_known ? fmax(1 - share, 0) : 1;
        function->base = scaled(function->base, sides[0].scale);
        function->run = scaled(function->run, sides[1].scale);
        if (!__builtin_sub_overflow(function->run, function->base, &function->delta) &&
            (double)function->delta > NOISE_DEVIATIONS * sqrt(variance))
            diff->functions.items[kept++] = *function;
    }
    diff->functions.count = kept;
    ARRAY_SORT(diff->functions, compare_growth);
    kept = MIN(kept, GROWTH_ROWS);
    while (kept > 1 && (double)diff->functions.items[kept - 1].delta <
                           SHARE_MIN * (double)diff->functions.items[0].delta)
        kept--;
    diff->functions.count = kept;
    diff->base_total = scaled(diff->base_total, sides[0].scale);
    diff->run_total = scaled(diff->run_total, sides[1].scale);
}

static enum status keep_table(struct arena *arena, const struct profile_diff *diff,
                              growth_array *growth)
{
    struct profile_diff kept = {.base_total = diff->base_total, .run_total = diff->run_total};
    TRY(arena_copy(arena, diff->sample_type, &kept.sample_type));
    TRY(arena_copy(arena, diff->unit, &kept.unit));
    ARRAY_EACH (function, diff->functions) {
        struct function_change copy = *function;
        TRY(arena_copy(arena, function->name, &copy.name));
        TRY(ARRAY_PUSH(arena, kept.functions, copy));
    }
    return ARRAY_PUSH(arena, *growth, kept);
}

static enum status add_growth(struct arena *arena, const struct profiled *base,
                              const struct profiled *run, struct slice sample_type,
                              double cpu_change, growth_array *growth)
{
    struct side sides[2];
    if (!measure_side(base, sample_type, &sides[0]) || !measure_side(run, sample_type, &sides[1]))
        return STATUS_OK;
    struct naming_options naming = {
        .splits_inlines = profiles_count_apart(base->profile, run->profile, sample_type)};
    SCRATCH_ARENA(scratch);
    struct profile_diff diff;
    TRY(profile_diff_build(&diff, &scratch, base->profile, run->profile, sample_type, naming));
    sides[0].weight = sample_share(base->profile, sample_type) * (double)diff.base_total;
    sides[1].weight = sample_share(run->profile, sample_type) * (double)diff.run_total;
    bool are_totals_known = !isnan(cpu_change) && diff.base_total > 0 && diff.run_total > 0;
    if (are_totals_known)
        sides[1].scale =
            sides[0].scale * (1 + cpu_change) * (double)diff.base_total / (double)diff.run_total;
    keep_what_grew(sides, are_totals_known, &diff);
    if (diff.functions.count == 0)
        return STATUS_OK;
    TRY(locate(arena, sides, &naming, &diff));
    return keep_table(arena, &diff, growth);
}

enum status growth_find(struct arena *arena, const struct profiled *base,
                        const struct profiled *run, double cpu_change, growth_array *growth)
{
    struct slice main_type;
    if (!find_common_sample_type(base->profile, run->profile, &main_type))
        return STATUS_OK;
    /* Beside a heap profile, the default may be the heap's. */
    if (is_heap_type(main_type))
        main_type = SLICE("cpu");
    TRY(add_growth(arena, base, run, main_type, cpu_change, growth));
    TRY(add_growth(arena, base, run, SLICE("alloc_space"), NAN, growth));
    return add_growth(arena, base, run, SLICE("alloc_objects"), NAN, growth);
}
