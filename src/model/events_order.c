#include "model/events_order.h"

#include <unistd.h>

#include "base/sort.h"
#include "io/file.h"
#include "io/output.h"

#define SCRATCH_NAME "the file in $TMPDIR for sorting events"

enum {
    PREFETCH_DISTANCE = 16
};

struct key {
    uint64_t ts_ns;
    uint32_t slot; /* among `events` */
};

struct sorter {
    const struct event_visitor *visitor;
    struct arena arena;
    enum order_effort effort;
    bool is_overtaken;  /* an event came after a later one was handed on */
    uint64_t handed_ns; /* the latest time that was */

    uint32_t capacity;
    ARRAY(struct event) events; /* they stay in their slots */
    ARRAY(struct key) keys;     /* those of the events held, and then the free slots */
    uint32_t held_count;
    ARRAY(struct key) spare;

    struct output scratch; /* whole runs of `capacity` events, and a last one */
    uint64_t written_count;
    struct event batch[EVENT_BATCH_MAX];
};

static size_t end_of_run(const struct key *keys, size_t start, size_t count)
{
    size_t end = MIN(start + 1, count);
    while (end < count && keys[end - 1].ts_ns <= keys[end].ts_ns)
        end++;
    return end;
}

/* Moves only the keys where the two runs overlap. */
static void merge_runs(struct key *keys, size_t middle, size_t count, struct key *spare)
{
    size_t at = count_keys_up_to(keys, middle, sizeof *keys, keys[middle].ts_ns);
    const struct key *left = spare, *left_end = spare + (middle - at), *right = keys + middle;
    memcpy(spare, keys + at, (middle - at) * sizeof *keys);
    while (left < left_end && right < keys + count) {
        bool is_right = right->ts_ns < left->ts_ns;
        keys[at++] = *(is_right ? right : left);
        right += is_right;
        left += !is_right;
    }
    memcpy(keys + at, left, (size_t)(left_end - left) * sizeof *keys);
}

/* A merge sort of the runs that are in order already. Runs on the stack get shorter by half. */
static enum status sort_held(struct sorter *sorter)
{
    struct key *keys = sorter->keys.items;
    size_t count = sorter->held_count, starts[64], depth = 0;
    TRY(ARRAY_RESERVE(&sorter->arena, sorter->spare, count));
    for (size_t end = 0; end < count;) {
        starts[depth++] = end;
        end = end_of_run(keys, end, count);
        for (; depth > 1; depth--) {
            size_t start = starts[depth - 2], middle = starts[depth - 1];
            if (end < count && middle - start > 2 * (end - middle))
                break;
            merge_runs(keys + start, middle - start, end - start, sorter->spare.items);
        }
    }
    return STATUS_OK;
}

/* The slots are scattered, and too many for the nearer caches. GCC drops a call of a function
 * that only prefetches, unless it is inlined first. */
static inline __attribute__((always_inline)) void prefetch_slot(const struct sorter *sorter,
                                                                size_t position)
{
    const struct event *event =
        &sorter->events.items[sorter->keys.items[MIN(position, sorter->keys.count - 1)].slot];
    __builtin_prefetch(event);
    __builtin_prefetch(&event->stack_id);
    __builtin_prefetch(&event->known);
}

static enum status hand_on(struct sorter *sorter, struct event *events, size_t count)
{
    sorter->handed_ns = events[count - 1].ts_ns;
    return sorter->visitor->take(sorter->visitor->context, events, count);
}

/* Hands on the `count` earliest events, and frees their slots. */
static enum status release(struct sorter *sorter, uint32_t count)
{
    struct key *keys = sorter->keys.items;
    TRY(sort_held(sorter));
    for (size_t done = 0, length; done < count; done += length) {
        length = MIN(count - done, EVENT_BATCH_MAX);
        for (size_t i = 0; i < length; i++) {
            prefetch_slot(sorter, done + i + PREFETCH_DISTANCE);
            sorter->batch[i] = sorter->events.items[keys[done + i].slot];
        }
        TRY(hand_on(sorter, sorter->batch, length));
    }
    sorter->held_count -= count;
    for (size_t i = 0; i < sorter->held_count; i++) {
        uint32_t freed = keys[i].slot;
        keys[i] = keys[count + i];
        keys[count + i].slot = freed;
    }
    return STATUS_OK;
}

static enum status write_run(struct sorter *sorter)
{
    if (!sorter->scratch.name) {
        int descriptor;
        TRY(file_open_scratch(&descriptor));
        output_init(&sorter->scratch, descriptor, SCRATCH_NAME, (char *)sorter->batch,
                    sizeof sorter->batch);
    }
    TRY(sort_held(sorter));
    for (size_t i = 0; i < sorter->held_count; i++)
        output_bytes(&sorter->scratch, &sorter->events.items[sorter->keys.items[i].slot],
                     sizeof(struct event));
    sorter->written_count += sorter->held_count;
    sorter->held_count = 0;
    return output_flush(&sorter->scratch);
}

static enum status hold(struct sorter *sorter, const struct event *event)
{
    if (sorter->held_count == sorter->keys.count) {
        TRY(ARRAY_PUSH(&sorter->arena, sorter->keys, (struct key){.slot = sorter->held_count}));
        TRY(ARRAY_PUSH(&sorter->arena, sorter->events, *event));
    }
    prefetch_slot(sorter, sorter->held_count + PREFETCH_DISTANCE);
    struct key *key = &sorter->keys.items[sorter->held_count++];
    key->ts_ns = event->ts_ns;
    sorter->events.items[key->slot] = *event;
    return STATUS_OK;
}

static enum status fail_overtaken(struct sorter *sorter)
{
    sorter->is_overtaken = true;
    return FAIL(STATUS_CHANGED, "the events are out of order");
}

static enum status take_as_given(void *context, struct event *events, size_t count)
{
    struct sorter *sorter = context;
    bool is_late = events[0].ts_ns < sorter->handed_ns;
    for (size_t i = 1; i < count; i++)
        is_late |= events[i].ts_ns < events[i - 1].ts_ns;
    return is_late ? fail_overtaken(sorter) : hand_on(sorter, events, count);
}

static enum status take_and_hold(void *context, struct event *events, size_t count)
{
    struct sorter *sorter = context;
    for (size_t i = 0; i < count; i++) {
        if (sorter->held_count == sorter->capacity)
            TRY(sorter->effort == ORDER_ANY ? write_run(sorter)
                                            : release(sorter, sorter->capacity / 2));
        if (events[i].ts_ns < sorter->handed_ns)
            return fail_overtaken(sorter);
        TRY(hold(sorter, &events[i]));
    }
    return STATUS_OK;
}

/* A sorted run in the scratch file, and the part of it that is in memory. */
struct run_reader {
    uint64_t next, end; /* positions in the file, in events */
    struct event *buffer, *at, *stop;
};

static enum status refill(struct sorter *sorter, struct run_reader *run, size_t buffer_count)
{
    size_t count = MIN(run->end - run->next, buffer_count), got;
    TRY(file_read_at(sorter->scratch.descriptor, SCRATCH_NAME, run->next * sizeof *run->at,
                     run->buffer, count * sizeof *run->at, &got));
    run->next += count;
    run->at = run->buffer;
    run->stop = run->buffer + count;
    return got == count * sizeof *run->at ? STATUS_OK
                                          : FAIL(STATUS_LIMIT, SCRATCH_NAME " was cut short");
}

/* An earlier run has an earlier buffer, so it wins a tie. */
static bool comes_first(const struct run_reader *a, const struct run_reader *b)
{
    return a->at->ts_ns != b->at->ts_ns ? a->at->ts_ns < b->at->ts_ns : a->at < b->at;
}

static void sift_down(struct run_reader *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_first(&heap[child + 1], &heap[child]);
        if (!comes_first(&heap[child], &heap[at]))
            break;
        struct run_reader parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static enum status merge_written(struct sorter *sorter)
{
    struct run_reader *heap;
    size_t count = (sorter->written_count + sorter->capacity - 1) / sorter->capacity;
    size_t buffer_count = sorter->capacity / count, length = 0;
    if (buffer_count == 0)
        return FAIL(STATUS_LIMIT, "there are too many events to sort; give less input");
    TRY(ARENA_NEW(&sorter->arena, heap, count));
    for (size_t i = count; i-- > 0;) {
        heap[i] = (struct run_reader){i * sorter->capacity,
                                      MIN((i + 1) * sorter->capacity, sorter->written_count),
                                      sorter->events.items + i * buffer_count};
        TRY(refill(sorter, &heap[i], buffer_count));
        sift_down(heap, count, i);
    }
    while (count > 0) {
        sorter->batch[length++] = *heap->at++;
        if (heap->at == heap->stop)
            TRY(refill(sorter, heap, buffer_count));
        if (heap->at == heap->stop)
            *heap = heap[--count];
        sift_down(heap, count, 0);
        if (length == EVENT_BATCH_MAX || count == 0) {
            TRY(hand_on(sorter, sorter->batch, length));
            length = 0;
        }
    }
    return STATUS_OK;
}

static enum status finish(struct sorter *sorter)
{
    if (sorter->written_count == 0)
        return release(sorter, sorter->held_count);
    TRY(write_run(sorter));
    return merge_written(sorter);
}

enum status events_order(event_producer *produce, void *context,
                         const struct event_visitor *visitor, enum order_effort *effort,
                         bool *is_void)
{
    struct sorter sorter = {visitor, .effort = *effort,
                            .capacity = *effort == ORDER_NEAR ? 32 * 1024 : 256 * 1024};
    enum status status = produce(
        context, &(struct event_visitor){*effort == ORDER_AS_GIVEN ? take_as_given : take_and_hold,
                                         NULL, &sorter, visitor->needs_details});
    if (status == STATUS_OK)
        status = finish(&sorter);
    if (sorter.is_overtaken) {
        ++*effort;
        *is_void = true;
    }
    if (sorter.scratch.name)
        close(sorter.scratch.descriptor);
    arena_deinit(&sorter.arena);
    return status;
}
