/* The flags and steps that commands share for reading inputs and writing a file. */
#pragma once

#include "cli/command.h"
#include "formats/load.h"

extern const struct flag_group input_flags, binary_flags, output_flags;

enum status symbolize_options_from_flags(struct invocation *invocation,
                                         struct symbolize_options *options);
enum status read_options_from_flags(struct invocation *invocation, struct read_options *options);

/* Whether -o is absent or "-". */
bool takes_standard_output(const struct invocation *invocation);
/* Refuses an -o that would destroy a file that was loaded. */
enum status protect_inputs(const struct invocation *invocation, const struct loaded *loaded);
/* Loads the operands, calls `use`, and frees what was loaded. */
enum status with_loaded_operands(struct invocation *invocation, const struct read_options *options,
                                 enum status (*use)(struct invocation *, struct loaded *));

/* The format that -o and --to ask for; null when neither was given. */
enum status output_format_from_flags(const struct invocation *invocation,
                                     const struct format **format);
/* The same for report and convert, whose --json needs standard output for itself. */
enum status profile_format_from_flags(const struct invocation *invocation,
                                      const struct format **format);
/* Writes to -o, or to standard output without it. */
enum status save_output(struct invocation *invocation, const struct format *format,
                        struct writing writing);
