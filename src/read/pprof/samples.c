/* A pprof's samples, which are most of it. */
#include <inttypes.h>

#include "read/pprof/decoder.h"

enum sample_field {
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE,
    SAMPLE_LABEL,
    SAMPLE_TIME = WIRE_OWN_FIRST,
};

static inline enum status find_location(const struct decoder *decoder, uint64_t id,
                                        uint32_t *location)
{
    /* Locations keep their order, so ids that count from 1 are the model's. */
    *location = (uint32_t)id;
    if (id - 1 < decoder->locations.dense.count && decoder->locations.sparse.count == 0)
        return STATUS_OK;
    if (id_find(&decoder->locations, id, location))
        return STATUS_OK;
    return FAIL(STATUS_INPUT, "refers to location %" PRIu64 ", which is missing", id);
}

/* Neighbouring samples tend to share their outer frames, which then need no lookup. */
static enum status add_stack(struct decoder *decoder, uint32_t *stack)
{
    struct profile *profile = decoder->profile;
    uint32_t depth = decoder->location_ids.count, shared = decoder->path.count;
    if (depth > STACK_DEPTH_MAX)
        return FAIL(STATUS_LIMIT, "a sample has a stack deeper than the limit of %d",
                    STACK_DEPTH_MAX);
    decoder->path.count = 0;
    TRY(ARRAY_RESERVE(decoder->scratch, decoder->path, depth));
    uint32_t *path = decoder->path.items, node = 0, level = 0, location;
    const uint64_t *ids = decoder->location_ids.items;
    for (; level < depth && node != profile->stacks.count - 1; level++) {
        TRY(find_location(decoder, ids[depth - 1 - level], &location));
        if (level >= shared || profile->stacks.items[path[level]].location != location) {
            shared = 0;
            TRY(profile_add_stack(profile, node, location, &path[level]));
        }
        node = path[level];
    }
    /* The last node has no children, and each new one is the last in its turn. */
    TRY(ARRAY_RESERVE(&profile->arena, profile->stacks, depth - level));
    for (struct stack_node *nodes = profile->stacks.items; level < depth; level++) {
        TRY(find_location(decoder, ids[depth - 1 - level], &location));
        nodes[node + 1] = (struct stack_node){node, location};
        path[level] = ++node;
        profile->stacks.count = node + 1;
    }
    decoder->path.count = depth;
    *stack = node;
    return STATUS_OK;
}

static enum status add_label(struct decoder *decoder, struct slice record, uint32_t *labels)
{
    enum {
        KEY = 1,
        TEXT,
        NUMBER,
        UNIT
    };
    struct wire_message message;
    TRY(wire_read_message(record, (struct wire_shape){UNIT}, &message, NULL, NULL));
    struct label label = {.number = (int64_t)message.fields[NUMBER], .next = *labels};
    TRY(pprof_intern(decoder, message.fields[KEY], &label.key));
    TRY(pprof_intern(decoder, message.fields[TEXT], &label.text));
    TRY(pprof_intern(decoder, message.fields[UNIT], &label.unit));
    return profile_add_label(decoder->profile, label, labels);
}

static enum status split_sample(struct decoder *decoder, struct slice record)
{
    decoder->location_ids.count = decoder->values.count = decoder->nested.count =
        decoder->times.count = 0;
    for (struct cursor cursor = cursor_over(record); cursor_left(&cursor) > 0;) {
        struct wire_field field = wire_take_field(&cursor);
        if (cursor.failed || (field.number == SAMPLE_LABEL && field.type != WIRE_BYTES))
            return wire_fail();
        if (field.number == SAMPLE_LOCATION)
            TRY(wire_take_numbers(decoder->scratch, field.type, field.payload,
                                  &decoder->location_ids));
        else if (field.number == SAMPLE_VALUE)
            TRY(wire_take_numbers(decoder->scratch, field.type, field.payload, &decoder->values));
        else if (field.number == SAMPLE_TIME)
            TRY(wire_take_numbers(decoder->scratch, field.type, field.payload, &decoder->times));
        else if (field.number == SAMPLE_LABEL)
            TRY(ARRAY_PUSH(decoder->scratch, decoder->nested, field.payload));
    }
    return STATUS_OK;
}

enum status pprof_add_sample(struct decoder *decoder, struct slice record)
{
    struct profile *profile = decoder->profile;
    TRY(split_sample(decoder, record));
    if (decoder->values.count != profile->sample_types.count)
        return FAIL(STATUS_INPUT, "has %u values for %u sample types", decoder->values.count,
                    profile->sample_types.count);
    struct sample sample = {.time_ns = decoder->times.count ? (int64_t)decoder->times.items[0]
                                                            : SAMPLE_UNTIMED};
    TRY(add_stack(decoder, &sample.stack));
    for (uint32_t i = decoder->nested.count; i > 0; i--)
        TRY(add_label(decoder, decoder->nested.items[i - 1], &sample.labels));
    return profile_append_sample(profile, sample, (const int64_t *)decoder->values.items);
}
