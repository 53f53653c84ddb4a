/* Where CPython 3.11 keeps its frames, read from the types in the module's own DWARF. */
#pragma once

#include "codec/wasm/module.h"
#include "symbolize/python/layout.h"

/* Not found without DWARF, nor for other versions: only 3.11 has all of these members. */
enum status python_layout_read(const struct wasm_module *module, struct python_layout *layout,
                               bool *is_found);
/* A field's name for the script that walks the frames; null for one that it does not use. */
const char *python_field_name(enum python_field field);
