/* What a comparison of two builds found, in one sentence: how much, how sure, and where. */
#pragma once

#include "analyze/check.h"

/* Sets `results->headline`, in `arena`, from its checks, growth and method. */
enum status headline_write(struct arena *arena, struct check_results *results);
/* Whether `a` should lead a report rather than `b`. */
bool results_outrank(const struct check_results *a, const struct check_results *b);
