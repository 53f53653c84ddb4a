/* Where CPython keeps what a profiler reads: one list of fields, and one table of their offsets for
 * each version. The tests hold each table to that version's own headers. A WebAssembly build has
 * the same fields, at offsets that its DWARF gives (symbolize/wasm/python.h). */
#pragma once

#include <stdint.h>

/* Offsets of members, but for the sizes and constants at the end. */
enum python_field {
    PYTHON_RUNTIME_INTERPRETERS,
    PYTHON_INTERPRETER_NEXT,
    PYTHON_INTERPRETER_THREADS,
    PYTHON_THREAD_NEXT,
    PYTHON_THREAD_ID,
    PYTHON_THREAD_C_FRAME, /* up to 3.12 */
    PYTHON_THREAD_FRAME,   /* from 3.13 */
    PYTHON_C_FRAME_CURRENT,
    PYTHON_C_FRAME_PREVIOUS,
    PYTHON_FRAME_PREVIOUS,
    PYTHON_FRAME_CODE,
    PYTHON_FRAME_INSTRUCTION,
    PYTHON_FRAME_OWNER,
    PYTHON_CODE_NAME,
    PYTHON_CODE_FILE,
    PYTHON_CODE_FIRST_LINE,
    PYTHON_CODE_LINE_TABLE,
    PYTHON_CODE_INSTRUCTIONS,
    PYTHON_OBJECT_TYPE,
    PYTHON_OBJECT_SIZE,
    PYTHON_BYTES_DATA,
    PYTHON_STRING_LENGTH,
    PYTHON_STRING_STATE,
    PYTHON_ASCII_HEADER_BYTES,
    PYTHON_UNICODE_HEADER_BYTES,
    /* From 3.12, each call of the interpreter's loop puts a frame with this owner on the C stack.
     */
    PYTHON_ENTRY_OWNER,
    /* Only WebAssembly builds need these. The first is an address. */
    PYTHON_RUNTIME,
    PYTHON_RUNTIME_GIL_STATE,
    PYTHON_GIL_STATE_THREAD,
    PYTHON_FRAME_FUNCTION,
    PYTHON_FIELD_COUNT,
};

/* A field that a version lacks is 0. */
struct python_layout {
    uint32_t fields[PYTHON_FIELD_COUNT];
};

struct python_version {
    uint32_t number; /* 0x030b for 3.11 */
    struct python_layout layout;
    /* The large structures change between patch releases. From 3.13, _PyRuntime starts with the
     * offsets of its own build, and these say where. */
    uint32_t stated_at[PYTHON_FIELD_COUNT];
    uint32_t free_threaded_at;
};

#define PYTHON_VERSIONS_TEXT "3.11 to 3.14"

/* For 64-bit builds. `hex_version` is the value of Py_Version. Null for another version. */
const struct python_version *python_version_find(uint64_t hex_version);
