#include "record/runtime/remote.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/hash.h"
#include "base/status.h"
#include "record/proc.h"

static struct iovec remote_range(uint64_t address, size_t size_bytes)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's */
    return (struct iovec){(void *)address, size_bytes};
}

static bool fetch(pid_t pid, uint64_t address, void *buffer, size_t size_bytes)
{
    return proc_copy_memory(pid, address, buffer, size_bytes) == size_bytes;
}

static uint16_t *find_slot(struct remote *remote, uint64_t block)
{
    for (uint64_t at = hash_integer(block) >> 32;; at++) {
        uint16_t *slot = &remote->slots[at % COUNT_OF(remote->slots)];
        if (*slot == 0 || remote->addresses[*slot - 1] == block)
            return slot;
    }
}

void remote_visit(struct remote *remote, pid_t pid)
{
    struct iovec ranges[REMOTE_BLOCKS_MAX];
    uint32_t count = 0;
    for (uint32_t i = 0; i < remote->count && pid == remote->pid; i++) {
        if (!remote->is_used[i])
            continue;
        ranges[count] = remote_range(remote->addresses[i], REMOTE_BLOCK_BYTES);
        remote->addresses[count++] = remote->addresses[i];
    }
    struct iovec all = {remote->blocks, (size_t)count * REMOTE_BLOCK_BYTES};
    /* It stops at the first block that is no longer mapped. */
    ssize_t length = count > 0 ? process_vm_readv(pid, &all, 1, ranges, count, 0) : 0;
    remote->pid = pid;
    remote->error = 0;
    remote->known.length = 0;
    remote->latest = UINT32_MAX;
    remote->count = (uint32_t)(MAX(length, 0) / REMOTE_BLOCK_BYTES);
    memset(remote->is_used, 0, remote->count);
    memset(remote->slots, 0, sizeof remote->slots);
    for (uint32_t i = 0; i < remote->count; i++)
        *find_slot(remote, remote->addresses[i]) = (uint16_t)(i + 1);
}

static const char *find_block(struct remote *remote, uint64_t block)
{
    if (remote->latest < remote->count && remote->addresses[remote->latest] == block)
        return remote->blocks[remote->latest];
    uint16_t *slot = find_slot(remote, block);
    if (*slot == 0 && remote->count == REMOTE_BLOCKS_MAX) {
        remote->count = 0;
        memset(remote->slots, 0, sizeof remote->slots);
        slot = find_slot(remote, block);
    }
    if (*slot == 0) {
        if (!fetch(remote->pid, block, remote->blocks[remote->count], REMOTE_BLOCK_BYTES)) {
            remote->error = errno == EFAULT || errno == ESRCH ? remote->error : errno;
            return NULL;
        }
        remote->addresses[remote->count++] = block;
        *slot = (uint16_t)remote->count;
    }
    remote->latest = *slot - 1U;
    remote->is_used[remote->latest] = true;
    return remote->blocks[remote->latest];
}

bool remote_read(void *context, uint64_t address, void *buffer, size_t size_bytes)
{
    struct remote *remote = context;
    uint64_t at = address - remote->known_address;
    if (at < remote->known.length && size_bytes <= remote->known.length - at) {
        memcpy(buffer, remote->known.data + at, size_bytes);
        return true;
    }
    for (size_t done = 0, length; done < size_bytes; done += length) {
        size_t offset = (address + done) % REMOTE_BLOCK_BYTES;
        const char *block = find_block(remote, address + done - offset);
        if (!block)
            return false;
        length = MIN(size_bytes - done, REMOTE_BLOCK_BYTES - offset);
        if (length == 8) /* which needs no call */
            memcpy((char *)buffer + done, block + offset, 8);
        else
            memcpy((char *)buffer + done, block + offset, length);
    }
    return true;
}

size_t remote_changed_bytes(pid_t pid, uint64_t address, struct slice bytes)
{
    char now[16384];
    size_t first = SIZE_MAX, limit = 0;
    for (size_t at = 0; at < bytes.length; at += sizeof now) {
        size_t length = MIN(sizeof now, bytes.length - at);
        if (!fetch(pid, address + at, now, length))
            return SIZE_MAX;
        if (memcmp(now, bytes.data + at, length) == 0)
            continue;
        for (size_t i = 0; i < length; i++)
            if (now[i] != bytes.data[at + i])
                first = MIN(first, at + i), limit = at + i + 1;
    }
    return limit > 0 ? limit - first : 0;
}
