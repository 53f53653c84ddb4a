/* Criterion's target/criterion: GROUP/FUNCTION/VALUE/new/ holds the latest run of each benchmark.
 * A saved baseline beside `new` is read only when it is itself the operand. */
#include <math.h>
#include <sys/stat.h>

#include "base/path.h"
#include "codec/json.h"
#include "io/directory.h"
#include "io/file.h"
#include "io/shortage.h"
#include "read/harness/harness.h"

enum {
    DEPTH_MAX = 5
};

static enum status is_result(struct arena *arena, const char *directory, bool *answer)
{
    const char *description, *estimates, *sample;
    TRY(path_join(arena, slice_of(directory), SLICE("benchmark.json"), &description));
    TRY(path_join(arena, slice_of(directory), SLICE("estimates.json"), &estimates));
    TRY(path_join(arena, slice_of(directory), SLICE("sample.json"), &sample));
    *answer = file_exists(description) + file_exists(estimates) + file_exists(sample) >= 2;
    return STATUS_OK;
}

/* Criterion keeps no file above its results. That stops the walk early in any other tree, and
 * leaves a run directory that merely holds such a tree to be read as a run. */
static enum status find_results(struct arena *arena, const char *directory, unsigned depth,
                                text_array *results)
{
    const char *path;
    bool is_found;
    TRY(path_join(arena, slice_of(directory), SLICE("new"), &path));
    TRY(is_result(arena, path, &is_found));
    if (is_found)
        TRY(ARRAY_PUSH(arena, *results, path));
    text_array names, children = {0};
    TRY(directory_list(arena, directory, &names));
    ARRAY_EACH (name, names) {
        struct stat state;
        TRY(path_join(arena, slice_of(directory), slice_of(*name), &path));
        if (**name == '.' || strcmp(*name, STRUCTURED_FILE_NAME) == 0 || lstat(path, &state) != 0)
            continue;
        if (!S_ISDIR(state.st_mode))
            return STATUS_OK;
        TRY(ARRAY_PUSH(arena, children, path));
    }
    for (uint32_t i = 0; i < children.count && depth < DEPTH_MAX; i++)
        TRY(find_results(arena, children.items[i], depth + 1, results));
    return STATUS_OK;
}

static enum status list_results(struct arena *arena, const char *path, text_array *results)
{
    bool is_itself;
    TRY(is_result(arena, path, &is_itself));
    return is_itself ? ARRAY_PUSH(arena, *results, path) : find_results(arena, path, 0, results);
}

bool criterion_detect(const char *path)
{
    SCRATCH_ARENA(arena);
    text_array results = {0};
    shortage_note(list_results(&arena, path, &results));
    return results.count > 0;
}

static enum status load(struct arena *arena, const char *directory, const char *name,
                        struct json *document)
{
    const char *path;
    struct slice text;
    struct json_error error;
    TRY(path_join(arena, slice_of(directory), slice_of(name), &path));
    TRY(text_load_file(arena, path, &text));
    if (!json_parse(text, document, &error))
        return FAIL(STATUS_INPUT, "%s: not valid JSON: %s", path, error.cause);
    return STATUS_OK;
}

static enum status read_result(struct reading *reading, const char *directory)
{
    struct arena *arena = &reading->run->arena;
    struct benchmarks *benchmarks = &reading->source->benchmarks;
    struct json description, sample, count, time;
    struct slice name;
    TRY(load(reading->scratch, directory, "benchmark.json", &description));
    TRY(load(reading->scratch, directory, "sample.json", &sample));
    TRY(json_text(reading->scratch, json_member(description, "full_id"), &name));
    struct json throughput = json_member(description, "throughput");
    double work = 0, iterations, total_ns;
    bool has_bytes = json_double(json_member(throughput, "Bytes"), &work) ||
                     json_double(json_member(throughput, "BytesDecimal"), &work);
    if (!has_bytes)
        json_double(json_member(throughput, "Elements"), &work);
    struct benchmark timed = benchmark_like(name, SLICE("time"));
    struct benchmark rate =
        benchmark_like(name, has_bytes ? SLICE("bytes_per_second") : SLICE("items_per_second"));
    struct json_iterator counts = json_iterate(json_member(sample, "iters").text);
    struct json_iterator times = json_iterate(json_member(sample, "times").text);
    bool is_whole = false;
    while (name.length > 0 && json_next(&counts, NULL, &count)) {
        if (!(is_whole = json_next(&times, NULL, &time) && json_double(count, &iterations) &&
                         json_double(time, &total_ns) && iterations >= 1))
            break;
        TRY(benchmarks_add_sample(arena, benchmarks, &timed, total_ns / iterations));
        double per_second = work * 1e9 * iterations / total_ns;
        if (work > 0 && isfinite(per_second))
            TRY(benchmarks_add_sample(arena, benchmarks, &rate, per_second));
    }
    if (is_whole && !json_next(&times, NULL, &time))
        return STATUS_OK;
    return FAIL(STATUS_INPUT, "%s: needs a \"full_id\", and as many \"iters\" as \"times\"",
                directory);
}

enum status criterion_read(struct reading *reading)
{
    struct source *source = reading->source;
    if (reading->input)
        return FAIL(STATUS_INPUT, "%s: Criterion's results are a directory; give target/criterion",
                    source->path);
    text_array results = {0};
    TRY(list_results(reading->scratch, source->path, &results));
    ARRAY_EACH (result, results) {
        enum status status = read_result(reading, *result);
        if (status == STATUS_INPUT)
            damage_flaw(&source->damage, 0, "%s", failure_message());
        else
            TRY(status);
    }
    return STATUS_OK;
}
