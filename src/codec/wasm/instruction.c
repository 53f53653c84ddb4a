#include "codec/wasm/instruction.h"

enum {
    PREFIX_GC = 0xfb,
    PREFIX_BULK = WASM_PREFIX_BULK,
    PREFIX_SIMD = 0xfd,
    PREFIX_ATOMIC = WASM_PREFIX_ATOMIC,
    PADDED_LENGTH_BYTES = 5,
    LOCALS_MAX = 50000, /* as in every engine */
};

enum immediates {
    UNKNOWN,
    NOTHING,
    ONE_INDEX,
    TWO_INDICES,
    FUNCTION,
    INTEGER,
    BLOCK_TYPE,
    TARGETS,
    CATCHES,
    VALUE_TYPES,
    ACCESS,
    ACCESS_AND_LANE,
    BYTES_1,
    BYTES_4,
    BYTES_8,
    BYTES_16,
    TYPED_REFERENCE,
};

static const uint8_t plain_immediates[256] = {
    [0x00 ... 0x01] = NOTHING,    /* unreachable, nop */
    [0x02 ... 0x04] = BLOCK_TYPE, /* block, loop, if */
    [0x05] = NOTHING,             /* else */
    [0x06] = BLOCK_TYPE,          /* try */
    [0x07 ... 0x09] = ONE_INDEX,  /* catch, throw, rethrow */
    [0x0a ... 0x0b] = NOTHING,    /* throw_ref, end */
    [0x0c ... 0x0d] = ONE_INDEX,  /* br, br_if */
    [WASM_BR_TABLE] = TARGETS,
    [WASM_RETURN] = NOTHING,
    [WASM_CALL] = FUNCTION,
    [WASM_CALL_INDIRECT] = TWO_INDICES,
    [WASM_RETURN_CALL] = FUNCTION,
    [WASM_RETURN_CALL_INDIRECT] = TWO_INDICES,
    [0x14 ... 0x15] = TYPED_REFERENCE, /* call_ref, return_call_ref */
    [0x18] = ONE_INDEX,                /* delegate */
    [0x19 ... 0x1b] = NOTHING,         /* catch_all, drop, select */
    [0x1c] = VALUE_TYPES,              /* select with a type */
    [0x1f] = CATCHES,                  /* try_table */
    [0x20 ... 0x26] = ONE_INDEX,       /* locals, globals, table.get and table.set */
    [0x28 ... 0x3e] = ACCESS,          /* loads and stores */
    [0x3f ... 0x40] = ONE_INDEX,       /* memory.size, memory.grow */
    [0x41 ... 0x42] = INTEGER,         /* i32.const, i64.const */
    [0x43] = BYTES_4,                  /* f32.const */
    [0x44] = BYTES_8,                  /* f64.const */
    [0x45 ... 0xc4] = NOTHING,         /* arithmetic */
    [0xd0] = INTEGER,                  /* ref.null */
    [0xd1] = NOTHING,                  /* ref.is_null */
    [WASM_REF_FUNC] = FUNCTION,
    [0xd3 ... 0xd6] = TYPED_REFERENCE, /* ref.eq, ref.as_non_null, br_on_null, br_on_non_null */
    [PREFIX_GC] = TYPED_REFERENCE,
};

static const struct {
    uint8_t prefix;
    uint16_t first, last;
    uint8_t immediates;
} prefixed_immediates[] = {
    {PREFIX_BULK, 0, 7, NOTHING},           /* saturating conversions */
    {PREFIX_BULK, 8, 8, TWO_INDICES},       /* memory.init */
    {PREFIX_BULK, 9, 9, ONE_INDEX},         /* data.drop */
    {PREFIX_BULK, 10, 10, TWO_INDICES},     /* memory.copy */
    {PREFIX_BULK, 11, 11, ONE_INDEX},       /* memory.fill */
    {PREFIX_BULK, 12, 12, TWO_INDICES},     /* table.init */
    {PREFIX_BULK, 13, 13, ONE_INDEX},       /* elem.drop */
    {PREFIX_BULK, 14, 14, TWO_INDICES},     /* table.copy */
    {PREFIX_BULK, 15, 17, ONE_INDEX},       /* table.grow, table.size, table.fill */
    {PREFIX_BULK, 19, 22, NOTHING},         /* wide arithmetic */
    {PREFIX_SIMD, 0, 11, ACCESS},           /* loads and the store */
    {PREFIX_SIMD, 12, 13, BYTES_16},        /* v128.const, i8x16.shuffle */
    {PREFIX_SIMD, 14, 20, NOTHING},         /* swizzle, splats */
    {PREFIX_SIMD, 21, 34, BYTES_1},         /* extract_lane, replace_lane */
    {PREFIX_SIMD, 35, 83, NOTHING},         /* comparisons, bits */
    {PREFIX_SIMD, 84, 91, ACCESS_AND_LANE}, /* load_lane, store_lane */
    {PREFIX_SIMD, 92, 93, ACCESS},          /* load_zero */
    {PREFIX_SIMD, 94, 0x113, NOTHING},      /* arithmetic, the relaxed kind too */
    {PREFIX_ATOMIC, 0, 2, ACCESS},          /* notify, wait */
    {PREFIX_ATOMIC, 3, 3, BYTES_1},         /* fence */
    {PREFIX_ATOMIC, 0x10, 0x4e, ACCESS},    /* loads, stores, read-modify-write */
};

static enum immediates find_prefixed(uint8_t prefix, uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(prefixed_immediates); i++)
        if (prefixed_immediates[i].prefix == prefix && code >= prefixed_immediates[i].first &&
            code <= prefixed_immediates[i].last)
            return prefixed_immediates[i].immediates;
    return UNKNOWN;
}

/* No result, one value type, or the index of a signature. */
static enum status take_block_type(const struct wasm_module *module, struct cursor *cursor)
{
    if (cursor_left(cursor) > 0 && *cursor->at > WASM_TYPE_NONE && *cursor->at < 0x80)
        return wasm_take_value_type(module, cursor);
    cursor_sleb(cursor);
    return STATUS_OK;
}

static void take_access(struct cursor *cursor, struct wasm_instruction *instruction)
{
    enum {
        NAMES_MEMORY = 0x40
    };
    if (cursor_uleb(cursor) & NAMES_MEMORY)
        instruction->second = wasm_take_index(cursor);
    const char *start = (const char *)cursor->at;
    instruction->operand = wasm_take_index(cursor);
    instruction->offset = slice_between(start, (const char *)cursor->at);
}

static void take_catches(struct cursor *cursor)
{
    enum {
        CATCH_ALL = 2
    };
    for (uint32_t left = wasm_take_count(cursor); left > 0; left--) {
        if (cursor_u8(cursor) < CATCH_ALL)
            cursor_uleb(cursor);
        cursor_uleb(cursor);
    }
}

static enum status take_immediates(const struct wasm_module *module, struct cursor *cursor,
                                   enum immediates immediates, struct wasm_instruction *instruction)
{
    int64_t *operand = &instruction->operand;
    static const uint8_t fixed_bytes[] = {
        [BYTES_1] = 1, [BYTES_4] = 4, [BYTES_8] = 8, [BYTES_16] = 16};
    switch (immediates) {
    case UNKNOWN:
    case NOTHING:
        break;
    case ONE_INDEX:
    case TWO_INDICES:
        *operand = wasm_take_index(cursor);
        if (immediates == TWO_INDICES)
            instruction->second = wasm_take_index(cursor);
        break;
    case FUNCTION:
        if ((*operand = wasm_take_index(cursor)) >= module->functions.count)
            cursor_fail(cursor);
        break;
    case INTEGER:
        *operand = cursor_sleb(cursor);
        break;
    case BLOCK_TYPE:
        return take_block_type(module, cursor);
    case TARGETS:
        *operand = wasm_take_count(cursor);
        for (int64_t i = 0; i <= *operand; i++)
            cursor_uleb(cursor);
        break;
    case CATCHES:
        TRY(take_block_type(module, cursor));
        take_catches(cursor);
        break;
    case VALUE_TYPES:
        for (uint32_t left = wasm_take_count(cursor); left > 0; left--)
            TRY(wasm_take_value_type(module, cursor));
        break;
    case ACCESS:
    case ACCESS_AND_LANE:
        take_access(cursor, instruction);
        cursor_skip(cursor, immediates == ACCESS_AND_LANE);
        break;
    case BYTES_1 ... BYTES_16:
        cursor_skip(cursor, fixed_bytes[immediates]);
        break;
    case TYPED_REFERENCE:
        return wasm_refuse(module, cursor,
                           "an instruction on typed references (function-references, GC)");
    }
    return STATUS_OK;
}

enum status wasm_take_instruction(const struct wasm_module *module, struct cursor *cursor,
                                  struct wasm_instruction *instruction)
{
    const uint8_t *start = cursor->at;
    uint8_t opcode = cursor_u8(cursor);
    uint32_t code = opcode >= PREFIX_BULK && opcode <= PREFIX_ATOMIC ? wasm_take_index(cursor) : 0;
    enum immediates immediates =
        opcode >= PREFIX_BULK ? find_prefixed(opcode, code) : plain_immediates[opcode];
    if (immediates == UNKNOWN && !cursor->failed)
        return FAIL(STATUS_INPUT, "%s: byte %zu: unknown instruction 0x%02x%s%.0u", module->path,
                    (size_t)(start - cursor->start), opcode, code ? " " : "", code);
    *instruction = (struct wasm_instruction){opcode, code};
    TRY(take_immediates(module, cursor, immediates, instruction));
    instruction->bytes = slice_between((const char *)start, (const char *)cursor->at);
    return cursor->failed ? cursor_check(cursor, module->path, "an instruction") : STATUS_OK;
}

enum status wasm_take_locals(const struct wasm_module *module, struct cursor *body, uint32_t *count)
{
    uint64_t total = 0;
    for (uint32_t left = wasm_take_count(body); left > 0; left--) {
        total += wasm_take_index(body);
        TRY(wasm_take_value_type(module, body));
    }
    if (total > LOCALS_MAX)
        cursor_fail(body);
    *count = (uint32_t)total;
    return cursor_check(body, module->path, "a function's list of locals");
}

void wasm_put_bytes(struct output *output, struct slice bytes)
{
    varint_put(output, bytes.length);
    output_slice(output, bytes);
}

void wasm_put(struct output *output, enum wasm_opcode opcode)
{
    output_char(output, (char)opcode);
}

void wasm_put_indexed(struct output *output, enum wasm_opcode opcode, uint32_t index)
{
    wasm_put(output, opcode);
    varint_put(output, index);
}

void wasm_put_i32(struct output *output, uint32_t value)
{
    wasm_put(output, WASM_I32_CONST);
    int32_t rest = (int32_t)value;
    for (; rest < -64 || rest >= 64; rest >>= 7)
        output_char(output, (char)(rest | 0x80));
    output_char(output, (char)(rest & 0x7f));
}

void wasm_put_access(struct output *output, enum wasm_opcode opcode, uint32_t offset)
{
    wasm_put_indexed(output, opcode, 0); /* promises no alignment */
    varint_put(output, offset);
}

void wasm_put_if(struct output *output)
{
    wasm_put_indexed(output, WASM_IF, WASM_TYPE_NONE);
}

size_t wasm_begin_sized(struct output *output)
{
    output_bytes(output, (char[PADDED_LENGTH_BYTES]){0}, PADDED_LENGTH_BYTES);
    return output->length;
}

void wasm_end_sized(struct output *output, size_t start)
{
    if (output->error)
        return;
    size_t length = output->length - start;
    char *field = output->buffer + start - PADDED_LENGTH_BYTES;
    for (int i = 0; i < PADDED_LENGTH_BYTES; i++, length >>= 7)
        field[i] = (char)((length & 0x7f) | (i + 1 < PADDED_LENGTH_BYTES ? 0x80 : 0));
}
