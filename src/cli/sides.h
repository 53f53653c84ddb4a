/* What `check` and `diff` share: loading a run and its baselines, and writing the outcome. */
#pragma once

#include "cli/inputs.h"

/* One side of a comparison. A zeroed value is empty. */
struct side {
    struct loaded loaded;
    const struct selection *selection;
};

/* `prefix` picks the selection flags: "" or "base-". Needs loaded_deinit() always. */
enum status side_load(struct side *side, struct invocation *invocation, struct read_options options,
                      const char *prefix, const char *const *paths, size_t count);
/* The side's profiles as one, or null. Call it at most once. */
enum status side_profile(struct side *side, struct invocation *invocation,
                         struct profile **profile);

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
