/* The half of streams.h that copies the kernel's records, and makes records like them. */
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/time.h"
#include "read/perf/records.h"
#include "read/perf/session.h"
#include "record/proc.h"
#include "record/registers.h"
#include "record/streams.h"

/* A sample up to its registers. Then comes the stack, between its two sizes. */
struct sample_start {
    struct perf_event_header header;
    uint64_t id, pc;
    uint32_t process_id, thread_id;
    uint64_t time_ns, address, cpu;
    uint64_t chain_length;
    uint64_t registers_abi;
};

static size_t id_offset(struct slice record)
{
    return record_header(record).type == PERF_RECORD_SAMPLE ? RECORD_HEADER_BYTES
                                                            : record.length - 8;
}

uint64_t stream_record_id(struct slice record)
{
    uint64_t id;
    memcpy(&id, record.data + id_offset(record), sizeof id);
    return id;
}

/* A word of room stays, to show that the stack ended before the copy did. */
static uint64_t room_for(uint64_t used_bytes, uint64_t room_bytes)
{
    return MIN(room_bytes, (used_bytes + 15) & ~7ULL);
}

size_t stream_copy_record(const struct perf_event_attr *attr, enum stream stream,
                          struct slice record, void *copy)
{
    uint64_t *words = copy;
    struct perf_event_header header = record_header(record);
    struct perf_sample sample = {0};
    if (header.type == PERF_RECORD_SAMPLE && attr->sample_type & PERF_SAMPLE_STACK_USER)
        record_parse_sample(attr, record, &sample);
    if (sample.stack.length > 0) {
        size_t at = (size_t)(sample.stack.data - record.data) / 8;
        uint64_t kept_bytes = room_for(sample.stack.length, record.length - 8 * at - 8);
        memcpy(words, record.data, 8 * at + kept_bytes);
        words[at - 1] = kept_bytes;
        words[at + kept_bytes / 8] = sample.stack.length;
        header.size = (uint16_t)(8 * at + kept_bytes + 8);
        memcpy(words, &header, sizeof header);
    } else {
        memcpy(words, record.data, record.length);
    }
    words[id_offset(record) / 8] = stream + 1;
    return header.size;
}

/* `values` are in perf's order, and those in `mask` are known. */
static struct slice make_sample(struct sample_start start, const uint64_t values[64], uint64_t mask,
                                uint32_t stack_bytes, struct record_buffer *buffer)
{
    uint64_t *at = buffer->words + sizeof start / 8;
    for (unsigned i = 0; i < 64; i++)
        if (mask >> i & 1)
            *at++ = values[i];
    uint64_t used_bytes = proc_copy_memory((pid_t)start.thread_id, values[REGISTER_STACK_POINTER],
                                           at + 1, stack_bytes);
    *at = room_for(used_bytes, stack_bytes);
    at += 1 + *at / 8;
    *at++ = used_bytes;
    size_t size_bytes = 8 * (size_t)(at - buffer->words);
    start.header =
        (struct perf_event_header){PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, (uint16_t)size_bytes};
    start.pc = values[REGISTER_PC];
    start.time_ns = clock_ns(CLOCK_MONOTONIC);
    memcpy(buffer->words, &start, sizeof start);
    return (struct slice){(const char *)buffer->words, size_bytes};
}

static void read_registers(pid_t thread, uint64_t values[64])
{
    struct user_regs_struct all = {0};
    ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){&all, sizeof all});
#ifdef __x86_64__
    const uint64_t ordered[] = {all.rax, all.rbx, all.rcx, all.rdx,    all.rsi, all.rdi,
                                all.rbp, all.rsp, all.rip, all.eflags, all.cs,  all.ss,
                                all.ds,  all.es,  all.fs,  all.gs,     all.r8,  all.r9,
                                all.r10, all.r11, all.r12, all.r13,    all.r14, all.r15};
    memcpy(values, ordered, sizeof ordered);
#else
    memcpy(values, &all, sizeof all);
#endif
}

struct slice stream_sample_stopped(struct event *event, uint32_t stack_bytes,
                                   struct record_buffer *buffer)
{
    uint64_t values[64] = {0};
    read_registers((pid_t)event->pid, values);
    struct sample_start start = {.id = STREAM_STOPPED + 1,
                                 .process_id = event->tgid,
                                 .thread_id = event->pid,
                                 .registers_abi = PERF_SAMPLE_REGS_ABI_64};
    struct slice record =
        make_sample(start, values, perf_session_register_mask(), stack_bytes, buffer);
    event->ts_ns = buffer->words[offsetof(struct sample_start, time_ns) / 8];
    return record;
}

struct slice stream_sample_waiting(const struct blocked_thread *thread, uint32_t stack_bytes,
                                   struct record_buffer *buffer)
{
    const uint64_t values[64] = {[REGISTER_FIRST_ARGUMENT] = thread->first_argument,
                                 [REGISTER_STACK_POINTER] = thread->stack_pointer,
                                 [REGISTER_PC] = thread->pc};
    bool is_narrow = (thread->stack_pointer | thread->pc) <= UINT32_MAX;
    struct sample_start start = {.id = STREAM_WAITS + 1,
                                 .process_id = (uint32_t)thread->process_id,
                                 .thread_id = (uint32_t)thread->thread_id,
                                 .address = thread->seen_ns,
                                 .cpu = (uint32_t)thread->call,
                                 .registers_abi =
                                     is_narrow ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64};
    return make_sample(start, values, REGISTERS_OF_A_WAIT, stack_bytes, buffer);
}
