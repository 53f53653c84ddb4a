#include "write/checks.h"

#include "codec/markdown.h"
#include "codec/markup.h"
#include "write/diff.h"
#include "write/holders.h"
#include "write/words.h"

bool checks_span_packages(const struct check_results *results)
{
    struct slice package = {0};
    ARRAY_EACH (check, results->checks) {
        package = package.length ? package : check->package;
        if (check->package.length > 0 && !slice_equal(check->package, package))
            return true;
    }
    return false;
}

void checks_put_summary(struct output *output, const struct check_results *results)
{
    uint32_t count = results->checks.count;
    output_format(output, "%u of %u check%s %s",
                  results->failure_count ? results->failure_count : count, count, plural(count),
                  results->failure_count ? "failed" : "passed");
    uint32_t suspect_count = 0;
    ARRAY_EACH (check, results->checks)
        suspect_count += check_standing(check) == STANDING_SUSPECT;
    if (suspect_count > 0)
        output_format(output, "; %u %s suspect", suspect_count, suspect_count == 1 ? "is" : "are");
    output_char(output, '\n');
}

enum status checks_write_growth(struct writing *writing, bool is_markdown)
{
    ARRAY_EACH (growth, writing->checks->growth) {
        output_format(writing->output, "\n%s that grew most%s",
                      is_heap_type(growth->sample_type) ? "Allocation sites" : "Functions",
                      growth->workload ? " in " : "");
        (is_markdown ? markdown_put_text : output_printable)(writing->output,
                                                             slice_of(growth->workload));
        output_text(writing->output, is_markdown ? ":\n\n" : ":\n");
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
    else if (check_standing(check) == STANDING_SUSPECT)
        output_text(output, "suspect: ");
    output_printable(output, slice_of(check->message));
    output_char(output, '\n');
    return holders_write_text(output, writing->scratch, check->holders);
}

/* Failures come last, where the reader of a log looks. */
enum status checks_write_text(struct writing *writing)
{
    const struct check_results *results = writing->checks;
    bool shows_packages = checks_span_packages(results);
    if (results->headline) {
        output_printable(writing->output, slice_of(results->headline));
        output_text(writing->output, "\n\n");
    }
    for (enum standing standing = STANDING_PASSED; standing <= STANDING_FAILED; standing++)
        ARRAY_EACH (check, results->checks)
            if (check_standing(check) == standing)
                TRY(write_line(writing, check, shows_packages));
    TRY(checks_write_growth(writing, false));
    output_text(writing->output, results->growth.count > 0 ? "\n" : "");
    checks_put_summary(writing->output, results);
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
    json_put_nonempty(&json, "method", slice_of(results->method));
    json_put_nonempty(&json, "summary", slice_of(results->headline));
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
        holders_put_json(&json, check->holders);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_open(&json, "growth", '[');
    ARRAY_EACH (growth, results->growth) {
        json_open(&json, NULL, '{');
        json_put_nonempty(&json, "workload", slice_of(growth->workload));
        functions_put_json(&json, growth, "unit", 0);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
    return STATUS_OK;
}

enum status checks_stacks_text(struct writing *writing, const struct check *check,
                               struct slice *text)
{
    struct output memory;
    output_init_memory(&memory, writing->scratch);
    TRY(holders_write_text(&memory, writing->scratch, check->holders));
    return output_contents(&memory, text);
}

static enum status put_test_case(struct writing *writing, const struct check *check,
                                 struct slice growth)
{
    struct slice stacks;
    TRY(checks_stacks_text(writing, check, &stacks));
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
    output_text(output, stacks.length > 0 ? "\n" : "");
    markup_put_text(output, stacks);
    if (check->is_failure && growth.length > 0) {
        output_char(output, '\n');
        markup_put_text(output, growth);
    }
    output_text(output, check->is_failure ? "</failure>" : "</system-out>");
    output_text(output, "</testcase>\n");
    return STATUS_OK;
}

enum status junit_write(struct writing *writing)
{
    const struct check_results *results = writing->checks;
    if (!results)
        return FAIL(STATUS_USAGE, "only `check` and `compare` write JUnit XML");
    struct output memory;
    struct writing inner = *writing;
    struct slice growth;
    output_init_memory(inner.output = &memory, writing->scratch);
    TRY(checks_write_growth(&inner, false));
    TRY(output_contents(&memory, &growth));
    output_text(writing->output, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    for (int is_inner = 0; is_inner <= 1; is_inner++)
        output_format(writing->output,
                      "%s name=\"profctl check\" tests=\"%u\" failures=\"%u\" errors=\"0\">\n",
                      is_inner ? "  <testsuite" : "<testsuites", results->checks.count,
                      results->failure_count);
    ARRAY_EACH (check, results->checks)
        TRY(put_test_case(writing, check, growth));
    output_text(writing->output, "  </testsuite>\n</testsuites>\n");
    return STATUS_OK;
}
