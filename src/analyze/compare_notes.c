/* What the reader of a comparison should know of its two sides. */
#include "analyze/compare.h"
#include "read/record.h"

/* perf adds a modifier such as ":u" to an event when it may not count in the kernel. */
static void note_spellings(const struct gate *gate, const comparison_array *comparisons)
{
    ARRAY_EACH (gone, *comparisons) {
        struct slice event, other, modifiers;
        if (gone->verdict != VERDICT_REMOVED || gone->metric.length == 0)
            continue;
        slice_cut(gone->metric, ':', &event, &modifiers);
        ARRAY_EACH (added, *comparisons) {
            if (added->verdict != VERDICT_ADDED || !slice_equal(added->name, gone->name))
                continue;
            slice_cut(added->metric, ':', &other, &modifiers);
            if (slice_equal(event, other))
                note(gate->diagnostics,
                     "the baseline has %.*s and the new run %.*s, which do not count the same; "
                     "give both the same event, modifiers included",
                     SLICE_FORMAT(gone->metric), SLICE_FORMAT(added->metric));
        }
    }
}

/* Google Benchmark describes the processor, where the others name it. */
static bool is_description(const struct source *source)
{
    return slice_is(slice_of(source->format), "gbench-json");
}

static const char *find_processor(const struct run *run, const struct source *like)
{
    ARRAY_EACH (source, run->sources)
        if ((*source)->processor && is_description(*source) == is_description(like))
            return (*source)->processor;
    return NULL;
}

static void note_processors(const struct gate *gate, const run_array *baselines,
                            const struct run *run)
{
    ARRAY_EACH (baseline, *baselines) {
        ARRAY_EACH (source, (*baseline)->sources) {
            const char *ours = (*source)->processor ? find_processor(run, *source) : NULL;
            if (!ours || strcmp((*source)->processor, ours) == 0)
                continue;
            note(gate->diagnostics,
                 "%s was measured on '%s' and the new run on '%s', so times may differ for that "
                 "alone; `profctl compare` runs both on one machine",
                 (*source)->path, (*source)->processor, ours);
            return;
        }
    }
}

static bool is_record(const struct run *run)
{
    ARRAY_EACH (source, run->sources)
        if (strcmp((*source)->name, RECORD_FILE_NAME) == 0)
            return true;
    return false;
}

void note_sides(const run_array *baselines, const struct run *run, const struct gate *gate,
                comparison_array *comparisons)
{
    note_spellings(gate, comparisons);
    note_processors(gate, baselines, run);
    /* Each sample that `record` took is a process of its own. */
    bool is_recorded = is_record(run);
    ARRAY_EACH (comparison, *comparisons)
        comparison->is_single_run &= !is_recorded || comparison->run.count == 1;
}
