/* A target hands the fuzzer's bytes to whole commands, so that whatever a reader accepts must also
 * survive analysis and writing. With $FUZZ_PARSER_ONLY they go to the parser alone, which is many
 * times faster. Each readable row of the format table is a target; the others are listed here.
 * $FUZZ_TARGET picks one, and without it their names are printed. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "formats/table.h"
#include "parsers.h"
#include "preload.h"
#include "process.h"
#include "runtimes.h"
#include "store.h"
#include "tallies.h"
#include "unwind.h"

#define BOUNDED " --max-memory 256MiB --threads 1"
/* Paths in an input are the fuzzer's inventions: they must lead nowhere. */
#define CONFINED BOUNDED " --sysroot empty --no-cache"

int profctl_main(int argc, char **argv);
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct target {
    const char *name;
    const char *file; /* that the bytes are written to */
    parser *parse;
    const char *commands[12];
    enum status (*take)(struct slice bytes); /* in place of writing them as they are */
};

/* A format's commands take turns, chosen by a hash of the input. */
static const struct target any_format = {
    NULL,
    "input",
    parse_artifact,
    {"report input --top 0" CONFINED, "ingest input -o /dev/null" CONFINED,
     "convert input --to pprof" CONFINED, "report input --tree --json --inline" CONFINED,
     "convert input --to html" CONFINED, "diff input input" CONFINED,
     "check input --baseline input --to junit" CONFINED, "report input --events" CONFINED},
};

static const struct target others[] = {
    {"detection", "input", parse_artifact, {"report input" CONFINED}},
    {"encodings", "input", parse_artifact, {"report input" CONFINED}},
    {"criterion-sample", "new/sample.json", parse_criterion, {"diff new new" CONFINED}},
    {"criterion-benchmark", "new/benchmark.json", parse_criterion, {"diff new new" CONFINED}},
    {"maps", "input", parse_maps, {"report cpu.hist --maps input" CONFINED}},
    {"perf-map", "input", parse_perf_map, {"report cpu.hist --perfmap input --modules" CONFINED}},
    {"catalog", "input", parse_catalog, {"check cpu.hist --config input --workload w" CONFINED}},
    {"suppressions", "input", parse_suppressions, {"report cpu.hist --suppress input" CONFINED}},
    {"names", "input", parse_names, {"report input --from folded --names short" CONFINED}},
    {"categories", "input", parse_categories, {"report cpu.hist --cats input" CONFINED}},
    {"binary",
     "input",
     parse_binary,
     {"symbolize -e input -f -i -C 1050 1150 1180 11a0 11d0 1210 1260" CONFINED}},
    {"go-binary",
     "input",
     parse_binary,
     {"symbolize -e input -f -i 401020 40b000 420010 444444 455550" CONFINED}},
    {"ledger", .take = fuzz_ledger},
    {"wasm-snapshot", .take = fuzz_wasm_snapshot},
    {"proc", .take = fuzz_proc_line},
    {"tracepoint", .take = fuzz_tracepoint},
    {"symbol-cache", .take = fuzz_symbol_cache},
    {"preload-frames", .take = fuzz_preload_frames},
    {"loaded-image", .take = fuzz_loaded_image},
    {"frame-tables", .take = fuzz_frame_tables},
    {"frame-expression", .take = fuzz_frame_expression},
    {"python-memory", .take = fuzz_python_memory},
    {"hotspot-memory", .take = fuzz_hotspot_memory},
    {"jitdump", .take = fuzz_jitdump},
    {"wasm",
     "input",
     parse_wasm,
     {"wasm --cpuprofile /dev/null --rewritten /dev/null input",
      "wasm --memprofile /dev/null --inuse --rewritten /dev/null input",
      "wasm --cpuprofile /dev/null --memprofile /dev/null --rewritten /dev/null input",
      "symbolize -e input -f -i -C 5 20 60 14c 200 400" CONFINED}},
    {"kallsyms", "input", parse_kallsyms, {"report kernel.hist --kallsyms input" CONFINED}},
    {"store",
     "input",
     parse_store,
     {"db verify input" BOUNDED, "report input --where branch!=x --since 2026-01-01" CONFINED,
      "convert input --to jsonl" CONFINED, "db compact input --keep 2026-01-02" BOUNDED,
      "db export input -o export --since 2026-01-01" BOUNDED, "db history input parse" BOUNDED,
      "db history input BenchmarkParse" BOUNDED, "diff input input" CONFINED,
      "db dashboard input -o -" BOUNDED, "check input --baseline input" CONFINED,
      "db merge input input" BOUNDED, "db label input --since 2026-01-01 --label a=b" BOUNDED},
     store_from_fuzz},
};

static struct target chosen;
static int input_descriptor;
static bool is_parser_only;
static char directory[PATH_MAX];

/* A file is not emptied first, which would make the file system flush it. */
static void write_bytes(int descriptor, const void *data, size_t size)
{
    if (pwrite(descriptor, data, size, 0) != (ssize_t)size ||
        ftruncate(descriptor, (off_t)size) != 0)
        abort();
}

static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
}

static void write_text(const char *path, const char *text)
{
    int descriptor = create(path);
    write_bytes(descriptor, text, strlen(text));
    close(descriptor);
}

/* What the commands read beside the fuzzer's bytes. */
static void write_surroundings(void)
{
    mkdir("empty", 0777);
    write_text("cpu.hist", "pid 0\nsamples 3\n1010 2\n7f0000001110 1\n");
    write_text("input.maps", "1000-7fffffffffff r-xp 0 00:00 0 /app\n");
    write_text("kernel.hist", "pid 0\nsamples 3\nffffffff81000110 2\nffffffffc0001010 1\n");
    write_text("kernel.maps",
               "ffffffff81000000-ffffffffffff0000 r-xp 0 00:00 0 [kernel.kallsyms]\n");
    mkdir("new", 0777);
    write_text("new/benchmark.json", "{\"full_id\":\"a\",\"throughput\":{\"Bytes\":8}}");
    write_text("new/sample.json", "{\"iters\":[1,2],\"times\":[10,21]}");
}

static void clean_up(void)
{
    if (setenv("FUZZ_DIRECTORY", directory, 1) != 0 || system("rm -rf \"$FUZZ_DIRECTORY\"") != 0)
        abort();
}

static void offer(struct target target, const char *wanted)
{
    if (!wanted)
        puts(target.name);
    else if (strcmp(target.name, wanted) == 0)
        chosen = target;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *wanted = getenv("FUZZ_TARGET");
    for (size_t i = 0; i < format_count; i++) {
        struct target target = any_format;
        target.name = formats[i].name;
        if (formats[i].read && !formats[i].detect_directory)
            offer(target, wanted);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++)
        offer(others[i], wanted);
    if (!chosen.name)
        exit(wanted ? 2 : 0);
    const char *parent = getenv("TMPDIR");
    snprintf(directory, sizeof directory, "%s/profctl-fuzz-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(directory) || chdir(directory) != 0)
        abort();
    atexit(clean_up);
    unsetenv("DEBUGINFOD_URLS");
    write_surroundings();
    input_descriptor = chosen.take ? -1 : create(chosen.file);
    is_parser_only = getenv("FUZZ_PARSER_ONLY") != NULL;
    memory_set_capacity(256 << 20);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t count = 0;
    while (count < COUNT_OF(chosen.commands) && chosen.commands[count])
        count++;
    if (!chosen.take)
        write_bytes(input_descriptor, data, size);
    else if (chosen.take((struct slice){(const char *)data, size}) != STATUS_OK)
        abort();
    if (count == 0)
        return 0;
    size_t turn = hash_bytes(data, size);
    bool is_format = chosen.commands[0] == any_format.commands[0];
    if (is_parser_only) {
        (void)!chosen.parse((struct trial){is_format ? chosen.name : NULL, turn});
        return 0;
    }
    char line[512];
    snprintf(line, sizeof line, "profctl %s %s %s", chosen.commands[turn % count],
             is_format ? "--from" : "", is_format ? chosen.name : "");
    char *words[40];
    int word_count = 0;
    for (char *rest = line; (words[word_count] = strtok_r(rest, " ", &rest));)
        word_count++;
    profctl_main(word_count, words);
    return 0;
}
