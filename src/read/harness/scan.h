/* What the harness readers share. Each is offered every line, and claims those that are its own. */
#pragma once

#include "codec/csv.h"
#include "codec/json.h"
#include "io/output.h"
#include "read/harness/harness.h"

/* A table of separated values that is being read. */
struct csv_table {
    struct csv_record *header;
    char separator;  /* 0 outside a table */
    bool fills_file; /* it began on the first line, so a stray line is damage */
    bool has_decimal_points, has_decimal_commas; /* as its numbers so far prove */
};

struct harness_scan {
    struct reading *reading;
    struct source *source;
    struct arena *scratch;   /* lives as long as the scan */
    struct arena line_arena; /* freed after each line */
    struct line line;        /* the one being read, trimmed */
    struct slice untrimmed;
    bool is_object;     /* the line is one valid JSON object */
    bool may_be_header; /* of a table */
    bool is_claimed;
    bool rejects_strays;
    const char *format; /* the first that was recognized */
    /* Rounded or summary results. They count only for a benchmark that has no exact ones, so a log
     * that shows a run and then its result file counts it once. */
    struct benchmarks summaries;
    struct strings owned_names;

    /* Each reader's own state, made when it is first needed. */
    struct catch2_console *catch2_console;
    struct catch2_xml *catch2_xml;
    struct criterion_console *criterion;
    struct document *document;
    struct gbench_text *gbench;
    struct go_streams *go;
    struct libtest *libtest;
    struct perf_stat *perf_stat;
    uint64_t perf_stat_doubt; /* the last line that was shaped like a count, and was not read */
    struct tracy *tracy;
    struct csv_table hyperfine_table;
    struct {
        uint64_t count;
        double mean, median, cpu;
    } hyperfine_sums; /* of the table's rows */
    struct slice hyperfine_command;
    bool has_hyperfine_console;
    bool awaits_hyperfine_time;
    bool has_benchmark_js;
    bool is_in_coz;
    struct slice coz_startup; /* a JSON line that waits for proof that it is Coz's */
};

/* Takes the current line as output of `format`. */
void scan_claim(struct harness_scan *scan, const char *format);
/* Claims the line, and counts it as damaged. */
enum status scan_reject(struct harness_scan *scan, const char *what);

/* Each adds one sample; the metric's name tells its unit and which way is better. */
enum status scan_add(struct harness_scan *scan, struct slice name, struct slice metric,
                     double value);
enum status scan_add_like(struct harness_scan *scan, struct benchmark like, double value);
enum status scan_add_summary(struct harness_scan *scan, struct benchmark like, double value);
/* Adds each number of a JSON list, times `scale`. */
enum status scan_add_list(struct harness_scan *scan, struct slice name, struct slice metric,
                          struct json list, double scale, size_t *count);
enum status scan_add_failure(struct harness_scan *scan, struct slice name, struct slice error);
/* Adds a row that profctl made, written to the memory output `row`. */
enum status scan_add_row(struct harness_scan *scan, const char *kind, struct output *row);
void scan_note_dropped(struct harness_scan *scan, struct slice name, struct slice metric);
/* Whether `name` is `owner`'s: the first to ask gets it. */
enum status scan_own_name(struct harness_scan *scan, struct slice name, struct slice owner,
                          bool *is_owner);

struct parameter {
    struct slice name, value;
};
typedef ARRAY(struct parameter) parameter_array;

/* The members of an object as texts, by name, since JSON's keys have no order. A value may be held
 * in an object of its own, as "value". They live as long as the line. */
enum status scan_parameters(struct harness_scan *scan, struct json object,
                            parameter_array *parameters);

/* `text` from its first `mark` on; empty without one. */
struct slice from_mark(struct slice text, const char *mark);

/* "278,236.60" */
bool parse_grouped(struct slice word, double *value);

/* The nanoseconds in `unit`; false when it is no unit of time. */
bool time_unit_ns(struct slice unit, double *scale);

/* A time as a console shows it. */
struct shown_time {
    double ns;
    double rounding_ns; /* half of its last digit */
};

/* Takes "NUMBER UNIT"; a comma or bracket may follow the unit. */
bool take_shown_time(struct slice *text, struct shown_time *time);

/* Every table has a column of names or of commands, so one quick look rules out most lines. */
bool table_may_start(struct slice line);
/* Opens `table` when the line is a header with all of `columns`; see csv_header_separator(). */
enum status table_open(struct harness_scan *scan, struct csv_table *table,
                       const char *const *columns, bool *is_opened);
/* Splits the line, less any empty fields beyond the header's; one that is too wide has none. False
 * for a row of nothing but separators, which is claimed. */
bool table_split(struct harness_scan *scan, const struct csv_table *table, struct csv_record *row);
/* Rewrites numbers with decimal commas or grouped digits. A number that could be either is damage,
 * and the line is then claimed. */
enum status table_settle_numbers(struct harness_scan *scan, struct csv_table *table,
                                 struct csv_record *row);
/* Claims the line as a damaged row, and says what is wrong with it. */
enum status table_damage(struct harness_scan *scan, const struct csv_table *table,
                         const struct csv_record *row);
/* For a line that is no row. It is damage if it is shaped like one, and else ends a log's table. */
enum status table_reject(struct harness_scan *scan, struct csv_table *table,
                         const struct csv_record *row);

/* Readers of lines. */
typedef enum status line_reader(struct harness_scan *scan);
line_reader benchmark_js_line, catch2_console_line, catch2_xml_line, criterion_console_line,
    document_line, gbench_console_line, gbench_csv_line, go_line, libtest_line, hyperfine_line,
    perf_stat_line, tracy_line, coz_line;
/* Sees each line untrimmed, before the others, once a document was opened. */
line_reader document_continue;
/* For a line that is a valid JSON object; `type` is its member of that name. */
line_reader document_whole_line, go_event, perf_stat_event;
enum status libtest_event(struct harness_scan *scan, struct json type);
enum status coz_event(struct harness_scan *scan, struct json type);
/* For the end of the input. */
line_reader catch2_console_end, catch2_xml_end, criterion_console_end, document_end,
    gbench_text_end, go_end, hyperfine_end, libtest_end, perf_stat_end, tracy_end;
/* For the end of the scan, after a failure too. */
void catch2_xml_release(struct harness_scan *scan);

/* Readers of one item of a document's list of results. Each claims an item of its own shape. */
typedef enum status item_reader(struct harness_scan *scan, struct json item);
item_reader dotnet_item, gbench_item, hyperfine_item, jmh_item, pytest_item, vitest_item;

/* Shapes so plain that only a whole document of them proves the format. `key` is absent in a list.
 */
typedef enum status member_reader(struct harness_scan *scan, struct json key, struct json value);
member_reader bencher_member, custom_member;
bool bencher_fits(struct json measures);
bool custom_fits(struct json item);

/* A benchmark keeps its own name, unless another test case has taken it. */
enum status catch2_name(struct harness_scan *scan, struct slice test_case, struct slice *name);

/* Keeps a Google Benchmark row that only its name can tell from an aggregate. */
enum status gbench_hold_row(struct harness_scan *scan, struct slice name, double iterations);
enum status gbench_hold_value(struct harness_scan *scan, struct benchmark like, double value);

enum prefix_match {
    PREFIX_DIFFERS,
    PREFIX_UNDECIDED, /* the text ended first */
    PREFIX_MATCHES,
};

/* Compares the start of `text`, white space aside, with `prefix`. */
enum prefix_match match_compact(struct slice text, const char *prefix);
