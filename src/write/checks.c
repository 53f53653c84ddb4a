#include "write/checks.h"

#include "codec/markup.h"
#include "write/diff.h"
#include "write/grid.h"

static bool has_several_packages(const struct check_results *results)
{
    struct slice package = {0};
    ARRAY_EACH (check, results->checks) {
        package = package.length ? package : check->package;
        if (check->package.length > 0 && !slice_equal(check->package, package))
            return true;
    }
    return false;
}

static void put_summary(struct output *output, const struct check_results *results)
{
    uint32_t count = results->checks.count;
    output_format(output, "%u of %u check%s %s\n",
                  results->failure_count ? results->failure_count : count, count,
                  count == 1 ? "" : "s", results->failure_count ? "failed" : "passed");
}

static enum status write_growth(struct writing *writing, bool is_markdown)
{
    ARRAY_EACH (growth, writing->checks->growth) {
        output_format(writing->output, "\n%s that grew most:\n%s",
                      is_heap_type(growth->sample_type) ? "Allocation sites" : "Functions",
                      is_markdown ? "\n" : "");
        TRY(functions_write(writing, growth, 0, is_markdown));
    }
    return STATUS_OK;
}

static enum status write_line(struct writing *writing, const struct check *check,
                              bool shows_package)
{
    struct output *output = writing->output;
    struct slice name;
    TRY(qualified_name(writing->scratch, check->package, check->name, shows_package, &name));
    output_text(output, check->is_failure ? "FAIL  " : "ok    ");
    output_printable(output, name);
    output_text(output, check->metric.length > 0 ? " " : "");
    output_printable(output, check->metric);
    output_text(output, ": ");
    if (check->comparison && check->verdict != VERDICT_UNCHANGED)
        output_format(output, "%s: ", verdict_name(check->verdict));
    output_printable(output, slice_of(check->message));
    output_char(output, '\n');
    return STATUS_OK;
}

/* Failures come last, where the reader of a log looks. */
enum status checks_write_text(struct writing *writing)
{
    const struct check_results *results = writing->checks;
    bool shows_packages = has_several_packages(results);
    for (int wants_failures = 0; wants_failures <= 1; wants_failures++)
        ARRAY_EACH (check, results->checks)
            if (check->is_failure == wants_failures)
                TRY(write_line(writing, check, shows_packages));
    TRY(write_growth(writing, false));
    output_text(writing->output, results->growth.count > 0 ? "\n" : "");
    put_summary(writing->output, results);
    return STATUS_OK;
}

static void put_optional(struct json_writer *json, const char *key, bool is_known,
                         struct number value)
{
    if (is_known)
        json_put_number(json, key, value);
    else
        json_put_null(json, key);
}

enum status checks_write_json(struct writing *writing)
{
    const struct check_results *results = writing->checks;
    struct json_writer json = json_begin(writing->output);
    json_put_bool(&json, "ok", results->failure_count == 0);
    json_open(&json, "checks", '[');
    ARRAY_EACH (check, results->checks) {
        json_open(&json, NULL, '{');
        json_put_string(&json, "name", check->name);
        json_put_nonempty(&json, "package", check->package);
        json_put_string(&json, "metric", check->metric);
        put_optional(&json, "value", check->has_value, check->value);
        put_optional(&json, "limit", check->has_limit, check->limit);
        json_put_text(&json, "verdict", verdict_name(check->verdict));
        json_put_bool(&json, "ok", !check->is_failure);
        json_put_text(&json, "message", check->message);
        if (check->comparison)
            comparison_put_json(&json, check->comparison);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_open(&json, "growth", '[');
    ARRAY_EACH (growth, results->growth) {
        json_open(&json, NULL, '{');
        functions_put_json(&json, growth, 0);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
    return STATUS_OK;
}

static enum status write_markdown_table(struct writing *writing, bool wants_failures)
{
    struct grid grid = {.arena = writing->scratch, .alignment = "llll"};
    bool shows_packages = has_several_packages(writing->checks);
    TRY(grid_add_row(&grid, (const char *[]){"Name", "Metric", "Verdict", "Details"}));
    ARRAY_EACH (check, writing->checks->checks) {
        struct slice name;
        if (check->is_failure != wants_failures)
            continue;
        TRY(qualified_name(grid.arena, check->package, check->name, shows_packages, &name));
        TRY(grid_add(&grid, name));
        TRY(grid_add(&grid, check->metric));
        TRY(grid_add(&grid, slice_of(verdict_name(check->verdict))));
        TRY(grid_add(&grid, slice_of(check->message)));
    }
    output_char(writing->output, '\n');
    grid_write(writing->output, &grid, true);
    return STATUS_OK;
}

enum status markdown_write(struct writing *writing)
{
    const struct check_results *results = writing->checks;
    if (writing->diff)
        return diff_write_markdown(writing);
    if (!results)
        return FAIL(STATUS_USAGE, "only `check` and `diff` write Markdown");
    output_text(writing->output, "### profctl: ");
    put_summary(writing->output, results);
    if (results->failure_count > 0)
        TRY(write_markdown_table(writing, true));
    TRY(write_growth(writing, true));
    uint32_t passed_count = results->checks.count - results->failure_count;
    if (passed_count == 0)
        return STATUS_OK;
    output_format(writing->output, "\n<details><summary>%u passed</summary>\n", passed_count);
    TRY(write_markdown_table(writing, false));
    output_text(writing->output, "\n</details>\n");
    return STATUS_OK;
}

static void put_test_case(struct writing *writing, const struct check *check, struct slice growth)
{
    struct output *output = writing->output;
    output_text(output, "    <testcase classname=\"");
    markup_put_text(output, check->package.length ? check->package : slice_of(writing->workload));
    output_text(output, "\" name=\"");
    markup_put_text(output, check->name);
    output_text(output, check->metric.length > 0 ? " " : "");
    markup_put_text(output, check->metric);
    /* A test tab shows one case of each name, and a metric may have several rules. */
    if (!check->comparison && check->has_limit && !slice_is(check->metric, "require_witness"))
        output_format(output, " at most %s", format_number(check->limit).text);
    if (check->is_failure) {
        output_format(output, "\"><failure type=\"%s\" message=\"", verdict_name(check->verdict));
        markup_put_text(output, slice_of(check->message));
    }
    output_text(output, check->is_failure ? "\">" : "\"><system-out>");
    markup_put_text(output, slice_of(check->message));
    if (check->is_failure && growth.length > 0) {
        output_char(output, '\n');
        markup_put_text(output, growth);
    }
    output_text(output, check->is_failure ? "</failure>" : "</system-out>");
    output_text(output, "</testcase>\n");
}

enum status junit_write(struct writing *writing)
{
    const struct check_results *results = writing->checks;
    if (!results)
        return FAIL(STATUS_USAGE, "only `check` writes JUnit XML");
    struct output memory;
    struct writing inner = *writing;
    struct slice growth;
    output_init_memory(inner.output = &memory, writing->scratch);
    TRY(write_growth(&inner, false));
    TRY(output_contents(&memory, &growth));
    output_text(writing->output, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    for (int is_inner = 0; is_inner <= 1; is_inner++)
        output_format(writing->output,
                      "%s name=\"profctl check\" tests=\"%u\" failures=\"%u\" errors=\"0\">\n",
                      is_inner ? "  <testsuite" : "<testsuites", results->checks.count,
                      results->failure_count);
    ARRAY_EACH (check, results->checks)
        put_test_case(writing, check, growth);
    output_text(writing->output, "  </testsuite>\n</testsuites>\n");
    return STATUS_OK;
}
