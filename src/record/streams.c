#include "record/streams.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/time.h"
#include "io/file.h"
#include "read/perf/session.h"
#include "record/rings.h"

enum {
    /* Faults come a thousand times as fast as samples, and each takes this much of a ring. */
    FAULT_STACK_BYTES = 8192,
    FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, since Linux 6.0 */
};

/* A sample up to its call chain. Then come the registers, and the stack between its two sizes. */
struct sample_start {
    struct perf_event_header header;
    uint64_t id, pc;
    uint32_t process_id, thread_id;
    uint64_t time_ns, address, cpu;
    uint64_t chain_length;
};

/* Unprivileged, the kernel must be left out of the call chain as well as of the counting. */
static struct perf_event_attr software_event(uint64_t config, bool sees_kernel)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = config,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = perf_session_register_mask(),
        .sample_stack_user = FAULT_STACK_BYTES,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_hv = 1,
        .exclude_kernel = !sees_kernel,
        .exclude_callchain_kernel = !sees_kernel,
        .exclude_callchain_user = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC, /* as for the events that we time ourselves */
    };
}

int streams_probe(void)
{
    struct perf_event_attr attr = software_event(PERF_COUNT_SW_CPU_CLOCK, false);
    return rings_try(&attr);
}

/* A processor with two kinds of core has a counter for each, and one would miss the other's. */
static bool try_cycles(struct perf_event_attr *attr, uint64_t frequency_hz)
{
    struct perf_event_attr cycles = *attr;
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES;
    cycles.freq = 1;
    cycles.sample_freq = frequency_hz;
    cycles.sample_type |= PERF_SAMPLE_PERIOD;
    if (!file_exists("/sys/bus/event_source/devices/cpu") || rings_try(&cycles) != 0)
        return false;
    *attr = cycles;
    return true;
}

uint32_t streams_choose(const struct record_options *options,
                        struct perf_event_attr streams[STREAM_COUNT])
{
    struct perf_event_attr trial = software_event(PERF_COUNT_SW_CPU_CLOCK, true);
    bool sees_kernel = rings_try(&trial) == 0;
    trial = software_event(PERF_COUNT_SW_CPU_CLOCK, sees_kernel);
    trial.read_format = FORMAT_LOST;
    bool counts_lost = rings_try(&trial) == 0;
    static const uint64_t configs[] = {PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
                                       PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_DUMMY};
    for (enum stream i = 0; i < STREAM_COUNT; i++) {
        streams[i] = software_event(configs[i], sees_kernel);
        streams[i].read_format = counts_lost ? FORMAT_LOST : 0;
        if (i != STREAM_FAULTS || options->is_stack_size_chosen)
            streams[i].sample_stack_user = options->stack_bytes;
    }
    struct perf_event_attr *cpu = &streams[STREAM_CPU];
    if (!try_cycles(cpu, options->frequency_hz))
        cpu->sample_period = NANOSECONDS_PER_SECOND / options->frequency_hz;
    cpu->mmap = cpu->mmap2 = cpu->comm = cpu->comm_exec = cpu->task = 1;
    cpu->context_switch = options->wants_events;
    return !options->wants_events ? STREAM_FAULTS : sees_kernel ? STREAM_CALLS : STREAM_SWITCHES;
}

struct slice stream_copy_record(const struct perf_event_attr *attr, enum stream stream,
                                struct slice record, struct record_buffer *copy)
{
    const uint64_t *words = (const uint64_t *)record.data;
    size_t count = record.length / 8;
    struct perf_event_header header;
    memcpy(&header, words, sizeof header);
    if (header.type != PERF_RECORD_SAMPLE) {
        memcpy(copy->words, words, record.length);
        copy->words[count - 1] = stream + 1;
        return (struct slice){(const char *)copy->words, record.length};
    }
    size_t at = offsetof(struct sample_start, chain_length) / 8 +
                ((attr->sample_type & PERF_SAMPLE_PERIOD) != 0);
    at += 1 + words[at];
    at += 1 + (words[at] ? (size_t)__builtin_popcountll(attr->sample_regs_user) : 0);
    uint64_t room_bytes = words[at], used_bytes = room_bytes ? words[count - 1] : 0;
    /* A word of room stays, to show that the stack ended before the copy did. */
    uint64_t kept_bytes = MIN(room_bytes, (used_bytes + 15) & ~7ULL);
    count = at + 1 + kept_bytes / 8;
    memcpy(copy->words, words, 8 * count);
    copy->words[1] = stream + 1;
    copy->words[at] = kept_bytes;
    if (kept_bytes > 0)
        copy->words[count++] = used_bytes;
    header.size = (uint16_t)(8 * count);
    memcpy(copy->words, &header, sizeof header);
    return (struct slice){(const char *)copy->words, 8 * count};
}

/* In perf's order. Returns the positions of the stack pointer and the pc. */
static void read_registers(pid_t thread, uint64_t values[64], unsigned *stack, unsigned *pc)
{
    struct user_regs_struct all = {0};
    ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){&all, sizeof all});
#ifdef __x86_64__
    const uint64_t ordered[] = {all.rax, all.rbx, all.rcx, all.rdx,    all.rsi, all.rdi,
                                all.rbp, all.rsp, all.rip, all.eflags, all.cs,  all.ss,
                                all.ds,  all.es,  all.fs,  all.gs,     all.r8,  all.r9,
                                all.r10, all.r11, all.r12, all.r13,    all.r14, all.r15};
    memcpy(values, ordered, sizeof ordered);
    *stack = 7, *pc = 8;
#else
    memcpy(values, &all, sizeof all);
    *stack = 31, *pc = 32;
#endif
}

struct slice stream_sample_stopped(struct event *event, uint32_t stack_bytes,
                                   struct record_buffer *buffer)
{
    uint64_t values[64] = {0}, mask = perf_session_register_mask();
    unsigned stack, pc;
    read_registers((pid_t)event->pid, values, &stack, &pc);
    uint64_t *at = buffer->words + sizeof(struct sample_start) / 8;
    *at++ = PERF_SAMPLE_REGS_ABI_64;
    for (unsigned i = 0; i < 64; i++)
        if (mask >> i & 1)
            *at++ = values[i];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's */
    struct iovec remote = {(void *)values[stack], stack_bytes};
    ssize_t length =
        process_vm_readv((pid_t)event->pid, &(struct iovec){at + 1, stack_bytes}, 1, &remote, 1, 0);
    uint64_t used_bytes = (uint64_t)MAX(length, 0);
    *at = MIN(stack_bytes, (used_bytes + 15) & ~7ULL);
    at += 1 + *at / 8;
    *at++ = used_bytes;
    size_t size_bytes = 8 * (size_t)(at - buffer->words);
    event->ts_ns = clock_ns(CLOCK_MONOTONIC);
    struct sample_start start = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, (uint16_t)size_bytes},
                                 .id = STREAM_CALLS + 1,
                                 .pc = values[pc],
                                 .process_id = event->tgid,
                                 .thread_id = event->pid,
                                 .time_ns = event->ts_ns};
    memcpy(buffer->words, &start, sizeof start);
    return (struct slice){(const char *)buffer->words, size_bytes};
}
