#include "read/perf/frame_pointer.h"

enum {
    RECORD_BYTES = 16, /* the caller's rbp, and the return address */
    DIRECT_CALL_BYTES = 5,
    CALL_MAX_BYTES = 7,
    PROLOGUE_MAX_BYTES = 256,
    PROBE_MAX_BYTES = 16, /* between two steps of a large frame, which touch each page */
    /* What else may lie under the locals: arguments, and padding for alignment. */
    SLACK_BYTES = 64,
};

enum call_kind {
    NO_CALL,
    SOME_CALL,
    CALL_OF_THIS_FUNCTION,
};

/* The constant of "sub rsp, N" or "add rsp, -128" at the start of `code`, or 0. */
static uint64_t reserved_by(struct slice code)
{
    struct cursor operand = cursor_over(slice_skip(code, 3));
    if (slice_starts_with(code, "\x48\x83\xc4\x80"))
        return 128;
    if (slice_starts_with(code, "\x48\x83\xec"))
        return cursor_u8(&operand);
    return slice_starts_with(code, "\x48\x81\xec") ? cursor_u32(&operand) : 0;
}

/* From the stack pointer up to rbp: the locals, and the registers that were pushed. */
static uint64_t frame_bytes(const struct frame_rule *rule, struct slice code)
{
    uint64_t pushed_bytes = 0, local_bytes = 0;
    for (uint32_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].kind == RECOVER_AT_OFFSET && rule->saved[i].offset < -RECORD_BYTES)
            pushed_bytes = MAX(pushed_bytes, 0 - (uint64_t)rule->saved[i].offset - RECORD_BYTES);
    for (size_t at = 0, end = PROLOGUE_MAX_BYTES; at < MIN(end, code.length); at++) {
        uint64_t bytes = reserved_by(slice_skip(code, at));
        local_bytes += bytes;
        end = bytes == 0 ? end : bytes == 4096 ? at + PROBE_MAX_BYTES : 0;
    }
    return pushed_bytes + local_bytes;
}

/* "call" through a register or memory is 0xff with 2 in its next byte's middle bits. */
static bool ends_in_indirect_call(const uint8_t *end, size_t code_bytes)
{
    for (int length = 2; length <= (int)MIN(code_bytes, CALL_MAX_BYTES); length++)
        if (end[-length] == 0xff && (end[1 - length] >> 3 & 7) == 2 && length != 5)
            return true;
    return false;
}

/* What the word at `slot` would be the return address of. */
static enum status classify(struct stacks *stacks, const struct process *process,
                            const struct machine *machine, uint64_t slot, uint64_t function,
                            enum call_kind *kind)
{
    uint64_t address;
    *kind = NO_CALL;
    if (!machine_load(machine, slot, &address))
        return STATUS_OK;
    const struct announced_mapping *mapped = address_space_find(&process->space, address - 1);
    if (!mapped || mapped->is_anonymous) { /* generated code cannot be read, and is believed */
        *kind = mapped ? SOME_CALL : NO_CALL;
        return STATUS_OK;
    }
    struct profile *profile = stacks->tasks->profile;
    struct slice code;
    uint32_t location;
    TRY(tasks_locate(stacks->tasks, process, address, true, &location));
    TRY(images_find_code(&stacks->images, profile, &profile->locations.items[location], &code));
    if (code.length < DIRECT_CALL_BYTES)
        return STATUS_OK;
    const uint8_t *end = (const uint8_t *)code.data + code.length;
    int32_t distance;
    memcpy(&distance, end - 4, sizeof distance);
    if (end[-DIRECT_CALL_BYTES] == 0xe8)
        *kind =
            address + (uint64_t)(int64_t)distance == function ? CALL_OF_THIS_FUNCTION : SOME_CALL;
    else if (ends_in_indirect_call(end, code.length))
        *kind = SOME_CALL;
    return STATUS_OK;
}

/* Tries each place from `low` to `high` for a frame record whose call is at least `wanted`. */
static enum status search(struct stacks *stacks, const struct process *process,
                          struct machine *machine, uint64_t function, uint64_t low, uint64_t high,
                          enum call_kind wanted)
{
    unsigned number = machine->architecture->frame_pointer;
    for (uint64_t frame = low; frame < high && !machine_get(machine, number, &(uint64_t){0});
         frame += 8) {
        enum call_kind kind;
        TRY(classify(stacks, process, machine, frame + 8, function, &kind));
        if (kind >= wanted)
            machine_set(machine, number, frame);
    }
    return STATUS_OK;
}

/* Unused locals hold old return addresses, so the stack is not simply searched for one. The
 * prologue says where the record is. Only a frame that grew by alloca is searched, for a call of
 * this very function. */
enum status frame_pointer_recover(struct stacks *stacks, const struct process *process,
                                  uint32_t location, const struct frame_rule *rule,
                                  struct machine *machine)
{
    const struct architecture *architecture = machine->architecture;
    uint64_t low;
    if (!rule || machine_get(machine, architecture->frame_pointer, &low) ||
        architecture != &architecture_x86_64 || rule->frame_address.kind != RECOVER_REGISTER ||
        rule->frame_address.base != architecture->frame_pointer ||
        rule->frame_address.offset != RECORD_BYTES ||
        !machine_get(machine, architecture->stack_pointer, &low))
        return STATUS_OK;
    struct profile *profile = stacks->tasks->profile;
    struct slice code;
    TRY(images_find_code(&stacks->images, profile, &profile->locations.items[location], &code));
    if (code.length == 0)
        return STATUS_OK;
    uint64_t function = machine->pc - code.length;
    low += frame_bytes(rule, code);
    TRY(search(stacks, process, machine, function, low, low + 1, SOME_CALL));
    TRY(search(stacks, process, machine, function, low,
               machine->stack_address + machine->stack.length, CALL_OF_THIS_FUNCTION));
    return search(stacks, process, machine, function, low, low + SLACK_BYTES + 1, SOME_CALL);
}
