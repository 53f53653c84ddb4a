/* Reads the frames of one CPython thread. All memory comes through a callback, and none is trusted:
 * it may be another process's, or a fuzzer's. Nothing here allocates, so it also runs in the
 * preloaded library, inside malloc and in signal handlers. The thread must stand still meanwhile.
 */
#pragma once

#include "base/slice.h"
#include "symbolize/python/layout.h"

struct python_reader {
    struct python_layout layout;
    uint64_t runtime;   /* the address of _PyRuntime */
    uint64_t code_type; /* of PyCode_Type */
    /* False unless it could read every byte. */
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size_bytes);
    void *context;
};

/* Set all but `layout` first. False for a version without a table, or a free-threaded build. */
bool python_reader_start(struct python_reader *reader, uint64_t hex_version);

struct python_frame {
    /* Stands for the place: a hash of the instruction's offset and of the text that names its code.
     * An address would not do, since freed code leaves its address to other code. */
    uint64_t key;
    uint64_t code;
    /* An address on the C stack, inside the native frame that runs this one. */
    uint64_t anchor;
    int64_t offset_bytes; /* of the instruction; negative before the first */
};

/* Set `frames` and `capacity`. */
struct python_stack {
    struct python_frame *frames; /* innermost first */
    uint32_t capacity, count;
    bool is_cut; /* it has more than `capacity` */
};

/* False when what was read is no stack, as in the middle of a call. An idle thread has no frames.
 */
bool python_read_stack(const struct python_reader *reader, uint64_t thread_state,
                       struct python_stack *stack);

/* How to tell a thread's state from the others. The id is wrong after a fork and in another PID
 * namespace, so a state also counts when it is anchored between `stack_start` and `stack_limit`. */
struct python_thread {
    uint64_t id, stack_start, stack_limit;
};

/* Finds the thread's state and reads its stack. `*state` is a hint, which it updates. */
bool python_read_thread(const struct python_reader *reader, struct python_thread thread,
                        uint64_t *state, struct python_stack *stack);

enum {
    PYTHON_NAME_BYTES = 256,
    PYTHON_FILE_BYTES = 768,
};

/* The texts are UTF-8, end in a zero byte, and are cut when they do not fit. */
struct python_place {
    int32_t line, first_line;
    char name[PYTHON_NAME_BYTES], file[PYTHON_FILE_BYTES];
};

/* place.c */
bool python_read_place(const struct python_reader *reader, const struct python_frame *frame,
                       struct python_place *place);

/* For the two files. */

static inline bool python_read_field(const struct python_reader *reader, uint64_t object,
                                     enum python_field field, uint64_t *value)
{
    return reader->read(reader->context, object + reader->layout.fields[field], value, 8);
}

struct python_string {
    uint64_t data, length;
    unsigned character_bytes;
};

bool python_find_string(const struct python_reader *reader, uint64_t object,
                        struct python_string *string);
