#include "symbolize/python/frames.h"

#include "base/hash.h"
#include "base/status.h"

enum {
    STEPS_MAX = 1 << 14, /* along frames or threads, which may form a circle */
    REFERENCE_TAG = 1,   /* from 3.14, the lowest bit of a frame's code is a flag */
    INSTRUCTION_BYTES = 2,
    STATED_OFFSET_MAX = 1 << 20,
};

bool python_reader_start(struct python_reader *reader, uint64_t hex_version)
{
    const struct python_version *version = python_version_find(hex_version);
    uint64_t value = 0;
    if (!version)
        return false;
    reader->layout = version->layout;
    for (unsigned field = 0; field < PYTHON_FIELD_COUNT; field++) {
        if (version->stated_at[field] == 0)
            continue;
        if (!reader->read(reader->context, reader->runtime + version->stated_at[field], &value,
                          8) ||
            value > STATED_OFFSET_MAX)
            return false;
        reader->layout.fields[field] = (uint32_t)value;
    }
    return version->free_threaded_at == 0 ||
           (reader->read(reader->context, reader->runtime + version->free_threaded_at, &value, 8) &&
            value == 0);
}

bool python_find_string(const struct python_reader *reader, uint64_t object,
                        struct python_string *string)
{
    uint64_t state;
    if (!python_read_field(reader, object, PYTHON_STRING_LENGTH, &string->length) ||
        !python_read_field(reader, object, PYTHON_STRING_STATE, &state))
        return false;
    bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;
    enum python_field header = is_ascii ? PYTHON_ASCII_HEADER_BYTES : PYTHON_UNICODE_HEADER_BYTES;
    string->character_bytes = state >> 2 & 7;
    string->data =
        object + reader->layout.fields[is_compact ? header : PYTHON_UNICODE_HEADER_BYTES];
    string->length = MIN(string->length, PYTHON_FILE_BYTES);
    /* An instance of a subclass of str points at its characters. */
    return __builtin_popcount(string->character_bytes) == 1 &&
           (is_compact || reader->read(reader->context, string->data, &string->data, 8));
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = hash_integer(hash ^ value);
    return hash ^ hash >> 32;
}

static bool hash_string(const struct python_reader *reader, uint64_t object, uint64_t *hash)
{
    struct python_string string;
    if (!python_find_string(reader, object, &string))
        return false;
    uint64_t size_bytes = string.length * string.character_bytes, words[16];
    *hash = mix(size_bytes, string.character_bytes);
    for (uint64_t at = 0; at < size_bytes; at += sizeof words) {
        size_t length = MIN(sizeof words, size_bytes - at);
        words[(length - 1) / 8] = 0;
        if (!reader->read(reader->context, string.data + at, words, length))
            return false;
        for (size_t i = 0; 8 * i < length; i++)
            *hash = mix(*hash, words[i]);
    }
    return true;
}

struct walk {
    const struct python_reader *reader;
    /* The latest code and file, which the next frame often shares. */
    uint64_t code, code_hash, code_bytes, file, file_hash;
    bool is_shim;
};

static bool read_code(struct walk *walk, uint64_t code)
{
    const struct python_reader *reader = walk->reader;
    uint64_t type, name, file, line, table, size, name_hash;
    if (code == walk->code)
        return code != 0;
    if (!python_read_field(reader, code, PYTHON_OBJECT_TYPE, &type) || type != reader->code_type ||
        !python_read_field(reader, code, PYTHON_CODE_NAME, &name) ||
        !python_read_field(reader, code, PYTHON_CODE_FILE, &file) ||
        !python_read_field(reader, code, PYTHON_CODE_FIRST_LINE, &line) ||
        !python_read_field(reader, code, PYTHON_CODE_LINE_TABLE, &table) ||
        !python_read_field(reader, code, PYTHON_OBJECT_SIZE, &size) ||
        !hash_string(reader, name, &name_hash) ||
        (file != walk->file && !hash_string(reader, file, &walk->file_hash)))
        return false;
    walk->code = code;
    walk->file = file;
    walk->code_bytes = size * INSTRUCTION_BYTES;
    walk->code_hash = mix(mix(mix(mix(name_hash, (uint32_t)line), walk->file_hash), table), size);
    /* From 3.13, a few instructions that are named after __init__ check what it returns. */
    walk->is_shim = name == file && size <= 4;
    return true;
}

static bool add_frame(struct walk *walk, uint64_t address, struct python_stack *stack)
{
    const struct python_reader *reader = walk->reader;
    uint64_t code, instruction;
    stack->is_cut = stack->count == stack->capacity;
    if (stack->is_cut)
        return true;
    if (!python_read_field(reader, address, PYTHON_FRAME_CODE, &code) ||
        !python_read_field(reader, address, PYTHON_FRAME_INSTRUCTION, &instruction) ||
        !read_code(walk, code & ~(uint64_t)REFERENCE_TAG))
        return false;
    if (walk->is_shim)
        return true;
    uint64_t offset = instruction - walk->code - reader->layout.fields[PYTHON_CODE_INSTRUCTIONS];
    stack->frames[stack->count++] =
        (struct python_frame){mix(walk->code_hash, offset), walk->code, 0, (int64_t)offset};
    return offset + INSTRUCTION_BYTES <= walk->code_bytes + INSTRUCTION_BYTES;
}

static void anchor_frames(struct python_stack *stack, uint64_t anchor)
{
    for (uint32_t i = stack->count; i > 0 && stack->frames[i - 1].anchor == 0; i--)
        stack->frames[i - 1].anchor = anchor;
}

/* In 3.11 each call of the interpreter's loop has a _PyCFrame on the C stack, which points at its
 * innermost frame. */
static bool walk_c_frames(struct walk *walk, uint64_t c_frame, uint64_t frame,
                          struct python_stack *stack)
{
    const struct python_reader *reader = walk->reader;
    for (unsigned steps = 0; frame != 0 && !stack->is_cut;) {
        uint64_t outer, outer_frame;
        if (++steps > STEPS_MAX ||
            !python_read_field(reader, c_frame, PYTHON_C_FRAME_PREVIOUS, &outer) ||
            !python_read_field(reader, outer, PYTHON_C_FRAME_CURRENT, &outer_frame))
            return false;
        while (frame != outer_frame && !stack->is_cut)
            if (++steps > STEPS_MAX || !add_frame(walk, frame, stack) ||
                !python_read_field(reader, frame, PYTHON_FRAME_PREVIOUS, &frame))
                return false;
        anchor_frames(stack, c_frame);
        c_frame = outer;
    }
    return true;
}

static bool walk_entry_frames(struct walk *walk, uint64_t frame, struct python_stack *stack)
{
    const struct python_reader *reader = walk->reader;
    const uint32_t *fields = reader->layout.fields;
    for (unsigned steps = 0; frame != 0; steps++) {
        uint8_t owner;
        if (steps > STEPS_MAX ||
            !reader->read(reader->context, frame + fields[PYTHON_FRAME_OWNER], &owner, 1))
            return false;
        bool is_entry = owner == fields[PYTHON_ENTRY_OWNER];
        if (is_entry)
            anchor_frames(stack, frame);
        if (is_entry && stack->is_cut)
            break;
        if ((!is_entry && !add_frame(walk, frame, stack)) ||
            !python_read_field(reader, frame, PYTHON_FRAME_PREVIOUS, &frame))
            return false;
    }
    return stack->count == 0 || stack->frames[stack->count - 1].anchor != 0;
}

bool python_read_stack(const struct python_reader *reader, uint64_t thread_state,
                       struct python_stack *stack)
{
    const uint32_t *fields = reader->layout.fields;
    struct walk walk = {reader};
    uint64_t c_frame = 0, frame;
    stack->count = 0;
    stack->is_cut = false;
    bool has_frame =
        fields[PYTHON_THREAD_C_FRAME] == 0
            ? python_read_field(reader, thread_state, PYTHON_THREAD_FRAME, &frame)
            : python_read_field(reader, thread_state, PYTHON_THREAD_C_FRAME, &c_frame) &&
                  python_read_field(reader, c_frame, PYTHON_C_FRAME_CURRENT, &frame);
    return has_frame &&
           (fields[PYTHON_ENTRY_OWNER] == 0 ? walk_c_frames(&walk, c_frame, frame, stack)
                                            : walk_entry_frames(&walk, frame, stack));
}

static bool has_id(const struct python_reader *reader, uint64_t state, uint64_t id)
{
    uint64_t found;
    return python_read_field(reader, state, PYTHON_THREAD_ID, &found) && found == id;
}

static bool is_anchored_in(const struct python_stack *stack, struct python_thread thread)
{
    return stack->count > 0 && stack->frames[0].anchor >= thread.stack_start &&
           stack->frames[0].anchor < thread.stack_limit;
}

/* A thread has a state in each interpreter that it has entered, and runs the innermost. Yields 0
 * when none has frames, and false when the thread's own is no stack. */
static bool find_state(const struct python_reader *reader, struct python_thread thread,
                       bool goes_by_id, uint64_t *found)
{
    struct python_frame innermost;
    struct python_stack stack = {&innermost, 1};
    uint64_t interpreter, state, lowest = UINT64_MAX;
    unsigned steps = 0;
    bool has_next =
        python_read_field(reader, reader->runtime, PYTHON_RUNTIME_INTERPRETERS, &interpreter);
    for (*found = 0; has_next && interpreter != 0 && ++steps < STEPS_MAX;) {
        has_next = python_read_field(reader, interpreter, PYTHON_INTERPRETER_THREADS, &state);
        for (; has_next && state != 0 && ++steps < STEPS_MAX;
             has_next = python_read_field(reader, state, PYTHON_THREAD_NEXT, &state)) {
            if (goes_by_id && !has_id(reader, state, thread.id))
                continue;
            bool is_read = python_read_stack(reader, state, &stack);
            if (goes_by_id && !is_read)
                return false;
            if (is_read && stack.count > 0 && innermost.anchor < lowest &&
                (goes_by_id || is_anchored_in(&stack, thread)))
                lowest = innermost.anchor, *found = state;
        }
        has_next = has_next &&
                   python_read_field(reader, interpreter, PYTHON_INTERPRETER_NEXT, &interpreter);
    }
    return has_next && steps < STEPS_MAX;
}

static bool has_one_interpreter(const struct python_reader *reader)
{
    uint64_t first, next;
    return python_read_field(reader, reader->runtime, PYTHON_RUNTIME_INTERPRETERS, &first) &&
           python_read_field(reader, first, PYTHON_INTERPRETER_NEXT, &next) && next == 0;
}

bool python_read_thread(const struct python_reader *reader, struct python_thread thread,
                        uint64_t *state, struct python_stack *stack)
{
    if (*state != 0 && has_one_interpreter(reader) && python_read_stack(reader, *state, stack) &&
        stack->count > 0 && (is_anchored_in(stack, thread) || has_id(reader, *state, thread.id)))
        return true;
    stack->count = 0;
    stack->is_cut = false;
    return find_state(reader, thread, true, state) &&
           (*state != 0 || find_state(reader, thread, false, state)) &&
           (*state == 0 || python_read_stack(reader, *state, stack));
}
