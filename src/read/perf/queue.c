#include "read/perf/queue.h"

#include "base/sort.h"

enum {
    ROUND_MAX_BYTES = 256 * 1024 * 1024
};

enum status record_queue_add(struct record_queue *queue, struct slice record, uint64_t time_ns,
                             uint64_t offset)
{
    if (queue->round_max_bytes == 0)
        queue->round_max_bytes = MIN(memory_capacity() / 16, ROUND_MAX_BYTES);
    if (queue->buffers[queue->current].count > queue->round_max_bytes) {
        queue->forced_ns = queue->settled_ns;
        TRY(record_queue_end_round(queue));
    }
    __typeof__(queue->buffers[0]) *buffer = &queue->buffers[queue->current];
    struct queued_record queued = {time_ns, offset, buffer->count, (uint16_t)record.length,
                                   queue->current};
    TRY(ARRAY_RESERVE(queue->arena, *buffer, record.length));
    memcpy(buffer->items + buffer->count, record.data, record.length);
    buffer->count += queued.length;
    queue->newest_ns = MAX(queue->newest_ns, time_ns);
    queue->late_count += time_ns < queue->forced_ns;
    return ARRAY_PUSH(queue->arena, queue->records, queued);
}

enum status record_queue_end_round(struct record_queue *queue)
{
    SCRATCH_ARENA(scratch);
    TRY(ARRAY_SORT_BY_KEY(&scratch, queue->records));
    uint32_t ready = (uint32_t)ARRAY_COUNT_UP_TO(queue->records, queue->settled_ns);
    struct queued_record *records = queue->records.items;
    for (uint32_t i = 0; i < ready; i++) {
        const char *bytes = queue->buffers[records[i].buffer].items + records[i].position;
        TRY(queue->deliver(queue->context, (struct slice){bytes, records[i].length},
                           records[i].offset));
    }
    queue->records.count -= ready;
    if (ready > 0)
        memmove(records, records + ready, queue->records.count * sizeof *records);
    /* All of the round before has gone, so its buffer is free. */
    queue->settled_ns = queue->newest_ns;
    queue->current = !queue->current;
    queue->buffers[queue->current].count = 0;
    return STATUS_OK;
}
