#include "read/trace/builder.h"

#include <inttypes.h>

/* In place of a location. */
#define MARK_USER UINT32_MAX
#define MARK_KERNEL (UINT32_MAX - 1)

enum status trace_builder_init(struct trace_builder *builder, struct reading *reading)
{
    struct profile *profile;
    *builder = (struct trace_builder){.scratch = reading->scratch};
    TRY(run_new_profile(reading->run, &profile));
    return trace_new(profile, &builder->trace);
}

void trace_builder_start_event(struct trace_builder *builder, struct event *event)
{
    *event = (struct event){.cpu = EVENT_CPU_UNKNOWN};
    trace_builder_start_stack(builder, event);
}

void trace_builder_start_stack(struct trace_builder *builder, const struct event *event)
{
    builder->depth = 0;
    builder->is_in_kernel = event->stack_kind == STACK_KIND_KERNEL;
}

enum status event_learn_text(struct arena *arena, struct strings *strings,
                             const struct event_column *column, struct slice text, uint32_t *memo)
{
    uint32_t code = 0, id = 0;
    if (column->kind != COLUMN_PROCESS_NAME)
        code = column->kind == COLUMN_STACK_KIND ? (unsigned)stack_kind_find(text)
                                                 : (unsigned)event_type_find(text);
    if (column->kind == COLUMN_PROCESS_NAME || code == EVENT_FOREIGN)
        TRY(strings_intern(arena, strings, text, &id));
    *memo = 1 + code + id;
    return STATUS_OK;
}

enum status trace_builder_set_text(struct trace_builder *builder, struct event *event,
                                   const struct event_column *column, struct slice text)
{
    struct profile *profile = builder->trace->profile;
    uint32_t memo;
    TRY(event_learn_text(&profile->arena, &profile->strings, column, text, &memo));
    event_set_learned_text(event, column->kind, memo);
    builder->is_in_kernel |= event->stack_kind == STACK_KIND_KERNEL && builder->depth == 0 &&
                             column->kind == COLUMN_STACK_KIND;
    return STATUS_OK;
}

static enum status locate(struct trace_builder *builder, struct slice name, uint32_t *id)
{
    struct profile *profile = builder->trace->profile;
    if (slice_is(name, STACK_MARK_USER) || slice_is(name, STACK_MARK_KERNEL)) {
        *id = slice_is(name, STACK_MARK_USER) ? MARK_USER : MARK_KERNEL;
        return STATUS_OK;
    }
    uint32_t text;
    uint64_t known;
    TRY(profile_intern(profile, name, &text));
    if (map_get(&builder->locations, text, &known)) {
        *id = (uint32_t)known;
        return STATUS_OK;
    }
    TRY(profile_add_named_location(profile, name, id));
    return map_put(builder->scratch, &builder->locations, text, *id);
}

/* In the kernel probex writes FUNCTION+0xOFFSET. An unnamed address there is [OBJECT]+0xOFFSET or
 * MODULE.ko+0xOFFSET, and keeps its offset. */
static struct slice without_offset(struct slice name)
{
    struct slice function, offset;
    uint64_t value;
    bool has_offset = slice_cut_last(name, '+', &function, &offset) && function.length > 0 &&
                      slice_starts_with(offset, "0x") && slice_to_hex(offset, &value);
    return has_offset && function.data[0] != '[' && !slice_contains(function, ".ko") &&
                   !slice_starts_with(function, "vmlinux")
               ? function
               : name;
}

enum status trace_builder_add_frame(struct trace_builder *builder, struct event *event,
                                    struct slice name, uint32_t *memo)
{
    uint32_t spare = 0;
    struct slice function = builder->is_in_kernel ? without_offset(name) : name;
    memo = memo && function.length == name.length ? memo : &spare;
    if (*memo == 0)
        TRY(locate(builder, function, memo));
    if (*memo != MARK_USER && *memo != MARK_KERNEL)
        return trace_builder_add_location(builder, event, *memo);
    builder->is_in_kernel = *memo == MARK_KERNEL || event->kernel_depth > 0;
    return STATUS_OK;
}

enum status trace_builder_add_location(struct trace_builder *builder, struct event *event,
                                       uint32_t location)
{
    struct profile *profile = builder->trace->profile;
    index_array *path = &builder->path;
    uint32_t depth = builder->depth++;
    if (depth == STACK_DEPTH_MAX)
        return FAIL(STATUS_LIMIT, "a stack is deeper than the limit of %d frames", STACK_DEPTH_MAX);
    event->kernel_depth += builder->is_in_kernel;
    if (depth < path->count && profile->stacks.items[path->items[depth]].location == location) {
        event->stack = path->items[depth];
        return STATUS_OK;
    }
    path->count = depth;
    TRY(profile_add_stack(profile, event->stack, location, &event->stack));
    return ARRAY_PUSH(builder->scratch, *path, event->stack);
}

void trace_warn_of_loss(const struct trace *trace, const struct source *source)
{
    if (trace->facts.lost_events > 0)
        warning(source->damage.diagnostics,
                "%s: %" PRIu64 " events were lost while it was recorded, so counts are too low",
                source->path, trace->facts.lost_events);
}
