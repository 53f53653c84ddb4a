#pragma once

#include "base/slice.h"
#include "base/status.h"

/* Takes a fuzzer's bytes for /proc/ID/stat, and for /proc/ID/syscall. */
enum status fuzz_proc_line(struct slice bytes);
/* Takes them for what a process has loaded of a deleted library, and reads the file made of that.
 */
enum status fuzz_loaded_image(struct slice bytes);
enum status fuzz_tracepoint(struct slice bytes);
