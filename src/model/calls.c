#include "model/calls.h"

enum {
    NONE = -1
};

/* The last three are the arguments that fill those columns. The size of a vector is not among the
 * arguments, so readv and writev have no count. */
static const struct {
    uint16_t x86_64, aarch64;
    enum call_flow flow;
    int fd, address, count;
} calls[CALL_COUNT] = {
    [CALL_READ] = {0, 63, FLOW_IN, 0, NONE, 2},
    [CALL_WRITE] = {1, 64, FLOW_OUT, 0, NONE, 2},
    [CALL_MMAP] = {9, 222, FLOW_NONE, NONE, 0, 1},
    [CALL_MUNMAP] = {11, 215, FLOW_NONE, NONE, 0, 1},
    [CALL_BRK] = {12, 214, FLOW_NONE, NONE, 0, NONE},
    [CALL_FSYNC] = {74, 82, FLOW_NONE, 0, NONE, NONE},
    [CALL_FDATASYNC] = {75, 83, FLOW_NONE, 0, NONE, NONE},
    [CALL_IO_URING_SETUP] = {425, 425, FLOW_NONE, NONE, NONE, 0},
    [CALL_IO_URING_ENTER] = {426, 426, FLOW_NONE, 0, NONE, 1},
    [CALL_IO_URING_REGISTER] = {427, 427, FLOW_NONE, 0, NONE, 3},
    [CALL_PREAD64] = {17, 67, FLOW_IN, 0, NONE, 2},
    [CALL_PWRITE64] = {18, 68, FLOW_OUT, 0, NONE, 2},
    [CALL_READV] = {19, 65, FLOW_IN, 0, NONE, NONE},
    [CALL_WRITEV] = {20, 66, FLOW_OUT, 0, NONE, NONE},
    [CALL_RECVFROM] = {45, 207, FLOW_IN, 0, NONE, 2},
    [CALL_SENDTO] = {44, 206, FLOW_OUT, 0, NONE, 2},
};

uint32_t traced_call_number(enum traced_call call, bool is_x86_64)
{
    return is_x86_64 ? calls[call].x86_64 : calls[call].aarch64;
}

enum traced_call traced_call_find(uint64_t number, bool is_x86_64)
{
    enum traced_call call = 0;
    while (call < CALL_COUNT && number != traced_call_number(call, is_x86_64))
        call++;
    return call;
}

enum call_flow traced_call_flow(enum traced_call call)
{
    return calls[call].flow;
}

void event_set_arguments(struct event *event, enum traced_call call,
                         const uint64_t arguments[CALL_ARGUMENTS])
{
    bool is_narrow = call >= CALL_IO_URING_SETUP && call <= CALL_IO_URING_REGISTER;
    if (calls[call].fd != NONE)
        EVENT_SET(event, fd, (int32_t)arguments[calls[call].fd]);
    if (calls[call].address != NONE)
        EVENT_SET(event, address, arguments[calls[call].address]);
    if (calls[call].count != NONE)
        EVENT_SET(event, count,
                  arguments[calls[call].count] & (is_narrow ? UINT32_MAX : UINT64_MAX));
}
