/* The preloaded library's reading of a program's call-frame information. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

/* `bytes` are the program's file. */
enum status fuzz_preload_frames(struct slice bytes);
