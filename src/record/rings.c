#include "record/rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RING_MIN_BYTES = 128 * 1024,
    ALL_RINGS_MAX_BYTES = 256 * 1024 * 1024,
    HALVINGS_MAX = 7,
    WAKE_AT_ONE_PART_IN = 8,
};

static const size_t largest_ring_bytes[RING_KIND_COUNT] = {
    [RING_TASKS] = 512 << 10,        [RING_CPU] = 8 << 20,     [RING_FACTS] = 8 << 20,
    [RING_SWITCH_STACKS] = 16 << 20, [RING_FAULTS] = 16 << 20, [RING_CALL_STACKS] = 16 << 20};

static int open_event(const struct perf_event_attr *attr, pid_t process, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attr, process, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int rings_try(const struct perf_event_attr *attr, pid_t process)
{
    int descriptor = open_event(attr, process, -1);
    return descriptor < 0 ? errno : close(descriptor);
}

static void unmap_each(struct rings *rings)
{
    ARRAY_EACH (ring, rings->rings) {
        if (ring->control)
            munmap(ring->control, ring->mapped_bytes);
        close(ring->descriptor);
    }
    rings->rings.count = 0;
}

/* 0 for a kind that no stream uses. Context switches alone need less room than system calls do. */
static size_t ring_bytes(const struct rings *rings, enum ring_kind kind, unsigned halvings)
{
    if (kind == RING_FACTS && rings->streams[STREAM_CALL_ENTRIES].ring == RING_NONE)
        halvings += 2;
    for (enum stream i = 0; i < STREAM_COUNT; i++)
        if (rings->streams[i].ring == kind)
            return MAX(RING_MIN_BYTES, largest_ring_bytes[kind] >> halvings);
    return 0;
}

/* These two return 0 or an errno value. */
static int map_ring(struct rings *rings, enum ring_kind kind, int cpu, size_t data_bytes)
{
    struct perf_event_attr attr = stream_ring_owner();
    attr.watermark = 1;
    attr.wakeup_watermark = kind == RING_TASKS ? 1 : (uint32_t)(data_bytes / WAKE_AT_ONE_PART_IN);
    int descriptor = open_event(&attr, 0, cpu);
    if (descriptor < 0)
        return errno == ENODEV ? 0 : errno; /* that CPU is offline */
    struct ring *ring = &rings->rings.items[rings->rings.count++];
    *ring = (struct ring){descriptor, cpu, kind, NULL, data_bytes + (size_t)getpagesize()};
    void *memory =
        mmap(NULL, ring->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        return errno;
    ring->control = memory;
    struct epoll_event wanted = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(rings->ready_descriptor, EPOLL_CTL_ADD, descriptor, &wanted) == 0 ? 0 : errno;
}

static int map_rings(struct rings *rings, int cpu_count, unsigned halvings)
{
    size_t total_bytes = 0;
    for (enum ring_kind kind = RING_TASKS; kind < RING_KIND_COUNT; kind++)
        total_bytes += ring_bytes(rings, kind, halvings) * (size_t)cpu_count;
    int error = total_bytes > ALL_RINGS_MAX_BYTES && halvings < HALVINGS_MAX ? ENOMEM : 0;
    for (enum ring_kind kind = RING_TASKS; kind < RING_KIND_COUNT; kind++)
        for (int cpu = 0; cpu < cpu_count && error == 0 && ring_bytes(rings, kind, halvings); cpu++)
            error = map_ring(rings, kind, cpu, ring_bytes(rings, kind, halvings));
    return error;
}

static enum status fail_to_open(int error)
{
    return FAIL(STATUS_LIMIT, "cannot set up sampling: %s; %s", strerror(error),
                error == EMFILE ? "it takes descriptors for each thread and CPU, so raise ulimit -n"
                                : "raise ulimit -l or kernel.perf_event_mlock_kb");
}

enum status rings_open(struct rings *rings, struct arena *arena,
                       const struct stream_plan streams[STREAM_COUNT])
{
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    /* A command keeps the limit that we had, since the spawner was made before this. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    *rings = (struct rings){arena, streams};
    TRY(ARRAY_RESERVE(arena, rings->rings, cpu_count * RING_KIND_COUNT));
    if ((rings->ready_descriptor = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return fail_to_open(errno);
    for (unsigned halvings = 0;; halvings++) {
        int error = map_rings(rings, cpu_count, halvings);
        if (error == 0)
            return STATUS_OK;
        unmap_each(rings);
        if ((error != EPERM && error != ENOMEM) || halvings == HALVINGS_MAX)
            return fail_to_open(error);
    }
}

static enum status follow_on(struct rings *rings, const struct ring *ring, enum stream stream,
                             pid_t thread)
{
    const struct stream_plan *plan = &rings->streams[stream];
    TRY(ARRAY_RESERVE(rings->arena, rings->events, 1));
    int descriptor = open_event(&plan->attr, thread, ring->cpu);
    if (descriptor < 0 && (errno == EACCES || errno == EPERM))
        return FAIL(STATUS_INPUT, "thread %d: cannot be sampled: %s; record as root", thread,
                    strerror(errno));
    if (descriptor < 0)
        return errno == ESRCH || errno == ENOENT ? STATUS_OK : fail_to_open(errno);
    rings->events.items[rings->events.count++] =
        (struct followed_event){descriptor, ring->cpu, stream};
    uint64_t id = 0;
    if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) != 0 ||
        ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0 ||
        (plan->filter && ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, plan->filter) != 0))
        return errno == ENODEV || errno == ESRCH ? STATUS_OK : fail_to_open(errno);
    return map_put(rings->arena, &rings->stream_by_id, id, stream);
}

enum status rings_follow(struct rings *rings, pid_t thread)
{
    ARRAY_EACH (ring, rings->rings)
        for (enum stream i = 0; i < STREAM_COUNT; i++)
            TRY(rings->streams[i].ring == ring->kind ? follow_on(rings, ring, i, thread)
                                                     : STATUS_OK);
    return STATUS_OK;
}

void rings_set_enabled(const struct rings *rings, bool is_enabled)
{
    ARRAY_EACH (event, rings->events)
        if (!is_enabled || event->stream != STREAM_HANDOVERS)
            ioctl(event->descriptor, is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                  0);
}

static enum status drain_ring(const struct rings *rings, struct ring *ring, ring_consumer *consume,
                              void *context)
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
        uint64_t stream = STREAM_TASKS;
        map_get(&rings->stream_by_id, stream_record_id(record), &stream);
        TRY(consume(context, (enum stream)stream, record));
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
        TRY(drain_ring(rings, ring, consume, context));
    return STATUS_OK;
}

void rings_count_lost(const struct rings *rings, uint64_t counts[STREAM_COUNT])
{
    uint64_t value_and_lost[2];
    ARRAY_EACH (event, rings->events)
        if (read(event->descriptor, value_and_lost, sizeof value_and_lost) == sizeof value_and_lost)
            counts[event->stream] += value_and_lost[1];
}

void rings_close(struct rings *rings)
{
    ARRAY_EACH (event, rings->events)
        close(event->descriptor);
    unmap_each(rings);
    if (rings->rings.items && rings->ready_descriptor >= 0)
        close(rings->ready_descriptor);
    *rings = (struct rings){0};
}
