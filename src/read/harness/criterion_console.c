/* What Criterion prints: "NAME time: [LOW ESTIMATE HIGH]", with a long name on the line above. */
#include <math.h>

#include "read/harness/scan.h"

enum {
    TITLE_BYTES = 512 /* Criterion cuts its titles at 100 bytes */
};

struct title {
    char text[TITLE_BYTES];
    size_t length;
};

struct criterion_console {
    struct title above;   /* the latest line that may be a name */
    struct title running; /* warmed up, and not yet measured */
    struct title latest;  /* whose throughput may follow */
};

/* Each bound has a unit of its own. */
struct estimate {
    double values[3];
    struct slice units[3];
};

static void set_title(struct title *title, struct slice text)
{
    title->length = MIN(text.length, TITLE_BYTES);
    memmove(title->text, text.data, title->length);
}

static struct slice title_text(const struct title *title)
{
    return (struct slice){title->text, title->length};
}

/* "[1.5 us 1.6 us 1.7 us]". A change, in percent, has another shape. */
static bool parse_estimate(struct slice text, struct estimate *estimate)
{
    if (!slice_take(&text, "[") || !slice_ends_with(text, "]"))
        return false;
    text.length--;
    for (size_t i = 0; i < COUNT_OF(estimate->values); i++)
        if (!slice_to_double(slice_take_word(&text), &estimate->values[i]) ||
            (estimate->units[i] = slice_take_word(&text)).length == 0)
            return false;
    return text.length == 0;
}

/* What follows the last `label` of the line, when that is in brackets. */
static bool cut_at_label(struct slice text, const char *label, struct slice *before,
                         struct slice *brackets)
{
    if (!slice_cut_last(text, '[', before, brackets) ||
        !slice_ends_with(*before = slice_trim(*before), label))
        return false;
    *before = slice_trim(slice_head(*before, before->length - strlen(label)));
    *brackets = slice_between(brackets->data - 1, text.data + text.length);
    return true;
}

/* Turns each value into the metric's unit, or leaves a custom measurement in its own. */
static struct slice scale_times(struct estimate *estimate)
{
    double scales[COUNT_OF(estimate->values)];
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        scales[i] = 1e-3;
        if (!slice_is(estimate->units[i], "ps") && !time_unit_ns(estimate->units[i], &scales[i]))
            return estimate->units[1];
    }
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        estimate->values[i] *= scales[i];
    return SLICE("time");
}

/* "MiB/s", "KB/s", "Gelem/s", "Mb/s". */
static struct slice scale_rates(struct estimate *estimate)
{
    static const char prefixes[] = "KMGT";
    struct slice metric = {0};
    for (size_t i = 0; i < COUNT_OF(estimate->values); i++) {
        struct slice unit = estimate->units[i];
        const char *prefix = memchr(prefixes, unit.data[0], strlen(prefixes));
        unit = slice_skip(unit, prefix != NULL);
        double base = slice_take(&unit, "i") ? 1024 : 1000;
        estimate->values[i] *= prefix ? pow(base, (double)(prefix - prefixes + 1)) : 1;
        metric = slice_is(unit, "B/s")      ? SLICE("bytes_per_second")
                 : slice_is(unit, "elem/s") ? SLICE("items_per_second")
                 : slice_is(unit, "b/s")    ? SLICE("bits_per_second")
                                            : SLICE("");
    }
    return metric;
}

static enum status add_estimate(struct harness_scan *scan, struct slice metric,
                                const struct estimate *estimate)
{
    scan_claim(scan, "criterion-console");
    struct benchmark like = benchmark_like(title_text(&scan->criterion->latest), metric);
    if (like.name.length == 0)
        return scan_reject(scan, "the name of a result");
    like.slack = fabs(estimate->values[2] - estimate->values[0]);
    return metric.length > 0 ? scan_add_summary(scan, like, estimate->values[1]) : STATUS_OK;
}

static enum status fail_running(struct harness_scan *scan, struct slice error)
{
    struct slice name = title_text(&scan->criterion->running);
    if (name.length == 0)
        return STATUS_OK;
    scan->criterion->running.length = 0;
    scan_claim(scan, "criterion-console");
    return scan_add_failure(scan, name, error);
}

/* Progress goes to standard error, which may be a file of its own. */
static enum status read_progress(struct harness_scan *scan, struct slice text)
{
    struct slice stage = from_mark(text, ": Warming up for ");
    if (stage.length > 0) {
        TRY(fail_running(scan, SLICE("it never finished")));
        set_title(&scan->criterion->running, slice_between(text.data, stage.data));
    } else if (slice_ends_with(text, ": Analyzing") || slice_contains(text, ": Complete (")) {
        scan->criterion->running.length = 0;
    }
    return STATUS_OK;
}

enum status criterion_console_line(struct harness_scan *scan)
{
    if (!scan->criterion)
        TRY(ARENA_NEW(scan->scratch, scan->criterion, 1));
    struct criterion_console *console = scan->criterion;
    struct slice text = scan->line.text, name, brackets;
    struct estimate estimate;
    if (cut_at_label(text, "time:", &name, &brackets) && !slice_contains(brackets, "%")) {
        if (!parse_estimate(brackets, &estimate))
            return console->latest.length > 0 ? scan_reject(scan, "the time of a result")
                                              : STATUS_OK;
        set_title(&console->latest, name.length > 0 ? name : title_text(&console->above));
        console->running.length = console->above.length = 0;
        return add_estimate(scan, scale_times(&estimate), &estimate);
    }
    if (console->latest.length > 0 && cut_at_label(text, "thrpt:", &name, &brackets))
        return parse_estimate(brackets, &estimate)
                   ? add_estimate(scan, scale_rates(&estimate), &estimate)
                   : STATUS_OK;
    if (console->running.length > 0 && slice_contains(text, " panicked at "))
        return fail_running(scan, text);
    if (console->latest.length > 0 && slice_starts_with(text, "error: bench failed"))
        return scan_add_failure(scan, SLICE("cargo bench"), text);
    set_title(&console->above, text);
    return slice_take(&text, "Benchmarking ") ? read_progress(scan, text) : STATUS_OK;
}

enum status criterion_console_end(struct harness_scan *scan)
{
    return scan->criterion ? fail_running(scan, SLICE("the output ends before its result"))
                           : STATUS_OK;
}
