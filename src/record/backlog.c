#include "record/backlog.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/time.h"
#include "io/file.h"
#include "read/perf/records.h"
#include "record/priority.h"

enum {
    BACKLOG_MAX_BYTES = 64 * 1024 * 1024,
    READY_AT_ONE_PART_IN = 64,
    /* A take that finds the backlog full goes on for this many more at most. */
    REFILLS_MAX = 8,
    SAMPLE_TIME_OFFSET = 32, /* after the header, the id, the pc and the thread */
    STANDBY_PAUSE_MS = 25,
};

/* A thread's reporter for one stream and CPU is the first event that speaks for it. After a silence
 * another may, since the thread's id can be a new thread's by then. */
static bool is_double(struct backlog *backlog, enum stream stream, struct slice record)
{
    const struct perf_event_attr *attr = &backlog->rings->streams[stream].attr;
    struct perf_sample sample = record_parse_trailer(attr, record);
    if (record_header(record).type == PERF_RECORD_SAMPLE)
        record_parse_sample(attr, record, &sample);
    uint64_t key = (uint64_t)sample.tid << 32 | sample.cpu << 8 | stream, known;
    uint32_t id = (uint32_t)stream_record_id(record), second = (uint32_t)(sample.time_ns >> 30);
    if (map_get(&backlog->reporters, key, &known) && (uint32_t)known != id &&
        second <= (known >> 32) + 1)
        return true;
    map_put(&backlog->arena, &backlog->reporters, key, (uint64_t)second << 32 | id);
    return false;
}

/* When the backlog is full the record stays in its ring, and the kernel counts what is lost. Before
 * that, system calls give up their stacks, so that the calls themselves are all kept. */
static enum status keep_record(void *context, enum stream stream, struct slice record)
{
    struct backlog *backlog = context;
    if (stream == STREAM_HANDOVERS ||
        (stream == STREAM_CALL_STACKS && backlog->used_bytes > backlog->capacity_bytes / 4))
        return STATUS_OK;
    if (record.length > backlog->capacity_bytes - backlog->used_bytes)
        return STATUS_LIMIT;
    if (backlog->drops_doubles && is_double(backlog, stream, record))
        return STATUS_OK;
    char *copy = backlog->bytes + backlog->used_bytes;
    size_t length = stream_copy_record(&backlog->rings->streams[stream].attr, stream, record, copy);
    backlog->used_bytes += length;
    ARRAY_EACH (lookout, backlog->lookouts)
        if (lookout->see)
            lookout->see(lookout->context, stream, (struct slice){copy, length});
    return STATUS_OK;
}

bool backlog_add(struct backlog *backlog, struct slice record)
{
    if (record.length > backlog->capacity_bytes - backlog->used_bytes)
        return false;
    ARRAY_EACH (lookout, backlog->lookouts)
        if (lookout->see)
            lookout->see(lookout->context, (enum stream)(stream_record_id(record) - 1), record);
    char *copy = memcpy(backlog->bytes + backlog->used_bytes, record.data, record.length);
    memcpy(copy + SAMPLE_TIME_OFFSET, &(uint64_t){clock_ns(CLOCK_MONOTONIC)}, sizeof(uint64_t));
    backlog->used_bytes += record.length;
    return true;
}

/* Under the lock. False when records were left in the rings. */
static bool empty_rings(struct backlog *backlog, uint64_t *next_ns)
{
    bool is_whole = rings_drain(backlog->rings, keep_record, backlog) == STATUS_OK;
    *next_ns = UINT64_MAX;
    ARRAY_EACH (lookout, backlog->lookouts) {
        uint64_t wanted_ns =
            lookout->look ? lookout->look(lookout->context, backlog, clock_ns(CLOCK_MONOTONIC))
                          : UINT64_MAX;
        *next_ns = MIN(*next_ns, wanted_ns);
    }
    return is_whole;
}

/* Among hundreds of busy threads, ours would wait for its turn until the rings had overflowed. Any
 * user may ask for a short time slice, which gets an early turn, and root for a high priority too.
 * Returns whether it got that. */
static bool ask_for_early_turns(void)
{
    bool is_favoured = setpriority(PRIO_PROCESS, (id_t)gettid(), -20) == 0;
    if (sched_getscheduler(0) == SCHED_OTHER)
        priority_shorten_slice();
    return is_favoured;
}

/* Under the lock. Returns when a lookout wants the next turn. */
static uint64_t take_turn(struct backlog *backlog)
{
    uint64_t next_ns;
    bool is_whole = empty_rings(backlog, &next_ns);
    if (!backlog->is_ready &&
        (!is_whole || backlog->used_bytes > backlog->capacity_bytes / READY_AT_ONE_PART_IN)) {
        backlog->is_ready = true;
        eventfd_write(backlog->ready_descriptor, 1);
    }
    return next_ns;
}

static void *keep_rings_empty(void *context)
{
    struct backlog *backlog = context;
    struct pollfd sources[] = {{backlog->rings->ready_descriptor, POLLIN, 0},
                               {backlog->stop_descriptor, POLLIN, 0}};
    ask_for_early_turns();
    while (!sources[1].revents) {
        pthread_mutex_lock(&backlog->lock);
        uint64_t next_ns = take_turn(backlog);
        pthread_mutex_unlock(&backlog->lock);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        long pause_ns = (long)MIN(next_ns - MIN(next_ns, now_ns), NANOSECONDS_PER_SECOND / 10);
        ppoll(sources, COUNT_OF(sources), &(struct timespec){0, pause_ns}, NULL);
    }
    return NULL;
}

/* Without a high priority a thread gets only its fair share of a CPU, which among hundreds is too
 * little. Each standby brings a share of its own, and empties the rings now and then. */
static void *stand_by(void *context)
{
    struct backlog *backlog = context;
    if (ask_for_early_turns())
        return NULL;
    while (poll(&(struct pollfd){backlog->stop_descriptor, POLLIN, 0}, 1, STANDBY_PAUSE_MS) <= 0) {
        if (pthread_mutex_trylock(&backlog->lock) != 0)
            continue;
        take_turn(backlog);
        pthread_mutex_unlock(&backlog->lock);
    }
    return NULL;
}

static void close_descriptors(struct backlog *backlog)
{
    file_close(&backlog->ready_descriptor);
    file_close(&backlog->stop_descriptor);
}

enum status backlog_start(struct backlog *backlog)
{
    if (!backlog->spare_bytes) {
        backlog->capacity_bytes = MIN(BACKLOG_MAX_BYTES, memory_capacity() / 32);
        TRY(ARENA_NEW(&backlog->arena, backlog->bytes, backlog->capacity_bytes));
        TRY(ARENA_NEW(&backlog->arena, backlog->spare_bytes, backlog->capacity_bytes));
        pthread_mutex_init(&backlog->lock, NULL);
    }
    backlog->ready_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    backlog->stop_descriptor = eventfd(0, EFD_CLOEXEC);
    backlog->is_running = backlog->ready_descriptor >= 0 && backlog->stop_descriptor >= 0 &&
                          pthread_create(&backlog->thread, NULL, keep_rings_empty, backlog) == 0;
    if (!backlog->is_running)
        close_descriptors(backlog);
    while (backlog->is_running && backlog->standby_count < COUNT_OF(backlog->standbys) &&
           pthread_create(&backlog->standbys[backlog->standby_count], NULL, stand_by, backlog) == 0)
        backlog->standby_count++;
    return STATUS_OK;
}

int backlog_descriptor(const struct backlog *backlog)
{
    return backlog->is_running ? backlog->ready_descriptor : backlog->rings->ready_descriptor;
}

enum status backlog_take(struct backlog *backlog, backlog_consumer *consume, void *context)
{
    bool is_whole = false;
    for (int i = 0; i <= REFILLS_MAX && !is_whole; i++) {
        pthread_mutex_lock(&backlog->lock);
        if (backlog->is_running)
            eventfd_read(backlog->ready_descriptor, &(eventfd_t){0});
        is_whole = empty_rings(backlog, &(uint64_t){0});
        char *bytes = backlog->bytes;
        size_t used_bytes = backlog->used_bytes;
        backlog->bytes = backlog->spare_bytes;
        backlog->spare_bytes = bytes;
        backlog->used_bytes = 0;
        backlog->is_ready = false;
        pthread_mutex_unlock(&backlog->lock);
        for (size_t at = 0, length; at < used_bytes; at += length) {
            length = ((const struct perf_event_header *)(bytes + at))->size;
            TRY(consume(context, (struct slice){bytes + at, length}));
        }
    }
    return STATUS_OK;
}

void backlog_stop(struct backlog *backlog)
{
    if (!backlog->is_running)
        return;
    eventfd_write(backlog->stop_descriptor, 1);
    pthread_join(backlog->thread, NULL);
    while (backlog->standby_count > 0)
        pthread_join(backlog->standbys[--backlog->standby_count], NULL);
    close_descriptors(backlog);
    backlog->is_running = false;
}

void backlog_deinit(struct backlog *backlog)
{
    backlog_stop(backlog);
    arena_deinit(&backlog->arena);
}
