#pragma once

#include "base/slice.h"
#include "base/status.h"

/* Takes a fuzzer's bytes for the entries of the preloaded library's ledger. */
enum status fuzz_ledger(struct slice bytes);
/* Takes them for the wasm host's tree of calls, of a module in which one function calls another. */
enum status fuzz_wasm_snapshot(struct slice bytes);
