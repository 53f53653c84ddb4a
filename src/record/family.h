/* The processes that descend from profctl. While a family is open, an orphan among them becomes our
 * child rather than init's, so a daemon cannot slip away unseen. */
#pragma once

#include "record/proc.h"
#include "record/spawn.h"

struct family {
    struct arena *arena;
    struct child spawner;
    pid_array strangers; /* no part of the run in hand: the spawner, and what was there before */
};

/* After a failure there is nothing to close. */
enum status family_open(struct family *family, struct arena *arena);
void family_close(struct family *family);
/* Appends the processes of the run in hand. */
enum status family_list(const struct family *family, struct arena *arena,
                        process_state_array *members);
/* Makes these no part of a later run. */
enum status family_disown(struct family *family, process_state_array members);
