/* Adds the hooks that a plan asks for to its module. */
#pragma once

#include "wasm/plan.h"

/* The guest's addresses and its exports stay as they are; custom sections are left out. */
enum status rewrite_module(struct arena *arena, const struct plan *plan, struct slice *rewritten);
