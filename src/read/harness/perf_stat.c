/* `perf stat -x SEP` and `-j`. The command is not recorded, so there is one benchmark, whose
 * metrics are the events. Counts for each interval or CPU add up to one sample for each run. */
#include <inttypes.h>

#include "read/harness/scan.h"

#define NAME SLICE("perf stat")

struct perf_stat {
    struct benchmarks parts;
    struct strings estimated_events; /* that were named in a note */
};

static enum status add_count(struct harness_scan *scan, struct benchmark like, double value)
{
    struct slice event, modifiers;
    slice_cut(like.metric, ':', &event, &modifiers);
    if (slice_is(event, "duration_time") && value <= 0)
        return scan_add_failure(scan, NAME,
                                SLICE("its duration_time is 0, so no time was measured"));
    if (slice_is(event, "duration_time"))
        return scan_add(scan, NAME, SLICE("time"), value);
    if (slice_is(event, "task-clock"))
        TRY(scan_add(scan, NAME, SLICE("cpu_time"), value));
    return scan_add_like(scan, like, value);
}

enum status perf_stat_end(struct harness_scan *scan)
{
    if (!scan->perf_stat)
        return STATUS_OK;
    ARRAY_EACH (part, scan->perf_stat->parts.series)
        TRY(add_count(scan, *part, part->samples.items[0]));
    scan->perf_stat->parts = (struct benchmarks){0};
    return STATUS_OK;
}

static enum status read_count(struct harness_scan *scan, struct slice count, struct slice unit,
                              struct slice event, bool is_part)
{
    if (!scan->perf_stat)
        TRY(ARENA_NEW(scan->scratch, scan->perf_stat, 1));
    double value, scale;
    if (!slice_to_double(count, &value)) {
        if (!slice_starts_with(count, "<not "))
            return scan_reject(scan, "a count");
        if (!is_part)
            note(scan->source->damage.diagnostics, "%s:%" PRIu64 ": %.*s is %.*s; dropped",
                 scan->source->path, scan->line.number, SLICE_FORMAT(event), SLICE_FORMAT(count));
        return STATUS_OK;
    }
    bool is_time = time_unit_ns(unit, &scale);
    struct benchmark like = benchmark_like(NAME, event);
    like.unit = is_time ? SLICE("ns") : unit.length > 0 ? unit : SLICE("count");
    value *= is_time ? scale : 1;
    if (!is_part)
        return add_count(scan, like, value);
    struct benchmark *sum = benchmarks_find(&scan->perf_stat->parts, &like);
    if (!sum)
        return benchmarks_add_sample(scan->scratch, &scan->perf_stat->parts, &like, value);
    sum->samples.items[0] += value;
    return STATUS_OK;
}

/* With more events than counters, perf counts each for part of the time and scales it up. */
static enum status note_estimate(struct harness_scan *scan, struct slice event, double percent)
{
    uint32_t id;
    if (percent <= 0 || percent >= 100 ||
        strings_find(&scan->perf_stat->estimated_events, event, &id))
        return STATUS_OK;
    note(scan->source->damage.diagnostics,
         "%s:%" PRIu64 ": %.*s was counted for only %.4g%% of the time, so it is an estimate; "
         "count fewer events at once",
         scan->source->path, scan->line.number, SLICE_FORMAT(event), percent);
    return strings_intern(scan->scratch, &scan->perf_stat->estimated_events, event, &id);
}

static bool is_word(struct slice text)
{
    return text.length > 0 && (text.data[0] | 0x20) >= 'a' && (text.data[0] | 0x20) <= 'z';
}

static bool is_known_unit(struct slice unit)
{
    uint64_t scale;
    return unit.length == 0 || unit_lookup(unit, &scale) != DIMENSION_NONE ||
           slice_is(unit, "Joules");
}

/* Until a text is known to be perf's, a word proves little. */
static bool is_unit(const struct harness_scan *scan, struct slice unit)
{
    return is_known_unit(unit) || (scan->perf_stat && is_word(unit));
}

/* `mark` is the row's decimal mark, for a number that does not prove its own. */
static enum status make_plain(struct harness_scan *scan, char mark, struct slice *number)
{
    char own = csv_decimal_mark(*number);
    return csv_plain_number(&scan->line_arena,
                            own == ',' || (own == '?' && mark == ',') ? ',' : '.', number);
}

/* "[WHERE,]...COUNT,UNIT,EVENT,[VARIANCE%,]RUN TIME,PERCENT,METRIC,METRIC UNIT". An event's own
 * commas are not quoted. `end` is where RUN TIME is sought. */
static enum status read_record(struct harness_scan *scan, struct csv_record *record, size_t end)
{
    struct slice *fields = record->fields;
    struct slice percent = fields[end + 1], running = fields[end];
    /* A spreadsheet drops the two decimals that perf's percentage always has. */
    char mark = (char)(percent.length >= 4 ? percent.data[percent.length - 3] : '\0');
    bool has_decimals = mark == '.' || mark == ',';
    double value, share;
    mark = (char)(has_decimals ? mark : csv_decimal_mark(percent) == ',' ? ',' : '\0');
    TRY(make_plain(scan, mark, &percent));
    TRY(make_plain(scan, mark, &running));
    bool has_time = slice_to_double(running, &value);
    bool has_share = slice_to_double(percent, &share) && share <= 100;
    end -= slice_ends_with(fields[end - 1], "%");
    if ((has_time || has_share) && end >= 3 && is_word(fields[end - 1]) &&
        is_known_unit(fields[end - 2]))
        scan->perf_stat_doubt = scan->line.number;
    if (!has_time || !has_share || (!has_decimals && !scan->perf_stat))
        return STATUS_OK;
    for (size_t at = 0; at + 3 <= end && at < 4; at++) {
        struct slice count = fields[at], unit = fields[at + 1];
        if (!mark && csv_decimal_mark(count) == '?')
            return scan_reject(scan, "a count with a decimal mark or grouped digits");
        TRY(make_plain(scan, mark, &count));
        if ((!slice_to_double(count, &value) && !slice_starts_with(count, "<not ")) ||
            !is_word(fields[at + 2]) || !is_unit(scan, unit))
            continue;
        scan_claim(scan, "perf-stat");
        csv_join(record, at + 2, end - at - 3);
        if (slice_is(fields[0], "summary"))
            return STATUS_OK;
        /* An old perf gives its clocks in milliseconds and leaves the unit out. */
        if (unit.length == 0 && slice_contains(count, ".") &&
            (slice_starts_with(fields[at + 2], "task-clock") ||
             slice_starts_with(fields[at + 2], "cpu-clock")))
            unit = SLICE("msec");
        TRY(read_count(scan, count, unit, fields[at + 2], at > 0));
        return note_estimate(scan, fields[at + 2], share);
    }
    bool is_row = scan->perf_stat && has_decimals && end >= 3 && is_word(fields[end - 1]) &&
                  is_unit(scan, fields[end - 2]);
    return is_row ? scan_reject(scan, "a count") : STATUS_OK;
}

/* The last two fields may be empty, and then trimmed; a spreadsheet may add more. */
static enum status read_fields(struct harness_scan *scan, struct csv_record *record)
{
    for (size_t at = 0; at < record->count; at++)
        record->fields[at] = slice_trim(csv_bare(record->fields[at]));
    while (record->count > 0 && record->fields[record->count - 1].length == 0)
        record->count--;
    for (size_t after = 4; after >= 2 && !scan->is_claimed; after--)
        if (record->count >= after + 3)
            TRY(read_record(scan, record, record->count - after));
    return STATUS_OK;
}

/* A line that is shaped like a count is damage in perf's text. Where that has no heading, only the
 * next line may show whose it is. */
static enum status read_row(struct harness_scan *scan, struct slice text)
{
    uint64_t earlier_doubt = scan->perf_stat ? 0 : scan->perf_stat_doubt;
    for (const char *separator = ",;|\t"; *separator && !scan->is_claimed; separator++) {
        struct csv_record record;
        if (memchr(text.data, *separator, text.length) && csv_split(text, *separator, &record) &&
            record.count >= (*separator == '\t' ? 5U : 7U))
            TRY(read_fields(scan, &record));
    }
    if (!scan->perf_stat)
        return STATUS_OK;
    if (earlier_doubt != 0 && earlier_doubt + 1 == scan->line.number)
        damage_at_line(&scan->source->damage, earlier_doubt,
                       "a count is damaged, or its percentage lacks perf's two decimals; skipped");
    bool is_damaged_row = !scan->is_claimed && scan->perf_stat_doubt == scan->line.number;
    return is_damaged_row ? scan_reject(scan, "a count") : STATUS_OK;
}

enum status perf_stat_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text;
    if (slice_starts_with(slice_skip(text, text.data[0] == '"'), "# started on "))
        return scan->perf_stat ? perf_stat_end(scan) : ARENA_NEW(scan->scratch, scan->perf_stat, 1);
    if (slice_contains(text, ",100,00,") &&
        (scan->perf_stat || slice_contains(text, ",task-clock"))) {
        scan_claim(scan, "perf-stat");
        damage_at_line(
            &scan->source->damage, scan->line.number,
            "commas both separate fields and mark decimals; run perf with LC_ALL=C; skipped");
        return STATUS_OK;
    }
    TRY(read_row(scan, text));
    bool is_cut = scan->line.is_unfinished && (is_digit(text.data[0]) || text.data[0] == '{');
    if (!scan->is_claimed && scan->perf_stat && is_cut && !scan->rejects_strays)
        return scan_reject(scan, "the last count");
    return STATUS_OK;
}

enum status perf_stat_event(struct harness_scan *scan)
{
    struct json object = {scan->line.text, JSON_OBJECT};
    static const char *const places[] = {"interval", "cpu",   "core",    "die",   "socket",
                                         "node",     "cache", "cluster", "thread"};
    bool is_whole = true;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        is_whole &= !json_member(object, places[i]).type;
    struct json value = json_member(object, "counter-value");
    struct slice count, unit, event;
    TRY(json_text(&scan->line_arena, value, &count));
    TRY(json_text(&scan->line_arena, json_member(object, "unit"), &unit));
    TRY(json_text(&scan->line_arena, json_member(object, "event"), &event));
    if (!value.type || event.length == 0)
        return STATUS_OK;
    scan_claim(scan, "perf-stat-json");
    TRY(read_count(scan, value.type == JSON_STRING ? count : value.text, unit, event, !is_whole));
    double share;
    return json_double(json_member(object, "pcnt-running"), &share)
               ? note_estimate(scan, event, share)
               : STATUS_OK;
}
