/* The flags and steps that commands share for reading inputs and writing a file. */
#pragma once

#include "analyze/suppressions.h"
#include "cli/command.h"
#include "run/load.h"

extern const struct flag_group input_flags, binary_flags, leak_flags, output_flags;

enum status symbolize_options_from_flags(struct invocation *invocation,
                                         struct symbolize_options *options);
enum status suppressions_from_flags(struct invocation *invocation,
                                    struct suppressions *suppressions);
enum status read_options_from_flags(struct invocation *invocation, struct read_options *options);

/* Whether -o is absent or "-". */
bool takes_standard_output(const struct invocation *invocation);
/* The format that -o and --to ask for; null when neither was given. */
enum status output_format_from_flags(const struct invocation *invocation,
                                     const struct format **format);
/* Fails when --json wants standard output, and a file is to go there too. */
enum status require_free_output(const struct invocation *invocation);

/* Loads `paths` for `query`, and refuses an -o that would destroy one of the files. */
enum status load_for_query(struct invocation *invocation, struct read_options options,
                           const struct query *query, text_array paths, struct loaded *loaded);
/* Writes to -o, or to standard output without it. */
enum status save_output(struct invocation *invocation, const struct format *format,
                        struct writing writing);
