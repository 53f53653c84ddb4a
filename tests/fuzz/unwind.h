#pragma once

#include "base/slice.h"
#include "base/status.h"

/* Evaluates a fuzzer's bytes as a DWARF expression of frame information. */
enum status fuzz_frame_expression(struct slice bytes);
/* Takes them for an ELF file, and steps out of frames at addresses throughout its code. */
enum status fuzz_frame_tables(struct slice bytes);
