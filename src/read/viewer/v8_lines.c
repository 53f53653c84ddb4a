#include "read/viewer/v8_lines.h"

#include "base/sort.h"

static enum status add_share(struct json_file *file, struct v8_lines *lines, uint32_t location,
                             uint64_t ticks)
{
    TRY(ARRAY_PUSH(file->scratch, lines->shares, (struct line_share){lines->ticks, location}));
    lines->ticks += ticks;
    return STATUS_OK;
}

/* These lines count from 1. */
enum status v8_lines_read(struct json_file *file, struct json position_ticks, uint32_t location,
                          int64_t hits, struct v8_lines *lines)
{
    struct profile *profile = file->profile;
    uint32_t function = profile->frames.items[profile->locations.items[location].frame].function;
    /* Room for one share for each object and no more, so that the nodes' shares lie close. */
    for (size_t at = 0; at < position_ticks.text.length; at++)
        lines->shares.capacity += position_ticks.text.data[at] == '{';
    TRY(ARENA_NEW(file->scratch, lines->shares.items, lines->shares.capacity));
    struct json_reader items = json_reader_over(position_ticks.text);
    for (json_enter(&items, '['); json_more_items(&items);) {
        struct json line, ticks;
        uint64_t number, count;
        JSON_READ_FIELDS(&items, JSON_FIELD(line), JSON_FIELD(ticks));
        if (!json_unsigned(line, &number) || number > INT32_MAX || !json_unsigned(ticks, &count) ||
            count > UINT32_MAX - lines->ticks)
            return json_file_reject(file, line.text.data,
                                    "one of \"positionTicks\" needs a \"line\" and its \"ticks\"");
        struct location added = {0};
        uint32_t id;
        TRY(profile_add_frame(profile, (struct frame){function, .line = (int32_t)number},
                              &added.frame));
        TRY(profile_add_location(profile, added, &id));
        TRY(add_share(file, lines, id, count));
    }
    return hits > (int64_t)lines->ticks
               ? add_share(file, lines, location, (uint64_t)hits - lines->ticks)
               : STATUS_OK;
}

/* A step that visits each of `count` turns once, and scatters neighbours. */
static uint64_t choose_stride(uint64_t count)
{
    for (uint64_t stride = count * 5 / 8 + 1;; stride++) {
        uint64_t divisor = count;
        for (uint64_t rest = stride, next; rest != 0; divisor = rest, rest = next)
            next = divisor % rest;
        if (divisor == 1)
            return stride;
    }
}

struct line_share *v8_lines_deal(struct v8_lines *lines)
{
    if (lines->shares.count == 1)
        return lines->shares.items;
    lines->stride = lines->stride ? lines->stride : choose_stride(lines->sample_count);
    lines->turn += lines->stride;
    while (lines->turn >= lines->sample_count)
        lines->turn -= lines->sample_count;
    uint64_t tick = (lines->turn * lines->ticks + lines->ticks / 2) / lines->sample_count;
    return &lines->shares.items[ARRAY_COUNT_UP_TO(lines->shares, tick) - 1];
}
