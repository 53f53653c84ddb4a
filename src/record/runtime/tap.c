#include "record/runtime/tap.h"

struct slice tap_next(struct tap *tap, struct record_buffer *spare)
{
    const struct perf_event_mmap_page *control = tap->control;
    const char *data = (const char *)control + control->data_offset;
    uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
    /* The kernel writes over what the sampler has taken, a whole ring later. */
    if (head - tap->position > control->data_size / 4 * 3)
        tap->position = head;
    if (tap->position == head)
        return SLICE("");
    size_t offset = tap->position % control->data_size, before_end = control->data_size - offset;
    struct slice record = {data + offset,
                           ((const struct perf_event_header *)(data + offset))->size};
    if (record.length < RECORD_HEADER_BYTES || record.length > head - tap->position) {
        tap->position = head;
        return SLICE("");
    }
    tap->position += record.length;
    if (record.length <= before_end)
        return record;
    memcpy(spare->words, record.data, before_end);
    memcpy((char *)spare->words + before_end, data, record.length - before_end);
    return (struct slice){(const char *)spare->words, record.length};
}

bool tap_parse_sample(const struct perf_event_attr *attr, struct slice record,
                      struct sampled_thread *thread)
{
    struct perf_sample sample;
    struct machine machine;
    if (record_header(record).type != PERF_RECORD_SAMPLE ||
        !record_parse_sample(attr, record, &sample) ||
        !stacks_load_own_machine(attr->sample_regs_user, &sample, &machine))
        return false;
    *thread =
        (struct sampled_thread){(pid_t)sample.pid, (pid_t)sample.tid,     sampled_time_ns(&sample),
                                machine.pc,        machine.stack_address, .stack = sample.stack};
    machine_get(&machine, machine.architecture->frame_pointer, &thread->frame_pointer);
    thread->is_in_kernel = (sample.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    return true;
}
