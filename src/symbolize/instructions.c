#include "symbolize/instructions.h"

#include <capstone/capstone.h>
#include <elf.h>

#include "base/cursor.h"
#include "base/library.h"

/* Capstone's numbers, whose names change between its versions. */
enum {
    ARCHITECTURE_AARCH64 = 1,
    ARCHITECTURE_X86 = 3,
    AARCH64_INSTRUCTION_BYTES = 4,
};

static struct {
    LIBRARY_FUNCTION(cs_version);
    LIBRARY_FUNCTION(cs_open);
    LIBRARY_FUNCTION(cs_close);
    LIBRARY_FUNCTION(cs_malloc);
    LIBRARY_FUNCTION(cs_free);
    LIBRARY_FUNCTION(cs_disasm_iter);
} capstone;

static const struct library_symbol symbols[] = {
    LIBRARY_SYMBOL(capstone, cs_version), LIBRARY_SYMBOL(capstone, cs_open),
    LIBRARY_SYMBOL(capstone, cs_close),   LIBRARY_SYMBOL(capstone, cs_malloc),
    LIBRARY_SYMBOL(capstone, cs_free),    LIBRARY_SYMBOL(capstone, cs_disasm_iter),
};

struct decoder {
    csh handle;
    cs_insn *decoded;
};

static void decoder_deinit(struct decoder *decoder)
{
    if (decoder->decoded)
        capstone.cs_free(decoder->decoded, 1);
    if (decoder->handle)
        capstone.cs_close(&decoder->handle);
}

bool instructions_can_decode(uint16_t machine)
{
    return machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
}

/* The library may be of another version than its header. The texts follow the instruction's bytes,
 * of which version 4 has room for 16, and version 5 for 24. */
static const char *mnemonic_of(const cs_insn *decoded)
{
    int major, minor;
    capstone.cs_version(&major, &minor);
    return (const char *)decoded + offsetof(cs_insn, bytes) + (major < 5 ? 16 : 24);
}

/* Capstone lacks much of AVX-512, which libc uses. The length of such an instruction follows from
 * its encoding, VEX or EVEX, alone. 0 for any other. */
static size_t vector_instruction_bytes(struct slice code)
{
    struct cursor cursor = cursor_over(code);
    uint8_t prefix = cursor_u8(&cursor), first = cursor_u8(&cursor);
    if (prefix != 0xc5 && prefix != 0xc4 && prefix != 0x62)
        return 0;
    unsigned map = prefix == 0xc5 ? 1 : first & 7U;
    cursor_skip(&cursor, prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2);
    uint8_t opcode = cursor_u8(&cursor), operands = cursor_u8(&cursor);
    unsigned mode = operands >> 6, base = operands & 7U;
    if (mode != 3 && base == 4)
        base = cursor_u8(&cursor) & 7U;
    cursor_skip(&cursor, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
    bool has_immediate =
        map == 3 ||
        (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || (opcode >= 0xc2 && opcode <= 0xc6)));
    cursor_skip(&cursor, has_immediate);
    return cursor.failed ? 0 : (size_t)cursor_offset(&cursor);
}

static uint64_t find_target(struct slice mnemonic, struct slice operands)
{
    uint64_t target;
    slice_take(&mnemonic, "bnd ");
    slice_take(&operands, "#");
    bool is_branch = slice_starts_with(mnemonic, "j") || slice_is(mnemonic, "call") ||
                     slice_is(mnemonic, "b") || slice_is(mnemonic, "bl") ||
                     slice_starts_with(mnemonic, "b.");
    return is_branch && slice_starts_with(operands, "0x") && slice_to_hex(operands, &target)
               ? target
               : 0;
}

static enum status name_unknown(struct arena *arena, struct slice bytes, struct slice *name)
{
    const char *text = "(unknown)";
    for (size_t i = 0; i < bytes.length; i++)
        TRY(arena_format(arena, &text, "%s %02x", text, (uint8_t)bytes.data[i]));
    *name = slice_of(text);
    return STATUS_OK;
}

/* Takes one instruction from the front of `code`. */
static enum status decode_next(struct arena *arena, const struct decoder *decoder, uint16_t machine,
                               struct slice *code, struct instruction *instruction)
{
    const uint8_t *bytes = (const uint8_t *)code->data;
    size_t left_bytes = code->length;
    uint64_t address = instruction->address;
    size_t size_bytes = machine == EM_AARCH64  ? AARCH64_INSTRUCTION_BYTES
                        : machine == EM_X86_64 ? vector_instruction_bytes(*code)
                                               : 0;
    if (!capstone.cs_disasm_iter(decoder->handle, &bytes, &left_bytes, &address,
                                 decoder->decoded)) {
        TRY(name_unknown(arena, slice_head(*code, MAX(size_bytes, 1)), &instruction->text));
        instruction->is_guessed = size_bytes == 0;
        *code = slice_skip(*code, MAX(size_bytes, 1));
        return STATUS_OK;
    }
    const char *mnemonic = mnemonic_of(decoder->decoded), *text;
    const char *operands = mnemonic + CS_MNEMONIC_SIZE;
    TRY(arena_format(arena, &text, "%s%s%s", mnemonic, *operands ? " " : "", operands));
    instruction->text = slice_of(text);
    instruction->target = find_target(slice_of(mnemonic), slice_of(operands));
    *code = slice_skip(*code, code->length - left_bytes);
    return STATUS_OK;
}

enum status instructions_decode(struct arena *arena, uint16_t machine, struct slice code,
                                uint64_t address, instruction_array *instructions)
{
    TRY(library_load(LIBRARY_CAPSTONE, symbols, COUNT_OF(symbols)));
    SCOPED(decoder_deinit) struct decoder decoder = {0};
    cs_mode mode = machine == EM_X86_64 ? CS_MODE_64
                   : machine == EM_386  ? CS_MODE_32
                                        : CS_MODE_LITTLE_ENDIAN;
    if (capstone.cs_open((cs_arch)(machine == EM_AARCH64 ? ARCHITECTURE_AARCH64 : ARCHITECTURE_X86),
                         mode, &decoder.handle) != CS_ERR_OK ||
        !(decoder.decoded = capstone.cs_malloc(decoder.handle)))
        return FAIL(STATUS_LIMIT, "this libcapstone cannot decode the binary's machine code; "
                                  "install one that is built for all architectures");
    for (struct slice rest = code; rest.length > 0;) {
        struct instruction instruction = {address + code.length - rest.length};
        TRY(decode_next(arena, &decoder, machine, &rest, &instruction));
        TRY(ARRAY_PUSH(arena, *instructions, instruction));
    }
    return STATUS_OK;
}
