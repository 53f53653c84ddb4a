/* A target hands the fuzzer's bytes to whole commands, so that whatever a reader accepts must also
 * survive analysis and writing. Each readable row of the format table is a target; the others are
 * listed here. $FUZZ_TARGET picks one, and without it their names are printed. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/table.h"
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
    const char *commands[12];
    enum status (*take)(struct slice bytes); /* in place of writing them as they are */
};

/* A format's commands take turns, chosen by the sum of the input's bytes. */
static const struct target any_format = {
    NULL,
    "input",
    {"report input --top 0" CONFINED, "ingest input -o /dev/null" CONFINED,
     "convert input --to pprof" CONFINED, "report input --tree --json --inline" CONFINED,
     "convert input --to html" CONFINED, "diff input input" CONFINED,
     "check input --baseline input --to junit" CONFINED, "report input --events" CONFINED},
};

static const struct target others[] = {
    {"detection", "input", {"report input" CONFINED}},
    {"criterion-sample", "new/sample.json", {"diff new new" CONFINED}},
    {"criterion-benchmark", "new/benchmark.json", {"diff new new" CONFINED}},
    {"maps", "input", {"report cpu.hist --maps input" CONFINED}},
    {"perf-map", "input", {"report cpu.hist --perfmap input --modules" CONFINED}},
    {"catalog", "input", {"check cpu.hist --config input --workload w" CONFINED}},
    {"suppressions", "input", {"report cpu.hist --suppress input" CONFINED}},
    {"names", "input", {"report input --from folded --names short" CONFINED}},
    {"categories", "input", {"report cpu.hist --cats input" CONFINED}},
    {"binary",
     "input",
     {"symbolize -e input -f -i -C 1050 1150 1180 11a0 11d0 1210 1260" CONFINED}},
    {"go-binary",
     "input",
     {"symbolize -e input -f -i 401020 40b000 420010 444444 455550" CONFINED}},
    {"ledger", .take = fuzz_ledger},
    {"wasm-snapshot", .take = fuzz_wasm_snapshot},
    {"proc", .take = fuzz_proc_line},
    {"loaded-image", .take = fuzz_loaded_image},
    {"frame-tables", .take = fuzz_frame_tables},
    {"frame-expression", .take = fuzz_frame_expression},
    {"python-memory", .take = fuzz_python_memory},
    {"hotspot-memory", .take = fuzz_hotspot_memory},
    {"jitdump", .take = fuzz_jitdump},
    {"wasm",
     "input",
     {"wasm --cpuprofile /dev/null --rewritten /dev/null input",
      "wasm --memprofile /dev/null --inuse --rewritten /dev/null input",
      "wasm --cpuprofile /dev/null --memprofile /dev/null --rewritten /dev/null input",
      "symbolize -e input -f -i -C 5 20 60 14c 200 400" CONFINED}},
    {"kallsyms", "input", {"report kernel.hist --kallsyms input" CONFINED}},
    {"store",
     "input",
     {"db verify input" BOUNDED, "report input --where branch!=x --since 2026-01-01" CONFINED,
      "convert input --to jsonl" CONFINED, "db compact input --keep 2026-01-02" BOUNDED,
      "db export input -o export --since 2026-01-01" BOUNDED, "db history input parse" BOUNDED,
      "db history input BenchmarkParse" BOUNDED, "diff input input" CONFINED,
      "db dashboard input -o -" BOUNDED, "check input --baseline input" CONFINED,
      "db merge input input" BOUNDED, "db label input --since 2026-01-01 --label a=b" BOUNDED},
     store_from_fuzz},
};

static struct target chosen;
static char directory[] = "/tmp/profctl-fuzz-XXXXXX";

static void write_bytes(const char *path, const void *data, size_t size)
{
    unlink(path); /* truncating would make the file system flush */
    FILE *file = fopen(path, "w");
    if (!file || (size > 0 && fwrite(data, 1, size, file) != size) || fclose(file) != 0)
        abort();
}

static void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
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
    char command[64];
    snprintf(command, sizeof command, "rm -rf %s", directory);
    if (system(command) != 0)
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
    if (!mkdtemp(directory) || chdir(directory) != 0)
        abort();
    atexit(clean_up);
    unsetenv("DEBUGINFOD_URLS");
    write_surroundings();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t count = 0;
    while (count < COUNT_OF(chosen.commands) && chosen.commands[count])
        count++;
    if (!chosen.take)
        write_bytes(chosen.file, data, size);
    else if (chosen.take((struct slice){(const char *)data, size}) != STATUS_OK)
        abort();
    if (count == 0)
        return 0;
    size_t turn = 0;
    for (size_t i = 0; i < size; i++)
        turn += data[i];
    bool is_format = chosen.commands[0] == any_format.commands[0];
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
