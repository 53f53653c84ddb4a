#pragma once

#include "base/slice.h"
#include "base/status.h"

/* Each reads a runtime's structures from a process whose memory is the fuzzer's bytes. */
enum status fuzz_python_memory(struct slice bytes);
enum status fuzz_hotspot_memory(struct slice bytes);
/* Takes them for a jitdump file, and names addresses from it. */
enum status fuzz_jitdump(struct slice bytes);
