/* What a store offers `check` to compare with: for each benchmark and metric, its latest selected
 * runs since its latest step. So an improvement is kept, an accepted cost stops failing, and the
 * work does not grow with the store. */
#pragma once

#include "store/store.h"

/* Leaves in the selected entries only the results and allocation metrics that count, and deselects
 * the rest. `*step_ns` becomes the time of the latest step of all, if there is one. */
enum status baseline_load_results(struct store *store, struct damage *damage, int64_t *step_ns);

/* Keeps selected the latest profiles of each kind since `step_ns`, and at least one of each. */
enum status baseline_narrow_profiles(struct store *store, int64_t step_ns);
