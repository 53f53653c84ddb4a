/* A WebAssembly module as a `struct binary`, for whatever looks up addresses. */
#pragma once

#include "symbolize/binary.h"

/* Fills the binary's symbols and DWARF. `bytes` must last as long as the binary. */
enum status wasm_load_binary(struct binary *binary, struct slice bytes);
