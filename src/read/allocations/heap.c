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

static void end_block(struct heap_builder *heap, const struct heap_step *step)
{
    uint64_t sample;
    if (step->has_old_address && map_remove(&heap->live, step->old_address, &sample)) {
        int64_t *values = profile_values(heap->space.profile, (uint32_t)sample);
        values[HEAP_INUSE_OBJECTS]--;
        if (step->old_bytes <= (uint64_t)values[HEAP_INUSE_SPACE])
            values[HEAP_INUSE_SPACE] -= (int64_t)step->old_bytes;
        else
            mark_unmatched(heap, step->line);
    } else if (step->old_bytes > 0) {
        mark_unmatched(heap, step->line);
    }
}

static enum status begin_block(struct heap_builder *heap, const struct heap_step *step)
{
    int64_t *values = profile_values(heap->space.profile, step->sample);
    values[HEAP_ALLOC_OBJECTS]++;
    TRY(add_exactly(&values[HEAP_ALLOC_SPACE],
                    (int64_t)(step->new_bytes - MIN(step->old_bytes, step->new_bytes))));
    uint64_t earlier;
    if (!step->has_address || map_get(&heap->live, step->address, &earlier)) {
        mark_unmatched(heap, step->line);
        return STATUS_OK;
    }
    values[HEAP_INUSE_OBJECTS]++;
    TRY(add_exactly(&values[HEAP_INUSE_SPACE], (int64_t)step->new_bytes));
    return map_put(heap->reading->scratch, &heap->live, step->address, step->sample);
}

static enum status take_steps(struct heap_builder *heap)
{
    for (const struct heap_step *step = heap->steps; step < heap->steps + heap->step_count;
         step++) {
        if (step->kind != EVENT_ALLOC)
            end_block(heap, step);
        enum status status = step->kind == EVENT_FREE ? STATUS_OK : begin_block(heap, step);
        if (status != STATUS_OK)
            return reading_locate(heap->reading, step->line, status);
    }
    heap->step_count = 0;
    return STATUS_OK;
}

static enum status prepare_step(struct heap_builder *heap, const struct allocation_event *event,
                                struct heap_step *step)
{
    step->has_old_address = step->has_address = json_address(event->address, &step->address);
    step->old_address = step->address; /* a resize in place may leave it out */
    map_prefetch(&heap->live, step->address);
    if (event->old_address.type != JSON_ABSENT) {
        step->has_old_address = json_address(event->old_address, &step->old_address);
        map_prefetch(&heap->live, step->old_address);
    }
    if (event->kind == EVENT_FREE)
        return STATUS_OK;
    if (event->new_bytes > INT64_MAX)
        return FAIL(STATUS_INPUT, "a length overflows the 63 bits of a profile's values");
    heap->has_addresses |= step->has_address;
    TRY(find_sample(heap, event->stack, step->line, &step->sample));
    __builtin_prefetch(profile_values(heap->space.profile, step->sample));
    return STATUS_OK;
}

enum status heap_builder_add(struct heap_builder *heap, const struct allocation_event *event,
                             uint64_t line)
{
    struct heap_step *step = &heap->steps[heap->step_count++];
    *step = (struct heap_step){line, event->old_bytes, event->new_bytes, .kind = event->kind};
    enum status status = prepare_step(heap, event, step);
    if (status != STATUS_OK)
        return reading_locate(heap->reading, line, status);
    return heap->step_count == COUNT_OF(heap->steps) ? take_steps(heap) : STATUS_OK;
}

enum status heap_builder_finish(struct heap_builder *heap)
{
    TRY(take_steps(heap));
    struct source *source = heap->reading->source;
    if (!heap->has_stacks) {
        source->profile = NULL;
        return STATUS_OK;
    }
    if (heap->first_unmatched_line == 0)
        return STATUS_OK;
    heap_drop_inuse(source->profile);
    if (heap->has_addresses)
        warning(source->damage.diagnostics,
                "%s:%" PRIu64 ": the event's address is missing or does not match a live block, so "
                "the profile has no inuse_objects and inuse_space",
                source->path, heap->first_unmatched_line);
    return STATUS_OK;
}
