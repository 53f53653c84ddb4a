#include "read/trace/rows.h"

#include <inttypes.h>

/* An unfinished trace has one more column, and text in place of each list. */
#define RAW_FRAMES_NAME "stack_frames"

struct binding {
    const struct event_column *column; /* null for the raw frames */
    const struct parquet_leaf *leaf;   /* null when the file lacks it */
    bool is_skipped;
    struct parquet_column values;
};

/* A column that is read entry by entry, since a row may have any number of them. */
struct frames_column {
    struct binding binding;
    struct parquet_batch batch;
    uint32_t next_entry, next_value;
};

struct trace_rows {
    struct trace_table *table;
    struct arena *arena;
    struct binding bindings[EVENT_COLUMN_COUNT];
    size_t binding_count;
    struct frames_column raw_frames, stacks;
    uint64_t first_row, rows_left; /* the first of `events`, and those that follow in its group */
    /* Texts wait here, so that the profile gets them row by row, whatever the size of a batch. */
    struct strings texts;
    index_array text_ids; /* in the profile */
    struct parquet_batch batch;
    struct event events[EVENT_BATCH_MAX];
};

enum status trace_table_require_columns(const struct trace_table *table)
{
    for (size_t i = 0; i < EVENT_COLUMN_COUNT; i++)
        if (column_is_essential(&event_columns[i]) &&
            !parquet_find_leaf(&table->file, event_columns[i].name))
            return FAIL(STATUS_INPUT, "there is no column '%s', so this is not an event trace",
                        event_columns[i].name);
    return STATUS_OK;
}

static bool wants_integers(const struct binding *binding)
{
    return binding->column && column_is_integer(binding->column);
}

static bool has_wrong_values(const struct binding *binding)
{
    return wants_integers(binding) == (binding->leaf->physical == PHYSICAL_BYTE_ARRAY);
}

static bool has_wrong_lists(const struct binding *binding)
{
    return binding->leaf->item_level > 0 &&
           !(binding->column && binding->column->kind == COLUMN_STACK_TRACE);
}

static struct binding bind_column(const struct trace_table *table,
                                  const struct event_column *column, bool needs_details)
{
    struct binding binding = {
        column, parquet_find_leaf(&table->file, column ? column->name : RAW_FRAMES_NAME)};
    /* One of the wrong type is read, so that it is refused as it always is. */
    binding.is_skipped =
        !binding.leaf || (!needs_details && (!column || column_is_detail(column)) &&
                          !has_wrong_values(&binding) && !has_wrong_lists(&binding));
    return binding;
}

enum status trace_rows_new(struct arena *arena, struct trace_table *table, bool needs_details,
                           struct trace_rows **rows)
{
    struct trace_rows *made;
    TRY(ARENA_NEW(arena, made, 1));
    made->table = table;
    made->arena = arena;
    made->raw_frames.binding = bind_column(table, NULL, needs_details);
    for (const struct event_column *column = event_columns;
         column < event_columns + EVENT_COLUMN_COUNT; column++)
        *(column->kind == COLUMN_STACK_TRACE ? &made->stacks.binding
                                             : &made->bindings[made->binding_count++]) =
            bind_column(table, column, needs_details);
    *rows = made;
    return STATUS_OK;
}

static enum status refuse_value(struct trace_rows *rows, const struct binding *binding,
                                const char *fault, const struct event *event)
{
    rows->table->file.fault_offset = binding->values.page_offset;
    rows->table->file.is_refused = true;
    return FAIL(STATUS_INPUT,
                "column '%.*s' holds %s in row %" PRIu64 "; give it the type of the schema",
                SLICE_FORMAT(binding->leaf->name), fault,
                rows->first_row + (uint64_t)(event - rows->events) + 1);
}

/* A column of nothing but nulls may be of any type. */
static enum status take(struct trace_rows *rows, struct binding *binding, size_t count,
                        struct parquet_batch *batch, const struct event *first)
{
    TRY(parquet_column_take(&binding->values, count, batch));
    bool is_list = binding->leaf->item_level > 0;
    if (batch->value_count > 0 && has_wrong_values(binding))
        return refuse_value(rows, binding, wants_integers(binding) ? "text" : "a number",
                            first + (is_list ? 0 : batch->places[0]));
    return has_wrong_lists(binding) ? refuse_value(rows, binding, "a list", first) : STATUS_OK;
}

static enum status set_texts(struct trace_rows *rows, const struct event_column *column,
                             struct event *events)
{
    const struct parquet_batch *batch = &rows->batch;
    enum column_kind kind = column->kind;
    for (size_t i = 0, count = batch->value_count; i < count; i++) {
        struct parquet_word *word = batch->words[i];
        if (word->memo == 0)
            TRY(event_learn_text(rows->arena, &rows->texts, column, word->text, &word->memo));
        event_set_learned_text(&events[batch->places[i]], kind, word->memo);
    }
    return STATUS_OK;
}

static enum status read_column(struct trace_rows *rows, struct binding *binding, size_t count)
{
    const struct event_column *column = binding->column;
    struct parquet_batch *batch = &rows->batch;
    for (struct event *events = rows->events; count > 0;
         events += batch->entry_count, count -= batch->entry_count) {
        TRY(take(rows, binding, count, batch, events));
        size_t done = 0;
        if (batch->value_count < batch->entry_count && column_is_essential(column)) {
            while (done < batch->value_count && batch->places[done] == done)
                done++;
            return refuse_value(rows, binding, "a null", events + done);
        }
        if (!column_is_integer(column))
            TRY(set_texts(rows, column, events));
        else if ((done = events_set_integers(events, column, batch->places, batch->integers,
                                             batch->value_count, !binding->leaf->is_unsigned)) <
                 batch->value_count)
            return refuse_value(rows, binding, "a number out of range",
                                events + batch->places[done]);
    }
    return STATUS_OK;
}

/* Has the column's next entry in its batch. */
static enum status await_entry(struct trace_rows *rows, struct frames_column *column,
                               const struct event *event)
{
    if (column->next_entry < column->batch.entry_count)
        return STATUS_OK;
    column->next_entry = column->next_value = 0;
    return take(rows, &column->binding, PARQUET_BATCH_MAX, &column->batch, event);
}

/* Empty for a null. */
static enum status take_joined_frames(struct trace_rows *rows, struct frames_column *column,
                                      const struct event *event, struct slice *frames)
{
    const struct parquet_batch *batch = &column->batch;
    *frames = SLICE("");
    if (column->binding.is_skipped)
        return STATUS_OK;
    TRY(await_entry(rows, column, event));
    if (column->next_value < batch->value_count &&
        batch->places[column->next_value] == column->next_entry)
        *frames = batch->words[column->next_value++]->text;
    column->next_entry++;
    return STATUS_OK;
}

/* Frames separated by ';'. With --maps, the process's addresses are left to the symbolizer. */
static enum status add_joined_frames(struct trace_table *table, struct event *event,
                                     struct slice frames)
{
    struct trace_builder *builder = &table->builder;
    for (struct slice name; slice_take_until(&frames, ';', &name);) {
        uint64_t address;
        uint32_t location;
        bool is_raw =
            !builder->is_in_kernel && slice_starts_with(name, "0x") && slice_to_hex(name, &address);
        table->has_unnamed |= is_raw && !table->has_maps;
        if (is_raw && table->has_maps) {
            bool is_caller = frames.length > 0 && !slice_starts_with(frames, STACK_MARK_KERNEL);
            TRY(address_space_locate(&table->space, address, is_caller, &location));
            TRY(trace_builder_add_location(builder, event, location));
        } else if (name.length > 0) {
            TRY(trace_builder_add_frame(builder, event, name, NULL));
        }
    }
    return STATUS_OK;
}

/* With both kinds of stack, probex keeps the user's only among the raw frames. */
static enum status read_unfinished_stack(struct trace_rows *rows, struct event *event,
                                         struct slice raw_frames)
{
    struct slice frames;
    TRY(take_joined_frames(rows, &rows->stacks, event, &frames));
    bool is_kernel = event->stack_kind == STACK_KIND_KERNEL;
    if (frames.length == 0 || (!is_kernel && slice_starts_with(frames, STACK_MARK_KERNEL)))
        TRY(add_joined_frames(rows->table, event, raw_frames));
    return add_joined_frames(rows->table, event, frames);
}

static enum status read_list(struct trace_rows *rows, struct event *event)
{
    struct frames_column *column = &rows->stacks;
    const struct parquet_leaf *leaf = column->binding.leaf;
    const struct parquet_batch *batch = &column->batch;
    struct trace_builder *builder = &rows->table->builder;
    for (uint32_t length = 0;; length++) {
        if (length > 0 && column->next_entry == batch->entry_count &&
            !parquet_column_has_more(&column->binding.values))
            return STATUS_OK;
        TRY(await_entry(rows, column, event));
        if (length > 0 && batch->repetitions[column->next_entry] == 0)
            return STATUS_OK;
        uint32_t level = batch->definitions[column->next_entry++];
        /* A few bytes can repeat a mark billions of times, and marks add no depth. */
        if (length > 0 && (level < leaf->item_level || length == 2 * STACK_DEPTH_MAX))
            return refuse_value(rows, &column->binding, "a malformed list", event);
        if (level == leaf->defined_level) {
            struct parquet_word *word = batch->words[column->next_value++];
            TRY(trace_builder_add_frame(builder, event, word->text, &word->memo));
        } else if (level >= leaf->item_level) {
            TRY(trace_builder_add_frame(builder, event, SLICE("?"), NULL));
        }
    }
}

static inline enum status adopt_text(struct trace_rows *rows, uint32_t *id)
{
    uint32_t *adopted = &rows->text_ids.items[*id];
    if (*id != 0 && *adopted == 0)
        TRY(profile_intern(rows->table->builder.trace->profile, strings_text(&rows->texts, *id),
                           adopted));
    *id = *adopted;
    return STATUS_OK;
}

/* Gives the profile each row's texts and stack. */
static enum status finish_events(struct trace_rows *rows, size_t count)
{
    const struct binding *stacks = &rows->stacks.binding;
    bool has_frames = !stacks->is_skipped || !rows->raw_frames.binding.is_skipped;
    while (rows->text_ids.count <= rows->texts.texts.count)
        TRY(ARRAY_PUSH(rows->arena, rows->text_ids, 0));
    for (struct event *event = rows->events; event < rows->events + count; event++) {
        TRY(event->type == EVENT_FOREIGN ? adopt_text(rows, &event->foreign_type) : STATUS_OK);
        TRY(adopt_text(rows, &event->process_name));
        if (!has_frames)
            continue;
        struct slice raw_frames;
        TRY(take_joined_frames(rows, &rows->raw_frames, event, &raw_frames));
        trace_builder_start_stack(&rows->table->builder, event);
        if (!stacks->is_skipped)
            TRY(stacks->leaf->item_level > 0 ? read_list(rows, event)
                                             : read_unfinished_stack(rows, event, raw_frames));
    }
    return STATUS_OK;
}

static enum status open_column(struct trace_rows *rows, struct binding *binding,
                               const struct parquet_group *group)
{
    if (!binding->leaf)
        return STATUS_OK;
    TRY(parquet_column_open(&binding->values, &rows->table->file, rows->arena, group,
                            binding->leaf));
    return binding->is_skipped
               ? parquet_column_check(&binding->values, group->row_count, &rows->batch)
               : STATUS_OK;
}

static enum status open_frames(struct trace_rows *rows, struct frames_column *column,
                               const struct parquet_group *group)
{
    column->next_entry = column->batch.entry_count = 0;
    return open_column(rows, &column->binding, group);
}

enum status trace_rows_open(struct trace_rows *rows, const struct parquet_group *group,
                            uint64_t first_row)
{
    rows->first_row = first_row;
    rows->rows_left = group->row_count;
    TRY(open_frames(rows, &rows->raw_frames, group));
    for (size_t i = 0; i < rows->binding_count; i++)
        TRY(open_column(rows, &rows->bindings[i], group));
    return open_frames(rows, &rows->stacks, group);
}

static enum status finish_frames(struct frames_column *column)
{
    return parquet_column_finish(&column->binding.values,
                                 column->batch.entry_count - column->next_entry);
}

enum status trace_rows_next(struct trace_rows *rows, struct event **events, size_t *count)
{
    size_t length = *count = MIN(rows->rows_left, EVENT_BATCH_MAX);
    *events = rows->events;
    memset(rows->events, 0, length * sizeof *rows->events);
    for (size_t i = 0; i < length; i++)
        rows->events[i].cpu = EVENT_CPU_UNKNOWN;
    for (size_t i = 0; i < rows->binding_count; i++)
        if (!rows->bindings[i].is_skipped)
            TRY(read_column(rows, &rows->bindings[i], length));
    TRY(finish_events(rows, length));
    rows->first_row += length;
    if ((rows->rows_left -= length) > 0)
        return STATUS_OK;
    for (size_t i = 0; i < rows->binding_count; i++)
        TRY(parquet_column_finish(&rows->bindings[i].values, 0));
    TRY(finish_frames(&rows->raw_frames));
    return finish_frames(&rows->stacks);
}
