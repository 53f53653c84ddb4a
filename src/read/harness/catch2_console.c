/* Catch2's console table. A benchmark's row has its name and counts; its mean opens the next row,
 * or with --benchmark-no-analysis ends its own. Test cases are titled between rules of dashes. */
#include "read/harness/scan.h"

enum {
    RULE_LENGTH_MIN = 40,
    TITLE_BYTES_MAX = 1024,
    NAME_COLUMN_EXTRA = 44, /* a rule is this much longer than the longest line of a name */
};

struct catch2_console {
    struct output since_rule, between_rules, test_case;
    size_t rule_length;
    bool is_in_table, has_analysis, has_benchmarks;
    /* The lines of a wrapped name. Catch2 pads them, which tells them from what the program prints,
     * unless an editor has trimmed the file. */
    struct output padded_lines, all_lines;
    bool is_name_whole; /* the program printed before the counts */
    struct output running;
    struct benchmarks failed_cases;
};

static struct slice text_of(const struct output *output)
{
    return (struct slice){output->length ? output->buffer : "", output->length};
}

static void set_text(struct output *output, struct slice text)
{
    output->length = 0;
    output_slice(output, text);
}

static bool is_rule(struct slice text, char mark)
{
    size_t length = 0;
    while (length < text.length && text.data[length] == mark)
        length++;
    return length == text.length && length >= RULE_LENGTH_MIN;
}

enum status catch2_name(struct harness_scan *scan, struct slice test_case, struct slice *name)
{
    bool is_owner;
    const char *full;
    TRY(scan_own_name(scan, *name, test_case, &is_owner));
    TRY(arena_format(&scan->line_arena, &full, "%.*s/%.*s", SLICE_FORMAT(test_case),
                     SLICE_FORMAT(*name)));
    *name = is_owner ? *name : slice_of(full);
    return STATUS_OK;
}

/* Catch2 wraps at a blank, else beside punctuation, else anywhere with a hyphen. */
static void add_name_line(const struct catch2_console *console, struct output *name,
                          struct slice line)
{
    struct slice before = text_of(name), word;
    if (line.length == 0 || name->length > TITLE_BYTES_MAX)
        return;
    if (!slice_cut_last(before, ' ', &(struct slice){0}, &word))
        word = before;
    if (slice_ends_with(word, "-") && word.length + NAME_COLUMN_EXTRA >= console->rule_length)
        name->length--;
    else if (word.length > 0 && !strchr("-/\\=.", word.data[word.length - 1]) &&
             !slice_ends_with(word, "::"))
        output_char(name, ' ');
    output_slice(name, line);
}

static void forget_name(struct catch2_console *console)
{
    console->padded_lines.length = console->all_lines.length = 0;
    console->is_name_whole = false;
}

/* Ends the running benchmark with `error`, or else with its mean. */
static enum status finish(struct harness_scan *scan, struct slice error, struct shown_time mean)
{
    struct catch2_console *console = scan->catch2_console;
    struct slice name = text_of(&console->running);
    console->running.length = 0;
    if (name.length == 0)
        return STATUS_OK;
    TRY(catch2_name(scan, text_of(&console->test_case), &name));
    struct benchmark like = benchmark_like(name, SLICE("time"));
    like.slack = mean.rounding_ns;
    return error.length > 0 ? scan_add_failure(scan, name, error)
                            : scan_add_summary(scan, like, mean.ns);
}

static enum status fail(struct harness_scan *scan, struct slice error)
{
    return finish(scan, error, (struct shown_time){0});
}

/* Catch2 writes minutes as "m". */
static bool take_time(struct slice *text, struct shown_time *time)
{
    struct slice rest = *text;
    if (take_shown_time(text, time))
        return true;
    *text = rest;
    if (!slice_to_double(slice_take_word(text), &time->ns) || !slice_is(slice_take_word(text), "m"))
        return false;
    *time = (struct shown_time){time->ns * 60e9, time->ns * 60e9 * 1e-5};
    return true;
}

static bool is_mean_row(struct slice cells, struct shown_time *mean)
{
    struct shown_time low, high;
    return take_time(&cells, mean) && take_time(&cells, &low) && take_time(&cells, &high) &&
           cells.length == 0;
}

static bool take_counts(struct slice *cells)
{
    uint64_t samples, iterations;
    return slice_to_decimal(slice_take_word(cells), &samples) &&
           slice_to_decimal(slice_take_word(cells), &iterations);
}

static enum status begin_benchmark(struct harness_scan *scan, struct slice last_line)
{
    struct catch2_console *console = scan->catch2_console;
    bool is_padded =
        slice_ends_with(scan->untrimmed, " ") || console->is_name_whole || last_line.length == 0;
    struct output *name = is_padded ? &console->padded_lines : &console->all_lines;
    TRY(fail(scan, SLICE("it never finished")));
    if (!console->is_name_whole)
        add_name_line(console, name, last_line);
    set_text(&console->running, text_of(name));
    forget_name(console);
    scan->is_claimed = true;
    return console->running.length > 0 ? STATUS_OK : scan_reject(scan, "the name of a result");
}

/* Two blanks end the name's cell, but a name may hold them too, and the program may print anywhere.
 * So each place where cells could start is tried. */
static enum status read_cells(struct harness_scan *scan, struct slice name, struct slice cells)
{
    struct catch2_console *console = scan->catch2_console;
    struct shown_time time;
    struct slice rest = cells;
    if (console->running.length > 0 && is_mean_row(cells, &time)) {
        scan->is_claimed = true;
        add_name_line(console, &console->running, name);
        return finish(scan, SLICE(""), time);
    }
    if (!take_counts(&rest))
        return STATUS_OK;
    cells = rest;
    if (console->has_analysis)
        return take_time(&rest, &time) || slice_contains(cells, "s ") ? begin_benchmark(scan, name)
                                                                      : STATUS_OK;
    TRY(begin_benchmark(scan, name));
    return take_time(&rest, &time) ? finish(scan, SLICE(""), time) : STATUS_OK;
}

static enum status read_table_line(struct harness_scan *scan)
{
    struct catch2_console *console = scan->catch2_console;
    struct slice text = scan->line.text, failure = from_mark(text, "Benchmark failed (");
    struct slice name = slice_between(text.data, from_mark(text, "  ").data), rest = text;
    struct shown_time time;
    if (failure.length > 0) {
        if (console->running.length == 0)
            TRY(begin_benchmark(scan, name.length < text.length ? name : SLICE("")));
        scan->is_claimed = true;
        return fail(scan, failure);
    }
    if (is_space(scan->untrimmed.data[0]))
        TRY(read_cells(scan, SLICE(""), text));
    for (struct slice cells = text;
         !scan->is_claimed && (cells = from_mark(cells, "  ")).length > 0;
         cells = slice_trim_start(cells))
        TRY(read_cells(scan, slice_between(text.data, cells.data), cells));
    if (scan->is_claimed)
        return STATUS_OK;
    if (!console->has_analysis && console->running.length > 0 && take_time(&rest, &time) &&
        rest.length == 0)
        return finish(scan, SLICE(""), time);
    if (console->running.length > 0 || console->is_name_whole || is_space(scan->untrimmed.data[0]))
        return STATUS_OK;
    if (slice_contains(scan->untrimmed, "  "))
        add_name_line(console, &console->padded_lines, name);
    add_name_line(console, &console->all_lines, name);
    console->is_name_whole = name.length < text.length;
    return STATUS_OK;
}

static enum status need_state(struct harness_scan *scan)
{
    if (scan->catch2_console)
        return STATUS_OK;
    TRY(ARENA_NEW(scan->scratch, scan->catch2_console, 1));
    struct catch2_console *console = scan->catch2_console;
    struct output *texts[] = {&console->since_rule,   &console->between_rules, &console->test_case,
                              &console->padded_lines, &console->all_lines,     &console->running};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        output_init_memory(texts[i], scan->scratch);
    return STATUS_OK;
}

static enum status read_rule(struct harness_scan *scan)
{
    struct catch2_console *console = scan->catch2_console;
    console->rule_length = scan->line.text.length;
    console->is_in_table = slice_starts_with(text_of(&console->since_rule), "benchmark name ");
    set_text(&console->between_rules, text_of(&console->since_rule));
    console->since_rule.length = 0;
    if (console->is_name_whole)
        set_text(&console->running, text_of(&console->padded_lines));
    forget_name(console);
    return fail(scan, SLICE("it never finished"));
}

enum status catch2_console_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text, header = text;
    bool is_header = slice_take(&header, "benchmark name ") &&
                     slice_is(slice_take_word(&header), "samples") &&
                     slice_is(slice_take_word(&header), "iterations");
    bool is_dashes = is_rule(text, '-');
    if (!scan->catch2_console && !is_header && !is_dashes)
        return STATUS_OK;
    TRY(need_state(scan));
    struct catch2_console *console = scan->catch2_console;
    if (is_dashes || is_rule(text, '='))
        return read_rule(scan);
    if (is_rule(text, '.'))
        set_text(&console->test_case, text_of(&console->between_rules));
    if (is_header) {
        scan_claim(scan, "catch2-console");
        console->has_benchmarks = true;
        console->has_analysis = !slice_is(slice_trim(header), "mean");
        console->since_rule.length = 0;
    }
    if (console->since_rule.length + text.length < TITLE_BYTES_MAX) {
        output_text(&console->since_rule, console->since_rule.length > 0 ? "/" : "");
        output_slice(&console->since_rule, text);
    }
    if (slice_ends_with(text, ": FAILED:") && console->test_case.length > 0) {
        console->is_in_table = false;
        return benchmarks_add_failure(scan->scratch, &console->failed_cases, SLICE(""),
                                      text_of(&console->test_case), text);
    }
    return console->is_in_table && !is_header ? read_table_line(scan) : STATUS_OK;
}

enum status catch2_console_end(struct harness_scan *scan)
{
    struct catch2_console *console = scan->catch2_console;
    if (!console || !console->has_benchmarks)
        return STATUS_OK;
    ARRAY_EACH (failure, console->failed_cases.series)
        TRY(scan_add_failure(scan, failure->name, failure->error));
    if (console->is_in_table && console->running.length == 0)
        set_text(&console->running, text_of(&console->padded_lines));
    return fail(scan, SLICE("the output ends before its result"));
}
