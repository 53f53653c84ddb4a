/* Reads and writes instructions: WebAssembly 2.0, with tail calls, exceptions, atomics, relaxed
 * SIMD and several memories. Types are not checked; that is the engine's job. */
#pragma once

#include "codec/varint.h"
#include "codec/wasm/module.h"
#include "io/output.h"

/* Only the opcodes that are named somewhere. */
enum wasm_opcode {
    WASM_UNREACHABLE = 0x00,
    WASM_IF = 0x04,
    WASM_ELSE = 0x05,
    WASM_END = 0x0b,
    WASM_BR_TABLE = 0x0e,
    WASM_RETURN = 0x0f,
    WASM_CALL = 0x10,
    WASM_CALL_INDIRECT = 0x11,
    WASM_RETURN_CALL = 0x12,
    WASM_RETURN_CALL_INDIRECT = 0x13,
    WASM_DROP = 0x1a,
    WASM_SELECT = 0x1b,
    WASM_LOCAL_GET = 0x20,
    WASM_LOCAL_SET = 0x21,
    WASM_LOCAL_TEE = 0x22,
    WASM_GLOBAL_GET = 0x23,
    WASM_GLOBAL_SET = 0x24,
    WASM_I32_LOAD = 0x28,
    WASM_F64_LOAD = 0x2b,
    WASM_I32_STORE = 0x36,
    WASM_I64_STORE = 0x37,
    WASM_F64_STORE = 0x39,
    WASM_I32_STORE16 = 0x3b,
    WASM_MEMORY_SIZE = 0x3f,
    WASM_MEMORY_GROW = 0x40,
    WASM_I32_CONST = 0x41,
    WASM_I64_CONST = 0x42,
    WASM_I32_EQZ = 0x45,
    WASM_I32_NE = 0x47,
    WASM_I32_LT_U = 0x49,
    WASM_I32_ADD = 0x6a,
    WASM_I32_SUB = 0x6b,
    WASM_I32_MUL = 0x6c,
    WASM_I32_OR = 0x72,
    WASM_I32_SHR_U = 0x76,
    WASM_F64_ADD = 0xa0,
    WASM_F64_CONVERT_I32_U = 0xb8,
    WASM_REF_FUNC = 0xd2,
    WASM_PREFIX_BULK = 0xfc,
    WASM_PREFIX_ATOMIC = 0xfe,
};

/* What follows WASM_PREFIX_BULK. */
enum wasm_bulk_code {
    WASM_MEMORY_INIT = 8,
    WASM_MEMORY_COPY = 10,
    WASM_MEMORY_FILL = 11,
};

/* What follows WASM_PREFIX_ATOMIC. */
enum wasm_atomic_code {
    WASM_WAIT_32 = 1,
    WASM_WAIT_64 = 2,
};

struct wasm_instruction {
    uint8_t opcode; /* the first byte */
    uint32_t code;  /* what follows a prefix */
    /* Its first index, an integer constant, the number of a br_table's targets, or the offset of a
     * load or store. */
    int64_t operand;
    uint32_t second;     /* its second index, or the memory of a load or store */
    struct slice offset; /* the part of `bytes` that holds a load's or store's offset; else empty */
    struct slice bytes;
};

/* A function that it names is known to exist. */
enum status wasm_take_instruction(const struct wasm_module *module, struct cursor *cursor,
                                  struct wasm_instruction *instruction);
/* Steps over the declarations that start a body, and yields how many locals they make. */
enum status wasm_take_locals(const struct wasm_module *module, struct cursor *body,
                             uint32_t *count);

static inline bool wasm_is_call(uint8_t opcode)
{
    return opcode >= WASM_CALL && opcode <= WASM_RETURN_CALL_INDIRECT;
}

/* It neither branches nor works on a whole range of memory. */
static inline bool wasm_is_quick(uint8_t opcode)
{
    return opcode >= WASM_DROP && opcode < WASM_REF_FUNC && opcode != WASM_MEMORY_GROW;
}

static inline bool wasm_names_function(uint8_t opcode)
{
    return opcode == WASM_CALL || opcode == WASM_RETURN_CALL || opcode == WASM_REF_FUNC;
}

/* With their length in front. */
void wasm_put_bytes(struct output *output, struct slice bytes);
void wasm_put(struct output *output, enum wasm_opcode opcode);
void wasm_put_indexed(struct output *output, enum wasm_opcode opcode, uint32_t index);
void wasm_put_i32(struct output *output, uint32_t value);
/* A load or a store in the first memory. */
void wasm_put_access(struct output *output, enum wasm_opcode opcode, uint32_t offset);
/* Starts an `if` that yields nothing. */
void wasm_put_if(struct output *output);

/* For a memory output: leaves room for a length, which wasm_end_sized() fills in. */
size_t wasm_begin_sized(struct output *output);
void wasm_end_sized(struct output *output, size_t start);
