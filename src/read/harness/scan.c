#include "read/harness/scan.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/sort.h"

void scan_claim(struct harness_scan *scan, const char *format)
{
    scan->is_claimed = true;
    scan->format = scan->format ? scan->format : format;
}

enum status scan_reject(struct harness_scan *scan, const char *what)
{
    scan->is_claimed = true;
    damage_at_line(&scan->source->damage, scan->line.number, "%s is %s; skipped", what,
                   scan->line.is_unfinished ? "cut short" : "damaged");
    return STATUS_OK;
}

void scan_note_dropped(struct harness_scan *scan, struct slice name, struct slice metric)
{
    note(scan->source->damage.diagnostics,
         "%s:%" PRIu64 ": %.*s of %.*s is not a finite number; dropped", scan->source->path,
         scan->line.number, SLICE_FORMAT(metric), SLICE_FORMAT(name));
}

static enum status add_to(struct harness_scan *scan, struct arena *arena, struct benchmarks *table,
                          struct benchmark like, double value)
{
    /* 0.067 seconds times 1e9 is a hair too much, which would break a bound of 67ms. */
    if (fabs(value - round(value)) <= 2 * DBL_EPSILON * fabs(value) && fabs(value) < 1e13)
        value = round(value);
    if (isfinite(value))
        return benchmarks_add_sample(arena, table, &like, value);
    scan_note_dropped(scan, like.name, like.metric);
    return STATUS_OK;
}

enum status scan_add_like(struct harness_scan *scan, struct benchmark like, double value)
{
    return add_to(scan, &scan->reading->run->arena, &scan->source->benchmarks, like, value);
}

enum status scan_add(struct harness_scan *scan, struct slice name, struct slice metric,
                     double value)
{
    return scan_add_like(scan, benchmark_like(name, metric), value);
}

enum status scan_add_summary(struct harness_scan *scan, struct benchmark like, double value)
{
    return add_to(scan, scan->scratch, &scan->summaries, like, value);
}

enum status scan_add_list(struct harness_scan *scan, struct slice name, struct slice metric,
                          struct json list, double scale, size_t *count)
{
    struct json_iterator items = json_iterate(list.text);
    for (struct json item; list.type == JSON_ARRAY && json_next(&items, NULL, &item);) {
        double value;
        bool is_number = json_double(item, &value);
        TRY(scan_add(scan, name, metric, is_number ? value * scale : NAN));
        *count += is_number;
    }
    return STATUS_OK;
}

enum status scan_add_failure(struct harness_scan *scan, struct slice name, struct slice error)
{
    return benchmarks_add_failure(&scan->reading->run->arena, &scan->source->benchmarks, SLICE(""),
                                  name, error);
}

enum status scan_add_row(struct harness_scan *scan, const char *kind, struct output *row)
{
    struct arena *arena = &scan->reading->run->arena;
    struct slice text;
    TRY(output_contents(row, &text));
    TRY(arena_copy(arena, text, &text));
    return ARRAY_PUSH(arena, scan->source->rows, (struct row){kind, 0, text});
}

enum status scan_own_name(struct harness_scan *scan, struct slice name, struct slice owner,
                          bool *is_owner)
{
    const char *pair;
    uint32_t id;
    TRY(arena_format(&scan->line_arena, &pair, "%.*s\n%.*s", SLICE_FORMAT(name),
                     SLICE_FORMAT(owner)));
    if (strings_find(&scan->owned_names, name, &id)) {
        *is_owner = strings_find(&scan->owned_names, slice_of(pair), &id);
        return STATUS_OK;
    }
    *is_owner = true;
    TRY(strings_intern(scan->scratch, &scan->owned_names, name, &id));
    return strings_intern(scan->scratch, &scan->owned_names, slice_of(pair), &id);
}

static int compare_parameters(const void *a_parameter, const void *b_parameter)
{
    const struct parameter *a = a_parameter, *b = b_parameter;
    int order = slice_compare(a->name, b->name);
    return order ? order : slice_compare(a->value, b->value);
}

enum status scan_parameters(struct harness_scan *scan, struct json object,
                            parameter_array *parameters)
{
    *parameters = (parameter_array){0};
    struct json_iterator members = json_iterate(object.text);
    for (struct json key, value; object.type == JSON_OBJECT && json_next(&members, &key, &value);) {
        value = value.type == JSON_OBJECT ? json_member(value, "value") : value;
        struct parameter parameter = {.value = value.text};
        TRY(json_text(&scan->line_arena, key, &parameter.name));
        TRY(value.type == JSON_STRING ? json_text(&scan->line_arena, value, &parameter.value)
                                      : STATUS_OK);
        TRY(ARRAY_PUSH(&scan->line_arena, *parameters, parameter));
    }
    ARRAY_SORT(*parameters, compare_parameters);
    return STATUS_OK;
}

struct slice from_mark(struct slice text, const char *mark)
{
    const char *found = memmem(text.data, text.length, mark, strlen(mark));
    return slice_skip(text, found ? (size_t)(found - text.data) : text.length);
}

bool parse_grouped(struct slice word, double *value)
{
    char digits[64];
    size_t length = 0;
    for (size_t i = 0; i < word.length && word.length < sizeof digits; i++)
        if (word.data[i] != ',')
            digits[length++] = word.data[i];
    return csv_decimal_mark(word) != ',' && slice_to_double((struct slice){digits, length}, value);
}

bool time_unit_ns(struct slice unit, double *scale)
{
    uint64_t whole;
    bool is_time = unit_lookup(unit, &whole) == DIMENSION_TIME;
    *scale = (double)whole;
    return is_time;
}

bool take_shown_time(struct slice *text, struct shown_time *time)
{
    double scale;
    struct slice number = slice_take_word(text), whole, decimals;
    if (!slice_to_double(number, &time->ns))
        return false;
    struct slice unit = slice_take_word(text);
    unit.length -= slice_ends_with(unit, ",") || slice_ends_with(unit, "]");
    if (unit.length > strlen("\xc2\xb5s") || !slice_ends_with(unit, "s") ||
        !time_unit_ns(unit, &scale))
        return false;
    time->ns *= scale;
    time->rounding_ns = scale / 2;
    if (slice_cut(number, '.', &whole, &decimals))
        time->rounding_ns /= pow(10, (double)decimals.length);
    return true;
}

enum prefix_match match_compact(struct slice text, const char *prefix)
{
    for (size_t at = 0; *prefix; at++) {
        if (at == text.length)
            return PREFIX_UNDECIDED;
        if (!is_space(text.data[at]) && text.data[at] != *prefix++)
            return PREFIX_DIFFERS;
    }
    return PREFIX_MATCHES;
}
