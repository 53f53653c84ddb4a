#include "record/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/path.h"
#include "codec/json_write.h"
#include "formats/artifact.h"
#include "io/directory.h"
#include "io/file.h"
#include "record/proc.h"
#include "record/spawn.h"
#include "write/structured.h"

static const char *const own_names[] = {STDOUT_FILE_NAME, STDERR_FILE_NAME,    RECORD_FILE_NAME,
                                        CPU_FILE_NAME,    WALL_FILE_NAME,      HEAP_FILE_NAME,
                                        EVENTS_FILE_NAME, STRUCTURED_FILE_NAME};

enum {
    CONSOLE_COUNT = 2 /* the first of `own_names` */
};

enum status run_directory_path(struct recording *recording, const char *name, const char **path)
{
    return path_join(&recording->arena, slice_of(recording->directory), slice_of(name), path);
}

enum status run_directory_require_absent(struct recording *recording, const char *name)
{
    const char *path;
    struct stat state;
    TRY(run_directory_path(recording, name, &path));
    if (lstat(path, &state) == 0)
        return FAIL(STATUS_USAGE,
                    "%s: holds an earlier run (%s); choose another -o, or give --force to "
                    "replace it",
                    recording->directory, name);
    return STATUS_OK;
}

enum status run_directory_require_free(struct recording *recording)
{
    for (size_t i = 0; i < COUNT_OF(own_names); i++)
        TRY(run_directory_require_absent(recording, own_names[i]));
    return STATUS_OK;
}

/* A result that the earlier run wrote may pass for the new run's, unless that writes it again. */
static enum status list_leftovers(struct recording *recording)
{
    text_array names;
    TRY(directory_list(&recording->arena, recording->directory, &names));
    ARRAY_EACH (name, names) {
        struct artifact artifact = {0};
        struct listed_file file = {*name, ROLE_OUTDATED};
        struct stat state;
        TRY(run_directory_path(recording, *name, &artifact.path));
        if (stat(artifact.path, &state) != 0 || !S_ISREG(state.st_mode) ||
            artifact_identify(&artifact, &file.hash) != STATUS_OK || !artifact.format)
            continue;
        TRY(ARRAY_PUSH(&recording->arena, recording->files, file));
        TRY(ARRAY_PUSH(&recording->arena, recording->leftovers, artifact));
    }
    return STATUS_OK;
}

enum status run_directory_clear(const struct record_options *options, struct recording *recording)
{
    const bool is_written[] = {!is_attached(recording),
                               !is_attached(recording),
                               true,
                               options->wants_cpu,
                               options->wants_wall,
                               options->wants_allocations,
                               options->wants_events,
                               false};
    bool had_run = false;
    TRY(directory_make(recording->directory));
    for (size_t i = 0; i < COUNT_OF(own_names); i++) {
        const char *path;
        TRY(run_directory_path(recording, own_names[i], &path));
        bool is_removed = unlink(path) == 0;
        if (!is_removed && errno != ENOENT)
            return FAIL(STATUS_LIMIT, "%s: cannot be replaced: %s", path, strerror(errno));
        had_run |= is_removed;
    }
    TRY(had_run ? list_leftovers(recording) : STATUS_OK);
    for (size_t i = 0; i < COUNT_OF(own_names); i++) {
        bool repeats = options->wants_cpu && strcmp(own_names[i], EVENTS_FILE_NAME) == 0;
        struct listed_file file = {own_names[i], repeats ? ROLE_REPEATED : ROLE_COUNTED,
                                   repeats ? CPU_FILE_NAME : NULL};
        TRY(is_written[i] ? ARRAY_PUSH(&recording->arena, recording->files, file) : STATUS_OK);
    }
    return STATUS_OK;
}

static enum status open_file(struct recording *recording, const char *name, int flags,
                             const char **path, int *descriptor)
{
    TRY(run_directory_path(recording, name, path));
    *descriptor = open(*path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666);
    if (*descriptor < 0)
        return FAIL(STATUS_LIMIT, "%s: cannot be written: %s", *path, strerror(errno));
    return STATUS_OK;
}

enum status run_directory_open_streams(struct recording *recording, int streams[3])
{
    const char *path;
    for (size_t i = 0; i < CONSOLE_COUNT; i++)
        TRY(open_file(recording, own_names[i], O_TRUNC, &path, &streams[1 + i]));
    return STATUS_OK;
}

static void put_medians(struct json_writer *json, const char *key, const struct benchmarks *table)
{
    if (table->series.count == 0)
        return;
    json_open(json, key, '[');
    ARRAY_EACH (series, table->series) {
        json_open(json, NULL, '{');
        series_put_summary(json, series);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_results(struct json_writer *json, const struct run_results *results)
{
    put_medians(json, "printed", &results->printed);
    put_medians(json, "written", &results->written);
    if (results->witness.is_known) {
        json_open(json, "witness", '{');
        json_put_number(json, "allocated_bytes", results->witness.bytes);
        json_close(json, '}');
    }
    json_put_nonempty(json, "damage", slice_of(results->damage));
}

void run_log_processor(struct json_writer *json)
{
    char buffer[1024];
    struct slice text = proc_read_start("/proc/cpuinfo", buffer, sizeof buffer), line, key, name;
    while (slice_take_until(&text, '\n', &line)) {
        if (slice_cut(line, ':', &key, &name) && slice_is(slice_trim(key), "model name")) {
            json_put_nonempty(json, "processor", slice_trim(name));
            return;
        }
    }
}

static void put_files(struct json_writer *json, const struct recording *recording)
{
    json_open(json, "files", '[');
    for (uint32_t i = 0; i < recording->files.count; i++) {
        const struct listed_file *file = &recording->files.items[i];
        const struct artifact *old =
            i < recording->leftovers.count ? &recording->leftovers.items[i] : NULL;
        if (old && fingerprint_verify(&old->input.fingerprint, old->path, NULL, 0) != STATUS_OK)
            continue;
        json_open(json, NULL, '{');
        json_put_text(json, "name", file->name);
        json_put_text(json, "role", role_names[file->role]);
        json_put_nonempty(json, "of", slice_of(file->repeats));
        if (old)
            json_put_address(json, "hash", file->hash);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_processes(struct json_writer *json, const struct recording *recording)
{
    const struct execution *run = &recording->last_run;
    if (run->was_ended_on_time)
        json_put_text(json, "ended_by", "duration");
    if (is_attached(recording)) {
        json_open(json, "attached", '[');
        ARRAY_EACH (id, recording->attached)
            json_put_signed(json, NULL, *id);
        json_close(json, ']');
    }
    if (run->survivors.count == 0)
        return;
    json_open(json, "left_running", '[');
    ARRAY_EACH (survivor, run->survivors) {
        json_open(json, NULL, '{');
        json_put_signed(json, "pid", survivor->id);
        json_put_text(json, "name", survivor->name);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_run(struct output *output, const struct recording *recording,
                    const struct run_results *results)
{
    const struct execution *run = &recording->last_run;
    struct json_writer json = json_begin(output);
    json_put_text(&json, "schema", RECORD_SCHEMA);
    json_put_unsigned(&json, "run", recording->run_count);
    json_open(&json, "command", '[');
    ARRAY_EACH (word, recording->command)
        json_put_text(&json, NULL, *word);
    json_close(&json, ']');
    json_put_signed(&json, "exit_code", spawn_exit_code(run->wait_status));
    if (run->wait_status != 0)
        json_put_text(&json, "error", spawn_describe_end(run->wait_status).text);
    put_processes(&json, recording);
    for (size_t i = 0; i < PROCESS_METRIC_COUNT; i++)
        json_put_unsigned(&json, process_metric_names[i].key, run->metrics[i]);
    if (run->allocations.known)
        allocations_put_json(&json, &run->allocations);
    if (recording->run_count == 1) {
        run_log_processor(&json);
        put_files(&json, recording);
    }
    put_results(&json, results);
    json_end(&json);
}

enum status run_directory_start_log(struct recording *recording)
{
    const char *path;
    SCOPED(file_close) int descriptor = -1;
    return open_file(recording, RECORD_FILE_NAME, 0, &path, &descriptor);
}

enum status run_directory_log_run(struct recording *recording, const struct run_results *results)
{
    const char *path;
    SCOPED(file_close) int descriptor = -1;
    char buffer[16 * 1024];
    struct output output;
    TRY(open_file(recording, RECORD_FILE_NAME, 0, &path, &descriptor));
    output_init(&output, descriptor, path, buffer, sizeof buffer);
    put_run(&output, recording, results);
    return output_flush(&output);
}
