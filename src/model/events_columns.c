#include "model/events_columns.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#define REQUIRED(field, kind) #field, kind, false, offsetof(struct event, field)
#define NULLABLE(field, kind) #field, kind, true, offsetof(struct event, field)

const struct event_column event_columns[EVENT_COLUMN_COUNT] = {
    {"event_type", COLUMN_EVENT_TYPE, false},
    {REQUIRED(ts_ns, COLUMN_U64)},
    {REQUIRED(pid, COLUMN_U32)},
    {REQUIRED(tgid, COLUMN_U32)},
    {"process_name", COLUMN_PROCESS_NAME, true},
    {NULLABLE(stack_id, COLUMN_I32)},
    {NULLABLE(kernel_stack_id, COLUMN_I32)},
    {"stack_kind", COLUMN_STACK_KIND, true},
    {"stack_trace", COLUMN_STACK_TRACE, true},
    {REQUIRED(cpu, COLUMN_U8)},
    {NULLABLE(prev_pid, COLUMN_U32)},
    {NULLABLE(next_pid, COLUMN_U32)},
    {NULLABLE(prev_state, COLUMN_I64)},
    {NULLABLE(parent_pid, COLUMN_U32)},
    {NULLABLE(child_pid, COLUMN_U32)},
    {NULLABLE(exit_code, COLUMN_I32)},
    {NULLABLE(address, COLUMN_U64)},
    {NULLABLE(error_code, COLUMN_U64)},
    {NULLABLE(fd, COLUMN_I64)},
    {NULLABLE(count, COLUMN_U64)},
    {NULLABLE(ret, COLUMN_I64)},
    {NULLABLE(submit_ts_ns, COLUMN_U64)},
    {NULLABLE(io_uring_opcode, COLUMN_U8)},
    {NULLABLE(io_uring_res, COLUMN_I32)},
};

static const char *const stack_kind_names[] = {"", "user", "kernel", "both"};

static uint32_t bit_of(const struct event_column *column)
{
    return column->is_nullable ? 1U << column->offset / 4 : 0;
}

bool event_get_integer(const struct event *event, const struct event_column *column,
                       uint64_t *value)
{
    const void *field = (const char *)event + column->offset;
    if (column->is_nullable && !(event->known & bit_of(column)))
        return false;
    if (column->kind == COLUMN_U8)
        *value = *(const uint8_t *)field;
    else if (column->kind == COLUMN_U32)
        *value = *(const uint32_t *)field;
    else if (column->kind == COLUMN_I32)
        *value = (uint64_t)(int64_t) * (const int32_t *)field;
    else
        *value = *(const uint64_t *)field;
    return true;
}

static inline __attribute__((always_inline)) size_t
scatter(struct event *events, const struct event_column *column, const uint16_t *places,
        const uint64_t *values, size_t count, bool are_signed, size_t field_bytes)
{
    static const uint64_t limits[] = {UINT8_MAX, UINT32_MAX, UINT64_MAX, INT32_MAX, INT64_MAX};
    uint64_t highest = MIN(limits[column->kind], are_signed ? INT64_MAX : UINT64_MAX);
    uint64_t lowest = are_signed && column_is_signed(column) ? ~highest : 0;
    uint32_t bit = bit_of(column);
    size_t offset = column->offset, i = 0;
    for (; i < count && values[i] - lowest <= highest - lowest; i++) {
        struct event *event = &events[places[i]];
        memcpy((char *)event + offset, &values[i], field_bytes);
        event->known |= bit;
    }
    return i;
}

size_t events_set_integers(struct event *events, const struct event_column *column,
                           const uint16_t *places, const uint64_t *values, size_t count,
                           bool are_signed)
{
    if (column->kind == COLUMN_U8)
        return scatter(events, column, places, values, count, are_signed, 1);
    if (column->kind == COLUMN_U32 || column->kind == COLUMN_I32)
        return scatter(events, column, places, values, count, are_signed, 4);
    return scatter(events, column, places, values, count, are_signed, 8);
}

bool event_set_integer(struct event *event, const struct event_column *column, uint64_t value,
                       bool is_negative)
{
    return events_set_integers(event, column, &(uint16_t){0}, &value, 1, is_negative) == 1;
}

enum stack_kind stack_kind_find(struct slice name)
{
    enum stack_kind kind = STACK_KIND_BOTH;
    while (kind != STACK_KIND_NONE && !slice_is(name, stack_kind_names[kind]))
        kind--;
    return kind;
}

/* Goes up to `*steps` callers up, and leaves in `*steps` how many there were. */
static uint32_t climb(const struct profile *profile, uint32_t node, uint32_t *steps)
{
    uint32_t taken = 0;
    for (; node != 0 && taken < *steps; taken++)
        node = profile->stacks.items[node].parent;
    *steps = taken;
    return node;
}

static enum stack_kind stack_kind_of(const struct profile *profile, const struct event *event)
{
    if (event->stack_kind != STACK_KIND_NONE || event->stack == 0)
        return event->stack_kind;
    if (event->kernel_depth == 0)
        return STACK_KIND_USER;
    return climb(profile, event->stack, &(uint32_t){event->kernel_depth}) ? STACK_KIND_BOTH
                                                                          : STACK_KIND_KERNEL;
}

bool event_get_text(const struct profile *profile, const struct event *event,
                    const struct event_column *column, struct slice *text)
{
    if (column->kind == COLUMN_EVENT_TYPE) {
        *text = event_name(profile, event);
        return true;
    }
    if (column->kind == COLUMN_PROCESS_NAME) {
        *text = profile_text(profile, event->process_name);
        return text->length > 0 || EVENT_HAS(event, process_name);
    }
    *text = slice_of(stack_kind_names[stack_kind_of(profile, event)]);
    return text->length > 0;
}

struct visitor {
    const struct profile *profile;
    void (*visit)(void *context, struct slice name);
    void *context;
};

static void visit_address(const struct visitor *visitor, const struct location *location)
{
    const struct profile *profile = visitor->profile;
    const struct mapping *mapping = &profile->mappings.items[location->mapping];
    char name[NAME_MAX + 32];
    if (location->mapping == 0)
        snprintf(name, sizeof name, "0x%" PRIx64, location->address);
    else
        snprintf(name, sizeof name, "%.*s+0x%" PRIx64,
                 SLICE_FORMAT(slice_head(profile_object_name(profile, location), NAME_MAX)),
                 location->address - mapping->start + mapping->file_offset);
    visitor->visit(visitor->context, slice_of(name));
}

static void visit_location(const struct visitor *visitor, const struct location *location)
{
    const struct profile *profile = visitor->profile;
    const struct frame *frames = profile->frames.items;
    if (!location_is_named(location))
        visit_address(visitor, location);
    else if (location->frame == 0)
        visitor->visit(visitor->context, profile_text(profile, location->symbol));
    for (uint32_t done = 0; done != location->frame;) {
        uint32_t id = location->frame;
        while (frames[id].caller != done)
            id = frames[id].caller;
        visitor->visit(visitor->context,
                       profile_text(profile, profile->functions.items[frames[id].function].name));
        done = id;
    }
}

/* The `count` innermost nodes, outermost first. A deep stack is halved until it fits the buffer. */
static void visit_nodes(const struct visitor *visitor, uint32_t node, uint32_t count)
{
    const struct profile *profile = visitor->profile;
    uint32_t locations[256];
    if (count > COUNT_OF(locations)) {
        visit_nodes(visitor, climb(profile, node, &(uint32_t){count / 2}), count - count / 2);
        visit_nodes(visitor, node, count / 2);
        return;
    }
    for (uint32_t i = 0; i < count; i++, node = profile->stacks.items[node].parent)
        locations[i] = profile->stacks.items[node].location;
    while (count > 0)
        visit_location(visitor, &profile->locations.items[locations[--count]]);
}

void event_visit_stack(const struct profile *profile, const struct event *event,
                       void (*visit)(void *context, struct slice name), void *context)
{
    struct visitor visitor = {profile, visit, context};
    uint32_t kernel_depth = event->kernel_depth, user_depth = UINT32_MAX;
    uint32_t user_stack = climb(profile, event->stack, &kernel_depth);
    climb(profile, user_stack, &user_depth);
    if (user_depth > 0)
        visit(context, SLICE(STACK_MARK_USER));
    visit_nodes(&visitor, user_stack, user_depth);
    if (kernel_depth > 0)
        visit(context, SLICE(STACK_MARK_KERNEL));
    visit_nodes(&visitor, event->stack, kernel_depth);
}
