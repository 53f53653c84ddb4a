#include "record/rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RING_MAX_BYTES = 16 * 1024 * 1024,
    RING_MIN_BYTES = 128 * 1024,
    ALL_RINGS_MAX_BYTES = 256 * 1024 * 1024,
    WAKE_AT_ONE_PART_IN = 8,
};

struct ring {
    int descriptor;
    uint32_t stream;
    struct perf_event_mmap_page *control; /* the data follows its page */
    size_t mapped_bytes;
};

static int open_event(const struct perf_event_attr *attr, pid_t process, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attr, process, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int rings_try(const struct perf_event_attr *attr)
{
    int descriptor = open_event(attr, 0, -1);
    return descriptor < 0 ? errno : close(descriptor);
}

static void close_each(struct rings *rings)
{
    ARRAY_EACH (ring, rings->rings) {
        if (ring->control)
            munmap(ring->control, ring->mapped_bytes);
        close(ring->descriptor);
    }
    rings->rings.count = 0;
}

/* Returns 0 or an errno value. */
static int open_ring(struct rings *rings, struct perf_event_attr attr, uint32_t stream, pid_t child,
                     int cpu, size_t data_bytes)
{
    attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)(data_bytes / WAKE_AT_ONE_PART_IN);
    int descriptor = open_event(&attr, child, cpu);
    if (descriptor < 0)
        return errno == ENODEV ? 0 : errno; /* that CPU is offline */
    struct ring *ring = &rings->rings.items[rings->rings.count++];
    *ring = (struct ring){descriptor, stream, NULL, data_bytes + (size_t)getpagesize()};
    void *memory =
        mmap(NULL, ring->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        return errno;
    ring->control = memory;
    /* Edges only: once the first process has ended, the descriptor stays ready. */
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(rings->ready_descriptor, EPOLL_CTL_ADD, descriptor, &wanted) == 0 ? 0 : errno;
}

enum status rings_open(struct rings *rings, struct arena *arena,
                       const struct perf_event_attr *streams, uint32_t stream_count, pid_t child)
{
    uint32_t count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF) * stream_count;
    TRY(ARRAY_RESERVE(arena, rings->rings, count));
    rings->ready_descriptor = epoll_create1(EPOLL_CLOEXEC);
    size_t data_bytes = stream_count > 1 ? RING_MAX_BYTES : RING_MAX_BYTES / 2;
    while (data_bytes > RING_MIN_BYTES && data_bytes * count > ALL_RINGS_MAX_BYTES)
        data_bytes /= 2;
    for (;; data_bytes /= 2) {
        int error = rings->ready_descriptor < 0 ? errno : 0;
        for (uint32_t i = 0; i < count && error == 0; i++)
            error = open_ring(rings, streams[i % stream_count], i % stream_count, child,
                              (int)(i / stream_count), data_bytes);
        if (error == 0)
            return STATUS_OK;
        close_each(rings);
        if ((error != EPERM && error != ENOMEM) || data_bytes <= RING_MIN_BYTES)
            return FAIL(STATUS_LIMIT,
                        "cannot set up sampling: %s; raise ulimit -l and -n, or give --timer",
                        strerror(error));
    }
}

static enum status drain_ring(struct ring *ring, ring_consumer *consume, void *context)
{
    size_t page_bytes = (size_t)getpagesize(), size_bytes = ring->mapped_bytes - page_bytes;
    const char *data = (const char *)ring->control + page_bytes;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        size_t offset = tail & (size_bytes - 1), before_end = size_bytes - offset;
        struct slice record = {data + offset,
                               ((const struct perf_event_header *)(data + offset))->size};
        uint64_t joined[(UINT16_MAX + 1) / 8];
        if (record.length > before_end) {
            memcpy(joined, record.data, before_end);
            memcpy((char *)joined + before_end, data, record.length - before_end);
            record.data = (const char *)joined;
        }
        TRY(consume(context, ring->stream, record));
        tail += record.length;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    }
    return STATUS_OK;
}

enum status rings_drain(struct rings *rings, ring_consumer *consume, void *context)
{
    struct epoll_event ready[64];
    epoll_wait(rings->ready_descriptor, ready, COUNT_OF(ready), 0);
    ARRAY_EACH (ring, rings->rings)
        TRY(drain_ring(ring, consume, context));
    return STATUS_OK;
}

uint64_t rings_lost_count(const struct rings *rings, uint32_t stream)
{
    uint64_t count = 0, value_and_lost[2];
    ARRAY_EACH (ring, rings->rings)
        if (ring->stream == stream &&
            read(ring->descriptor, value_and_lost, sizeof value_and_lost) == sizeof value_and_lost)
            count += value_and_lost[1];
    return count;
}

void rings_close(struct rings *rings)
{
    if (rings->rings.items) {
        close_each(rings);
        close(rings->ready_descriptor);
    }
    *rings = (struct rings){0};
}
