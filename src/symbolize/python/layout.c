#include "symbolize/python/layout.h"

#include <stddef.h>

static const struct python_version versions[] = {
    {
        0x030b,
        {{
            [PYTHON_RUNTIME_INTERPRETERS] = 40, [PYTHON_INTERPRETER_NEXT] = 0,
            [PYTHON_INTERPRETER_THREADS] = 16,  [PYTHON_THREAD_NEXT] = 8,
            [PYTHON_THREAD_ID] = 160,           [PYTHON_THREAD_C_FRAME] = 56,
            [PYTHON_C_FRAME_CURRENT] = 8,       [PYTHON_C_FRAME_PREVIOUS] = 16,
            [PYTHON_FRAME_CODE] = 32,           [PYTHON_FRAME_INSTRUCTION] = 56,
            [PYTHON_FRAME_PREVIOUS] = 48,       [PYTHON_FRAME_OWNER] = 69,
            [PYTHON_CODE_NAME] = 128,           [PYTHON_CODE_FILE] = 112,
            [PYTHON_CODE_FIRST_LINE] = 72,      [PYTHON_CODE_LINE_TABLE] = 136,
            [PYTHON_CODE_INSTRUCTIONS] = 184,   [PYTHON_OBJECT_TYPE] = 8,
            [PYTHON_OBJECT_SIZE] = 16,          [PYTHON_BYTES_DATA] = 32,
            [PYTHON_STRING_LENGTH] = 16,        [PYTHON_STRING_STATE] = 32,
            [PYTHON_ASCII_HEADER_BYTES] = 48,   [PYTHON_UNICODE_HEADER_BYTES] = 72,
        }},
    },
    {
        0x030c,
        {{
            [PYTHON_RUNTIME_INTERPRETERS] = 40,
            [PYTHON_INTERPRETER_NEXT] = 0,
            [PYTHON_INTERPRETER_THREADS] = 72,
            [PYTHON_THREAD_NEXT] = 8,
            [PYTHON_THREAD_ID] = 144,
            [PYTHON_THREAD_C_FRAME] = 56,
            [PYTHON_C_FRAME_CURRENT] = 0,
            [PYTHON_C_FRAME_PREVIOUS] = 8,
            [PYTHON_FRAME_CODE] = 0,
            [PYTHON_FRAME_INSTRUCTION] = 56,
            [PYTHON_FRAME_PREVIOUS] = 8,
            [PYTHON_FRAME_OWNER] = 70,
            [PYTHON_CODE_NAME] = 128,
            [PYTHON_CODE_FILE] = 112,
            [PYTHON_CODE_FIRST_LINE] = 68,
            [PYTHON_CODE_LINE_TABLE] = 136,
            [PYTHON_CODE_INSTRUCTIONS] = 192,
            [PYTHON_OBJECT_TYPE] = 8,
            [PYTHON_OBJECT_SIZE] = 16,
            [PYTHON_BYTES_DATA] = 32,
            [PYTHON_STRING_LENGTH] = 16,
            [PYTHON_STRING_STATE] = 32,
            [PYTHON_ASCII_HEADER_BYTES] = 40,
            [PYTHON_UNICODE_HEADER_BYTES] = 56,
            [PYTHON_ENTRY_OWNER] = 3,
        }},
    },
    {
        0x030d,
        {{
            [PYTHON_FRAME_CODE] = 0,
            [PYTHON_FRAME_INSTRUCTION] = 56,
            [PYTHON_FRAME_PREVIOUS] = 8,
            [PYTHON_FRAME_OWNER] = 70,
            [PYTHON_CODE_NAME] = 128,
            [PYTHON_CODE_FILE] = 112,
            [PYTHON_CODE_FIRST_LINE] = 68,
            [PYTHON_CODE_LINE_TABLE] = 136,
            [PYTHON_CODE_INSTRUCTIONS] = 200,
            [PYTHON_OBJECT_TYPE] = 8,
            [PYTHON_OBJECT_SIZE] = 16,
            [PYTHON_BYTES_DATA] = 32,
            [PYTHON_STRING_LENGTH] = 16,
            [PYTHON_STRING_STATE] = 32,
            [PYTHON_ASCII_HEADER_BYTES] = 40,
            [PYTHON_UNICODE_HEADER_BYTES] = 56,
            [PYTHON_ENTRY_OWNER] = 3,
        }},
        .stated_at =
            {
                [PYTHON_RUNTIME_INTERPRETERS] = 40,
                [PYTHON_INTERPRETER_NEXT] = 64,
                [PYTHON_INTERPRETER_THREADS] = 72,
                [PYTHON_THREAD_NEXT] = 168,
                [PYTHON_THREAD_ID] = 200,
                [PYTHON_THREAD_FRAME] = 184,
            },
        .free_threaded_at = 16,
    },
    {
        0x030e,
        {{
            [PYTHON_FRAME_CODE] = 0,
            [PYTHON_FRAME_INSTRUCTION] = 56,
            [PYTHON_FRAME_PREVIOUS] = 8,
            [PYTHON_FRAME_OWNER] = 74,
            [PYTHON_CODE_NAME] = 128,
            [PYTHON_CODE_FILE] = 112,
            [PYTHON_CODE_FIRST_LINE] = 68,
            [PYTHON_CODE_LINE_TABLE] = 136,
            [PYTHON_CODE_INSTRUCTIONS] = 208,
            [PYTHON_OBJECT_TYPE] = 8,
            [PYTHON_OBJECT_SIZE] = 16,
            [PYTHON_BYTES_DATA] = 32,
            [PYTHON_STRING_LENGTH] = 16,
            [PYTHON_STRING_STATE] = 32,
            [PYTHON_ASCII_HEADER_BYTES] = 40,
            [PYTHON_UNICODE_HEADER_BYTES] = 56,
            [PYTHON_ENTRY_OWNER] = 3,
        }},
        .stated_at =
            {
                [PYTHON_RUNTIME_INTERPRETERS] = 40,
                [PYTHON_INTERPRETER_NEXT] = 64,
                [PYTHON_INTERPRETER_THREADS] = 72,
                [PYTHON_THREAD_NEXT] = 192,
                [PYTHON_THREAD_ID] = 224,
                [PYTHON_THREAD_FRAME] = 208,
            },
        .free_threaded_at = 16,
    },
};

const struct python_version *python_version_find(uint64_t hex_version)
{
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++)
        if (versions[i].number == hex_version >> 16)
            return &versions[i];
    return NULL;
}
