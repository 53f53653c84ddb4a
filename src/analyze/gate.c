#include "analyze/gate.h"

#include "analyze/pairing.h"

enum status gate_add_thresholds(struct arena *arena, struct gate *gate, const text_array *texts,
                                const char *bare_metric, const char *origin)
{
    ARRAY_EACH (text, *texts) {
        struct threshold threshold = {0};
        struct slice value;
        threshold.is_named = slice_cut_last(slice_of(*text), '=', &threshold.subject, &value);
        if (!threshold.is_named) {
            value = threshold.subject;
            threshold.subject = slice_of(bare_metric);
        }
        value = slice_trim(value);
        value.length -= slice_ends_with(value, "%");
        if (!slice_to_double(slice_trim(value), &threshold.fraction) || threshold.fraction < 0 ||
            threshold.subject.length == 0 || slice_ends_with(threshold.subject, ":"))
            return FAIL(STATUS_USAGE,
                        "%s: '%s' is no threshold; give one such as 5%%, time=5%% or "
                        "'Parse*:time=5%%'",
                        origin, *text);
        threshold.fraction /= 100;
        TRY(ARRAY_PUSH(arena, gate->thresholds, threshold));
    }
    return STATUS_OK;
}

static bool glob_matches(struct slice glob, struct slice name)
{
    size_t at = 0, after_star = 0, resume = 0;
    for (size_t next = 0; next < name.length;) {
        if (at < glob.length && glob.data[at] == '*')
            after_star = ++at, resume = next;
        else if (at < glob.length && (glob.data[at] == name.data[next] || glob.data[at] == '?'))
            at++, next++;
        else if (after_star > 0)
            at = after_star, next = ++resume;
        else
            return false;
    }
    while (at < glob.length && glob.data[at] == '*')
        at++;
    return at == glob.length;
}

bool benchmark_matches(struct slice glob, struct slice name)
{
    return glob_matches(glob, name) || glob_matches(glob, without_processor_count(name));
}

enum threshold_fit threshold_fit(const struct threshold *threshold, struct slice name,
                                 struct slice metric)
{
    struct slice subject = threshold->subject;
    if (slice_equal(subject, metric))
        return FITS_METRIC;
    if (subject.length <= metric.length)
        return FITS_NOT;
    size_t colon = subject.length - metric.length - 1;
    bool fits = subject.data[colon] == ':' && slice_equal(slice_skip(subject, colon + 1), metric) &&
                benchmark_matches(slice_head(subject, colon), name);
    return fits ? FITS_BENCHMARK : FITS_NOT;
}

const struct threshold *gate_find_threshold(const struct gate *gate, struct slice name,
                                            struct slice metric)
{
    const struct threshold *found = NULL;
    enum threshold_fit best = FITS_METRIC;
    ARRAY_EACH (threshold, gate->thresholds) {
        enum threshold_fit fit = threshold_fit(threshold, name, metric);
        if (fit >= best)
            best = fit, found = threshold;
    }
    return found;
}

bool gate_skips(const struct gate *gate, struct slice name)
{
    ARRAY_EACH (glob, gate->skips)
        if (benchmark_matches(slice_of(*glob), name))
            return true;
    return false;
}
