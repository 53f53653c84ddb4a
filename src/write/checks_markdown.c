/* The verdicts as a comment for a pull request: the worst first, and no more than a comment takes.
 */
#include <math.h>

#include "base/sort.h"
#include "codec/markdown.h"
#include "write/checks.h"
#include "write/diff.h"
#include "write/grid.h"

struct ranked {
    double severity;
    const struct check *check;
};

static double severity_of(const struct check *check)
{
    return check->comparison ? comparison_severity(check->comparison) : INFINITY;
}

static int compare_ranked(const void *a_ranked, const void *b_ranked)
{
    const struct ranked *a = a_ranked, *b = b_ranked;
    return a->severity != b->severity ? ORDER(b->severity, a->severity) : ORDER(a->check, b->check);
}

/* Writes up to `*rows_left` of the checks that have `standing`, and takes them from it. */
static enum status write_table(struct writing *writing, enum standing standing, uint32_t *rows_left)
{
    struct grid grid = {.arena = writing->scratch, .alignment = "llll"};
    ARRAY(struct ranked) rows = {0};
    ARRAY_EACH (check, writing->checks->checks)
        if (check_standing(check) == standing)
            TRY(ARRAY_PUSH(grid.arena, rows, (struct ranked){severity_of(check), check}));
    if (rows.count == 0)
        return STATUS_OK;
    ARRAY_SORT(rows, compare_ranked);
    uint32_t shown = MIN(rows.count, *rows_left);
    *rows_left -= shown;
    bool shows_packages = checks_span_packages(writing->checks);
    TRY(grid_add_row(&grid, (const char *[]){"Name", "Metric", "Verdict", "Details"}));
    for (uint32_t i = 0; i < shown; i++) {
        const struct check *check = rows.items[i].check;
        struct slice name;
        TRY(qualified_name(grid.arena, check->package, check->name, shows_packages, &name));
        TRY(grid_add(&grid, name));
        TRY(grid_add(&grid, check->metric));
        TRY(grid_add(&grid, slice_of(standing == STANDING_SUSPECT ? "suspect"
                                                                  : verdict_name(check->verdict))));
        TRY(grid_add(&grid, slice_of(check->message)));
    }
    if (standing == STANDING_PASSED)
        output_format(writing->output, "\n<details><summary>%u passed</summary>\n", rows.count);
    output_char(writing->output, '\n');
    if (shown > 0)
        grid_write(writing->output, &grid, true);
    markdown_put_omission(writing->output, rows.count - shown);
    output_text(writing->output, standing == STANDING_PASSED ? "\n</details>\n" : "");
    return STATUS_OK;
}

/* The lines are indented, which makes them a block of code. */
static enum status write_stacks(struct writing *writing)
{
    ARRAY_EACH (check, writing->checks->checks) {
        struct slice text;
        if (!check->holders)
            continue;
        TRY(checks_stacks_text(writing, check, &text));
        output_format(writing->output, "\nStacks that hold most of `%s`:\n\n",
                      allocation_metric_name(check->holders->metric));
        output_slice(writing->output, text);
    }
    return STATUS_OK;
}

static enum status write_checks(struct writing *writing, uint32_t rows_left)
{
    const struct check_results *results = writing->checks;
    bool has_room = rows_left > 0;
    output_text(writing->output, "### profctl: ");
    checks_put_summary(writing->output, results);
    if (results->headline && has_room) {
        output_char(writing->output, '\n');
        markdown_put_text(writing->output, slice_of(results->headline));
        output_char(writing->output, '\n');
    }
    TRY(write_table(writing, STANDING_FAILED, &rows_left));
    TRY(has_room ? write_stacks(writing) : STATUS_OK);
    TRY(write_table(writing, STANDING_SUSPECT, &rows_left));
    TRY(has_room ? checks_write_growth(writing, true) : STATUS_OK);
    return write_table(writing, STANDING_PASSED, &rows_left);
}

enum status markdown_write(struct writing *writing)
{
    if (writing->diff)
        return diff_write_markdown(writing);
    if (!writing->checks)
        return FAIL(STATUS_USAGE, "only `check`, `compare` and `diff` write Markdown");
    return markdown_write_fitted(writing, write_checks, writing->checks->checks.count);
}
