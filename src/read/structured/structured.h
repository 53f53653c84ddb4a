/* profctl's own structured.jsonl, read back into the sources that it was written from. */
#pragma once

#include "read/reader.h"

bool structured_detect(const struct probe *probe);
enum status structured_read(struct reading *reading);
