/* The steps of all trends as one list, each with the functions that moved with it. It lives in the
 * store's arena. */
#pragma once

#include "analyze/diff.h"
#include "store/trends.h"

struct change {
    const struct trend *trend;
    const struct step *step;
    uint64_t before_run, after_run; /* between which it happened */
    bool is_worse;
    /* The functions that grew, or for an improvement those that shrank. */
    struct profile_diff growth;
};

typedef ARRAY(struct change) change_array;

/* The latest first, and of one run the largest first. */
enum status changes_list(const struct trends *trends, change_array *changes);
/* Fills `growth`, from the profiles of a few runs on each side of a step. It changes what is
 * selected. */
enum status changes_explain(const struct trends *trends, const change_array *changes,
                            struct damage *damage);
