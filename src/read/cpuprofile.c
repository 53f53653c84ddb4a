/* V8's .cpuprofile, from Node and Chrome: the Profile type of the DevTools protocol. */
#include "read/readers.h"

#include <inttypes.h>
#include <math.h>

#include "base/map.h"
#include "base/path.h"
#include "base/sort.h"
#include "codec/json.h"

/* One line of a node's `positionTicks`. */
struct line_share {
    uint64_t ticks_before; /* of the node's earlier lines */
    uint32_t location;
};

struct node {
    struct json json;
    uint32_t parent;   /* a position plus one */
    uint32_t location; /* 0 for the root */
    uint32_t stack;
    uint32_t first_share, share_count;
    uint64_t ticks;                      /* of all its shares */
    uint64_t sample_count, stride, turn; /* for dealing its samples out to them */
    enum {
        NODE_UNVISITED,
        NODE_PENDING,
        NODE_DONE
    } state;
};

struct cpuprofile {
    struct reading *reading;
    struct profile *profile;
    struct slice text;
    struct json nodes_json, samples, deltas;
    double start_us, end_us;
    ARRAY(struct node) nodes;
    ARRAY(struct line_share) shares;
    struct map positions; /* by id */
    index_array pending;
};

bool cpuprofile_detect(const struct probe *probe)
{
    struct slice text = slice_trim_start(probe->text);
    if (!slice_starts_with(text, "{") || slice_contains(slice_head(text, 64), "\"traceEvents\""))
        return false;
    return slice_contains(text, "\"nodes\"") && slice_contains(text, "\"callFrame\"");
}

static enum status reject(const struct cpuprofile *file, struct json at, const char *cause)
{
    return FAIL(STATUS_INPUT, "%s:%" PRIu64 ": byte %td: %s; the file is damaged",
                file->reading->source->path, text_line_number(file->text, at.text.data),
                at.text.data - file->text.data, cause);
}

/* V8 counts lines and columns from 0, with -1 for none. */
static int32_t position_from_one(struct json value)
{
    int64_t position;
    return json_signed(value, &position) && position >= 0 && position < INT32_MAX
               ? (int32_t)position + 1
               : 0;
}

static enum status locate_frame(struct cpuprofile *file, struct json call_frame, uint32_t *location)
{
    struct arena *scratch = file->reading->scratch;
    struct source_frame frame = {.line = position_from_one(json_member(call_frame, "lineNumber")),
                                 .column =
                                     position_from_one(json_member(call_frame, "columnNumber"))};
    frame.start_line = frame.line;
    TRY(json_text(scratch, json_member(call_frame, "functionName"), &frame.function));
    TRY(json_text(scratch, json_member(call_frame, "url"), &frame.file));
    slice_take(&frame.file, "file://");
    *location = 0;
    if (slice_is(frame.function, "(root)"))
        return STATUS_OK;
    /* Reports go by name, so each anonymous function needs one of its own. */
    if (frame.function.length == 0) {
        const char *name = "(anonymous)";
        if (frame.file.length > 0)
            TRY(arena_format(scratch, &name, "(anonymous %.*s:%d:%d)",
                             SLICE_FORMAT(path_base(frame.file)), frame.line, frame.column));
        frame.function = slice_of(name);
    }
    struct location added = {0};
    TRY(profile_add_source_frames(file->profile, &frame, 1, &added.frame));
    return profile_add_location(file->profile, added, location);
}

static enum status add_share(struct cpuprofile *file, struct node *node, uint32_t location,
                             uint64_t ticks)
{
    TRY(ARRAY_PUSH(file->reading->scratch, file->shares,
                   (struct line_share){node->ticks, location}));
    node->share_count++;
    node->ticks += ticks;
    return STATUS_OK;
}

/* These lines count from 1. Hits that have none stay on the function's own line. */
static enum status read_shares(struct cpuprofile *file, struct node *node)
{
    struct profile *profile = file->profile;
    struct frame frame = profile->frames.items[profile->locations.items[node->location].frame];
    struct json_iterator items = json_iterate(json_member(node->json, "positionTicks").text);
    node->first_share = file->shares.count;
    for (struct json item; node->location != 0 && json_next(&items, NULL, &item);) {
        uint64_t line, ticks;
        if (!json_unsigned(json_member(item, "line"), &line) || line > INT32_MAX ||
            !json_unsigned(json_member(item, "ticks"), &ticks) || ticks > UINT32_MAX - node->ticks)
            return reject(file, item,
                          "one of \"positionTicks\" needs a \"line\" and its \"ticks\"");
        struct location added = {0};
        uint32_t location;
        TRY(profile_add_frame(profile, (struct frame){frame.function, .line = (int32_t)line},
                              &added.frame));
        TRY(profile_add_location(profile, added, &location));
        TRY(add_share(file, node, location, ticks));
    }
    int64_t hits;
    return json_signed(json_member(node->json, "hitCount"), &hits) && hits > (int64_t)node->ticks
               ? add_share(file, node, node->location, (uint64_t)hits - node->ticks)
               : STATUS_OK;
}

static bool find_node(const struct cpuprofile *file, struct json id, uint32_t *position)
{
    uint64_t number, found;
    if (!json_unsigned(id, &number) || !map_get(&file->positions, number, &found))
        return false;
    *position = (uint32_t)found;
    return true;
}

/* A tree comes as lists of children, or as a parent in each node. */
static enum status link_nodes(struct cpuprofile *file)
{
    for (uint32_t i = 0, other; i < file->nodes.count; i++) {
        struct json node = file->nodes.items[i].json;
        if (find_node(file, json_member(node, "parent"), &other))
            file->nodes.items[i].parent = other + 1;
        struct json_iterator children = json_iterate(json_member(node, "children").text);
        for (struct json child; json_next(&children, NULL, &child);) {
            if (!find_node(file, child, &other))
                return reject(file, child, "a child is not among the nodes");
            file->nodes.items[other].parent = i + 1;
        }
    }
    return STATUS_OK;
}

static enum status read_nodes(struct cpuprofile *file)
{
    struct arena *scratch = file->reading->scratch;
    struct json_iterator items = json_iterate(file->nodes_json.text);
    for (struct json item; json_next(&items, NULL, &item);) {
        struct node node = {item};
        uint64_t id;
        struct json call_frame = json_member(node.json, "callFrame");
        if (!json_unsigned(json_member(node.json, "id"), &id) || call_frame.type != JSON_OBJECT)
            return reject(file, node.json, "a node needs an \"id\" and a \"callFrame\"");
        TRY(locate_frame(file, call_frame, &node.location));
        TRY(read_shares(file, &node));
        TRY(map_put(scratch, &file->positions, id, file->nodes.count));
        TRY(ARRAY_PUSH(scratch, file->nodes, node));
    }
    return link_nodes(file);
}

static enum status stack_of(struct cpuprofile *file, uint32_t position, uint32_t *stack)
{
    struct node *nodes = file->nodes.items;
    uint32_t above = position + 1;
    for (; above != 0 && nodes[above - 1].state != NODE_DONE; above = nodes[above - 1].parent) {
        if (nodes[above - 1].state == NODE_PENDING)
            return reject(file, nodes[above - 1].json, "a node is its own ancestor");
        nodes[above - 1].state = NODE_PENDING;
        TRY(ARRAY_PUSH(file->reading->scratch, file->pending, above - 1));
    }
    *stack = above ? nodes[above - 1].stack : 0;
    while (file->pending.count > 0) {
        struct node *node = &nodes[file->pending.items[--file->pending.count]];
        if (node->location != 0)
            TRY(profile_add_stack(file->profile, *stack, node->location, stack));
        node->stack = *stack;
        node->state = NODE_DONE;
    }
    return STATUS_OK;
}

/* Moves the leaf of a node's stack to one of its lines. */
static enum status move_to_share(struct cpuprofile *file, const struct node *node, size_t share,
                                 uint32_t *stack)
{
    if (node->location == 0)
        return STATUS_OK;
    return profile_add_stack(file->profile, file->profile->stacks.items[node->stack].parent,
                             file->shares.items[node->first_share + share].location, stack);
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

/* The file says how many of a node's samples were on each line, but not which. So they are dealt
 * out in those proportions, evenly over time. */
static enum status deal_line(struct cpuprofile *file, struct node *node, uint32_t *stack)
{
    if (node->ticks == 0 || node->ticks > UINT32_MAX)
        return STATUS_OK;
    node->stride = node->stride ? node->stride : choose_stride(node->sample_count);
    node->turn = (node->turn + node->stride) % node->sample_count;
    uint64_t tick = (node->turn * node->ticks + node->ticks / 2) / node->sample_count;
    size_t after = count_keys_up_to(file->shares.items + node->first_share, node->share_count,
                                    sizeof(struct line_share), tick);
    return move_to_share(file, node, after - 1, stack);
}

static int64_t to_nanoseconds(double microseconds)
{
    return llround(MAX(MIN(microseconds * 1000, 0x1p62), 0));
}

static double take_delta(struct json_iterator *deltas, double otherwise)
{
    struct json item;
    double delta;
    return json_next(deltas, NULL, &item) && json_double(item, &delta) ? delta : otherwise;
}

/* A sample lasts until the next. `hitCount` disagrees with the samples, so it is not used here. */
static enum status read_samples(struct cpuprofile *file)
{
    struct json_iterator ids = json_iterate(file->samples.text);
    struct json_iterator deltas = json_iterate(file->deltas.text);
    bool is_timed = file->deltas.type == JSON_ARRAY;
    double time_us = take_delta(&deltas, 0), counted_us = time_us;
    index_array positions = {0};
    for (struct json id; json_next(&ids, NULL, &id);) {
        uint32_t position;
        if (!find_node(file, id, &position))
            return reject(file, id, "a sample is not among the nodes");
        file->nodes.items[position].sample_count++;
        TRY(ARRAY_PUSH(file->reading->scratch, positions, position));
    }
    ARRAY_EACH (position, positions) {
        struct sample sample = {.time_ns = is_timed ? to_nanoseconds(time_us) : SAMPLE_UNTIMED};
        TRY(stack_of(file, *position, &sample.stack));
        TRY(deal_line(file, &file->nodes.items[*position], &sample.stack));
        /* Deltas can be negative; no stretch of time is counted twice. */
        time_us += take_delta(&deltas, file->end_us - file->start_us - time_us);
        int64_t values[] = {1, to_nanoseconds(time_us - counted_us)};
        counted_us = MAX(counted_us, time_us);
        TRY(profile_append_sample(file->profile, sample, values));
    }
    return STATUS_OK;
}

static enum status read_hit_counts(struct cpuprofile *file)
{
    for (uint32_t i = 0; i < file->nodes.count; i++) {
        const struct node *node = &file->nodes.items[i];
        for (uint32_t share = 0; share < node->share_count; share++) {
            const struct line_share *line = &file->shares.items[node->first_share + share];
            uint64_t limit = share + 1 < node->share_count ? line[1].ticks_before : node->ticks;
            struct sample sample = {.time_ns = SAMPLE_UNTIMED};
            TRY(stack_of(file, i, &sample.stack));
            TRY(move_to_share(file, node, share, &sample.stack));
            TRY(profile_append_sample(file->profile, sample,
                                      &(int64_t){(int64_t)(limit - line->ticks_before)}));
        }
    }
    return STATUS_OK;
}

enum status cpuprofile_read(struct reading *reading)
{
    struct cpuprofile file = {.reading = reading};
    TRY(text_load(reading->scratch, reading->input, &reading->source->damage, &file.text));
    struct json_iterator members = json_iterate(file.text);
    for (struct json key, value; json_next(&members, &key, &value);) {
        if (json_equals(key, "nodes"))
            file.nodes_json = value;
        else if (json_equals(key, "samples"))
            file.samples = value;
        else if (json_equals(key, "timeDeltas"))
            file.deltas = value;
        else if (json_equals(key, "startTime"))
            json_double(value, &file.start_us);
        else if (json_equals(key, "endTime"))
            json_double(value, &file.end_us);
    }
    if (members.error.cause)
        return reject(&file, (struct json){{members.error.position, 0}},
                      members.error.is_cut ? "the document is cut short" : members.error.cause);
    if (file.nodes_json.type != JSON_ARRAY)
        return reject(&file, (struct json){file.text}, "expected a list of \"nodes\"");
    TRY(reading_new_profile(reading, &file.profile));
    struct profile *profile = file.profile;
    TRY(profile_add_sample_type(profile, SLICE("samples"), SLICE("count")));
    if (file.samples.type == JSON_ARRAY && file.deltas.type == JSON_ARRAY)
        TRY(profile_add_sample_type(profile, SLICE("cpu"), SLICE("nanoseconds")));
    profile->default_sample_type = profile->sample_types.items[0].type;
    profile->duration_ns = to_nanoseconds(file.end_us - file.start_us);
    TRY(read_nodes(&file));
    return file.samples.type == JSON_ARRAY ? read_samples(&file) : read_hit_counts(&file);
}
