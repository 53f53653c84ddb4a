/* Built against one version of CPython's headers, it prints each field on which profctl's table
 * differs from them, and then how many it compared. */
#define Py_BUILD_CORE
#include <Python.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif

#include "symbolize/python/layout.c"

static int compared;

static void compare(const char *name, size_t ours, size_t theirs)
{
    compared++;
    if (ours != theirs)
        printf("%s = %zu,\n", name, theirs);
}

#define VALUE(field, value)                                                                        \
    compare("[PYTHON_" #field "]", table->layout.fields[PYTHON_##field], value)
#define MEMBER(field, type, member) VALUE(field, offsetof(type, member))
#if PY_MINOR_VERSION >= 13
#define STATED(field, type, member, statement)                                                     \
    compare("stated [PYTHON_" #field "]", table->stated_at[PYTHON_##field],                        \
            offsetof(_PyRuntimeState, debug_offsets.statement))
#else
#define STATED(field, type, member, statement) MEMBER(field, type, member)
#endif

int main(void)
{
    const struct python_version *table = python_version_find(PY_VERSION_HEX);
    STATED(RUNTIME_INTERPRETERS, _PyRuntimeState, interpreters.head,
           runtime_state.interpreters_head);
    STATED(INTERPRETER_NEXT, PyInterpreterState, next, interpreter_state.next);
    STATED(INTERPRETER_THREADS, PyInterpreterState, threads.head, interpreter_state.threads_head);
    STATED(THREAD_NEXT, PyThreadState, next, thread_state.next);
    STATED(THREAD_ID, PyThreadState, native_thread_id, thread_state.native_thread_id);
#if PY_MINOR_VERSION >= 13
    STATED(THREAD_FRAME, PyThreadState, current_frame, thread_state.current_frame);
    MEMBER(FRAME_CODE, _PyInterpreterFrame, f_executable);
    MEMBER(FRAME_INSTRUCTION, _PyInterpreterFrame, instr_ptr);
    compare("free_threaded_at", table->free_threaded_at,
            offsetof(_PyRuntimeState, debug_offsets.free_threaded));
#else
    MEMBER(THREAD_C_FRAME, PyThreadState, cframe);
    MEMBER(C_FRAME_CURRENT, _PyCFrame, current_frame);
    MEMBER(C_FRAME_PREVIOUS, _PyCFrame, previous);
    MEMBER(FRAME_CODE, _PyInterpreterFrame, f_code);
    MEMBER(FRAME_INSTRUCTION, _PyInterpreterFrame, prev_instr);
#endif
    MEMBER(FRAME_PREVIOUS, _PyInterpreterFrame, previous);
    MEMBER(FRAME_OWNER, _PyInterpreterFrame, owner);
    MEMBER(CODE_NAME, PyCodeObject, co_qualname);
    MEMBER(CODE_FILE, PyCodeObject, co_filename);
    MEMBER(CODE_FIRST_LINE, PyCodeObject, co_firstlineno);
    MEMBER(CODE_LINE_TABLE, PyCodeObject, co_linetable);
    MEMBER(CODE_INSTRUCTIONS, PyCodeObject, co_code_adaptive);
    MEMBER(OBJECT_TYPE, PyObject, ob_type);
    MEMBER(OBJECT_SIZE, PyVarObject, ob_size);
    MEMBER(BYTES_DATA, PyBytesObject, ob_sval);
    MEMBER(STRING_LENGTH, PyASCIIObject, length);
    MEMBER(STRING_STATE, PyASCIIObject, state);
    VALUE(ASCII_HEADER_BYTES, sizeof(PyASCIIObject));
    VALUE(UNICODE_HEADER_BYTES, sizeof(PyCompactUnicodeObject));
#if PY_MINOR_VERSION >= 14
    VALUE(ENTRY_OWNER, FRAME_OWNED_BY_INTERPRETER);
#elif PY_MINOR_VERSION >= 12
    VALUE(ENTRY_OWNER, FRAME_OWNED_BY_CSTACK);
#endif
    PyASCIIObject text = {.state = {.kind = 7, .compact = 1, .ascii = 1}};
    compare("the bits of a string's state", 7 << 2 | 1 << 5 | 1 << 6,
            *(unsigned char *)&text.state);
    printf("%d compared\n", compared);
}
