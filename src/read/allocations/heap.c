#include "read/allocations/heap.h"

#include <inttypes.h>

#include "read/maps.h"

enum status heap_builder_init(struct heap_builder *heap, struct reading *reading,
                              const char *maps_path)
{
    *heap = (struct heap_builder){.reading = reading, .space.arena = reading->scratch};
    TRY(reading_new_profile(reading, &heap->space.profile));
    TRY(heap_add_sample_types(heap->space.profile));
    TRY(ARRAY_PUSH(reading->scratch, heap->samples, UINT32_MAX));
    return maps_load(reading, maps_path, &heap->space);
}

static enum status decode_stack(struct heap_builder *heap, struct slice text, uint64_t line,
                                uint32_t *stack)
{
    heap->locations.count = 0;
    struct json_iterator items = json_iterate(text);
    bool is_valid = text.length == 0 || text.data[0] == '[';
    for (struct json item; is_valid && json_next(&items, NULL, &item);) {
        uint64_t address;
        uint32_t location;
        if (!(is_valid = json_address(item, &address)))
            break;
        TRY(address_space_locate(&heap->space, address, true, &location));
        TRY(ARRAY_PUSH(heap->reading->scratch, heap->locations, location));
    }
    if (!is_valid) {
        damage_at_line(&heap->reading->source->damage, line,
                       "\"stack\" must be a list of addresses; the event counts without it");
        heap->locations.count = 0;
    }
    heap->has_stacks |= heap->locations.count > 0;
    return profile_add_stack_leaf_first(heap->space.profile, heap->locations.items,
                                        heap->locations.count, stack);
}

bool heap_builder_knows_stack(void *context, struct slice array)
{
    struct heap_builder *heap = context;
    bool is_known = strings_find(&heap->stack_texts, array, &heap->known_id);
    heap->known_text = is_known ? array : (struct slice){0};
    return is_known;
}

static enum status find_sample(struct heap_builder *heap, struct json stack, uint64_t line,
                               uint32_t *sample)
{
    struct arena *scratch = heap->reading->scratch;
    struct slice text = stack.type > JSON_NULL ? stack.text : SLICE("");
    uint32_t id = heap->known_id;
    if (text.data != heap->known_text.data)
        TRY(strings_intern(scratch, &heap->stack_texts, text, &id));
    if (id == heap->samples.count)
        TRY(ARRAY_PUSH(scratch, heap->samples, UINT32_MAX));
    if (heap->samples.items[id] == UINT32_MAX) {
        static const int64_t zeros[HEAP_VALUE_COUNT];
        struct sample added = {.time_ns = SAMPLE_UNTIMED};
        TRY(decode_stack(heap, text, line, &added.stack));
        TRY(profile_accumulate_sample(heap->space.profile, added, zeros, &heap->samples.items[id]));
    }
    *sample = heap->samples.items[id];
    return STATUS_OK;
}

static void mark_unmatched(struct heap_builder *heap, uint64_t line)
{
    if (heap->first_unmatched_line == 0)
        heap->first_unmatched_line = line;
}

static void end_block(struct heap_builder *heap, const struct allocation_event *event,
                      uint64_t line)
{
    /* A resize in place may leave "old_address" out. */
    struct json member =
        event->old_address.type == JSON_ABSENT ? event->address : event->old_address;
    uint64_t address, sample;
    if (json_address(member, &address) && map_remove(&heap->live, address, &sample)) {
        int64_t *values = profile_values(heap->space.profile, (uint32_t)sample);
        values[HEAP_INUSE_OBJECTS]--;
        if (event->old_bytes <= (uint64_t)values[HEAP_INUSE_SPACE])
            values[HEAP_INUSE_SPACE] -= (int64_t)event->old_bytes;
        else
            mark_unmatched(heap, line);
    } else if (event->old_bytes > 0) {
        mark_unmatched(heap, line);
    }
}

enum status heap_builder_add(struct heap_builder *heap, const struct allocation_event *event,
                             uint64_t line)
{
    if (event->kind != EVENT_ALLOC)
        end_block(heap, event, line);
    if (event->kind == EVENT_FREE)
        return STATUS_OK;
    if (event->new_bytes > INT64_MAX)
        return FAIL(STATUS_INPUT, "a length overflows the 63 bits of a profile's values");
    uint32_t sample;
    TRY(find_sample(heap, event->stack, line, &sample));
    int64_t *values = profile_values(heap->space.profile, sample);
    values[HEAP_ALLOC_OBJECTS]++;
    TRY(add_exactly(&values[HEAP_ALLOC_SPACE],
                    (int64_t)(event->new_bytes - MIN(event->old_bytes, event->new_bytes))));
    uint64_t address, earlier;
    bool has_address = json_address(event->address, &address);
    heap->has_addresses |= has_address;
    if (!has_address || map_get(&heap->live, address, &earlier)) {
        mark_unmatched(heap, line);
        return STATUS_OK;
    }
    values[HEAP_INUSE_OBJECTS]++;
    TRY(add_exactly(&values[HEAP_INUSE_SPACE], (int64_t)event->new_bytes));
    return map_put(heap->reading->scratch, &heap->live, address, sample);
}

void heap_builder_finish(struct heap_builder *heap)
{
    struct source *source = heap->reading->source;
    if (!heap->has_stacks) {
        source->profile = NULL;
        return;
    }
    if (heap->first_unmatched_line == 0)
        return;
    heap_drop_inuse(source->profile);
    if (heap->has_addresses)
        warning(source->damage.diagnostics,
                "%s:%" PRIu64 ": the event's address is missing or does not match a live block, so "
                "the profile has no inuse_objects and inuse_space",
                source->path, heap->first_unmatched_line);
}
