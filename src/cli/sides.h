/* What `check`, `diff` and `compare` share: loading the sides, and writing the outcome. */
#pragma once

#include "cli/inputs.h"

/* Loads one side of a comparison, of which `query` selects. */
enum status side_load(struct invocation *invocation, struct read_options options,
                      const struct query *query, text_array paths, struct loaded *side);
/* The side's selected profile, which stays null unless it has a sample type. */
enum status side_select(struct query query, const struct loaded *side, struct answer *answer);

/* A command's own forms, which are no file formats. */
struct printers {
    enum status (*text)(struct writing *);
    enum status (*json)(struct writing *);
};

/* The format that -o and --to ask for, or null. One that is not in `names`, which ends in null, is
 * STATUS_USAGE. `own` is storage for the result. */
enum status outcome_format(const struct invocation *invocation, const struct printers *printers,
                           const char *const *names, struct format *own,
                           const struct format **format);
/* Writes `format` where -o says. Standard output, unless that took it, gets text or JSON. */
enum status outcome_write(struct invocation *invocation, const struct printers *printers,
                          const struct format *format, struct writing writing);
/* The same for `writing.checks`, which then give the status. */
enum status verdict_write(struct invocation *invocation, const struct printers *printers,
                          const struct format *format, struct writing writing);
