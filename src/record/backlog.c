#include "record/backlog.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    BACKLOG_MAX_BYTES = 64 * 1024 * 1024
};

/* When the backlog is full the record stays in its ring, and the kernel counts what is lost. */
static enum status keep_record(void *context, uint32_t stream, struct slice record)
{
    struct backlog *backlog = context;
    record = stream_copy_record(&backlog->streams[stream], stream, record, &backlog->buffer);
    if (record.length > backlog->capacity_bytes - backlog->used_bytes)
        return STATUS_LIMIT;
    memcpy(backlog->bytes + backlog->used_bytes, record.data, record.length);
    backlog->used_bytes += record.length;
    return STATUS_OK;
}

static void *keep_rings_empty(void *context)
{
    struct backlog *backlog = context;
    struct pollfd sources[] = {{backlog->rings->ready_descriptor, POLLIN, 0},
                               {backlog->stop_descriptor, POLLIN, 0}};
    while (poll(sources, COUNT_OF(sources), -1) < 0 || !sources[1].revents) {
        pthread_mutex_lock(&backlog->lock);
        bool is_full = rings_drain(backlog->rings, keep_record, backlog) != STATUS_OK;
        if (is_full || backlog->used_bytes > backlog->capacity_bytes / 64)
            eventfd_write(backlog->ready_descriptor, 1);
        pthread_mutex_unlock(&backlog->lock);
    }
    return NULL;
}

static void close_descriptors(const struct backlog *backlog)
{
    if (backlog->ready_descriptor >= 0)
        close(backlog->ready_descriptor);
    if (backlog->stop_descriptor >= 0)
        close(backlog->stop_descriptor);
}

enum status backlog_start(struct backlog *backlog, struct arena *arena)
{
    if (!backlog->bytes) {
        backlog->capacity_bytes = MIN(BACKLOG_MAX_BYTES, memory_capacity() / 16);
        TRY(ARENA_NEW(arena, backlog->bytes, backlog->capacity_bytes));
        pthread_mutex_init(&backlog->lock, NULL);
    }
    backlog->ready_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    backlog->stop_descriptor = eventfd(0, EFD_CLOEXEC);
    backlog->is_running = backlog->ready_descriptor >= 0 && backlog->stop_descriptor >= 0 &&
                          pthread_create(&backlog->thread, NULL, keep_rings_empty, backlog) == 0;
    if (!backlog->is_running)
        close_descriptors(backlog);
    return STATUS_OK;
}

int backlog_descriptor(const struct backlog *backlog)
{
    return backlog->is_running ? backlog->ready_descriptor : backlog->rings->ready_descriptor;
}

struct taking {
    struct backlog *backlog;
    backlog_consumer *consume;
    void *context;
};

static enum status pass_record(void *context, uint32_t stream, struct slice record)
{
    const struct taking *taking = context;
    struct backlog *backlog = taking->backlog;
    return taking->consume(taking->context, stream_copy_record(&backlog->streams[stream], stream,
                                                               record, &backlog->buffer));
}

static enum status take_all(struct taking *taking)
{
    struct backlog *backlog = taking->backlog;
    for (size_t at = 0, length; at < backlog->used_bytes; at += length) {
        length = ((const struct perf_event_header *)(backlog->bytes + at))->size;
        TRY(taking->consume(taking->context, (struct slice){backlog->bytes + at, length}));
    }
    backlog->used_bytes = 0;
    return rings_drain(backlog->rings, pass_record, taking);
}

enum status backlog_take(struct backlog *backlog, backlog_consumer *consume, void *context)
{
    pthread_mutex_lock(&backlog->lock);
    if (backlog->is_running)
        eventfd_read(backlog->ready_descriptor, &(eventfd_t){0});
    enum status status = take_all(&(struct taking){backlog, consume, context});
    pthread_mutex_unlock(&backlog->lock);
    return status;
}

void backlog_stop(struct backlog *backlog)
{
    if (!backlog->is_running)
        return;
    eventfd_write(backlog->stop_descriptor, 1);
    pthread_join(backlog->thread, NULL);
    close_descriptors(backlog);
    backlog->is_running = false;
}
