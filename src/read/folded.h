/* Folded stacks: "root;caller;leaf COUNT" on each line. */
#pragma once

#include "read/reader.h"

bool folded_detect(const struct probe *probe);
enum status folded_read(struct reading *reading);
