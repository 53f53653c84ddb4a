#include "formats/table.h"

#include "read/gperftools/gperftools.h"
#include "read/harness/harness.h"
#include "read/readers.h"
#include "read/record.h"
#include "read/rows.h"
#include "store/read.h"
#include "write/checks.h"
#include "write/flame.h"
#include "write/structured.h"
#include "write/trace.h"

const struct format formats[] = {
    /* profctl's own */
    {"structured", "profctl's structured JSONL", ".jsonl .jsonl.gz .jsonl.zst", structured_detect,
     .read = structured_read, .write = structured_write, .content = CONTENT_ENVELOPES},
    {"record", "the runs of `profctl record`, as in record.jsonl", .detect = record_detect,
     .read = record_read},
    {"store", "profile store: the directory that `db add` fills", .detect_directory = store_detect,
     .read = store_read},

    /* Events */
    {"trace", "event trace in Parquet, as probex writes it", ".parquet", trace_detect,
     .read = trace_read, .write = trace_write, .needs_events = true},
    {"probex", "the same for probex's viewer, with 0 where it takes no null", .write = probex_write,
     .needs_events = true},

    /* Profiles */
    {"histogram", "pc histogram, with its maps and perf map", .detect = histogram_detect,
     .read = histogram_read},
    {"pprof", "pprof protobuf", ".pb.gz .pprof", pprof_detect, .read = pprof_read,
     .write = pprof_write, .needs_profile = true},
    {"perf", "perf.data, from a file or a pipe", .detect = perf_data_detect,
     .read = perf_data_read},
    {"perf-script", "the text of perf script", .detect = perf_script_detect,
     .read = perf_script_read},
    {"cpuprofile", "V8 .cpuprofile, from Node and Chrome", .detect = cpuprofile_detect,
     .read = cpuprofile_read},
    {"heapprofile", "V8 .heapprofile, from Node and Chrome", .detect = heapprofile_detect,
     .read = heapprofile_read},
    {"chrome", "Chrome trace: samples and durations; opens in Perfetto", ".trace.json",
     chrome_detect, .read = chrome_read, .write = chrome_write, .needs_events = true,
     .shows_one_type = true},
    {"speedscope", "speedscope's JSON", ".speedscope.json", speedscope_detect,
     .read = speedscope_read, .write = speedscope_write, .needs_profile = true,
     .shows_one_type = true},
    {"firefox", "the Firefox profiler's and samply's JSON", .detect = firefox_detect,
     .read = firefox_read},
    {"jfr", "JDK Flight Recorder", .detect = jfr_detect, .read = jfr_read},
    {"cprofile", "Python's cProfile", .detect = cprofile_detect, .read = cprofile_read},
    {"go-text", "Go's profiles as text, from debug=1", .detect = go_text_detect,
     .read = go_text_read},
    {"gperftools-cpu", "gperftools CPU profile", .detect = gperftools_cpu_detect,
     .read = gperftools_cpu_read},
    {"gperftools-heap", "gperftools heap profile", .detect = gperftools_heap_detect,
     .read = gperftools_heap_read},
    {"jemalloc", "jemalloc heap profile", .detect = jemalloc_detect, .read = jemalloc_read},
    {"callgrind", "Callgrind and Cachegrind; opens in KCachegrind", ".callgrind", callgrind_detect,
     .read = callgrind_read, .write = callgrind_write, .needs_profile = true,
     .shows_one_type = true},
    {"bpftrace", "stacks that bpftrace counted", .detect = bpftrace_detect, .read = bpftrace_read},
    {"dtrace", "stacks that DTrace counted", .detect = dtrace_detect, .read = dtrace_read},
    {"heaptrack", "heaptrack recording", .detect = heaptrack_detect, .read = heaptrack_read},
    {"folded", "folded stacks", ".folded", folded_detect, .read = folded_read,
     .write = folded_write, .needs_profile = true, .shows_one_type = true},
    {"folded-diff", "folded stacks with two counts, from difffolded.pl",
     .detect = folded_diff_detect, .read = folded_diff_read},
    {"svg", "flame graph, as a picture", ".svg", .write = svg_write, .needs_profile = true,
     .shows_one_type = true},
    {"html", "flame graph, as a page to explore", ".html", .write = html_write,
     .needs_profile = true, .shows_one_type = true, .needs_events = true},

    /* Harnesses: harness_identify() finds these anywhere in a text that nothing else claims. */
    {"gbench-json", "Google Benchmark JSON", .read = harness_read},
    {"gbench-csv", "Google Benchmark CSV", .read = harness_read},
    {"gbench-console", "Google Benchmark console output", .read = harness_read},
    {"go-test", "go test -bench, with or without -v", .read = harness_read},
    {"go-test-json", "go test -bench -json", .read = harness_read},
    {"libtest", "Rust's cargo bench", .read = harness_read},
    {"libtest-json", "Rust's cargo bench -- --format json", .read = harness_read},
    {"hyperfine-json", "hyperfine --export-json", .read = harness_read},
    {"hyperfine-csv", "hyperfine --export-csv", .read = harness_read},
    {"hyperfine-console", "hyperfine console output", .read = harness_read},
    {"jmh", "JMH -rf json", .read = harness_read},
    {"pytest-benchmark", "pytest --benchmark-json", .read = harness_read},
    {"criterion-console", "Criterion console output", .read = harness_read},
    {"catch2-console", "Catch2 console output", .read = harness_read},
    {"catch2-xml", "Catch2 --reporter xml", .read = harness_read},
    {"benchmarkdotnet", "BenchmarkDotNet --exporters json", .read = harness_read},
    {"vitest", "vitest bench --outputJson", .read = harness_read},
    {"benchmark-js", "Benchmark.js console output", .read = harness_read},
    {"bencher", "Bencher's metric JSON, from any tool", .read = harness_read},
    {"custom-json", "github-action-benchmark's custom JSON, from any tool", .read = harness_read},
    {"perf-stat", "perf stat -x", .read = harness_read},
    {"perf-stat-json", "perf stat -j", .read = harness_read},
    {"tracy-csv", "tracy-csvexport: zones, events or messages", .read = harness_read},
    {"coz", "Coz causal profile", .read = harness_read},
    {"criterion", "Criterion's target/criterion directory", .detect_directory = criterion_detect,
     .read = criterion_read},

    /* Verdicts */
    {"markdown", "what check or diff found, for a pull request", ".md", .write = markdown_write},
    {"junit", "what check found, as JUnit XML", ".xml", .write = junit_write},

    /* Tables. These follow the formats whose extensions end in theirs. */
    {"csv", "the table of report or diff, for a spreadsheet", ".csv", .write = csv_write,
     .is_table = true},
    {"json", "the table of report or diff, as --json prints it", ".json", .write = json_table_write,
     .is_table = true},

    /* Measurements */
    {"allocations", "allocation trace: alloc, resize and free events",
     .detect = allocation_trace_detect, .read = allocation_trace_read},
    {"coz-analysis", "one JSON document, as in coz.analysis.json", .read = json_document_read,
     .row_kind = "coz_analysis"},
    {"jsonl", "JSON objects, one on each line, as in bench.jsonl", .detect = jsonl_detect,
     .read = jsonl_read, .content = CONTENT_ROWS, .row_kind = "bench", .is_fallback = true},
};

const size_t format_count = COUNT_OF(formats);
