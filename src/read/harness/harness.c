#include <inttypes.h>

#include "read/harness/event_keys.h"
#include "read/harness/scan.h"
#include "read/rows.h"

/* Those that end a table on a foreign line go first, so that they see it. */
static line_reader *const line_readers[] = {
    catch2_xml_line, document_line,          catch2_console_line,
    tracy_line,      hyperfine_line,         gbench_csv_line,
    coz_line,        criterion_console_line, go_line,
    libtest_line,    benchmark_js_line,      gbench_console_line,
    perf_stat_line,
};

/* The hints spare nearly every row of a large JSONL file a closer look. */
static enum status read_object(struct harness_scan *scan, unsigned hints)
{
    if (hints & HINT_GO)
        return go_event(scan);
    if (hints & HINT_PERF_STAT)
        return perf_stat_event(scan);
    if (hints & HINT_TYPED) {
        struct json type = json_member((struct json){scan->line.text, JSON_OBJECT}, "type");
        TRY(libtest_event(scan, type));
        TRY(coz_event(scan, type));
    }
    struct json_iterator members = json_iterate(scan->line.text);
    struct json first;
    if (hints & HINT_LIST ||
        (hints & HINT_NESTED && json_next(&members, NULL, &first) && bencher_fits(first)))
        return document_whole_line(scan);
    return STATUS_OK;
}

enum status harness_scan_begin(struct reading *reading, bool rejects_strays,
                               struct harness_scan **scan)
{
    TRY(ARENA_NEW(reading->scratch, *scan, 1));
    **scan = (struct harness_scan){.reading = reading,
                                   .source = reading->source,
                                   .scratch = reading->scratch,
                                   .rejects_strays = rejects_strays};
    return STATUS_OK;
}

static enum status read_text(struct harness_scan *scan)
{
    scan->may_be_header = table_may_start(scan->line.text);
    for (size_t i = 0; i < COUNT_OF(line_readers) && !scan->is_claimed; i++)
        TRY(line_readers[i](scan));
    return STATUS_OK;
}

/* A harness ends every line, but an editor or a shell may drop the last line end. So where no
 * reader saw a cut, the doubt is only a note. */
static void note_unfinished(const struct harness_scan *scan)
{
    struct slice text = scan->line.text;
    if (scan->format && text.length > 0 && !slice_ends_with(text, "}") &&
        !slice_ends_with(text, "]") && !is_damaged(&scan->source->damage))
        note(scan->source->damage.diagnostics,
             "%s:%" PRIu64 ": the last line has no line end, so it may be cut", scan->source->path,
             scan->line.number);
}

enum status harness_scan_line(struct harness_scan *scan, struct line line, const unsigned *hints,
                              bool *is_claimed)
{
    scan->line = line;
    scan->untrimmed = line.text;
    scan->is_object = hints != NULL;
    scan->is_claimed = false;
    /* A document needs its indentation; nothing else does. */
    if (scan->document)
        TRY(document_continue(scan));
    scan->line.text = slice_trim(line.text);
    enum status status = STATUS_OK;
    if (!scan->is_claimed && scan->line.text.length > 0 && (!hints || *hints))
        status = hints ? read_object(scan, *hints) : read_text(scan);
    if (line.is_unfinished)
        note_unfinished(scan);
    if (scan->line_arena.blocks)
        arena_deinit(&scan->line_arena);
    *is_claimed = scan->is_claimed;
    return status;
}

bool harness_scan_is_in_document(const struct harness_scan *scan)
{
    return scan->document != NULL;
}

static enum status adopt_summaries(struct harness_scan *scan)
{
    struct benchmarks *results = &scan->source->benchmarks;
    uint32_t exact_count = results->series.count;
    ARRAY_EACH (series, scan->summaries.series) {
        struct benchmark timed = benchmark_like(series->name, SLICE("time"));
        const struct benchmark *exact = benchmarks_find(results, &timed);
        if (exact && exact < results->series.items + exact_count)
            continue;
        ARRAY_EACH (sample, series->samples)
            TRY(benchmarks_add_sample(&scan->reading->run->arena, results, series, *sample));
    }
    return STATUS_OK;
}

enum status harness_scan_end(struct harness_scan *scan, enum status status)
{
    static line_reader *const enders[] = {
        document_end,   gbench_text_end,       go_end,         hyperfine_end,
        libtest_end,    perf_stat_end,         tracy_end,      catch2_console_end,
        catch2_xml_end, criterion_console_end, adopt_summaries};
    for (size_t i = 0; i < COUNT_OF(enders) && status == STATUS_OK; i++)
        status = enders[i](scan);
    catch2_xml_release(scan);
    arena_deinit(&scan->line_arena);
    return status;
}

static enum status scan_input(struct reading *reading, bool stops_early, const char **format)
{
    struct harness_scan *scan;
    struct lines lines;
    TRY(harness_scan_begin(reading, false, &scan));
    reading_lines(reading, &lines);
    enum status status = STATUS_OK;
    for (struct line line;
         status == STATUS_OK && !(stops_early && scan->format) && lines_next(&lines, &line);) {
        struct row_fields fields;
        struct json_error error;
        bool is_object = row_scan(NULL, slice_trim(line.text), &fields, &error);
        bool is_claimed;
        status = harness_scan_line(scan, line, is_object ? &fields.hints : NULL, &is_claimed);
    }
    status = harness_scan_end(scan, status == STATUS_OK ? lines_finish(&lines) : status);
    *format = scan->format;
    return status;
}

enum status harness_identify(struct input *input, const char **format)
{
    SCRATCH_RUN(run);
    struct source source = {.path = input->path};
    struct reading reading = {.input = input,
                              .options = &(struct read_options){0},
                              .run = &run,
                              .source = &source,
                              .scratch = &run.arena};
    return scan_input(&reading, true, format);
}

enum status harness_read(struct reading *reading)
{
    struct source *source = reading->source;
    const char *format;
    TRY(scan_input(reading, false, &format));
    if (source->benchmarks.series.count == 0 && source->rows.count == 0 &&
        !is_damaged(&source->damage))
        damage_flaw(&source->damage, 0, "holds no results; did the harness run any benchmark?");
    return STATUS_OK;
}
