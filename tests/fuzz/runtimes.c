#include "runtimes.h"

#include "record/runtime/hotspot.h"
#include "symbolize/jit_history.h"
#include "symbolize/python/names.h"

enum {
    FRAMES_MAX = 4,
    CODE_TYPE = 1,
    CODES_MAX = 100,
};

/* Each read gets the next bytes, whatever its address: another process may change at any moment. */
static bool read_next(void *context, uint64_t address, void *buffer, size_t size_bytes)
{
    (void)address;
    struct slice *rest = context;
    if (size_bytes > rest->length)
        return false;
    if (size_bytes > 0)
        memcpy(buffer, rest->data, size_bytes);
    *rest = slice_skip(*rest, size_bytes);
    return true;
}

enum status fuzz_python_memory(struct slice bytes)
{
    SCRATCH_ARENA(scratch);
    struct python_reader reader = {.code_type = CODE_TYPE, .read = read_next, .context = &bytes};
    struct python_frame frames[FRAMES_MAX];
    struct python_stack stack = {frames, FRAMES_MAX};
    uint8_t choices[2] = {0};
    read_next(&bytes, 0, choices, sizeof choices);
    uint64_t state = choices[1];
    if (!python_reader_start(&reader, (0x030bU + choices[0] % 4U) << 16) ||
        !python_read_thread(&reader, (struct python_thread){0, 0, UINT32_MAX}, &state, &stack))
        return STATUS_OK;
    for (uint32_t i = 0; i < stack.count; i++) {
        struct python_place place;
        struct slice name;
        if (python_read_place(&reader, &frames[i], &place))
            TRY(python_function_name(&scratch, slice_of(place.file), slice_of(place.name), &name));
    }
    return STATUS_OK;
}

enum status fuzz_hotspot_memory(struct slice bytes)
{
    SCRATCH_ARENA(scratch);
    struct slice rest = bytes, name;
    struct hotspot hotspot = {read_next, &rest};
    const uint64_t symbols[COUNT_OF(((const char *[]){HOTSPOT_SYMBOLS}))] = {0};
    hotspot_start(&hotspot, symbols);
    rest = bytes;
    return hotspot_name_method(&hotspot, &scratch, 1, &name);
}

enum status fuzz_jitdump(struct slice bytes)
{
    SCRATCH_ARENA(scratch);
    struct jit_history *history;
    struct damage damage = {.path = "input"};
    TRY(jit_history_new(&scratch, &history));
    TRY(jit_history_add_dump(history, bytes, &damage));
    for (uint32_t i = 0; i < MIN(history->codes.count, CODES_MAX); i++) {
        const struct jit_code *code = &history->codes.items[i];
        struct source_frame frame;
        jit_history_find(history, code->start + code->size_bytes / 2, &frame);
        jit_history_find_at(history, code->start, code->since_ns, &frame);
    }
    return STATUS_OK;
}
