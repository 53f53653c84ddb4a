#include "read/viewer/v8_tree.h"

#include "base/path.h"

enum {
    MICROSECOND_DECIMALS = 3,
    PREFETCH_DISTANCE = 16,
};

#define TIME_MAX_NS (INT64_C(1) << 61)

struct call_frame {
    struct json name, url, line, column;
};

/* V8 counts lines and columns from 0, with -1 for none. */
static int32_t position_from_one(struct json value)
{
    int64_t position;
    return json_signed(value, &position) && position >= 0 && position < INT32_MAX
               ? (int32_t)position + 1
               : 0;
}

static enum status locate_frame(struct json_file *file, struct source_frame frame,
                                const struct call_frame *call, uint32_t *location)
{
    frame.start_line = frame.line;
    TRY(json_text(file->scratch, call->name, &frame.function));
    TRY(json_text(file->scratch, call->url, &frame.file));
    slice_take(&frame.file, "file://");
    *location = 0;
    if (slice_is(frame.function, "(root)"))
        return STATUS_OK;
    /* Reports go by name, so each anonymous function needs one of its own. */
    if (frame.function.length == 0) {
        const char *name = "(anonymous)";
        if (frame.file.length > 0)
            TRY(arena_format(file->scratch, &name, "(anonymous %.*s:%d:%d)",
                             SLICE_FORMAT(path_base(frame.file)), frame.line, frame.column));
        frame.function = slice_of(name);
    }
    return profile_add_frame_location(file->profile, &frame, location);
}

static enum status read_call_frame(struct json_file *file, struct json_reader *reader,
                                   uint32_t *location, bool *is_read)
{
    struct call_frame call;
    *is_read =
        JSON_READ_FIELDS(reader, {SLICE("functionName"), &call.name}, {SLICE("url"), &call.url},
                         {SLICE("lineNumber"), &call.line}, {SLICE("columnNumber"), &call.column});
    struct source_frame frame = {.line = position_from_one(call.line),
                                 .column = position_from_one(call.column)};
    return locate_frame(file, frame, &call, location);
}

static enum status index_node(struct v8_tree *tree, uint32_t position)
{
    int32_t id = tree->nodes.items[position].id;
    return id < 0 || (uint32_t)id == position + 1
               ? STATUS_OK
               : map_put(tree->file->scratch, &tree->positions, (uint64_t)id, position);
}

static bool find_node(const struct v8_tree *tree, int32_t id, uint32_t *position)
{
    uint64_t found = (uint64_t)id - 1;
    bool is_in_place = found < tree->nodes.count && tree->nodes.items[found].id == id;
    if (!is_in_place && (id < 0 || !map_get(&tree->positions, (uint64_t)id, &found)))
        return false;
    *position = (uint32_t)found;
    return true;
}

enum status v8_add_node(struct v8_tree *tree, struct v8_node node, int32_t parent_id)
{
    struct arena *scratch = tree->file->scratch;
    if (parent_id >= 0)
        TRY(ARRAY_PUSH(scratch, tree->links, (struct v8_link){node.position, parent_id, node.id}));
    TRY(ARRAY_PUSH(scratch, tree->nodes, node));
    return index_node(tree, tree->nodes.count - 1);
}

/* A flat tree comes as lists of children, or as a parent in each node. */
static enum status read_listed_node(struct v8_tree *tree, struct json_reader *reader)
{
    struct arena *scratch = tree->file->scratch;
    json_peek(reader);
    struct v8_node node = {reader->at, .id = -1};
    struct json key, children = {0}, ticks = {0};
    int32_t parent_id = -1;
    bool has_frame = false;
    for (bool is_object = json_enter(reader, '{'); is_object && json_more_members(reader, &key);) {
        if (json_equals(key, "id"))
            node.id = json_read_index(reader);
        else if (json_equals(key, "callFrame"))
            TRY(read_call_frame(tree->file, reader, &node.location, &has_frame));
        else if (json_equals(key, "parent"))
            parent_id = json_read_index(reader);
        else if (json_equals(key, "children"))
            children = json_read(reader);
        else if (json_equals(key, "positionTicks"))
            ticks = json_read(reader);
        else if (json_equals(key, "hitCount"))
            json_signed(json_read(reader), &node.count);
        else
            json_read(reader);
    }
    if (node.id < 0 || !has_frame)
        return json_file_reject(tree->file, node.position,
                                "a node needs an \"id\" and a \"callFrame\"");
    if (ticks.type && node.location != 0) {
        TRY(ARENA_NEW(scratch, node.lines, 1));
        TRY(v8_lines_read(tree->file, ticks, node.location, node.count, node.lines));
    }
    struct json_reader items = json_reader_over(children.text);
    for (json_enter(&items, '['); json_more_items(&items);) {
        json_peek(&items);
        struct v8_link link = {items.at, node.id};
        link.child_id = json_read_index(&items);
        TRY(ARRAY_PUSH(scratch, tree->links, link));
    }
    return v8_add_node(tree, node, parent_id);
}

/* A node of a nested tree whose object is still open. */
struct open_node {
    uint32_t position;
    bool has_frame;
    struct call_frame own; /* the oldest CPU profiles have these in the node, counted from 1 */
};

static enum status read_nested_member(struct v8_tree *tree, struct json_reader *reader,
                                      struct json key, struct open_node *open)
{
    struct v8_node *node = &tree->nodes.items[open->position];
    if (json_equals(key, "callFrame"))
        return read_call_frame(tree->file, reader, &node->location, &open->has_frame);
    struct json value = json_read(reader);
    bool is_size = json_equals(key, "selfSize");
    tree->has_sizes |= is_size;
    if ((is_size || json_equals(key, "hitCount")) && !json_scaled(value, 0, &node->count))
        return json_file_reject(tree->file, value.text.data, "expected a count");
    if (json_equals(key, "id"))
        node->id = json_position(value);
    else if (json_equals(key, "functionName"))
        open->own.name = value;
    else if (json_equals(key, "url"))
        open->own.url = value;
    else if (json_equals(key, "lineNumber"))
        open->own.line = value;
    return STATUS_OK;
}

static enum status close_nested_node(struct v8_tree *tree, const struct open_node *open)
{
    struct v8_node *node = &tree->nodes.items[open->position];
    if (!open->has_frame && open->own.name.type != JSON_STRING)
        return json_file_reject(tree->file, node->position, "a node needs a \"callFrame\"");
    if (!open->has_frame)
        TRY(locate_frame(tree->file, (struct source_frame){.line = json_position(open->own.line)},
                         &open->own, &node->location));
    return index_node(tree, open->position);
}

/* Without recursion, since the tree is as deep as the program's stacks were. */
static enum status read_nested_nodes(struct v8_tree *tree, struct json_reader *reader)
{
    struct arena *scratch = tree->file->scratch;
    ARRAY(struct open_node) path = {0};
    bool is_at_node = true;
    do {
        struct json key;
        if (is_at_node) {
            struct v8_node node = {reader->at, .id = -1};
            node.parent = path.count > 0 ? path.items[path.count - 1].position + 1 : 0;
            if (!json_enter(reader, '{'))
                return json_file_reject(tree->file, node.position, "expected a node");
            TRY(ARRAY_PUSH(scratch, path, (struct open_node){tree->nodes.count}));
            TRY(ARRAY_PUSH(scratch, tree->nodes, node));
            is_at_node = false;
        } else if (!json_more_members(reader, &key)) {
            TRY(close_nested_node(tree, &path.items[--path.count]));
            is_at_node = path.count > 0 && json_more_items(reader);
        } else if (json_equals(key, "children")) {
            is_at_node = json_enter(reader, '[') && json_more_items(reader);
        } else {
            TRY(read_nested_member(tree, reader, key, &path.items[path.count - 1]));
        }
    } while (path.count > 0);
    return STATUS_OK;
}

static enum status read_sample_ids(struct v8_tree *tree, struct json_reader *reader)
{
    json_peek(reader);
    tree->samples_position = reader->at;
    bool is_list = json_enter(reader, '[');
    tree->has_samples |= is_list;
    while (is_list && json_more_items(reader))
        TRY(ARRAY_PUSH(tree->file->scratch, tree->sample_ids, json_read_index(reader)));
    return STATUS_OK;
}

static enum status read_deltas(struct v8_tree *tree, struct json_reader *reader, bool are_times)
{
    bool is_list = json_enter(reader, '[');
    tree->has_deltas |= is_list;
    for (int64_t previous_ns = 0, ns; is_list && json_more_items(reader);) {
        struct json value = json_read(reader);
        if (!json_scaled(value, MICROSECOND_DECIMALS, &ns))
            return json_file_reject(tree->file, value.text.data, "expected a time");
        TRY(ARRAY_PUSH(tree->file->scratch, tree->deltas_ns, ns - previous_ns));
        previous_ns = are_times ? ns : 0;
    }
    return STATUS_OK;
}

enum status v8_read(struct v8_tree *tree, struct json_reader *reader)
{
    struct json key;
    bool is_nested = false;
    for (bool is_object = json_enter(reader, '{'); is_object && json_more_members(reader, &key);) {
        if (json_equals(key, "nodes")) {
            bool is_list = json_enter(reader, '[');
            tree->has_nodes |= is_list;
            while (is_list && json_more_items(reader))
                TRY(read_listed_node(tree, reader));
        } else if (json_equals(key, "head")) {
            is_nested = tree->has_nodes = true;
            TRY(read_nested_nodes(tree, reader));
        } else if (json_equals(key, "samples") && !tree->has_sizes) {
            TRY(read_sample_ids(tree, reader));
        } else if (json_equals(key, "timeDeltas") || json_equals(key, "timestamps")) {
            TRY(read_deltas(tree, reader, json_equals(key, "timestamps")));
        } else {
            struct json value = json_read(reader);
            if (json_equals(key, "startTime") || json_equals(key, "endTime"))
                json_scaled(value, MICROSECOND_DECIMALS,
                            json_equals(key, "endTime") ? &tree->end_ns : &tree->start_ns);
        }
    }
    /* The nested form gives its start and end in seconds, on no clock that its samples share. */
    if (is_nested)
        tree->start_ns = tree->end_ns = 0;
    return STATUS_OK;
}

enum status v8_link(struct v8_tree *tree)
{
    ARRAY_EACH (link, tree->links) {
        uint32_t parent, child;
        bool has_child = find_node(tree, link->child_id, &child);
        if (has_child && find_node(tree, link->parent_id, &parent))
            tree->nodes.items[child].parent = parent + 1;
        else if (tree->may_lack_nodes)
            tree->orphan_count += has_child && link->parent_id != 0;
        else if (!has_child || link->parent_id != 0)
            return json_file_reject(tree->file, link->position,
                                    has_child ? "a parent is not among the nodes"
                                              : "a child is not among the nodes");
    }
    return STATUS_OK;
}

static enum status stack_of(struct v8_tree *tree, uint32_t position, uint32_t *stack)
{
    struct v8_node *nodes = tree->nodes.items;
    uint32_t above = position + 1;
    for (; above != 0 && nodes[above - 1].state != V8_DONE; above = nodes[above - 1].parent) {
        if (nodes[above - 1].state == V8_PENDING)
            return json_file_reject(tree->file, nodes[above - 1].position,
                                    "a node is its own ancestor");
        nodes[above - 1].state = V8_PENDING;
        TRY(ARRAY_PUSH(tree->file->scratch, tree->pending, above - 1));
    }
    *stack = above ? nodes[above - 1].stack : 0;
    while (tree->pending.count > 0) {
        struct v8_node *node = &nodes[tree->pending.items[--tree->pending.count]];
        if (node->location != 0)
            TRY(profile_add_stack(tree->file->profile, *stack, node->location, stack));
        node->stack = *stack;
        node->state = V8_DONE;
    }
    return STATUS_OK;
}

enum status v8_stack(struct v8_tree *tree, int32_t id, const char *position, uint32_t *stack)
{
    struct profile *profile = tree->file->profile;
    uint32_t found, location;
    if (!find_node(tree, id, &found)) {
        if (!tree->may_lack_nodes)
            return json_file_reject(tree->file, position, "a sample is not among the nodes");
        tree->orphan_count++;
        TRY(profile_add_named_location(profile, SLICE("[unknown]"), &location));
        return profile_add_stack(profile, 0, location, stack);
    }
    const struct v8_node *node = &tree->nodes.items[found];
    if ((*stack = node->sampled_stack) != 0)
        return STATUS_OK;
    if (!node->lines || node->lines->sample_count == 0)
        return stack_of(tree, found, stack);
    *stack = v8_lines_deal(node->lines)->stack;
    return STATUS_OK;
}

/* Makes the stacks in which the node's samples can end. */
static enum status prepare_node(struct v8_tree *tree, uint32_t position, uint32_t sample_count)
{
    struct v8_node *node = &tree->nodes.items[position];
    struct v8_lines *lines = node->lines;
    if (!lines || lines->ticks == 0 || lines->ticks > UINT32_MAX)
        return stack_of(tree, position, &node->sampled_stack);
    uint32_t caller = 0;
    TRY(node->parent ? stack_of(tree, node->parent - 1, &caller) : STATUS_OK);
    ARRAY_EACH (share, lines->shares)
        TRY(profile_add_stack(tree->file->profile, caller, share->location, &share->stack));
    lines->sample_count = sample_count;
    node->sampled_stack = lines->shares.count == 1 ? lines->shares.items->stack : 0;
    return STATUS_OK;
}

static enum status add_counts(struct v8_tree *tree, struct columns *columns)
{
    struct profile *profile = tree->file->profile;
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        struct sample sample = {.labels = tree->labels, .time_ns = SAMPLE_UNTIMED};
        const struct v8_lines *lines = tree->nodes.items[i].lines;
        if (tree->nodes.items[i].count <= 0 && !lines)
            continue;
        TRY(stack_of(tree, i, &sample.stack));
        if (!lines)
            TRY(columns_add(columns, sample, V8_SAMPLES, tree->nodes.items[i].count));
        uint32_t caller = profile->stacks.items[sample.stack].parent;
        for (uint32_t at = 0; lines && at < lines->shares.count; at++) {
            const struct line_share *share = &lines->shares.items[at];
            uint64_t limit = at + 1 < lines->shares.count ? share[1].ticks_before : lines->ticks;
            TRY(profile_add_stack(profile, caller, share->location, &sample.stack));
            TRY(columns_add(columns, sample, V8_SAMPLES, (int64_t)(limit - share->ticks_before)));
        }
    }
    return STATUS_OK;
}

/* When the sample at `index` was taken; the one after the last is the profile's end. */
static int64_t time_of(const struct v8_tree *tree, uint32_t index, int64_t previous_ns)
{
    if (index >= tree->deltas_ns.count)
        return MAX(tree->end_ns, previous_ns);
    return MAX(MIN(previous_ns + tree->deltas_ns.items[index], TIME_MAX_NS), -TIME_MAX_NS);
}

/* Samples visit the nodes at random, so each asks for the node of a later one. */
static void prefetch_node(const struct v8_tree *tree, uint32_t sample)
{
    uint32_t later = MIN(sample + PREFETCH_DISTANCE, tree->sample_ids.count - 1);
    uint32_t position = (uint32_t)tree->sample_ids.items[later] - 1;
    if (position < tree->nodes.count)
        __builtin_prefetch(&tree->nodes.items[position].id);
}

static void prefetch_lines(const struct v8_tree *tree, uint32_t sample)
{
    uint32_t later = MIN(sample + PREFETCH_DISTANCE / 2, tree->sample_ids.count - 1);
    uint32_t position = (uint32_t)tree->sample_ids.items[later] - 1;
    const struct v8_node *node = position < tree->nodes.count ? &tree->nodes.items[position] : NULL;
    if (node && node->sampled_stack == 0 && node->lines) {
        __builtin_prefetch(node->lines);
        __builtin_prefetch(node->lines + 1); /* its shares were allocated next */
    }
}

/* In the order of the tree, which is far quicker than that of the samples. */
static enum status prepare_sampled_nodes(struct v8_tree *tree)
{
    uint32_t *counts;
    TRY(ARENA_NEW(tree->file->scratch, counts, tree->nodes.count));
    for (uint32_t i = 0, found; i < tree->sample_ids.count; i++) {
        prefetch_node(tree, i);
        if (find_node(tree, tree->sample_ids.items[i], &found))
            counts[found]++;
    }
    for (uint32_t i = 0; i < tree->nodes.count; i++)
        TRY(counts[i] > 0 ? prepare_node(tree, i, counts[i]) : STATUS_OK);
    return STATUS_OK;
}

/* A sample lasts until the next. `hitCount` disagrees with the samples, so it is not used here. */
enum status v8_add_samples(struct v8_tree *tree, struct columns *columns)
{
    TRY(v8_link(tree));
    if (!tree->has_samples || tree->has_sizes)
        return add_counts(tree, columns);
    TRY(prepare_sampled_nodes(tree));
    int64_t time_ns = time_of(tree, 0, tree->start_ns), counted_ns = time_ns;
    for (uint32_t i = 0; i < tree->sample_ids.count; i++) {
        struct sample sample = {.labels = tree->labels};
        prefetch_node(tree, i);
        prefetch_lines(tree, i);
        sample.time_ns = tree->has_deltas ? MAX(time_ns, tree->start_ns) : SAMPLE_UNTIMED;
        TRY(v8_stack(tree, tree->sample_ids.items[i], tree->samples_position, &sample.stack));
        TRY(columns_add(columns, sample, V8_SAMPLES, 1));
        /* Deltas can be negative; no stretch of time is counted twice. */
        time_ns = time_of(tree, i + 1, time_ns);
        if (tree->has_deltas)
            columns_extend(columns, V8_CPU, MAX(time_ns - counted_ns, 0));
        counted_ns = MAX(counted_ns, time_ns);
    }
    return STATUS_OK;
}
