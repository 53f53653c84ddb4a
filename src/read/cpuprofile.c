/* V8's .cpuprofile, from Node and Chrome: the Profile type of the DevTools protocol. */
#include "read/readers.h"

#include <inttypes.h>
#include <math.h>

#include "base/map.h"
#include "base/path.h"
#include "codec/json.h"

struct node {
    struct json json;
    uint32_t parent;   /* a position plus one */
    uint32_t location; /* 0 for the root */
    uint32_t stack;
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
    for (struct node node = {0}; json_next(&items, NULL, &node.json);) {
        uint64_t id;
        struct json call_frame = json_member(node.json, "callFrame");
        if (!json_unsigned(json_member(node.json, "id"), &id) || call_frame.type != JSON_OBJECT)
            return reject(file, node.json, "a node needs an \"id\" and a \"callFrame\"");
        TRY(locate_frame(file, call_frame, &node.location));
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
    for (struct json id; json_next(&ids, NULL, &id);) {
        uint32_t position;
        if (!find_node(file, id, &position))
            return reject(file, id, "a sample is not among the nodes");
        struct sample sample = {.time_ns = is_timed ? to_nanoseconds(time_us) : SAMPLE_UNTIMED};
        TRY(stack_of(file, position, &sample.stack));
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
        int64_t hits;
        struct sample sample = {.time_ns = SAMPLE_UNTIMED};
        if (!json_signed(json_member(file->nodes.items[i].json, "hitCount"), &hits) || hits <= 0)
            continue;
        TRY(stack_of(file, i, &sample.stack));
        TRY(profile_append_sample(file->profile, sample, &hits));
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
