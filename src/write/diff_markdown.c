/* A diff as a comment for a pull request, and the limit that every such comment keeps to. */
#include "base/sort.h"
#include "write/diff.h"
#include "write/grid.h"

enum {
    COMMENT_BYTES_MAX = 60000, /* GitHub takes 65,536 characters, and a workflow adds its own */
    COMMENT_ROWS_MAX = 2000,   /* more never fit */
};

void markdown_put_omission(struct output *output, uint32_t row_count)
{
    if (row_count > 0)
        output_format(output, "\n%u more row%s left out; `--json` has all.\n", row_count,
                      row_count == 1 ? " is" : "s are");
}

enum status markdown_write_fitted(struct writing *writing,
                                  enum status (*write)(struct writing *, uint32_t row_limit),
                                  uint32_t row_count)
{
    for (uint32_t limit = MIN(row_count, COMMENT_ROWS_MAX);; limit = limit * 7 / 8) {
        SCRATCH_ARENA(scratch);
        struct output memory;
        struct writing trial = *writing;
        struct slice text;
        output_init_memory(trial.output = &memory, trial.scratch = &scratch);
        TRY(write(&trial, limit));
        TRY(output_contents(&memory, &text));
        if (text.length >= COMMENT_BYTES_MAX && limit > 0)
            continue;
        output_slice(writing->output, text);
        return STATUS_OK;
    }
}

static int compare_severities(const void *a_comparison, const void *b_comparison)
{
    const struct comparison *a = a_comparison, *b = b_comparison;
    int order = ORDER(b->verdict == VERDICT_REGRESSED, a->verdict == VERDICT_REGRESSED);
    order = order ? order : ORDER(b->verdict != VERDICT_UNCHANGED, a->verdict != VERDICT_UNCHANGED);
    order = order ? order : ORDER(comparison_severity(b), comparison_severity(a));
    order = order ? order : slice_compare(a->name, b->name);
    order = order ? order : slice_compare(a->package, b->package);
    return order ? order : slice_compare(a->metric, b->metric);
}

static uint32_t function_count(const struct diff *diff)
{
    return rows_within(diff->profiles.functions.count, diff->function_limit);
}

static enum status write_diff(struct writing *writing, uint32_t row_limit)
{
    const struct diff *whole = writing->diff;
    struct diff shown = *whole;
    uint32_t regressed_count = 0, improved_count = 0;
    shown.comparisons = (comparison_array){0};
    ARRAY_EACH (comparison, whole->comparisons) {
        regressed_count += comparison->verdict == VERDICT_REGRESSED;
        improved_count += comparison->verdict == VERDICT_IMPROVED;
        TRY(ARRAY_PUSH(writing->scratch, shown.comparisons, *comparison));
    }
    ARRAY_SORT(shown.comparisons, compare_severities);
    shown.comparisons.count = MIN(shown.comparisons.count, row_limit);
    shown.profiles.functions.count = MIN(function_count(whole), row_limit);
    shown.is_abridged = shown.comparisons.count < whole->comparisons.count;
    if (whole->comparisons.count > 0)
        output_format(writing->output, "### profctl: %u regressed and %u improved, of %u\n\n",
                      regressed_count, improved_count, whole->comparisons.count);
    struct writing inner = *writing;
    inner.diff = &shown;
    TRY(diff_write_tables(&inner, true));
    markdown_put_omission(writing->output, whole->comparisons.count - shown.comparisons.count +
                                               function_count(whole) -
                                               shown.profiles.functions.count);
    return STATUS_OK;
}

enum status diff_write_markdown(struct writing *writing)
{
    const struct diff *diff = writing->diff;
    return markdown_write_fitted(writing, write_diff,
                                 MAX(diff->comparisons.count, function_count(diff)));
}
