#include "cli/command.h"

extern const struct command db_add_command, db_list_command, db_stats_command, db_verify_command,
    db_compact_command, db_export_command, db_history_command, db_changes_command,
    db_dashboard_command, db_merge_command, db_remove_command, db_label_command;
extern const struct command doctor_command, manual_command, completion_command, symbolize_command;
extern const struct command ingest_command, report_command, check_command, diff_command,
    compare_command, convert_command, formats_command, record_command, wasm_command;

const struct command *const commands[] = {
    &compare_command,    &ingest_command,
    &report_command,     &diff_command,
    &check_command,      &convert_command,
    &symbolize_command,  &record_command,
    &wasm_command,       &db_add_command,
    &db_list_command,    &db_stats_command,
    &db_verify_command,  &db_compact_command,
    &db_export_command,  &db_history_command,
    &db_changes_command, &db_dashboard_command,
    &db_merge_command,   &db_remove_command,
    &db_label_command,   &formats_command,
    &doctor_command,     &completion_command,
    &manual_command,     NULL,
};

const struct flag_group common_flags = FLAG_GROUP(
    "Every command", {"json", 0, NULL, "print one JSON document on stdout", SHARED(json)},
    {"strict", 0, NULL, "turn any warning into exit 3, with no output replaced", SHARED(strict)},
    {"quiet", 'q', NULL, "hide notes", SHARED(quiet)},
    {"max-memory", 0, "SIZE", "stop with exit 4 rather than use more, e.g. 512MiB",
     SHARED(max_memory)},
    {"threads", 0, "N", "use at most N threads (default: one for each core)", SHARED(threads)},
    {"help", 'h', NULL, "show this help", SHARED(help)});
