#include "record/preload/regions.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/sort.h"

enum {
    LONG_BYTES = 256 * 1024,
    BATCH_PAGES = 4096,
    LINE_MIN_BYTES = 24,
};

/* "START-LIMIT rwxp OFFSET DEVICE INODE PATH". The inode of anonymous memory is 0. */
static void add_line(struct regions *regions, const char *line)
{
    struct region region = {.start = take_hex(&line)};
    region.limit = take_hex(&line);
    const char *permissions = line;
    for (int field = 0; field < 3; field++)
        line = strchr(line, ' ') + 1;
    region.is_writable = permissions[1] == 'w';
    region.is_shared = permissions[3] == 's';
    region.is_file = *line != '0';
    if (permissions[0] == 'r')
        regions->items[regions->count++] = region;
}

bool regions_load(struct regions *regions)
{
    size_t length;
    const char *text = read_own_maps(&length);
    *regions = (struct regions){.page_map = own_open("/proc/self/pagemap", O_RDONLY)};
    if (!text || length == 0 || text[length - 1] != '\n' ||
        !(regions->items = private_memory(length / LINE_MIN_BYTES * sizeof *regions->items)))
        return false;
    for (const char *line = text; *line; line = strchr(line, '\n') + 1)
        add_line(regions, line);
    return true;
}

/* The first region that ends after `address`, which may be the end of the list. */
static const struct region *first_from(const struct regions *regions, uint64_t address)
{
    size_t after =
        count_keys_up_to(regions->items, regions->count, sizeof *regions->items, address);
    return regions->items + after - (after > 0 && address < regions->items[after - 1].limit);
}

const struct region *regions_find(const struct regions *regions, uint64_t address)
{
    const struct region *region = first_from(regions, address);
    return region < regions->items + regions->count && region->start <= address ? region : NULL;
}

/* Sets bit 0 of each page that is in memory or in swap; of all, when that cannot be told. A fork
 * leaves the page tables of shared memory empty, so there the kernel is asked in another way. */
static void find_used_pages(const struct regions *regions, const struct region *region,
                            uint64_t first_page, size_t count, unsigned char *is_used)
{
    static uint64_t entries[BATCH_PAGES];
    uint64_t page_bytes = (uint64_t)getpagesize();
    if (region->is_shared &&
        mincore((void *)(first_page * page_bytes), count * page_bytes, is_used) == 0)
        return;
    size_t size_bytes = count * sizeof *entries;
    bool is_known =
        !region->is_shared &&
        lseek(regions->page_map, (off_t)(first_page * sizeof *entries), SEEK_SET) >= 0 &&
        own_read(regions->page_map, entries, size_bytes) == (long)size_bytes;
    for (size_t i = 0; i < count; i++)
        is_used[i] = !is_known || entries[i] >> 62 != 0;
}

static void visit_used_pages(const struct regions *regions, const struct region *region,
                             struct ledger_range range, void (*visit)(struct ledger_range))
{
    static unsigned char is_used[BATCH_PAGES];
    uint64_t page_bytes = (uint64_t)getpagesize();
    uint64_t end_page = (range.limit + page_bytes - 1) / page_bytes;
    for (uint64_t first = range.start / page_bytes; first < end_page; first += BATCH_PAGES) {
        size_t count = MIN(end_page - first, BATCH_PAGES);
        find_used_pages(regions, region, first, count, is_used);
        for (size_t i = 0; i < count; i++)
            if (is_used[i] & 1)
                visit((struct ledger_range){MAX(range.start, (first + i) * page_bytes),
                                            MIN(range.limit, (first + i + 1) * page_bytes)});
    }
}

void regions_visit(const struct regions *regions, struct ledger_range range,
                   void (*visit)(struct ledger_range))
{
    for (const struct region *region = first_from(regions, range.start);
         region < regions->items + regions->count && region->start < range.limit; region++) {
        struct ledger_range part = {MAX(range.start, region->start),
                                    MIN(range.limit, region->limit)};
        if (part.limit - part.start < LONG_BYTES)
            visit(part);
        else
            visit_used_pages(regions, region, part, visit);
    }
}
