/* The files of a run directory. */
#pragma once

#include "codec/json_write.h"
#include "record/trial.h"

/* Fails when the directory holds a file that recording would replace. */
enum status run_directory_require_free(struct recording *recording);
/* The same for one more name. */
enum status run_directory_require_absent(struct recording *recording, const char *name);
/* Makes the directory, and removes an earlier run's files and no others. */
enum status run_directory_clear(const struct record_options *options, struct recording *recording);
/* Opens stdout.txt and stderr.txt, empty, as `streams[1]` and `streams[2]`. */
enum status run_directory_open_streams(struct recording *recording, int streams[3]);
/* Makes an empty record.jsonl unless there is one. Readers forgive any content in a stdout.txt or
 * stderr.txt only beside that file. */
enum status run_directory_start_log(struct recording *recording);
/* Appends the last run to record.jsonl, at once, so that it outlasts whatever comes next. */
enum status run_directory_log_run(struct recording *recording, const struct run_results *results);
/* Adds this machine's "processor" to a line of record.jsonl, where the kernel names it. */
void run_log_processor(struct json_writer *json);
/* The path of `name` in the directory, in the recording's arena. */
enum status run_directory_path(struct recording *recording, const char *name, const char **path);
