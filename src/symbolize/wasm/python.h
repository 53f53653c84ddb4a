/* Where CPython 3.11 keeps its frames, read from the types in the module's own DWARF. */
#pragma once

#include "codec/wasm/module.h"

/* Offsets of members, but for the first, which is an address, and the two sizes. */
enum python_field {
    PYTHON_RUNTIME,
    PYTHON_RUNTIME_GIL_STATE,
    PYTHON_GIL_STATE_THREAD,
    PYTHON_THREAD_C_FRAME,
    PYTHON_C_FRAME_CURRENT,
    PYTHON_FRAME_FUNCTION,
    PYTHON_FRAME_PREVIOUS,
    PYTHON_FRAME_CODE,
    PYTHON_FRAME_INSTRUCTION,
    PYTHON_CODE_NAME,
    PYTHON_CODE_FILE,
    PYTHON_CODE_FIRST_LINE,
    PYTHON_CODE_LINE_TABLE,
    PYTHON_CODE_INSTRUCTIONS,
    PYTHON_OBJECT_SIZE,
    PYTHON_BYTES_DATA,
    PYTHON_STRING_LENGTH,
    PYTHON_STRING_STATE,
    PYTHON_ASCII_HEADER_BYTES,
    PYTHON_UNICODE_HEADER_BYTES,
    PYTHON_FIELD_COUNT,
};

struct python_layout {
    uint32_t fields[PYTHON_FIELD_COUNT];
};

/* Not found without DWARF, nor for other versions: only 3.11 has all of these members. */
enum status python_layout_read(const struct wasm_module *module, struct python_layout *layout,
                               bool *is_found);
/* A field's name for the script that walks the frames. */
const char *python_field_name(enum python_field field);
