#include "formats/foreign.h"

enum place {
    AT_START,  /* of the bytes */
    IN_HEADER, /* the first line that is not blank */
    IN_TEXT,   /* anywhere in the probe */
    AT_KEY,    /* a path of a JSON document */
};

#define TO_SPEEDSCOPE "open it in speedscope, and give the file that its Export writes"
#define TO_LINES "put each on a line, with `jq -c '.[]' FILE`"
#define TO_EXPORT "export it again, and keep every column"
#define TO_FIREFOX "open it in the Firefox profiler, and give the file that its Download writes"
#define TO_CUSTOM                                                                                  \
    "write its results as [{\"name\", \"unit\", \"value\"}], which profctl reads as custom-json"

/* Every mark must be found, so that a word in passing is not enough. The first that fits wins. */
static const struct signature {
    enum place place;
    const char *marks[2];
    struct foreign_format format;
} signatures[] = {
    {AT_START,
     {"\177ELF"},
     {"a binary", "leave it out, since a profile names its own (see --sysroot), or profile it with "
                  "`profctl record`"}},
    {AT_START,
     {"PK\3\4"},
     {"a zip archive or a spreadsheet", "unpack it, or save the sheet as CSV"}},
    {AT_START, {"\3757zXZ"}, {"compressed with xz", "run `xz -d` on it"}},
    {AT_START, {"BZh91AY"}, {"compressed with bzip2", "run `bzip2 -d` on it"}},
    {AT_START, {"SQLite format 3"}, {"an SQLite database", "export it from the tool that made it"}},
    {AT_START, {"gmon\1"}, {"gprof's gmon.out", "profile with `profctl record --cpu`"}},
    {AT_START,
     {"SIMPLEPERF"},
     {"simpleperf's protobuf", "give the text of simpleperf's `report_sample.py`"}},
    {AT_START, {"*version"}, {"an Android method trace", TO_FIREFOX}},
    {AT_START, {"SLOW"}, {"an Android method trace", TO_FIREFOX}},
    {AT_START,
     {"go 1."},
     {"a Go execution trace", "convert it with `go tool trace -pprof=sched FILE > out.pprof`"}},
    {AT_START,
     {"tr\375P"},
     {"a Tracy capture", "convert it with `tracy-csvexport FILE > zones.csv`"}},
    {AT_START,
     {"tlZ\4"},
     {"a Tracy capture", "convert it with `tracy-csvexport FILE > zones.csv`"}},
    {AT_START, {"tZst"}, {"a Tracy capture", "convert it with `tracy-csvexport FILE > zones.csv`"}},
    {AT_START, {"memray"}, {"a Memray capture", "profile with `profctl record --alloc`"}},
    {AT_START,
     {"Nettrace"},
     {"a .NET trace", "convert it with `dotnet-trace convert --format speedscope FILE`"}},
    {AT_START,
     {"JAVA PROFILE 1."},
     {"a Java heap dump, which holds objects and not who allocated them",
      "record allocations with JFR"}},
    {AT_START,
     {"\27\10Dtracing"},
     {"trace-cmd's trace.dat", "record with `perf record` or `profctl record --events`"}},
    {AT_START,
     {"v8-version,"},
     {"V8's tick log", "run `node --cpu-prof`, and give its .cpuprofile"}},

    {AT_KEY, {"dhatFileVersion"}, {"DHAT's profile", TO_FIREFOX}},
    {AT_KEY,
     {"snapshot.meta.node_fields"},
     {"a V8 heap snapshot, which holds objects and not who allocated them",
      "run `node --heap-prof`, and give its .heapprofile"}},
    {AT_KEY,
     {"gc_samples", "missed_samples"},
     {"Ruby's stackprof",
      "convert its dump with `stackprof --stackcollapse FILE.dump`, or " TO_SPEEDSCOPE}},
    {AT_KEY, {"cost_centres"}, {"GHC's profile", TO_SPEEDSCOPE}},
    {AT_KEY, {"recording.instrumentTypes"}, {"Safari's timeline", TO_SPEEDSCOPE}},
    {AT_KEY, {"ticks[].tm", "code"}, {"V8's tick log", TO_SPEEDSCOPE}},
    {AT_KEY,
     {"profileJSON"},
     {"a profile of Firefox's former viewer, Cleopatra",
      "record it again with the Firefox profiler"}},
    {AT_KEY, {"mappings", "sources"}, {"a source map, not a profile", "leave it out"}},
    {AT_KEY, {"[].BenchmarkTools"}, {"Julia's BenchmarkTools", TO_CUSTOM}},
    {AT_KEY,
     {"root_frame", "sample_count"},
     {"pyinstrument's JSON", "run `pyinstrument -r speedscope`"}},
    {AT_KEY,
     {"frame_records"},
     {"a pyinstrument session", "convert it with `pyinstrument --load FILE -r speedscope`"}},
    {AT_KEY, {"benchmarks[].runs", "version"}, {"pyperf's JSON", TO_CUSTOM}},

    {IN_TEXT,
     {"\ntime_unit: ", "\nsnapshot="},
     {"Massif's output", "run Massif with `--xtree-memory=full`, and give its xtmemory.kcg file"}},
    {IN_TEXT,
     {"<svg", "flame"},
     {"a picture of a flame graph", "give the stacks that it was drawn from"}},
    {IN_TEXT, {"\tSelf", "\tSymbol Name"}, {"a deep copy from Instruments", TO_SPEEDSCOPE}},
    {IN_TEXT,
     {"Bytes Used\tCount", "Symbol Name"},
     {"a deep copy from Instruments", TO_SPEEDSCOPE}},
    {IN_TEXT, {" log opened (PC)", ":POP:"}, {"a Papyrus profile", TO_SPEEDSCOPE}},
    {IN_TEXT,
     {" samples]\n\n", "%  ["},
     {"pmcstat's call graph", "convert it with FlameGraph's `stackcollapse-pmc.pl FILE`"}},
    {IN_TEXT,
     {"# Samples: ", "# Overhead "},
     {"the table of `perf report`", "give the perf.data, or the text of `perf script`"}},
    {IN_TEXT,
     {"Performance counter stats for"},
     {"the table of `perf stat`", "run `perf stat -x, -o FILE`"}},
    {IN_TEXT, {"Showing nodes accounting for"}, {"the table of pprof", "give the profile itself"}},
    {IN_TEXT,
     {"ncalls  tottime  percall"},
     {"the table of Python's cProfile", "save the profile with `python -m cProfile -o FILE`"}},
    {IN_TEXT,
     {"Flat profile:", "Each sample counts as"},
     {"the table of gprof", "profile with `profctl record --cpu`"}},
    {IN_TEXT,
     {"goroutine ", " [running]:\n"},
     {"a dump of goroutines", "ask for the profile with debug=1, or without debug"}},
    {IN_TEXT,
     {"Full thread dump "},
     {"a Java thread dump", "convert several with FlameGraph's `stackcollapse-jstack.pl FILE`"}},
    {IN_TEXT, {"# JMH version: "}, {"JMH's console output", "run with `-rf json`"}},
    {IN_TEXT,
     {"BenchmarkDotNet", "| Method "},
     {"BenchmarkDotNet's table", "run with `--exporters json`"}},
    {IN_TEXT,
     {"Name (time in ", " Rounds "},
     {"pytest-benchmark's table", "run with `--benchmark-json FILE`"}},
    {IN_TEXT, {" BENCH ", " rme "}, {"Vitest's table", "run `vitest bench --outputJson FILE`"}},
    {IN_TEXT,
     {"\"benchmark_exe\"", "\"baselines\""},
     {"Gungraun's summary", "give the callgrind.*.out files under target/"}},
    {IN_TEXT,
     {"\n  Instructions:  "},
     {"the output of Iai or Gungraun", "give the callgrind or cachegrind files under target/"}},
    {IN_TEXT,
     {"\n  Errors:  ", "  Suppressed Contexts:  "},
     {"Gungraun's count of errors", TO_CUSTOM}},
    {IN_TEXT,
     {"\ntest result: ", " 0 measured; "},
     {"the output of Rust tests, with no benchmark", "run `cargo bench`"}},
    {IN_TEXT,
     {" total benchmarks (", " commits * "},
     {"the output of airspeed velocity", TO_CUSTOM}},
    {IN_TEXT,
     {"user     system      total        real"},
     {"the output of Ruby's Benchmark", TO_CUSTOM}},
    {IN_TEXT, {"(RunTime): "}, {"the output of Dart's benchmark_harness", TO_CUSTOM}},
    {IN_TEXT, {"ms - timer ended"}, {"the output of console.time", TO_CUSTOM}},
    {IN_TEXT, {"SUCCESS: ", "% on luau"}, {"the output of Luau's bench.py", TO_CUSTOM}},
    {IN_TEXT,
     {"<testsuite"},
     {"a JUnit report, which holds no measurements", "give the harness's own output"}},

    /* Formats that are read, after a change that loses what is needed. */
    {AT_KEY, {"[].Action", "[].Package"}, {"a list of `go test -json` events", TO_LINES}},
    {AT_KEY, {"[].type", "[].deviation"}, {"a list of libtest's events", TO_LINES}},
    {AT_KEY, {"[].counter-value"}, {"a list of `perf stat -j` counts", TO_LINES}},
    {AT_KEY,
     {"recording.events[].type"},
     {"the output of `jfr print --json`", "give the .jfr file"}},
    {IN_HEADER,
     {"error_occurred", "error_message"},
     {"Google Benchmark's CSV without one of name, iterations, real_time, cpu_time and time_unit",
      TO_EXPORT}},
    {IN_HEADER,
     {"stddev", "system"},
     {"hyperfine's CSV without one of command, mean, median and user", TO_EXPORT}},
    {IN_HEADER,
     {"src_", "_ns"},
     {"Tracy's CSV without one of name, src_file, src_line, and mean_ns or exec_time_ns",
      TO_EXPORT}},
};

static bool has_mark(const struct probe *probe, enum place place, const char *mark)
{
    struct slice text = probe->text;
    if (place == AT_START || place == AT_KEY)
        return place == AT_KEY ? probe_has(probe, mark) : slice_starts_with(probe->bytes, mark);
    return slice_contains(place == IN_HEADER ? take_filled_line(&text) : text, mark);
}

static bool has_preface(struct slice text)
{
    struct slice first = take_filled_line(&text), second = take_filled_line(&text);
    return (slice_take(&first, "//") || slice_take(&first, "/*") || slice_take(&first, "#") ||
            slice_take(&first, "```")) &&
           (slice_is(second, "{") || slice_is(second, "[") || slice_take(&second, "{\"") ||
            slice_take(&second, "[{"));
}

/* A run of packets: field 1 with a length, again and again. */
static bool is_perfetto(struct slice bytes)
{
    int count = 0;
    for (; count < 8 && slice_take(&bytes, "\n"); count++) {
        size_t length = 0, at = 0;
        for (bool has_more = true; has_more && at < MIN(bytes.length, 3); at++) {
            length |= (size_t)(bytes.data[at] & 0x7f) << 7 * at;
            has_more = bytes.data[at] & 0x80;
        }
        bytes = slice_skip(bytes, at + length);
    }
    return count == 8;
}

bool foreign_identify(const struct probe *probe, bool is_jsonl, struct foreign_format *found)
{
    if (is_jsonl && slice_contains(slice_trim(probe->text), "\n"))
        return false;
    for (const struct signature *row = signatures; row < signatures + COUNT_OF(signatures); row++) {
        *found = row->format;
        if ((!is_jsonl || row->place == AT_KEY) && has_mark(probe, row->place, row->marks[0]) &&
            (!row->marks[1] || has_mark(probe, row->place, row->marks[1])))
            return true;
    }
    *found = (struct foreign_format){
        "JSON below a comment or a code fence, which JSON does not allow", "remove those lines"};
    if (has_preface(probe->text))
        return true;
    *found = (struct foreign_format){"a tar archive", "unpack it, and give the files in it"};
    if (slice_starts_with(slice_skip(probe->bytes, 257), "ustar"))
        return true;
    *found =
        (struct foreign_format){"a Perfetto trace", "convert it with `traceconv json FILE OUT`"};
    return memchr(probe->bytes.data, '\0', probe->bytes.length) && is_perfetto(probe->bytes);
}
