#include "write/checks.h"

#include "codec/json_write.h"

void checks_write_text(struct output *output, const struct check_results *results)
{
    ARRAY_EACH (check, results->checks) {
        output_text(output, check->verdict == VERDICT_PASSED ? "ok    " : "FAIL  ");
        output_printable(output, check->name);
        output_char(output, ' ');
        output_printable(output, check->metric);
        output_text(output, ": ");
        output_printable(output, slice_of(check->message));
        output_char(output, '\n');
    }
    uint32_t count = results->checks.count;
    output_format(output, "%u of %u check%s %s\n",
                  results->failure_count ? results->failure_count : count, count,
                  count == 1 ? "" : "s", results->failure_count ? "failed" : "passed");
}

static void put_optional(struct json_writer *json, const char *key, bool is_known,
                         struct number value)
{
    if (is_known)
        json_put_number(json, key, value);
    else
        json_put_null(json, key);
}

void checks_write_json(struct output *output, const struct check_results *results)
{
    struct json_writer json = {.output = output};
    json_open(&json, NULL, '{');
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
        json_put_text(&json, "message", check->message);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    output_char(output, '\n');
}
